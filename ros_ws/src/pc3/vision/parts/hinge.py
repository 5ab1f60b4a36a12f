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
BENT = 0.3  # radians between two links, from which they are not taken for one
OFTEN = 0.2  # the share of varied frames in which they must be so
THICK = 6  # pixels to each side of the axis, from which a part has a bob
ALIGNMENTS = 8  # rounds of lining up such a part's silhouettes
GAP = 0.3  # what a pixel of the axis with nothing on it costs, where one with the part gains 1


def ridges(changes: Floats) -> Floats:
    """What is thin, or round and small, in the foregrounds (n, h, w)."""

    def ridge(change: Floats) -> Floats:
        change = np.sqrt(change)
        fine, middle, wide = (cv2.GaussianBlur(change, (0, 0), s) for s in (0.8, 2.5, 7))
        return np.asarray(np.maximum(fine + 0.3 * middle - 1.3 * wide, 0))

    return np.stack([ridge(change) for change in changes])


def silhouettes(changes: Floats) -> Floats:
    """The foregrounds from 0 to 1, with little heed to how much each pixel differs."""
    return np.stack([cv2.GaussianBlur(one / (one + 20), (0, 0), 1.5) for one in changes])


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
    parents: Sequence[Part],
    poses: Floats,
    changes: Floats,
    offset: Floats,
    length: float,
    exact: bool = False,
) -> tuple[Part, Floats, Floats]:
    """A part whose pivot is near `offset` from the last parent's anchor, or from the origin.

    Returns it with all joints in each frame, and how clearly it shows there. An `exact` length
    is kept, for a part whose end cannot be seen because another goes on from it.
    """
    thin, solid, anchors = ridges(changes), silhouettes(changes), _anchors(parents, poses)
    basis, ridge = _basis(parents, poses)
    shift: Floats = np.zeros((2, basis.shape[1]))
    shape: Floats = np.zeros(5 * basis.shape[1])
    shift[:, 0] = offset

    def moved(places: Floats, near: Floats, far: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Fit the pivot to lines that are so far beside `places`. Returns it, and their angles."""
        across = normal(places)
        inputs = (across[:, :, None] * basis[:, None]).reshape(len(basis), -1)
        shift[:] += robust_fit(inputs, near, weights, np.tile(ridge + 0.02, 2), 0.3).reshape(2, -1)
        tips = places[:, :2] + places[:, 2:] + far[:, None] * across
        pivots = anchors + basis @ shift.T
        return pivots, np.arctan2(tips[:, 0] - pivots[:, 0], pivots[:, 1] - tips[:, 1])

    def shaped(turns: Floats, lengths: Floats, weights: Floats) -> Floats:
        targets = np.minimum((length / lengths) ** 2, 8) - 1
        held = np.outer([1, 1, 1, 30, 30], ridge / 10).ravel()
        held[:: len(ridge)] = 0.01, 0.1, 0.1, 3, 3
        relative = weights**0.5 / np.maximum(1 + targets, 1)
        return robust_fit(_shape_inputs(basis, turns), targets, relative, held, 0.1)

    for limit in SHIFTS:
        pivots: Floats = anchors + basis @ shift.T
        scores = _ray_scores(thin, pivots, basis, shape, length)
        trusted = trust(find_decoys(poses[:, 0], scores), poses[:, 0]) if parents else scores**0
        best = (scores * trusted).argmax(1)
        places = np.hstack([pivots, _axes(basis, TURNS[best], shape, length)])
        near, far, weights = _lines(thin, places, limit)
        weights *= trusted[np.arange(len(best)), best] ** 2
        pivots, turns = moved(places, near, far, weights)
        if not exact:
            lengths = _lengths(thin, pivots, turns, 2.2 * length)
            length = float(np.quantile(lengths[weights >= np.median(weights)], 0.5))
            shape = shaped(turns, lengths, weights)

    places = np.hstack([pivots, _axes(basis, turns, shape, length)])
    radius = min(RADIUS, length / 3)
    bob, end = _bob(solid, places, length)
    if bob > THICK:
        # A ridge runs round the rim of a large bob, so only its outline says where its middle is.
        radius, scale = max(radius, bob + 3), 1 if exact else min(1, end)
        length, places = scale * length, places * [1, 1, scale, scale]
        for _ in range(ALIGNMENTS):
            near, far, beyond = _misalignments(solid, places, radius + 3, weights).T
            tips = places[:, :2] + places[:, 2:]
            pivots, turns = moved(places, near, far, weights)
            shape = shaped(turns, np.linalg.norm(tips - pivots, axis=1) + beyond, weights)
            places = np.hstack([pivots, _axes(basis, turns, shape, length)])

    def model(poses: Floats) -> tuple[Floats, Floats]:
        basis = _basis(parents, poses)[0]
        axes = _axes(basis, poses[:, -1], shape, length)
        pivots = _anchors(parents, poses) + basis @ shift.T
        return np.column_stack([poses[:, :-1], _unsquashed(basis, axes, shape)]), np.hstack(
            [pivots, axes]
        )

    part = Part.fitted(parents, True, 1, radius, model)
    return part, model(np.column_stack([poses, turns]))[0], weights


def elbow(solid: Floats, pivots: Floats, length: float) -> float | None:
    """How far from its pivot a line of this length bends, if it is two links and not one."""
    seen = solid / (np.quantile(solid, 0.998) + 1e-6)
    frames, directions = np.arange(len(seen)), np.column_stack([np.sin(TURNS), -np.cos(TURNS)])

    def filled(starts: Floats, reach: float) -> Floats:
        """The share (frames, angles) of each ray that has something on it."""
        rays = (
            starts[:, None, None] + directions[:, None] * np.linspace(0.2, 1, 12)[:, None] * reach
        )
        return np.asarray(
            sample(seen, rays.reshape(len(seen), -1, 2)).reshape(len(seen), ANGLES, -1).mean(2)
        )

    found = []
    for inner in length * np.linspace(0.35, 0.75, 9):
        first = filled(pivots, inner)
        turn = first.argmax(1)
        second = filled(pivots + inner * directions[turn], length - inner)
        bends = abs(np.angle(np.exp(1j * (TURNS - TURNS[turn, None]))))
        straight = (second * (bends < BENT)).max(1)
        bent = (second * (bends < math.pi - 2 * BENT)).max(1)  # further round is the first link
        fit = np.mean(inner * first[frames, turn] + (length - inner) * bent)
        found.append((fit, np.mean(bent - straight > 0.25), float(inner)))
    _, share, inner = max(found)
    return inner if share > OFTEN else None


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


def _strips(solid: Floats, places: Floats, radius: float) -> tuple[Floats, Floats, Floats]:
    """Pictures (frames, along, across) that turn with the part, and their points' two places."""
    steps = np.arange(-np.ceil(radius), np.ceil(radius) + 1)
    along, across = np.meshgrid(np.linspace(0.15, 1.1, 48), steps, indexing="ij")
    where = pixels(places, np.column_stack([along.ravel(), across.ravel()]))
    return sample(solid, where).reshape(-1, *along.shape), along, across


def _bob(solid: Floats, places: Floats, length: float) -> tuple[float, float]:
    """Half of the part's greatest width in pixels, and the share of its axis at which that ends."""
    strips, along, _ = _strips(solid[:100], places[:100], length / 4)
    usual = np.median(strips, 0)
    widths = (usual >= usual.max() / 2).sum(1)
    end = along[widths.argmax() + np.cumprod(widths[widths.argmax() :] > 0).sum() - 1, 0]
    return float(widths.max() / 2), float(end) if end > 0.7 else 1


def _misalignments(solid: Floats, places: Floats, radius: float, weights: Floats) -> Floats:
    """The pixels (frames, 3) by which the pivot and the tip are to the side, and the tip beyond.

    Each frame is compared with the part's mean silhouette, made symmetric about its axis.
    """
    strips, along, _ = _strips(solid, places, radius)
    mean = np.average(strips, 0, weights + 1e-9)
    mean = (mean + mean[:, ::-1]) / 2
    outward, sideways = np.gradient(mean)
    outward /= (along[1, 0] - along[0, 0]) * np.linalg.norm(places[:, 2:], axis=1).mean()
    moves = [-sideways * (1 - along), -sideways * along, -outward * along]
    inputs = np.reshape([*moves, mean, mean * along, along**0], (6, -1))
    misses = (strips - mean).reshape(len(strips), -1)
    found = np.linalg.solve(inputs @ inputs.T + 0.01 * np.eye(6), inputs @ misses.T)
    return np.asarray(np.clip(found[:3].T, -4, 4))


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
