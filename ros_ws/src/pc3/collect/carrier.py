"""Following the driven part with the encoder's own vision, before there is a model."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from pc3.bundle.manifest import Box
from pc3.collect.sweeps import Sweep, backgrounds
from pc3.support.arrays import Floats, Image
from pc3.vision.encoder import Encoder
from pc3.vision.parts import scene
from pc3.vision.parts.graph import build_graph
from pc3.vision.parts.linkage import Part
from pc3.vision.parts.slide import find_slide
from pc3.vision.parts.template import extent

SEEN = 0.22  # of its usual evidence
STEADY = 0.5  # of its best evidence: what it has in every frame if its looks are known
JUMP = 0.6  # of its travel: a change of speed between frames that no real part makes
PASSING = 0.2  # the share of those frames in which it is in the middle half of its travel
SPACING = (
    30,
    12,
)  # pixels between the places round which it is searched for, when it may be anywhere


class Carrier:
    """Positions are its middle (x, y), in pixels."""

    def __init__(self, part: Part, background: Image, frames: Image) -> None:
        self._encoder = Encoder(build_graph([part], background, near_guess=True))
        low, high = extent(part)
        self.size, self._offset = high - low, (low + high) / 2
        self._origin, self._reach = part.place(np.zeros(2))[:2] + self._offset, part.reach
        axes = (
            np.arange(-half, half + step / 2, step)
            for half, step in zip(part.reach, SPACING, strict=True)
        )
        self._starts = self._origin + np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
        evidence, places = zip(*(self._best(f, self._starts) for f in frames), strict=True)
        self._least = SEEN * float(np.median(evidence))
        self.steady = bool(min(evidence) > STEADY * max(evidence))  # in all of those frames
        # The hole that a part leaves in a wrong background jumps between its two extremes.
        along = np.array(places)[:, np.ptp(places, axis=0).argmax()]
        shares = (along - along.min()) / (np.ptp(along) + 1e-9)
        smooth = abs(np.diff(places, 2, axis=0)).max() < JUMP * np.ptp(along)
        self.passing = float(smooth * np.mean(abs(shares - 0.5) < 0.25))
        self.travel = float((np.ptp(places, axis=0) / self.size).max())  # in its own lengths

    @classmethod
    def find(cls, sweeps: Sequence[Sweep], region: Box, ignored: Image) -> Self | None:
        """Learn its looks from pulses. None if nothing stands out."""
        frames = np.concatenate([sweep.frames[::2] for sweep in sweeps])
        found = []
        for background in backgrounds(frames, region, ignored):
            changes = np.stack([scene.distance(frame, background) for frame in frames])
            changes = np.maximum(changes - 2 * scene.NOISE, 0) * (1 - ignored)
            if part := find_slide(frames, background, changes, region, in_plane=True):
                found.append(cls(part, background, frames))
        best = max(found, key=lambda carrier: carrier.passing, default=None)
        return best if best and best.passing > PASSING else None

    def locate(self, frame: Floats, expected: Floats | None) -> Floats | None:
        """None if it is not near where it is `expected`."""
        evidence, position = self._best(frame, self._starts if expected is None else expected[None])
        return position if evidence > self._least else None

    def _best(self, frame: Floats | Image, starts: Floats) -> tuple[float, Floats]:
        self._encoder.frames[0], found = frame, []
        for start in starts:
            joints, (evidence,) = self._encoder((start - self._origin) / self._reach)
            found.append((evidence, self._origin + joints * self._reach))
        return max(found, key=lambda pair: pair[0])
