"""The clips as an encoder sees them. Only a bounded share of the pictures is ever in memory."""

import itertools
import math
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor

from pc3.bundle.manifest import View
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.support.progress import track, waiting
from pc3.support.threads import in_parallel
from pc3.training.data.clips import Clips, Source
from pc3.training.encoders.centroids import Foreground, Pixels
from pc3.vision.encoder import Encoder
from pc3.vision.preprocess import preprocess, resized
from pc3.vision.sequence import Sequence, as_bytes
from pc3.vision.stabiliser import open_stabiliser

SURVEY_FRAMES, BACKGROUND_FRAMES = 1000, 150
MAX_FRAMES, MAX_PIXELS = 24_000, 512  # that a pixel network trains on


class Sightings(NamedTuple):
    """What an exported encoder says of each frame."""

    code: Tensor
    evidence: Tensor
    centres: Tensor  # (frames, parts, 2): x and y in the frame's pixels
    noise: Tensor


class Dataset(Clips):
    """`source` as `view` shows it, in the light and from the place of `scene`."""

    def __init__(self, source: Source, view: View, scene: Image) -> None:
        self.source, self.view, self.scene = source, view, scene
        self.actions, self.lengths = torch.from_numpy(source.actions), source.lengths
        self.variants = torch.from_numpy(source.variants.repeat(source.lengths))  # by frame

    def sample(self, count: int) -> Tensor:
        """About `count` uint8 frames (n, h, w, 3), evenly spread."""
        return torch.from_numpy(np.stack(list(self._inputs(spread(self.source, count)))))

    @cached_property
    def foreground(self) -> Foreground:
        return Foreground(_varied(self.sample(SURVEY_FRAMES), BACKGROUND_FRAMES))

    def batches(self, kept: NDArray[np.bool_]) -> Iterator[Tensor]:
        """The frames of the `kept` clips, a few at a time."""
        frames = self._inputs(np.flatnonzero(np.repeat(kept, self.lengths)))
        while some := list(itertools.islice(frames, 50)):
            yield torch.from_numpy(np.stack(some))

    def sight(self, model: onnx.ModelProto) -> Sightings:
        """Every frame's, on all cores. Frames that are not of the view become unusable."""
        frames = self.source.pictures(np.arange(len(self.actions)))
        clips = (
            [
                self.scene[:0] if f is None else resized(f, self.view)
                for f in itertools.islice(frames, n)
            ]
            for n in self.lengths
        )
        make = partial(Sequence, model, self.view, self.scene, self.source.recorded)
        found = list(track(in_parallel(make, clips), "encode", len(self.lengths)))
        code, evidence, centres, noise, steady = (
            torch.from_numpy(np.concatenate([getattr(clip, field) for clip in found]))
            for field in (*Sightings._fields, "steady")
        )
        if steady.float().mean() < 0.75:
            raise InputError(
                f"{1 - steady.float().mean():.0%} of the frames show another view than the rest: "
                "the camera has moved too far, or a bag is another rig's"
            )
        self.usable = steady
        return Sightings(code, evidence, centres, noise)

    def _inputs(self, index: NDArray[np.int64]) -> Iterator[Image]:
        stabiliser = open_stabiliser(self.view, self.scene) if self.source.recorded else None
        for frame in self.source.pictures(index):
            frame = self.scene if frame is None else frame
            yield as_bytes(stabiliser(frame)) if stabiliser else preprocess(frame, self.view)


def spread(source: Source, count: int) -> NDArray[np.int64]:
    """About `count` frames' numbers. The step is odd, so that it does not keep time with clips."""
    total = len(source.actions)
    return np.arange(0, total, max(1, total // count) | 1)


def sight(encoder: Encoder, inputs: Iterable[Image | Floats]) -> Sightings:
    """Of inputs that are ready for an encoder with no parts."""
    rows = []
    for frames in inputs:
        encoder.frames[:] = frames
        rows.append((*encoder(), encoder.centres.copy(), encoder.noise.copy()))
    columns = zip(*rows, strict=True)
    return Sightings(*(torch.from_numpy(np.array(column, np.float32)) for column in columns))


class Foregrounds(Clips):
    """The pixels that differ from the background, in an even share of the clips."""

    @waiting("finding the foreground")
    def __init__(self, data: Dataset) -> None:
        sample, self.foreground = data.sample(2 * BACKGROUND_FRAMES), data.foreground
        count = min(int(self.foreground(sample).strength.count_nonzero(-1).max()), MAX_PIXELS)
        self.kept = np.arange(len(data.lengths)) % math.ceil(len(data.actions) / MAX_FRAMES) == 0
        self.chosen = torch.from_numpy(np.repeat(self.kept, data.lengths))  # their frames
        pixels = [self.foreground.strongest(frames, count) for frames in data.batches(self.kept)]
        self.pixels = Pixels(*map(torch.cat, zip(*pixels, strict=True)))
        self.actions, self.lengths = data.actions[self.chosen], data.lengths[self.kept]

    def select(self, index: Tensor) -> Pixels:
        return Pixels(*(field[index] for field in self.pixels))

    def centroids(self) -> Tensor:
        """Of the whole foreground: (frames, 2)."""
        strength, _, places = self.pixels
        return (strength @ places)[:, 0] / (strength.sum(-1) + 1e-3)


def _varied(frames: Tensor, count: int) -> Tensor:
    """Those most unlike each other, so that the pose a rig rests in is not the background."""
    points = frames.flatten(1).float()
    distances = torch.cdist(points - points[0], points - points[0])
    chosen, nearest = [0], distances[0]
    while len(chosen) < count:
        chosen.append(int(nearest.argmax()))
        nearest = nearest.minimum(distances[chosen[-1]])
    return frames[chosen]
