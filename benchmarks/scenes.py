"""Holding the goal while the scene changes, and how calm the command is when nothing does.

Each episode starts in the goal, and the change begins a second later. It ends at the first fault,
as it would on the command node.
"""

import argparse
import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

import cv2
import mujoco
import numpy as np

from benchmarks.harness import UNSEEN, Figure, Run, at_least, at_most, main
from pc3 import Controller
from pc3.analysis.evaluate import episode
from pc3.bundle.bundle import Bundle
from pc3.sim.mujoco_plant import MujocoPlant
from pc3.sim.rig_file import Rig, load_rig
from pc3.sim.task import check_model_fits
from pc3.support.arrays import Floats, Image

SECONDS, ONSET, HOLD = 6, 1, 1  # of an episode; before the change; in the goal at its end
GRACE = 10  # frames in which it may still be starting
FALLEN = 0.6  # radians from the goal
WIDTH = 320  # pixels: the frame for which the sizes below are given
RED, BLUE = (190, 40, 30), (35, 65, 160)  # the shipped cart-pole's two paints
HELD, STOPPED, FELL, STRAYED = "held", "stopped", "fell without a fault", "strayed without a fault"

Scene = Callable[[Image, float], Image]  # given the seconds since it began


def lit(frame: Image, by_column: Floats) -> Image:
    return np.rint(frame * by_column[:, None].astype(np.float32)).astype(np.uint8)


def shadow(frame: Image, seconds: float) -> Image:
    """A soft band, 90 px wide, that crosses at 110 px a second."""
    columns = np.linspace(0, WIDTH, frame.shape[1], endpoint=False)
    outside = abs(columns + 60 - 110 * seconds) - 45
    return lit(frame, 1 - 0.4 * (1 - np.tanh(outside / 12)) / 2)


def darker(left: float, right: float, frame: Image, seconds: float) -> Image:
    return lit(frame, np.linspace(left, right, frame.shape[1], endpoint=False))


def creep(frame: Image, seconds: float) -> Image:
    height, width = frame.shape[:2]
    shift = np.array([[1, 0, 0.1 * width * min(1, seconds / 4)], [0, 1, 0]])
    return cv2.warpAffine(frame, shift, (width, height), borderMode=cv2.BORDER_REFLECT)


def cable(colour: tuple[int, ...], frame: Image, seconds: float) -> Image:
    """It hangs from the top of the picture, and swings across the pole."""
    scale, angle = frame.shape[1] / WIDTH, 0.35 * math.sin(4 * seconds)
    ends = [(200, 0), (200 + 150 * math.sin(angle), 150 * math.cos(angle))]
    top, tip = ((int(scale * x), int(scale * y)) for x, y in ends)
    return cv2.line(frame.copy(), top, tip, colour, max(1, round(2 * scale)), cv2.LINE_AA)


def blur(frame: Image, seconds: float) -> Image:
    """It takes half a second to go out of focus."""
    sigma = 4 * frame.shape[1] / WIDTH * min(1, 2 * seconds)
    return cv2.GaussianBlur(frame, (0, 0), sigma + 0.01)


def pole_colour(plant: MujocoPlant) -> tuple[int, ...]:
    """The paint of the largest geom on the goal's last joint, as the shipped lights show it."""
    model = plant.model
    geoms = np.flatnonzero(model.geom_bodyid == model.joint([*plant.rig.goal][-1]).bodyid)
    geom = geoms[model.geom_rbound[geoms].argmax()]
    material = model.geom_matid[geom]
    paint = model.geom_rgba[geom] if material < 0 else model.mat_rgba[material]
    return tuple(round(0.92 * 255 * float(level)) for level in paint[:3])


def scenes(plant: MujocoPlant) -> dict[str, Scene]:
    return {
        "a passing 40% shadow": shadow,
        "the left 50% darker": partial(darker, 0.5, 1),
        "the right 50% darker": partial(darker, 1, 0.5),
        "a 10% creep over 4 s": creep,
        "a red cable": partial(cable, RED),
        "a blue cable": partial(cable, BLUE),
        "a cable of the pole's colour": partial(cable, pole_colour(plant)),
        "4 px of blur": blur,
    }


