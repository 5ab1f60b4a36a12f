"""Running a linkage's graph on frames."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pc3.support.arrays import Floats, Image
from pc3.vision.encoder import Encoder
from pc3.vision.parts.graph import build_graph
from pc3.vision.parts.linkage import Part


class Poses(NamedTuple):
    joints: Floats  # (frames, joints)
    evidence: Floats  # (frames, parts)
    scores: Floats  # (frames, places tried for the last part)


def locate(
    parts: Sequence[Part], background: Image, frames: Iterable[Image], near: Floats | None = None
) -> Poses:
    """Each frame by itself; a slide may be looked for only `near` given joints."""
    encoder, rows = Encoder(build_graph(parts, background, near_guess=near is not None)), []
    for number, frame in enumerate(frames):
        encoder.frames[0] = frame
        evidence = encoder(None if near is None else near[number])[1]
        rows.append((encoder.pose.copy(), evidence, encoder.scores.copy()))
    return Poses(*(np.array(column, float) for column in zip(*rows, strict=True)))
