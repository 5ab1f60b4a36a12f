"""What training needs from an encoder of any kind."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import onnx
from torch import Tensor, nn

from pc3.bundle.bundle import Bundle
from pc3.training.config import Recipe
from pc3.training.data.clips import Clips, Source
from pc3.training.data.dataset import Dataset, Sightings


class Finished(NamedTuple):
    graph: onnx.ModelProto
    seen: Sightings  # in every training frame
    checks: dict[str, float]


class Learner(ABC):
    """One try at an encoder, from fresh weights."""

    rate: ClassVar[float] = 1e-2
    batch: ClassVar[int] = 96  # windows
    effort: ClassVar[float] = 1  # the share of the recipe's `encoder_steps` that it takes
    polished: ClassVar[bool] = True  # whether a polish improves its code

    encoder: nn.Module
    clips: Clips  # that `see` knows
    code_size: int
    inherited = False  # whether its code is already that of the model that training started from

    @abstractmethod
    def see(self, index: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """From frames' indices to their codes, and to any losses of the encoder's own."""

    def whitened(self, codes: Tensor) -> Tensor:
        """The codes (n, size) that should have unit variance, given a batch's."""
        return codes.flatten(0, 1)

    @abstractmethod
    def finish(self) -> Finished:
        """Check it and export it."""


class Kind(ABC):
    """A kind of encoder, with the data as it sees them."""

    data: Dataset

    @abstractmethod
    def __init__(self, source: Source, recipe: Recipe) -> None: ...

    @abstractmethod
    def learners(self, start: Bundle | None) -> Iterator[Learner]:
        """One for each attempt, made from torch's random numbers when it is asked for."""
