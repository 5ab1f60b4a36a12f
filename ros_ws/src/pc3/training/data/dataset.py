"""The clips as training reads them. Only a bounded share of the pictures is ever in memory."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor

from pc3.bundle.manifest import View
from pc3.support.arrays import Image
from pc3.support.progress import track, waiting
from pc3.training.data.clips import read_shards, shard_paths, windows
from pc3.training.encoders.centroids import Foreground, Pixels
from pc3.vision import encoder as exported

SURVEY_FRAMES, BACKGROUND_FRAMES = 1000, 150
MAX_FRAMES, MAX_PIXELS = 24_000, 512  # that the first encoder trains on


class Sightings(NamedTuple):
    """What an exported encoder says of each frame."""

    code: Tensor
    evidence: Tensor
    centres: Tensor  # (frames, parts, 2): x and y in the frame's pixels


class Clips:
    """Actions by frame, and a held-out tenth."""

    actions: Tensor
    lengths: NDArray[np.int64]

    def windows(self, size: int, held_out: bool = False) -> Tensor:
        """Frame indices (windows, size). Whole clips are held out, so none leaks."""
        chosen = (np.arange(len(self.lengths)) % 10 == 0) == held_out
        return torch.from_numpy(windows(self.lengths, size, chosen))


class Dataset(Clips):
    def __init__(self, folder: Path, view: View) -> None:
        self.folder, self.view = folder, view
        fields = ((s.actions, s.lengths, s.variants) for s in read_shards(folder))
        actions, lengths, variants = zip(*fields, strict=True)
        self.actions = torch.from_numpy(np.concatenate(actions))
        self.lengths = np.concatenate(lengths)
        self.variants = torch.from_numpy(np.concatenate(variants).repeat(self.lengths))  # by frame

    def sample(self, count: int) -> Tensor:
        """About `count` uint8 frames (n, h, w, 3), evenly spread."""
        shards = len(shard_paths(self.folder))
        return torch.cat([
            torch.tensor(shard.frames[:: max(1, len(shard.frames) * shards // count) | 1])
            for shard in read_shards(self.folder)
        ])  # fmt: skip

    @cached_property
    def foreground(self) -> Foreground:
        return Foreground(_varied(self.sample(SURVEY_FRAMES), BACKGROUND_FRAMES))

    def batches(self, kept: NDArray[np.bool_]) -> Iterator[Tensor]:
        """The frames of the `kept` clips, a few at a time."""
        chosen, first = np.repeat(kept, self.lengths), 0
        for shard in read_shards(self.folder):
            frames = torch.from_numpy(shard.frames[chosen[first : first + len(shard.frames)]])
            yield from (some for some in frames.split(50) if len(some))
            first += len(shard.frames)

    def sight(self, model: onnx.ModelProto) -> Sightings:
        encoder = exported.Encoder(model, self.view)
        shards = track(read_shards(self.folder), "encode", len(shard_paths(self.folder)))
        found = [sight(encoder, self.view, shard.frames) for shard in shards if len(shard.frames)]
        return Sightings(*map(torch.cat, zip(*found, strict=True)))


def sight(encoder: exported.Encoder, view: View, inputs: Iterable[Image]) -> Sightings:
    rows = []
    for frames in inputs:
        encoder.frames[:] = frames
        rows.append((*encoder(), encoder.centres[:, ::-1].copy()))
    code, evidence, centres = (
        torch.from_numpy(np.array(column, np.float32)) for column in zip(*rows, strict=True)
    )
    return Sightings(code, evidence, torch.tensor(view.crop[:2]) + view.shrink * (centres + 0.5))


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
