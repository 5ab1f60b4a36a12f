"""A rig as a chain of rigid parts, and where its joints put them in the picture.

A part's place is four numbers in pixels: its origin (x, y), and its axis from there. A hinge's
axis runs from the pivot to the tip, and its joint is 0 when that points up the picture. A slide's
origin is its middle, and its joints run from -1 to 1 along its travel.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from pc3.support.arrays import Floats

SLIDE_FREQUENCY = 0.9  # radians for one unit of a slide's joint
OVERRUN = 1.15  # a slide is looked for this far out


class Template(NamedTuple):
    """A part's looks: at each point, frame = colour + (1 - opacity) * background."""

    points: Floats  # (n, 2): along the axis as a share of it, and across it in pixels
    opacity: Floats  # (n,)
    colour: Floats  # (n, 3), times the opacity
    spread: Floats  # (n,): the usual miss, in grey levels
    contrast: float  # the usual distance from the background to the part's colour


@dataclass(frozen=True)
class Part:
    """Its place is a Fourier series of its own joints and of those before it in the chain."""

    hinged: bool
    joints: int  # its own: one, or two for a part that slides in a plane
    frequencies: Floats  # (joints so far, terms)
    phases: Floats  # (terms,)
    weights: Floats  # (terms, 4)
    reach: Floats  # (joints,): the pixels that a unit of each joint moves it
    radius: float  # pixels that it may extend to each side of its axis
    template: Template | None = None
    decoys: Floats | None = None  # see `find_decoys`

    @classmethod
    def fitted(
        cls,
        parents: Sequence["Part"],
        hinged: bool,
        joints: int,
        radius: float,
        model: Callable[[Floats], tuple[Floats, Floats]],
    ) -> Self:
        """`model` maps joints (n, so far) to the same with its own renamed, and to places."""
        turning = [*is_hinge(parents), *[hinged] * joints]
        spans = np.where(turning, math.pi, OVERRUN)
        poses, places = model(np.random.default_rng(0).uniform(-spans, spans, (2000, len(spans))))
        unit = np.diag(np.where(turning, 1, SLIDE_FREQUENCY))
        own = [k * row for row in unit[-joints:] for k in (-2, -1, 1, 2)]
        inherited = [k * row for row in unit[:-joints] for k in (1, 2)]
        pairs = itertools.product([0 * unit[0], *inherited], [0 * unit[0], *own])
        waves = np.array(sorted({max(tuple(a + b), tuple(-a - b)) for a, b in pairs}))
        frequencies = np.vstack([waves, waves[1:]]).T
        phases = np.repeat([0, math.pi / 2], [len(waves), len(waves) - 1])
        weights = np.linalg.lstsq(np.cos(poses @ frequencies + phases), places)[0]
        part = cls(hinged, joints, frequencies, phases, weights, np.ones(joints), radius)
        steps = 0.01 * np.eye(len(spans))[-joints:, None]
        moves = (part.place(poses + steps) - part.place(poses)) @ np.tile(np.eye(2), (2, 1))
        return replace(part, reach=100 * np.linalg.norm(moves, axis=2).mean(1))

    def place(self, poses: Floats) -> Floats:
        """From joints (..., at least those so far) to places (..., 4)."""
        angles = poses[..., : len(self.frequencies)] @ self.frequencies + self.phases
        return np.asarray(np.cos(angles) @ self.weights)

    def anchor(self, poses: Floats) -> Floats:
        """Its tip or its middle (..., 2): where the next part is first looked for."""
        place = self.place(poses)
        return place[..., :2] + self.hinged * place[..., 2:]


def is_hinge(parts: Sequence[Part]) -> list[bool]:
    """For each joint."""
    return [part.hinged for part in parts for _ in range(part.joints)]


def coordinate_map(turning: Sequence[bool]) -> tuple[Floats, Floats, Floats]:
    """The matrices in `coordinates`: of the joints, of their sines and of their cosines."""
    count = len(turning)
    columns = [
        k * count + i for i, turns in enumerate(turning) for k in ((1, 2) if turns else (0,))
    ]
    plain, sines, cosines = np.split(np.eye(3 * count)[:, columns], 3)
    return plain, sines, cosines


def coordinates(poses: Floats, turning: Sequence[bool]) -> Floats:
    """Joints with no seam: a slide's as it is, and a hinge's as its sine and cosine."""
    plain, sines, cosines = coordinate_map(turning)
    return np.asarray(poses @ plain + np.sin(poses) @ sines + np.cos(poses) @ cosines)


def normal(places: Floats) -> Floats:
    """The unit vector (..., 2) across each axis, in the direction in which a hinge turns."""
    across = places[..., :1:-1] * [-1, 1]
    return np.asarray(across / np.linalg.norm(across, axis=-1, keepdims=True))


def pixels(places: Floats, points: Floats) -> Floats:
    """Where template `points` (n, 2) are in the picture (frames, n, 2), for places (frames, 4)."""
    along, across = points.T[..., None]
    axial = places[:, None, :2] + along * places[:, None, 2:]
    return np.asarray(axial + across * normal(places)[:, None])