def has_fallen(plant: MujocoPlant) -> bool:
    rig = plant.rig
    return any(
        abs(math.remainder(plant.data.joint(name).qpos[0] - rig.goal.get(name, 0), math.tau))
        > FALLEN
        for name in rig.success.tolerance
        if plant.model.joint(name).type[0] == mujoco.mjtJoint.mjJNT_HINGE
    )


def hold(plant: MujocoPlant, controller: Controller, scene: Scene, seed: int) -> str:
    """How the episode ended. Driving into an end stop counts as a fall."""
    plant.reset(seed, "goal")
    controller.reset()
    action, drove, last_out = controller.commander.guard.safe, False, 0.0
    for step in range(round(SECONDS / plant.frame_period)):
        now = step * plant.frame_period
        if (frame := plant.capture()) is not None:
            action = controller.step(scene(frame, now - ONSET) if now >= ONSET else frame, now)
            if controller.fault and (drove or step > GRACE):
                return STOPPED
            drove |= not controller.fault
        plant.advance(action, plant.frame_period)
        truth = plant.truth()
        if truth.hit_stop or has_fallen(plant):
            return FELL
        last_out = last_out if truth.in_goal else now
    return HELD if last_out < SECONDS - HOLD else STRAYED


def endings(plant: MujocoPlant, controller: Controller, scene: Scene, seeds: range) -> list[str]:
    return [hold(plant, controller, scene, seed) for seed in seeds]


def rms_command(plant: MujocoPlant, controller: Controller, seeds: range) -> float:
    """As a percentage of the limit, over the second half of episodes that begin with a swing-up.

    It is infinite if one of them is not balancing then.
    """
    limits = [max(-actuator.low, actuator.high) for actuator in plant.actuators]
    seconds, shares = plant.rig.success.until, []
    for seed in seeds:
        for step, truth in enumerate(episode(plant, controller, seed, seconds)):
            if step * plant.frame_period >= seconds / 2:
                if controller.fault or not truth.in_goal:
                    return math.inf
                shares.append(controller.action / limits)
    return 100 * float(np.sqrt(np.mean(np.square(shares))))


def controller_for(rig: Rig, model: str | None) -> Controller:
    bundle = Bundle.load(model or rig.name)
    check_model_fits(rig, bundle.manifest)
    delay = rig.disturbances.delay if bundle.manifest.delay is None else bundle.manifest.delay
    return Controller(bundle, "cpu", "compiled", delay=delay)


def measure(run: Run) -> Iterator[Figure]:
    rig, count = load_rig(run.options.rig), 2 if run.quick else 20
    controller, seeds = controller_for(rig, run.options.model), range(UNSEEN, UNSEEN + count)
    key = f"{rig.name}-{controller.manifest.digest}"
    with closing(MujocoPlant(rig)) as plant:
        for name, scene in scenes(plant).items():
            ended = Counter(run.once(f"{key}-{name}", endings, plant, controller, scene, seeds))
            yield at_least(f"{rig.name}, {name}: held, of {count}", ended[HELD], 0.95 * count)
            yield Figure(f"    {STOPPED}", ended[STOPPED])
            yield at_most(f"    {FELL}", ended[FELL], 0)
            if ended[STRAYED]:
                yield Figure(f"    {STRAYED}", ended[STRAYED])
        calm = run.once(f"{key}-rms", rms_command, plant, controller, seeds[: count // 4 or 1])
    yield at_most(f"{rig.name}: RMS command while it balances, % of the limit", calm, 3)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rig", default="cartpole", help="a shipped rig's name, or a rig file")
    parser.add_argument("--model", help="a bundle's folder or name; the rig's own by default")


if __name__ == "__main__":
    main("scenes", measure, add_options)
