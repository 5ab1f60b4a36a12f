"""Following the driven part with the encoder's own vision, before there is a model."""

import numpy as np

from pc3.bundle.manifest import Box
from pc3.collect.sweeps import Sweep
from pc3.support.arrays import Floats
from pc3.support.errors import Pc3Error
from pc3.vision.encoder import Encoder
from pc3.vision.parts import scene
from pc3.vision.parts.graph import build_graph
from pc3.vision.parts.slide import find_slide
from pc3.vision.parts.template import extent

SEEN = 0.22  # of its usual evidence
SPACING = (
    30,
    12,
)  # pixels between the places round which it is searched for, when it may be anywhere


class Carrier:
    """Positions are its middle (x, y), in pixels."""

    def __init__(self, sweep: Sweep, region: Box) -> None:
        """Learn its looks from a pulse that moved it by its own length."""
        background = sweep.background()
        changes = np.stack([scene.distance(frame, background) for frame in sweep.frames])
        changes = np.maximum(changes - 2 * scene.NOISE, 0)
        if not (part := find_slide(sweep.frames, background, changes, region, in_plane=True)):
            raise Pc3Error("no one part stands out in the region: make it contrast with the scene")
        self._encoder = Encoder(build_graph([part], background, near_guess=True))
        low, high = extent(part)
        self.size, self._offset = high - low, (low + high) / 2
        self._origin, self._reach = part.place(np.zeros(2))[:2] + self._offset, part.reach
        axes = (
            np.arange(-half, half + step / 2, step)
            for half, step in zip(part.reach, SPACING, strict=True)
        )
        self._starts = self._origin + np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
        self._least = SEEN * float(
            np.median([self._best(f, self._starts)[0] for f in sweep.frames[::6]])
        )

    def locate(self, frame: Floats, expected: Floats | None) -> Floats | None:
        """None if it is not near where it is `expected`."""
        evidence, position = self._best(frame, self._starts if expected is None else expected[None])
        return position if evidence > self._least else None

    def _best(self, frame: Floats, starts: Floats) -> tuple[float, Floats]:
        self._encoder.frames[0], found = frame, []
        for start in starts:
            joints, (evidence,) = self._encoder((start - self._origin) / self._reach)
            found.append((evidence, self._origin + joints * self._reach))
        return max(found, key=lambda pair: pair[0])
