"""The ONNX graph that measures a linkage's joints in a frame.

Each part in turn is searched for over its joint's whole range. All joints are then refined together
by Gauss-Newton steps on the templates, to a small fraction of a pixel.
"""

import math
from collections.abc import Sequence

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from pc3.runtime.onnx_graph import GraphBuilder
from pc3.runtime.onnx_value import Value
from pc3.support.arrays import Floats, Image
from pc3.vision.parts.decoys import CENTRES
from pc3.vision.parts.linkage import OVERRUN, Part, Template, coordinate_map, is_hinge

SEARCH_POINTS = 24  # of each template
STEP = 2.0  # pixels between the places that are tried
WINDOW = 13, 4  # steps to each side of the guess, in a search that stays near it
FAINT = 12.0  # grey levels of contrast, below which a point says little
UNEXPECTED = 0.3  # the weight of what differs from the background in another colour, as a glint
SURPRISE = 0.25  # the weight of a place that is far from the guess
ROUNDS = 2  # of Gauss-Newton
PROBE = 0.5  # pixels to each side, for its derivatives
CAUCHY = 2.5  # spreads of a point, past which its miss counts for less and less
HEAD = "head.weight", "head.bias"

CHANNELS = np.ones((1, 3))
Head = tuple[Floats, Floats]  # code = coordinates @ weight + bias


def build_graph(
    parts: Sequence[Part],
    background: Image,
    head: Head | None = None,
    corner: tuple[int, int] = (0, 0),
    near_guess: bool = False,
) -> onnx.ModelProto:
    """For frames like `background`, which is cut from the parts' picture at `corner` (x, y).

    docs/bundle.md describes the inputs and outputs. `near_guess` searches only round the guess.
    """
    g, turning = GraphBuilder(), is_hinge(parts)
    plain, sines, cosines = coordinate_map(turning)
    weight, bias = head or (np.eye(plain.shape[1]), np.zeros(plain.shape[1]))
    picture = _Picture(Value(g, g.input("frames", (1, *background.shape))), background, corner)
    guess, trust = Value(g, g.input("guess", (1, len(bias) + 1))).split([len(bias), 1], 1)
    expected = (guess - bias) @ np.linalg.pinv(weight)

    found: list[Value] = []
    peaks: list[Value] = []
    for part in parts:
        own = np.eye(len(turning))[len(part.frequencies) - part.joints : len(part.frequencies)]
        grid = _candidates(part, near_guess)
        flat = grid.reshape(-1, part.joints)
        poses = flat @ own
        if near_guess:
            tried = expected @ (own @ plain).T + flat
            prior = trust * np.exp(-np.square(flat * part.reach / 20).sum(1))
        else:
            tried = guess.like(flat)
            seen = np.sin(poses) @ sines + np.cos(poses) @ cosines * (own @ cosines).sum(0)
            miss = expected * (own @ (plain + sines + cosines)).sum(0) - (poses @ plain + seen)
            width = 0.25 if part.hinged else 15 / part.reach.mean()
            prior = trust * ((miss * miss) @ np.full(len(weight), -(width**-2))).op("Exp")
        joint, peak, scores = _search(picture, part, found, tried, grid.shape[:2], prior)
        found, peaks = [*found, joint], [*peaks, peak]
    pose, noise = _refine(picture, parts, found[0].join(*found[1:], axis=1))

    seamless = pose @ plain + pose.op("Sin") @ sines + pose.op("Cos") @ cosines
    named = (
        Value(g, g.constant(np.float32(x), n)) for x, n in zip((weight, bias), HEAD, strict=True)
    )
    places = _places(parts, pose).reshape(1, len(parts), 4) - np.r_[corner, 0, 0]
    hinged = np.array([part.hinged for part in parts])[:, None]
    origins, axes = places @ np.eye(4)[:, 1::-1], places @ np.eye(4)[:, :1:-1]
    g.output("code", seamless.op("Gemm", *named).name, (1, len(bias)))
    evidence = peaks[0].join(*peaks[1:], axis=1)
    noise /= (evidence * evidence + 1e-4) @ np.eye(len(parts)).repeat([p.joints for p in parts], 1)
    g.output("evidence", evidence.name, (1, len(parts)))
    g.output("centres", (origins + axes * hinged).name, (1, len(parts), 2))
    g.output("pivots", origins.name, (1, len(parts), 2))
    g.output("pose", pose.name, (1, len(turning)))
    g.output("noise", noise.name, (1, len(turning)))
    g.output("scores", scores.name, (1, len(flat)))
    return g.model()


