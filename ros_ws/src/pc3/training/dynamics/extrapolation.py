"""A guess at how the rig moves where it has not been, so that exploration can get there.

A network says anything outside its data. A short Fourier series of the joints does not: what it
learns of a hinge at the bottom of its swing also holds, roughly, at the top.
"""

import itertools
import math

import numpy as np
import onnx
import torch
from torch import Tensor

from pc3.runtime.onnx_graph import shapes
from pc3.support.arrays import Floats
from pc3.training.data.clips import Clips
from pc3.vision.parts.graph import read_head
from pc3.vision.parts.linkage import coordinates

SPAN = 0.04  # seconds between the frames that give an acceleration
CLIPS, KNOWN = 6000, 2000
UNLIKE = 0.5  # the distance from every recorded state, past which a guess is better than nothing
FIT = 0.5  # the share of the accelerations' spread that the series may leave, and still be used


def guessed_clips(
    encoder: onnx.ModelProto, codes: Tensor, data: Clips, period: float, frames: int, scale: float
) -> tuple[Tensor, Tensor] | None:
    """Codes and actions (clips, frames, ...) away from the recorded ones, if there are joints."""
    if not (head := read_head(encoder)) or len(head[0]) != len(head[1]):
        return None
    count = shapes(encoder)["pose"][1]
    hinges = len(head[1]) - count
    seen = (codes.numpy().astype(float) - head[1]) @ np.linalg.inv(head[0])
    slides, circles = np.hsplit(seen, [count - hinges])
    joints = np.hstack([slides, np.arctan2(circles[:, ::2], circles[:, 1::2])])

    step = max(1, round(SPAN / period))
    index = data.windows(2 * step + 1).numpy()
    before, now, after = np.unwrap(joints[index], axis=1)[:, ::step].swapaxes(0, 1)
    speeds, pushes = (after - before) / (2 * step * period), data.actions.numpy()[index[:, :-1]]
    taper = np.minimum(np.arange(2 * step), np.arange(2 * step)[::-1]) + 0.5
    inputs = _terms(now, speeds, taper @ pushes / taper.sum(), hinges)
    targets = (after - 2 * now + before) / (step * period) ** 2
    weights, units = np.ones(len(inputs)), inputs.std(0) + 1e-9
    for _ in range(3):
        weighted = inputs.T * weights
        ridge = np.diag(2e-4 * weights.sum() * units**2 + 1e-9)
        series = np.linalg.solve(weighted @ inputs + ridge, weighted @ targets)
        misses = np.linalg.norm((targets - inputs @ series) / targets.std(0), axis=1)
        weights = 1 / (1 + (misses / (3 * np.median(misses))) ** 2)
    if not hinges or not np.median(misses) < FIT:
        return None

    rng, turning = np.random.default_rng(0), np.arange(count) >= count - hinges
    still = _terms(now, 0 * speeds, 0 * pushes[:, 0], hinges) @ series
    # A swing from the top is at twice the root of the largest pull.
    fastest = np.maximum(
        np.quantile(abs(speeds), 0.995, 0), turning * 2.3 * abs(still).max(0) ** 0.5
    )
    low, high = np.where(turning, [[-math.pi], [math.pi]], np.quantile(now, [0.005, 0.995], 0))
    pose, speed = rng.uniform(low, high, (CLIPS, count)), rng.uniform(-1, 1, (CLIPS, count))
    speed *= fastest * rng.uniform(0.2, 1, (CLIPS, 1))
    starts = rng.integers(len(data.actions) - frames, size=(CLIPS, 1))
    actions, poses = data.actions.numpy()[starts + np.arange(frames)], []
    for action in actions.swapaxes(0, 1):
        poses.append(pose)
        for _ in range(2):
            change = period / 2 * _terms(pose + period / 4 * speed, speed, action, hinges) @ series
            pose, speed = pose + period / 2 * (speed + change / 2), speed + change
            speed = speed.clip(-2 * fastest, 2 * fastest)
    path = coordinates(np.stack(poses, 1), turning.tolist()) @ head[0] + head[1]
    guessed = torch.tensor(path, dtype=torch.float32)

    def states(pairs: Tensor) -> Tensor:
        return torch.cat([pairs[:, 1], scale * (pairs[:, 1] - pairs[:, 0])], 1)

    known = states(codes[index[:: len(index) // KNOWN + 1, :2]])
    new = torch.cdist(states(guessed[:, frames // 2 :]), known).amin(1) > UNLIKE
    return (guessed[new], torch.from_numpy(actions)[new]) if new.sum() > CLIPS / 20 else None


def _terms(joints: Floats, speeds: Floats, actions: Floats, hinges: int) -> Floats:
    """Waves of the hinges' angles, times the actions and times products of the speeds."""
    slides, angles = np.hsplit(joints, [joints.shape[1] - hinges])
    angles = np.hstack([angles, np.diff(angles, axis=1)])
    ones = np.ones((len(joints), 1))
    first, second = (np.hstack([np.sin(k * angles), np.cos(k * angles)]) for k in (1, 2))
    pairs = itertools.combinations_with_replacement(speeds.T, 2)
    squares = np.column_stack([a * b for a, b in pairs])

    def products(a: Floats, b: Floats) -> Floats:
        return (a[:, :, None] * b[:, None]).reshape(len(a), -1)

    driven = products(np.hstack([ones, first]), np.hstack([actions, speeds[:, : slides.shape[1]]]))
    sines = np.hstack([first, second[:, : angles.shape[1]]])
    whirled = products(np.hstack([sines, slides]), squares)
    return np.hstack([ones, slides, speeds[:, slides.shape[1] :], sines, driven, whirled])
