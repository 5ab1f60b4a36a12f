import json
from contextlib import closing
from functools import cache

import numpy as np
import pytest

from benchmarks.family_rigs import changed, prediction_error, trial
from pc3 import Controller, InputError
from pc3.analysis.evaluate import episode
from pc3.bundle.bundle import Bundle
from pc3.control.adaptation.nudges import PROBE
from pc3.control.safety import reasons
from pc3.plan.backends import open_predictor
from pc3.plan.onnx_dynamics import OnnxDynamics
from pc3.runtime.devices import candidates
from pc3.sim.rig_file import load_rig
from pc3_cli.main import main

DAMPING = [0.2, 0.2]


@cache
def run(rig, gain, **options):
    return trial(changed(rig, gain, DAMPING), Controller.load(f"{rig}-family", **options), 0)


@pytest.mark.parametrize("rig", ["pendulum", "cartpole"])
def test_a_probe_finds_a_code_that_predicts_and_controls(rig):
    bundle, weak, strong = Bundle.load(f"{rig}-family"), run(rig, 0.6), run(rig, 1.8)
    for own, other in (weak, strong), (strong, weak):
        assert own.outcome.success and not own.flagged
        right, wrong = (prediction_error(bundle, own, x.task_code) for x in (own, other))
        assert right < wrong / 3


def test_follows_a_change_that_defeats_a_fixed_code():
    before, after = changed("pendulum", 1.9, DAMPING), changed("pendulum", 0.55, DAMPING)

    def survives(adapt):
        controller = Controller.load("pendulum-family", adapt=adapt)
        return trial(before, controller, 0, lambda p: p.set_physics(after.physics)).outcome.success

    assert survives(True) and not survives(False)


def test_the_policy_controls_alone_and_refuses_another_goal():
    assert run("pendulum", 1.8, planner="policy").outcome.success
    with (
        closing(changed("pendulum", 1, DAMPING).open()) as plant,
        pytest.raises(InputError, match="own goal"),
    ):
        Controller.load("pendulum-family", planner="policy").set_goal(plant.render())


def test_the_probe_is_bounded_and_balancing_leaves_the_code_alone():
    controller, probed, codes = Controller.load("cartpole-family"), [], []
    with closing(changed("cartpole", 1.9, DAMPING).open()) as plant:
        for step, _ in enumerate(episode(plant, controller, 0, 10)):
            if not step:
                controller.probe()
            if controller.probing:
                probed.append([controller.action[0], plant.data.qpos[0]])
            codes.append(controller.task_code)
        assert plant.truth().in_goal
    actions, places = np.array(probed).T
    assert PROBE.seconds <= 0.02 * len(probed) <= 3
    assert abs(actions).max() == pytest.approx(7) and np.ptp(places) < 0.6
    assert codes[0] != codes[-100] == codes[-1]


@pytest.mark.parametrize("device", candidates("auto"))
def test_both_back_ends_follow_the_code(device):
    bundle = Bundle.load("cartpole-family")
    own = np.array(bundle.manifest.task_code)
    backends = open_predictor(bundle), OnnxDynamics(bundle.dynamics, own, device)
    point = bundle.samples[5], np.ones(1, np.float32)
    before = [backend.step(*point) for backend in backends]
    for backend in backends:
        backend.set_code(np.array(bundle.manifest.family.codes[0], np.float32))
    after = [backend.step(*point) for backend in backends]
    assert after[0] == pytest.approx(after[1], abs=1e-4)
    assert abs(after[0] - before[0]).max() > 1e-3


def test_the_command_saves_the_code_and_refuses_a_stranger(rig_file, tmp_path, capsys):
    def adapt(gain, out):
        rig = rig_file("pendulum", physics={"gain": {"motor": gain}})
        return main(["adapt", rig, "--out", str(tmp_path / out), "--json"]), *capsys.readouterr()

    status, text, _ = adapt(0.6, "weak")
    assert status == 0
    assert Controller.load(tmp_path / "weak").task_code == json.loads(text)["task_code"]
    assert json.loads(text)["task_code"] == pytest.approx(run("pendulum", 0.6).task_code, abs=0.15)
    status, _, error = adapt(5, "strong")
    assert status == 1 and "outside the model's family" in error
    assert not (tmp_path / "strong").exists()


def test_a_model_of_one_rig_says_that_it_cannot(capsys):
    assert main(["adapt", "pendulum", "--model", "pendulum"]) == 2
    assert "pc3 train --family" in capsys.readouterr().err
    assert main(["adapt"]) == 2
    assert "add --yes" in capsys.readouterr().err
    with pytest.raises(InputError, match="no policy"):
        Controller.load("pendulum", planner="policy")


def test_a_refused_probe_says_why_and_a_disarmed_rig_teaches_nothing():
    controller = Controller.load("pendulum-family")
    with closing(changed("pendulum", 2, DAMPING).open()) as plant:
        for step in range(12):
            controller.step(plant.render(), 0.04 * step)
        controller.probe()
        assert controller.step(plant.render(), 0.48) == 0
        assert "25 frames a second" in controller.fault
        controller.reset()
        controller.commander.disarm(0)
        for step in range(60):
            controller.step(plant.render(), 0.02 * step)
            plant.advance(np.array([0.3]), 0.02)  # a hand
    assert controller.task_code == controller.manifest.task_code


def test_a_probe_too_near_an_end_stop_ends(rig_file):
    start = {"slider": {"position": [0.55, 0.55]}}
    controller = Controller.load("cartpole-family")
    with closing(load_rig(rig_file("cartpole", start=start)).open()) as plant:
        for step, _ in enumerate(episode(plant, controller, 0, 3)):
            if not step:
                controller.probe()
            if not controller.probing:
                break
    assert (controller.fault, controller.action) == (reasons.NO_ROOM, 0)
