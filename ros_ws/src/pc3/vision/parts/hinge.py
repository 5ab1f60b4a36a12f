"""Finding a part that swings: where its pivot is, and how long it looks from the camera."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from pc3.support.arrays import Floats
from pc3.vision.parts.decoys import find_decoys, trust
from pc3.vision.parts.linkage import Part, is_hinge, normal, pixels
from pc3.vision.parts.regression import robust_fit
from pc3.vision.parts.scene import sample

RADIUS = 12  # pixels to each side of the axis, for a bob
ANGLES = 180
TURNS = np.linspace(-math.pi, math.pi, ANGLES, endpoint=False)
SHIFTS = 8, 5, 3, 2  # pixels by which each round may move the ends of a frame's line
GAP = 0.3  # what a pixel of the axis with nothing on it costs, where one with the part gains 1


def ridges(changes: Floats) -> Floats:
    """What is thin, or round and small, in the foregrounds (n, h, w)."""

    def ridge(change: Floats) -> Floats:
        change = np.sqrt(change)
        fine, middle, wide = (cv2.GaussianBlur(change, (0, 0), s) for s in (0.8, 2.5, 7))
        return np.asarray(np.maximum(fine + 0.3 * middle - 1.3 * wide, 0))

    return np.stack([ridge(change) for change in changes])


def fixed_pivot(thin: Floats) -> tuple[Floats, float, float]:
    """The point that most frames' lines pass through, the share that do, and how far they reach."""
    turns = np.linspace(0, math.pi, ANGLES, endpoint=False)
    normals, span = np.array([np.cos(turns), np.sin(turns)]), int(np.hypot(*thin.shape[1:])) + 1
    lines, strengths, ends = [], [], []
    for ridge in thin:
        index = np.argpartition(ridge.ravel(), -400)[-400:]
        points = np.column_stack(np.unravel_index(index, ridge.shape)[::-1])
        offsets, weights = points @ normals, ridge.ravel()[index]
        cells = np.rint(offsets + span).astype(int) + 2 * span * np.arange(ANGLES)
        for _ in range(2):
            votes = np.bincount(cells.ravel(), weights.repeat(ANGLES), 2 * span * ANGLES)
            turn, offset = divmod(int(np.convolve(votes, [1, 2, 1], "same").argmax()), 2 * span)
            on = abs(offsets[:, turn] - (offset - span)) < 3
            lines.append([*normals[:, turn], span - offset])
            strengths.append(weights[on].sum())
            ends.append(np.average(points, 0, on * weights + 1e-9))
            weights = weights * ~on
    found, strength = np.array(lines), np.reshape(strengths, (-1, 2))
    strength /= strength.max(1, keepdims=True) + 1e-9
    crossings = np.cross(*found[np.random.default_rng(0).integers(len(found), size=(2, 1500))])
    crossings = crossings[abs(crossings[:, 2]) > 0.1]
    if not len(crossings):
        return np.zeros(2), 0, 0
    crossings /= crossings[:, 2:]
    through = np.exp(-np.square(crossings @ found.T / 4)).reshape(len(crossings), -1, 2)
    best = (through * strength).max(2).mean(1).argmax()
    pivot, on = crossings[best, :2], through[best].ravel() > 0.3
    reach = 2 * np.median(np.linalg.norm(np.array(ends)[on] - pivot, axis=1))
    return pivot, float(on.reshape(-1, 2).any(1).mean()), float(reach)


def find_hinge(
    parents: Sequence[Part], poses: Floats, thin: Floats, offset: Floats, length: float
) -> tuple[Part, Floats, Floats]:
    """A part whose pivot is near `offset` from the last parent's anchor, or from the origin.

    Returns it with all joints in each frame, and how clearly it shows there.
    """
    anchors = _anchors(parents, poses)
    basis, ridge = _basis(parents, poses)
    shift, shape = np.zeros((2, basis.shape[1])), np.zeros(5 * basis.shape[1])
    shift[:, 0] = offset
    for limit in SHIFTS:
        pivots = anchors + basis @ shift.T
        scores = _ray_scores(thin, pivots, basis, shape, length)
        trusted = trust(find_decoys(poses[:, 0], scores), poses[:, 0]) if parents else scores**0
        best = (scores * trusted).argmax(1)
        turns = TURNS[best]
        places = np.hstack([pivots, _axes(basis, turns, shape, length)])
        near, far, weights = _lines(thin, places, limit)
        weights *= trusted[np.arange(len(best)), best] ** 2
        across = normal(places)
        inputs = (across[:, :, None] * basis[:, None]).reshape(len(basis), -1)
        shift += robust_fit(inputs, near, weights, np.tile(ridge + 0.02, 2)).reshape(2, -1)
        tips = places[:, :2] + places[:, 2:] + far[:, None] * across
        pivots = anchors + basis @ shift.T
        turns = np.arctan2(tips[:, 0] - pivots[:, 0], pivots[:, 1] - tips[:, 1])
        lengths = _lengths(thin, pivots, turns, 2.2 * length)
        length = float(np.quantile(lengths[weights >= np.median(weights)], 0.5))
        targets = np.minimum((length / lengths) ** 2, 8) - 1
        held = np.outer([1, 3, 3, 30, 30], ridge + 0.1).ravel()
        shape = robust_fit(_shape_inputs(basis, turns), targets, weights, held)

    def model(poses: Floats) -> tuple[Floats, Floats]:
        basis = _basis(parents, poses)[0]
        axes = _axes(basis, poses[:, -1], shape, length)
        pivots = _anchors(parents, poses) + basis @ shift.T
        return np.column_stack([poses[:, :-1], _unsquashed(basis, axes, shape)]), np.hstack(
            [pivots, axes]
        )

    part = Part.fitted(parents, True, 1, min(RADIUS, length / 3), model)
    return part, model(np.column_stack([poses, turns]))[0], weights


