"""What training needs from its data, wherever that comes from."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pc3.bundle.manifest import Box, Loop
from pc3.support.arrays import Floats, Image


class Source(Protocol):
    """Clips of a rig, laid end to end. `actions[i]` was held from frame i to the next."""

    name: str  # the rig's
    loop: Loop
    goal: Image  # a picture
    region: Box | None  # in the pixels of a frame that is `width` wide
    width: int
    actions: Floats  # (frames, actuators), as fractions of their reach
    lengths: NDArray[np.int64]  # (clips,)
    variants: NDArray[np.int64]  # (clips,): the member of a family that each is of
    recorded: bool  # or else filmed in one light, with no delay and an exact goal picture

    @property
    def fingerprint(self) -> object:
        """All that its clips depend on."""

    def open(self, folder: Path) -> None:
        """Make the clips. `folder` is for whatever an interrupted run may reuse."""

    def pictures(self, index: NDArray[np.int64]) -> Iterator[Image | None]:
        """The frames with these rising numbers; None for one that is corrupt."""

    def align(self, codes: Floats, clips: "Clips") -> tuple[float | None, Floats]:
        """The loop's delay, if it has one, and the actions as they really acted."""


class Clips:
    """Actions by frame, and a held-out tenth."""

    actions: Tensor
    lengths: NDArray[np.int64]
    usable: Tensor | None = None  # by frame

    def windows(self, size: int, held_out: bool = False) -> Tensor:
        """Frame indices (windows, size). Whole clips are held out, so none leaks."""
        chosen = (np.arange(len(self.lengths)) % 10 == 5 % len(self.lengths)) == held_out
        index = torch.from_numpy(windows(self.lengths, size, chosen))
        return index if self.usable is None else index[self.usable[index].all(1)]


def windows(lengths: NDArray[np.int64], size: int, chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Frame indices (windows, size) of every run of `size` frames inside one `chosen` clip."""
    clip = np.repeat(np.arange(len(lengths)), lengths)
    first = np.arange(len(clip) - size + 1)
    inside = (clip[first] == clip[first + size - 1]) & chosen[clip[first]]
    return first[inside, None] + np.arange(size)
