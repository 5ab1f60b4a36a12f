"""The training set on disk: shards of clips, each clip of any length and with a variant id."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pc3.support.arrays import Floats, Image
from pc3.support.files import atomic


@dataclass(frozen=True)
class Shard:
    """Clips laid end to end. `actions[i]` was held from `frames[i]` to the next frame."""

    frames: Image  # (n, h, w, 3), preprocessed
    actions: Floats  # (n, actuators), as fractions of their reach
    lengths: NDArray[np.int64]  # (clips,)
    variants: NDArray[np.int64]  # (clips,)

    def save(self, path: Path) -> None:
        with atomic(path) as scratch:
            np.savez(scratch, **vars(self))


def shard_paths(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*.npz"))


def read_shards(folder: Path) -> Iterator[Shard]:
    """One shard at a time, so that the frames need never be in memory together."""
    for path in shard_paths(folder):
        with np.load(path) as arrays:
            yield Shard(**arrays)


def windows(lengths: NDArray[np.int64], size: int, chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Frame indices (windows, size) of every run of `size` frames inside one `chosen` clip."""
    clip = np.repeat(np.arange(len(lengths)), lengths)
    first = np.arange(len(clip) - size + 1)
    inside = (clip[first] == clip[first + size - 1]) & chosen[clip[first]]
    return first[inside, None] + np.arange(size)