def _anchors(parents: Sequence[Part], poses: Floats) -> Floats:
    return parents[-1].anchor(poses) if parents else np.zeros((len(poses), 2))


def _basis(parents: Sequence[Part], poses: Floats) -> tuple[Floats, Floats]:
    """Functions of the parents' joints, and how firmly each is held at 0."""
    columns, ridge = [np.ones(len(poses))], [0.0]
    for joint, turns in zip(poses.T, is_hinge(parents), strict=False):
        columns += [np.sin(joint), np.cos(joint)] if turns else [joint, joint**2, joint**3]
        ridge += [0.05, 0.05] if turns else [0.01, 0.01, 0.1]
    return np.column_stack(columns), np.array(ridge)


def _shape_inputs(basis: Floats, turns: Floats) -> Floats:
    """A circle seen at a slant is an ellipse: 1 / length^2 is a wave of twice the angle."""
    waves = [turns**0, np.cos(2 * turns), np.sin(2 * turns), np.cos(turns), np.sin(turns)]
    return np.concatenate([wave[..., None] * basis for wave in waves], -1)


def _axes(basis: Floats, turns: Floats, shape: Floats, length: float) -> Floats:
    lengths = length / np.sqrt(np.clip(1 + _shape_inputs(basis, turns) @ shape, 0.3, 12))
    return np.asarray(lengths[..., None] * np.stack([np.sin(turns), -np.cos(turns)], -1))


def _unsquashed(basis: Floats, axes: Floats, shape: Floats) -> Floats:
    """The angle on the circle whose picture is that ellipse, with up still up."""
    mean, cosine, sine = shape.reshape(5, -1)[:3] @ basis.T
    yy, xx = np.maximum(1 + mean + cosine, 0.3), np.maximum(1 + mean - cosine, 0.3)
    shear = sine / np.sqrt(yy)
    right, up = axes[:, 0], -axes[:, 1]
    width = np.sqrt(np.maximum(xx - shear**2, 0.3))
    return np.asarray(np.arctan2(width * right, np.sqrt(yy) * up + shear * right))


def _ray_scores(
    thin: Floats, pivots: Floats, basis: Floats, shape: Floats, length: float
) -> Floats:
    axes = _axes(basis[:, None], TURNS[None], shape, length)
    rays = pivots[:, None, None] + axes[:, :, None] * np.linspace(0.25, 1, 20)[:, None]
    scores = sample(thin, rays.reshape(len(thin), -1, 2)).reshape(len(thin), ANGLES, -1)
    return np.asarray(np.sqrt(scores).mean(2) ** 2)


def _lines(thin: Floats, places: Floats, limit: float) -> tuple[Floats, Floats, Floats]:
    """How far each frame's line is to the side of the pivot and of the tip, and how clear."""
    along, shifts = np.linspace(0.2, 1, 24), np.linspace(-limit, limit, 17)
    near, far = (x.ravel() for x in np.meshgrid(shifts, shifts))
    across = near[:, None] * (1 - along) + far[:, None] * along
    points = np.stack(np.broadcast_arrays(along, across), -1).reshape(-1, 2).astype(np.float32)
    scores = sample(thin, pixels(places.astype(np.float32), points))
    scores = scores.reshape(len(thin), len(near), -1).mean(2)
    peaks = scores.max(1, keepdims=True)
    best = np.maximum(scores - 0.93 * peaks, 0) + 1e-12
    best /= best.sum(1, keepdims=True)
    weights = np.minimum(peaks[:, 0] / (np.quantile(peaks, 0.75) + 1e-9), 1) ** 3
    return best @ near, best @ far, weights


def _lengths(thin: Floats, pivots: Floats, turns: Floats, longest: float) -> Floats:
    """Where the foreground ends along each frame's line."""
    along = np.arange(3, longest)
    rays = (
        pivots[:, None] + along[:, None] * np.column_stack([np.sin(turns), -np.cos(turns)])[:, None]
    )
    seen = sample(thin, rays)
    level = 0.5 * np.quantile(seen[:, : len(along) // 2], 0.6) + 1e-6
    inside = ((rays >= 0) & (rays < thin.shape[:0:-1])).all(-1)
    gains = np.cumsum(np.minimum(seen / level, 1) - GAP * inside, 1)
    return np.asarray(along[gains.argmax(1)])
