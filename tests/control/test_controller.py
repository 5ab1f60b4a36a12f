import json
import math
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from benchmarks.closed_loop import KNOCK, PUSH, disturbed
from pc3 import Controller, InputError
from pc3.analysis.evaluate import episode, evaluate
from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import Search
from pc3.control.safety import reasons
from pc3.plan.mlp import Mlp
from pc3.plan.objective import GoalReader, value_graph
from pc3.sim.mujoco_plant import MujocoPlant
from pc3.sim.rig_file import load_rig

RIGS = ["pendulum", "cartpole"]


@pytest.mark.parametrize("backend", ["compiled", "onnx"])
@pytest.mark.parametrize("rig", RIGS)
def test_swings_up_and_holds(rig, backend):
    (outcome,) = evaluate(
        load_rig(rig), Bundle.load(rig), [500], partial(Controller, device="cpu", backend=backend)
    )
    assert outcome.success
    assert 0.5 < outcome.settled_s < 3


@pytest.mark.parametrize("rig", RIGS)
def test_catches_a_push_and_swings_up_again_after_a_knock(rig, controller_for):
    with closing(MujocoPlant(load_rig(rig))) as plant:
        assert disturbed(plant, None, 501, PUSH).fell
        assert disturbed(plant, controller_for(rig), 501, PUSH) == (False, True)
        assert disturbed(plant, controller_for(rig), 501, KNOCK) == (True, True)


def test_the_terminal_value_leaves_the_hanging_position_on_a_horizon_too_short_to(
    rig_file, controller_for
):
    bundle, cost = Bundle.load("pendulum"), controller_for("pendulum").planner.cost
    manifest = bundle.manifest.model_copy(update={"search": Search(horizon=6)})
    bundle, rig = (
        replace(bundle, manifest=manifest),
        load_rig(rig_file("pendulum", success={"until": 6})),
    )
    blind = replace(bundle, value=value_graph(manifest, cost, Mlp.linear(0 * np.eye(5))))
    assert evaluate(rig, bundle, [500])[0].success
    assert evaluate(rig, blind, [500])[0].percent_in_goal == 0


def test_holds_a_new_goal_further_along_the_rail(plant, bundle):
    plant.reset(0, "goal")
    plant.data.joint("slider").qpos = 0.3
    controller = Controller(bundle, "cpu")
    controller.set_goal(plant.render())
    run = [(truth, plant.data.qpos[0]) for truth in episode(plant, controller, 502, 7)]
    assert run[-1][0][:2] == (True, False)
    assert np.mean([place for _, place in run[-100:]]) == pytest.approx(0.3, abs=0.05)


def test_lower_limits_in_the_manifest_are_kept_to_and_planned_for(plant, bundle_folder):
    manifest = json.loads((bundle_folder / "manifest.json").read_text())
    manifest["actuators"][0] |= {"low": -6, "high": 6}
    (bundle_folder / "manifest.json").write_text(json.dumps(manifest))
    run = [
        (truth, abs(plant.data.ctrl[0]))
        for truth in episode(plant, Controller.load(bundle_folder), 503, 6)
    ]
    assert max(force for _, force in run) == pytest.approx(6)
    assert run[-1][0][:2] == (True, False)


def test_swings_up_with_every_fifth_frame_lost(plant, controller_for):
    controller = controller_for("cartpole")
    controller.reset()
    plant.reset(504)
    for step in range(250):
        if step % 5 != 4:
            action = controller.step(plant.render(), 1.8e9 + step * plant.period)
        plant.advance(action, plant.period)
    assert plant.truth()[:2] == (True, False)


@pytest.mark.parametrize("fault", ["covered", "grey", "dark", "turned", "a hand", "frozen clock"])
def test_gives_zero_within_five_steps_of_a_fault(plant, unbraked, fault):
    controller, frame = unbraked, plant.render()
    controller.reset()
    assert [controller.step(plant.render(), 0.02 * step).any() for step in range(3)] == [
        False,
        True,
        True,
    ]
    hand = frame.copy()
    hand[140:200, 130:200] = 200, 150, 120
    bad = {
        "covered": 0 * frame,
        "grey": frame[..., 1],
        "dark": frame // 4,
        "turned": np.roll(frame, 70, 1),
        "a hand": hand,
    }.get(fault, frame)
    for step in range(3, 8):
        action = controller.step(bad, 0.02 * (2 if fault == "frozen clock" else step))
    assert action == 0
    assert controller.fault


def test_reset_makes_a_run_repeat_and_applied_actions_are_heeded(plant, controller_for):
    plant.reset(0, "goal")
    controller, frames = controller_for("cartpole"), [plant.render() for _ in range(8)]

    def run(applied=None):
        controller.reset()
        return [controller.step(f, 0.02 * i, applied)[0] for i, f in enumerate(frames)]

    assert run() == run() != run(np.zeros(1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            (np.zeros((360, 640, 3), np.uint8), 0),
            "is 640x360, but the model was trained on 320x240",
        ),
        ((np.zeros((240, 320, 3)), 0), "uint8 array, not float64"),
        ((np.zeros((240, 320, 4), np.uint8), 0), r"not \(240, 320, 4\)"),
        ((None, 0), "not NoneType"),
        ((np.zeros((240, 320), np.uint8), np.nan), "finite number of seconds"),
        ((np.zeros((240, 320), np.uint8), 0, [1, 2]), "1 finite number"),
    ],
)
def test_bad_input_is_named(controller_for, arguments, message):
    with pytest.raises(InputError, match=message):
        controller_for("cartpole").step(*arguments)


def test_a_goal_picture_of_another_scene_is_refused(controller_for):
    with pytest.raises(InputError, match="does not show the scene"):
        controller_for("cartpole").set_goal(Bundle.load("pendulum").goal)


@pytest.mark.parametrize("rig", ["furuta", "hobby"])
def test_a_model_learned_from_recordings_swings_up(rig):
    assert evaluate(load_rig(rig), Bundle.load(rig), [500])[0].success


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize(("rig", "end"), [("cartpole", 0.8), ("hobby", 0.4), ("furuta", 1.4)])
def test_it_stops_short_of_an_end_stop_and_a_hand_does_not_restart_it(
    controller_for, rig, end, side
):
    controller, rows = controller_for(rig), []
    controller.reset()
    with closing(load_rig(rig).open()) as plant:
        for step, place in enumerate(end * np.r_[0:1:40j, 1:0:20j]):
            plant.data.qpos = side * place, np.pi
            action = controller.step(plant.render(), step * plant.period, np.zeros(1))
            rows.append((controller.commander.stopped, action[0]))
        stopped, actions = zip(*rows, strict=True)
        assert 20 < stopped.index(reasons.OUTSIDE) < 39
        assert controller.fault == reasons.OUTSIDE and not any(actions[50:])
        controller.reset()
        assert np.any([controller.step(plant.render(), step * plant.period) for step in range(3)])


def test_a_goal_picture_that_leans_is_set_upright(plant, bundle):
    read, goals, pictured = GoalReader(bundle), [], []
    for angle in -0.07, 0.07:
        plant.data.qpos = 0.1, angle
        goals.append(read.goal(picture := plant.render()))
        pictured.append(read(picture))
    assert math.dist(*goals) < math.dist(*pictured) / 4


@pytest.mark.parametrize(("pose", "words"), [((0, 1.57), "be held"), ((0.72, 0), "region's side")])
def test_a_goal_that_it_would_not_go_to_is_refused(plant, controller_for, pose, words):
    plant.data.qpos = pose
    with pytest.raises(InputError, match=words):
        controller_for("cartpole").set_goal(plant.render())
