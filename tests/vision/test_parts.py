"""Finding and tracking bare parts, judged by the simulator's truth."""

from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.zoo.reference import Reference
from benchmarks.zoo.zoo import Rig
from pc3.runtime.onnx_graph import GraphBuilder
from pc3.runtime.onnx_value import Value
from pc3.runtime.session import BoundSession
from pc3.vision.parts.graph import _swept
from pc3.vision.parts.regression import robust_fit
from pc3.vision.sequence import Sequence, explained, least_evidence
from pc3.vision.survey import survey

EXPOSURE = 0.014  # seconds: the zoo's longest


@cache
def swing_ups(kind, number, look):
    """A survey of frames in which a true-state controller swings it up twice; and the joints."""
    rig, frames, joints = Rig(kind, number, look), [], []
    reference = Reference(rig, 1.05, 0.4)
    for seed in range(2):
        frame, _ = rig.reset(seed=seed)
        for _ in range(6 * rig.machine.rate):
            frames.append(frame)
            joints.append(rig.data.qpos.copy())
            frame, *_ = rig.step(reference.step(frame, 0))
    return survey(frames, rig.region()), frames, np.array(joints)


def degrees_off(code, joints, rate):
    """From the smooth function of the true joints that the camera's slant and exposure make.

    Anywhere in a fast part's smear is right.
    """
    off = np.angle((code[:, -1] + 1j * code[:, -2]) * np.exp(-1j * joints[:, -1]))
    speeds = np.vstack([np.gradient(half[:, -1:], axis=0) for half in np.split(joints, 2)])[:, 0]
    waves = [f(k * joints[:, -1]) for k in range(3) for f in (np.sin, np.cos)]
    inputs = np.column_stack([*waves, *joints.T[:-1], speeds])
    smooth = robust_fit(inputs, off, np.ones(len(off)), np.zeros(inputs.shape[1]), 0.05)
    assert np.median(abs(off)) < 0.1
    smear = abs(speeds) * rate * EXPOSURE
    return np.degrees(np.maximum(abs(off - inputs @ smooth) - smear / 2, 0))


@pytest.mark.parametrize(
    ("rig", "hinged"),
    [(("pendulum", 5, "busy"), [True]), (("cartpole", 4, "lab"), [False, True])],
)
def test_bare_parts_are_told_from_shadows_cables_and_people(rig, hinged):
    found, frames, joints = swing_ups(*rig)
    assert [part.hinged for part in found.parts] == hinged
    track = Sequence(found.graph(), found.view, found.scene)(frames)
    errors, believed = (
        degrees_off(track.code, joints, len(frames) / 12),
        explained(track.code, track.evidence),
    )
    assert believed.mean() > 0.95
    assert np.median(errors) < 0.2 and (errors[believed] > 5).mean() < 0.01


def test_it_is_less_sure_of_a_spoilt_frame_and_sees_nothing_in_an_empty_one():
    found, frames, _ = swing_ups("pendulum", 5, "busy")
    run = Sequence(found.graph(), found.view, found.scene)
    clean, rng = run(frames[::10]), np.random.default_rng(0)
    noisy = run([cv2.add(f, rng.normal(0, 20, f.shape), dtype=cv2.CV_8U) for f in frames[::10]])
    assert np.median(noisy.noise) > 3 * np.median(clean.noise)
    assert (run([found.scene]).evidence < least_evidence(clean.evidence)).all()


@pytest.mark.parametrize("change", ["shadow", "creep"])
def test_a_shadow_or_a_creeping_camera_leaves_the_angle_as_it_was(change):
    found, frames, _ = swing_ups("cartpole", 4, "lab")
    frames, run = frames[:120], Sequence(found.graph(), found.view, found.scene)

    def spoilt(number, frame):
        if change == "creep":
            move = np.array([[1, 0, number / 6], [0, 1, number / 20]])
            return cv2.warpAffine(frame, move, (320, 240), borderMode=cv2.BORDER_REPLICATE)
        light = 1 - 0.4 / (1 + np.exp((abs(np.arange(320) - 3 * number) - 45) / 6))
        return (frame * light[:, None]).astype(np.uint8)

    before, after = run(frames), run(spoilt(*pair) for pair in enumerate(frames))
    assert after.steady.all()
    assert np.quantile(np.linalg.norm(after.code - before.code, axis=1), 0.9) < np.radians(1)


@given(st.integers(1, 4), st.integers(0, 2**32))
def test_the_graph_solves_and_inverts_as_numpy_does(size, seed):
    columns = np.random.default_rng(seed).normal(size=(size + 1, 20))
    matrix, graph = (columns @ columns.T).astype(np.float32), GraphBuilder()
    graph.output("y", _swept(Value(graph, graph.input("x", matrix.shape)), size).name, matrix.shape)
    BoundSession(graph.model(), {"x": matrix}, {"y": (found := 0 * matrix)}, "cpu").run()
    inverse = np.linalg.inv(matrix[:size, :size])
    np.testing.assert_allclose(found[:size, :size], inverse, atol=1e-4)
    np.testing.assert_allclose(-found[size, :size], inverse @ matrix[:size, size], atol=1e-4)


@given(st.integers(0, 2**32))
def test_a_robust_fit_ignores_a_fifth_of_wild_measurements(seed):
    rng = np.random.default_rng(seed)
    inputs, truth = np.column_stack([np.ones(200), rng.normal(size=(200, 2))]), rng.normal(size=3)
    targets = inputs @ truth + rng.normal(0, 0.01, 200)
    targets[:40] += rng.uniform(2, 10, 40)
    np.testing.assert_allclose(
        robust_fit(inputs, targets, np.ones(200), np.zeros(3)), truth, atol=0.02
    )