def read_head(model: onnx.ModelProto) -> Head | None:
    """None for an encoder of another kind."""
    found = {t.name: numpy_helper.to_array(t) for t in model.graph.initializer if t.name in HEAD}
    return (found[HEAD[0]], found[HEAD[1]]) if len(found) == 2 else None


class _Picture:
    """A frame and the background, sampled at template points."""

    def __init__(self, frames: Value, background: Image, corner: tuple[int, int]) -> None:
        self._frame = frames.op("Transpose", perm=[0, 3, 1, 2])
        stored = frames.graph.constant(background.transpose(2, 0, 1)[None].copy())
        self._background = Value(frames.graph, stored).op("Cast", to=onnx.TensorProto.FLOAT)
        size = np.array(background.shape[1::-1])
        self._scale, self._middle = 2 / size, corner + (size - 1) / 2

    def sample(self, places: Value, points: Sequence[Floats], count: int) -> tuple[Value, Value]:
        """Colours (3, count * points) for `places` (count, 4 * parts), and each part's `points`."""
        parts, total = len(points), sum(map(len, points))
        each = np.eye(parts)
        lengths = ((places * places) @ np.kron(each, [[0, 0], [0, 0], [1, 1], [1, 1]])).op("Sqrt")
        normals = places @ np.kron(each, [[0, 0], [0, 0], [0, 1], [-1, 0]]) / lengths
        mix, first = np.zeros((3 * parts, total)), 0
        for k, some in enumerate(points):
            rows = [2 * k, 2 * k + 1, 2 * parts + k]
            mix[rows, first : first + len(some)] = np.vstack([np.ones(len(some)), *some.T])
            first += len(some)
        centred = places - np.tile([*self._middle, 0, 0], parts)
        grid = centred.join(normals, axis=1) @ np.kron(mix, np.diag(self._scale))
        grid = grid.reshape(1, 1, -1, 2)
        frame, background = (
            image.op("GridSample", grid).reshape(3, count * total)
            for image in (self._frame, self._background)
        )
        return frame, background


def _places(parts: Sequence[Part], poses: Value) -> Value:
    """(n, joints) -> (n, 4 * parts)."""
    joints = len(parts[-1].frequencies)
    frequencies = [np.pad(p.frequencies, ((0, joints - len(p.frequencies)), (0, 0))) for p in parts]
    terms = (poses @ np.hstack(frequencies) + np.hstack([p.phases for p in parts])).op("Cos")
    rows = zip(np.eye(len(parts)), parts, strict=True)
    return terms @ np.vstack([np.kron(row, part.weights) for row, part in rows])


def _candidates(part: Part, near_guess: bool) -> Floats:
    """(rows, columns, joints)."""
    if part.hinged:
        count = int(np.clip(math.tau * part.reach[0] / STEP, 96, 256))
        return np.linspace(-math.pi, math.pi, count, endpoint=False)[None, :, None]
    steps = min(STEP, part.radius / 3) / part.reach
    counts = WINDOW if near_guess else np.ceil(OVERRUN / steps)
    axes = [step * np.arange(-n, n + 1) for step, n in zip(steps, counts, strict=False)]
    return np.stack(np.meshgrid(*axes), -1).reshape(-1, len(axes[0]), part.joints)


