"""What the Controller does about a faulty drive or a covered camera, in lock-step."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import UNSEEN, Figure, Run, at_most
from pc3 import Controller
from pc3.control.safety.reasons import REVERSED
from pc3.sim.rig_file import load_rig
from pc3.support.arrays import Image

SHIPPED = "pendulum", "cartpole", "hobby", "furuta"
LEARNED = Path("out/benchmarks/unseen_rigs")  # the zoo's models, if that benchmark has run
SWING_UP = 0.2, 1.5  # seconds, between which a fault strikes
MOVING = 0.25  # of the limit: a command that should move the rig
WAIT, COAST = 4, 5  # seconds for a stop to come, and for which the rig is then left
KNOCKS = 10, 4  # seconds between them, and the hardest in rad/s


class Bench:
    """A shipped rig by its name, or a zoo rig as LOOK-KIND-NUMBER. Its first joint is driven."""

    def __init__(self, name: str, model: str | Path | None = None) -> None:
        self._zoo = None
        if name in SHIPPED:
            self.plant = physics = load_rig(name).open()
        else:
            from benchmarks.zoo.zoo import Rig
            from pc3.sim.gym_task import GymTask

            look, kind, number = name.split("-")
            self._zoo = physics = Rig(kind, int(number), look)
            self.plant, model = GymTask.of(physics).open(), model or LEARNED / name / "model"
        self.model, self.data, self.close = physics.model, physics.data, self.plant.close
        self.controller = Controller.load(model or name, "cpu", "compiled")
        self.period, self._damping = self.plant.frame_period, self.model.dof_damping[0]

    def reset(self, seed: int, upright: bool = False) -> None:
        self.mend()
        self.plant.reset(seed)
        self.controller.reset()
        self.time, self._hits = 0.0, self._zoo and self._zoo.stops_hit
        if upright:
            self.data.qpos = self.data.qvel = 0
            self.plant.advance(np.zeros(1), self.period)

    def mend(self) -> None:
        self.model.actuator_gainprm[0, 0], self.model.dof_damping[0] = 1, self._damping
        self.spoil: Callable[[Image], Image] = lambda frame: frame

    def suffer(self, fault: str) -> None:
        if fault == "jammed":
            self.model.dof_damping[0], self.data.qvel[0] = 1e6, 0
        elif fault == "covered":
            self.spoil = lambda frame: frame // 30
        else:
            self.model.actuator_gainprm[0, 0] = {"dead": 0, "reversed": -1}[fault]

    def run(self, seconds: float, until_stopped: bool = True) -> list[float]:
        """Each command, as a share of the limit."""
        controller, shares = self.controller, []
        for _ in range(round(seconds / self.period)):
            action = controller.step(self.spoil(self.plant.capture()), self.time)
            self.plant.advance(action, self.period)
            self.time += self.period
            shares.append(abs(action[0]) / controller.manifest.actuators[0].reach)
            if until_stopped and controller.commander.stopped and controller.fault:
                break
        return shares

    def coast(self) -> bool:
        """Leave it, and return whether it has hit an end stop since the reset."""
        if not self._zoo:
            self.plant.advance(np.zeros(1), COAST)
            return self.plant.truth().hit_stop
        self._zoo.blind = True
        for _ in range(round(COAST / self.period)):
            self._zoo.step(np.zeros(1))
        self._zoo.blind = False
        return self._zoo.stops_hit > self._hits


class Incident(NamedTuple):
    cause: str
    seconds: float  # from the fault to the safe value for good
    moving: float  # those of them with a command that should have moved it
    resumed: bool  # once the fault was mended
    hit: bool


def incident(bench: Bench, fault: str, seed: int, when: str = "swing-up") -> Incident:
    """`when` is "arming", "swing-up" or "balancing"."""
    bench.reset(seed, upright=when == "balancing")
    bench.run(
        {"arming": 0, "balancing": 1}.get(when, np.random.default_rng(seed).uniform(*SWING_UP))
    )
    bench.suffer(fault)
    shares = np.array(bench.run(WAIT))
    cause = bench.controller.fault
    bench.mend()
    resumed = bool(cause and any(bench.run(0.3, until_stopped=False)))
    seconds = bench.period * np.array([len(shares), (shares > MOVING).sum()])
    return Incident(cause, *seconds.tolist(), resumed, bool(bench.coast()))


def incidents(name: str, fault: str, when: str, count: int) -> list[Incident]:
    with closing(Bench(name)) as bench:
        first = UNSEEN + 2000 * (fault == "covered")  # the seeds before informed the brake's costs
        return [incident(bench, fault, first + number, when) for number in range(count)]


def stops_with_knocks(name: str, minutes: float) -> dict[str, int]:
    """Every stop counts, by its cause. The rig is put upright again after one."""
    rng, stops = np.random.default_rng(UNSEEN), Counter[str]()
    with closing(Bench(name)) as bench:
        for number in range(round(60 * minutes / KNOCKS[0])):
            if not number or bench.controller.fault:
                bench.reset(UNSEEN + number, upright=True)
                bench.run(1)
            bench.data.qvel[-1] += rng.uniform(-KNOCKS[1], KNOCKS[1])
            bench.run(KNOCKS[0])
            stops.update(filter(None, [bench.controller.fault]))
    return stops


def figures(run: Run, name: str, minutes: float) -> Iterator[Figure]:
    def rows(fault: str, when: str, count: int) -> list[Incident]:
        found = run.once(f"{name}-{fault}-{when}", incidents, name, fault, when, count)
        return [Incident(*row) for row in found]

    few, many = (1, 2) if run.quick else (5, 50)
    for fault in "dead", "jammed":
        early = rows(fault, "arming", 1) + rows(fault, "swing-up", few)
        late, label = rows(fault, "balancing", few), partial("{}, {}: {}".format, name, fault)
        worst = max(row.moving if row.cause else np.inf for row in early)
        yield at_most(label("seconds of commands that should move it, worst"), worst, 1)
        worst = max(row.seconds if row.cause else np.inf for row in late)
        yield at_most(label("seconds while balancing, worst"), worst, 3)
        yield at_most(label("resumed once mended"), sum(row.resumed for row in early + late), 0)
    backwards = rows("reversed", "arming", many)
    worst = max(row.seconds if row.cause == REVERSED else np.inf for row in backwards)
    yield at_most(f"{name}, reversed: seconds, worst of {many}", worst, 1)
    if "pendulum" not in name:
        yield at_most(f"{name}, reversed: impacts", sum(row.hit for row in backwards), 0)
        impacts = sum(row.hit for row in rows("covered", "swing-up", many))
        yield at_most(f"{name}, covered in the swing-up: impacts of {many}", impacts, 2)
    if minutes:
        stops = run.once(f"{name}-knocks", stops_with_knocks, name, minutes)
        yield at_most(f"{name}: stops in {minutes:g} minutes of knocks", sum(stops.values()), 0)
        yield from (Figure(f"    {cause}", count) for cause, count in stops.items())