def _search(
    picture: _Picture,
    part: Part,
    before: list[Value],
    tried: Value,
    shape: tuple[int, ...],
    prior: Value,
) -> tuple[Value, Value, Value]:
    """The best of the `tried` joints (count, own), its score, and all their scores."""
    template, count, total = part.template, math.prod(shape), len(part.frequencies)
    assert template
    poses = tried @ np.eye(total)[-part.joints :]
    if before:
        poses += before[0].join(*before[1:], axis=1) @ np.eye(total)[: -part.joints]
    solid = _solid_points(template)
    frame, background = picture.sample(_places([part], poses), [template.points[solid]], count)
    colours = template.colour[solid] / template.opacity[solid, None]
    change = frame - background
    wanted = frame.like(np.tile(colours.T, count)) - background
    changed, along = CHANNELS @ (change * change), CHANNELS @ (change * wanted)
    contrast = CHANNELS @ (wanted * wanted) + FAINT**2
    cover = (along / contrast).op("Clip", 0, 1)
    off = (changed - cover * (along + along - cover * contrast)) / (contrast * 0.03 + 2 * FAINT**2)
    other = (changed / max(template.contrast, 3 * FAINT) ** 2).op("Clip", 0, 1).op("Sqrt")
    mean = np.full((len(solid), 1), 1 / len(solid))
    alike, unlike = (
        (votes.reshape(count, len(solid)) @ mean).reshape(*shape) @ peaks
        for votes, peaks in zip(
            (cover / (off + 1), other), _peak_filters(part, shape[1]), strict=True
        )
    )
    scores = (alike + unlike).reshape(1, count)

    prior = prior.reshape(1, count) + SURPRISE
    if part.decoys is not None:
        row = (
            (np.eye(1, count) @ poses @ np.eye(total, 1) - CENTRES)
            .op("Cos")
            .op("ArgMax", axis=1, keepdims=0)
        )
        prior *= prior.like(part.decoys).op("Gather", row)
    best = (scores * prior).op("ArgMax", axis=1, keepdims=0)
    peak, centre = scores.op("Gather", best, axis=1), tried.op("Gather", best)
    apart = tried - centre
    width = np.full(1, 0.25) if part.hinged else part.radius / part.reach
    near = (apart.op("Cos") - np.cos(width)).op("Sign").op("Relu")
    near = near.op("ReduceMin", Value(near.graph, near.graph.constant([1]))).reshape(1, count)
    weights = (scores - peak * 0.5).op("Relu") * near
    offset = weights @ apart.op("Sin") / (weights @ np.ones((count, 1)) + 1e-6)
    return centre + offset, peak, scores


def _solid_points(template: Template) -> NDArray[np.int64]:
    """Indices, spread evenly over the template's most opaque points."""
    solid = np.flatnonzero(template.opacity >= 0.75 * np.quantile(template.opacity, 0.97))
    rows = np.unique(template.points[solid, 0], return_inverse=True)[1]
    mass = np.cumsum(np.bincount(rows)[rows] ** -0.35)  # so that a bob does not outweigh its rod
    shares = (np.arange(SEARCH_POINTS) + 0.5) / SEARCH_POINTS
    return np.asarray(solid[np.searchsorted(mass, shares * mass[-1])])


def _peak_filters(part: Part, count: int) -> tuple[Floats, Floats]:
    """For what has the part's colour, however blurred; and for what has another, if it is thin.

    Either stands out from its surround, as a person behind does not.
    """
    apart = abs(np.subtract.outer(range(count), range(count)))
    apart = np.minimum(apart, count - apart) if part.hinged else apart

    def blur(sigma: float) -> Floats:
        weights = np.exp(-0.5 * np.minimum(apart / sigma, 6) ** 2) * (apart < 4 * sigma)
        return np.asarray(weights / weights.sum(0))

    if part.hinged:
        own = 0.6 * blur(0.7) + 1.4 * blur(count / 80) - 2 * blur(count / 16)
        return own, 2 * UNEXPECTED * (blur(0.8) - blur(count / 60))
    own = 1.3 * (blur(2) - blur(12))  # wide, because a pole across it may split its peak
    return own, UNEXPECTED * own


def _refine(picture: _Picture, parts: Sequence[Part], pose: Value) -> tuple[Value, Value]:
    """The joints (1, d), and the variance of each."""
    templates = [part.template for part in parts if part.template]
    opacity, colour, spread = (np.concatenate([t[i] for t in templates]) for i in (1, 2, 3))
    reach = np.concatenate([part.reach * (0.6 if part.hinged else 1) for part in parts])
    d, n = len(reach), len(spread)
    probes = np.kron(np.diag(PROBE / reach), [[1], [-1]])
    # From the misses at the probes to the derivatives, in pixels, and to the miss between them.
    differences = np.vstack([np.kron(np.eye(d), [1, -1]) / (2 * PROBE), [[0.5 / d] * 2 * d]])
    nuisance = _nuisance(templates)
    for _ in range(ROUNDS):
        frame, background = picture.sample(
            _places(parts, pose + probes), [t.points for t in templates], 2 * d
        )
        frame, background = frame.reshape(3, 2 * d, n), background.reshape(3, 2 * d, n)
        misses = (frame - background * (1 - opacity) - colour.T[:, None]) * (
            _unhidden(parts, pose) / spread if len(parts) > 1 else 1 / spread
        )
        columns = differences @ misses
        columns -= columns @ nuisance @ nuisance.T
        columns = columns.op("Transpose", perm=[1, 0, 2])
        miss = columns.split([d, 1])[1]
        weights = 1 / ((CHANNELS / CAUCHY**2) @ (miss * miss) + 1)
        weighted = (columns * weights).reshape(d + 1, 3 * n)
        normal = weighted.op("Gemm", columns.reshape(d + 1, 3 * n), transB=1)
        solved = _swept(normal + np.diag([5.0] * d + [0]), d)
        step = np.eye(d + 1)[d:] @ solved @ np.eye(d + 1)[:, :d]
        pose += step.op("Clip", -1.5, 1.5) / reach
    variances = np.ones((1, d + 1)) @ (solved * np.eye(d + 1))
    inverse, misfit = variances.split([d, 1], 1)
    return pose, inverse * misfit * (10 / n / reach**2)


def _unhidden(parts: Sequence[Part], pose: Value) -> Value:
    """For each template point (1, n): 0 where the next part passes over it, and else 1."""
    places, masks = _places(parts, pose).split([4] * len(parts), 1), list[Value]()
    for part, child, own, other in zip(parts, parts[1:], places, places[1:], strict=False):
        assert part.template and child.template
        along, across = part.template.points.T
        root = child.template.points[:, 0] < 0.5
        width = child.template.opacity[root].sum() / len(np.unique(child.template.points[root, 0]))
        # The part's normal is taken from its axis and usual length, which is near enough here.
        length = part.reach[0] if part.hinged else part.radius
        ones, aside = np.ones_like(along), across / length
        x = own @ np.array([ones, 0 * ones, along, -aside]) - other @ np.eye(4, 1)
        y = own @ np.array([0 * ones, ones, aside, along]) - other @ np.eye(4, 1, -1)
        _, dx, dy = other.split([2, 1, 1], 1)
        size = dx * dx + dy * dy
        share = ((x * dx + y * dy) / size).op("Clip", 0, 1)
        x, y = x - share * dx, y - share * dy
        masks.append(((x * x + y * y).op("Sqrt") - (width / 2 + 0.5)).op("Clip", 0, 1))
    assert parts[-1].template
    return masks[0].join(*masks[1:], np.ones((1, len(parts[-1].template.points))), axis=1)


def _nuisance(templates: Sequence[Template]) -> Floats:
    """Orthonormal changes (points, k) of a part's colour and of what is behind it.

    Glints, shadows and passers-by make those, so the refinement pays them no heed.
    """
    blocks, first, total = [], 0, sum(len(t.points) for t in templates)
    for points, opacity, _, spread, _ in templates:
        along, across = points.T
        behind = [(1 - opacity) * along**i * across**j for i in range(3) for j in range(2)]
        changes = np.column_stack([opacity, opacity * along, *behind]) / spread[:, None]
        blocks.append(
            np.pad(np.linalg.qr(changes)[0], ((first, total - first - len(along)), (0, 0)))
        )
        first += len(along)
    return np.hstack(blocks)


def _swept(matrix: Value, count: int) -> Value:
    """[[H, g], [g', s]] -> [[inv(H), inv(H) g], [-g' inv(H), s - g' inv(H) g]].

    H has `count` rows.
    """
    for unit in np.eye(count + 1)[:count, None]:
        row, column = unit @ matrix, matrix @ unit.T
        pivot = row @ unit.T
        others = 1 - unit  # cleared first, because taking the pivot off again would cancel
        change = (column * others.T - unit.T) @ ((row * others + unit) / pivot)
        matrix = matrix * (others.T @ others) - change
    return matrix
