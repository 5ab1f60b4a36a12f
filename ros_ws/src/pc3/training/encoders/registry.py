"""A new encoder of any kind, with the frames that it trains on."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pc3.training import losses
from pc3.training.config import Recipe
from pc3.training.data.dataset import SURVEY_FRAMES, Dataset, Foregrounds
from pc3.training.data.pictures import Pictures
from pc3.training.encoders.centroids import Encoder
from pc3.training.encoders.chain import ChainEncoder
from pc3.training.encoders.generic import GenericEncoder

Size = tuple[int, int]  # parts and code size


class Learner(NamedTuple):
    encoder: nn.Module
    see: Callable[[Tensor], tuple[Tensor, dict[str, Tensor]]]
    """From frames' indices to their codes, and to any losses of the encoder's own."""
    rate: float = 1e-2
    batch: int = 96  # windows

    @torch.no_grad()
    def codes(self, frames: int) -> Tensor:
        return torch.cat([self.see(index)[0] for index in torch.arange(frames).split(500)])


def make_learner(data: Dataset, pixels: Foregrounds, recipe: Recipe, size: Size) -> Learner:
    if recipe.encoder == "parts":
        return _by_looks(pixels, *size)
    if recipe.encoder == "chain":
        return _by_place(data, pixels, *size)
    pictures = Pictures(data, pixels.kept)
    encoder = GenericEncoder(data.foreground, data.view, pictures.colours, recipe)
    return Learner(encoder, lambda index: (pictures.encode(encoder, index), {}), 1e-3, 32)


def _by_looks(pixels: Foregrounds, parts: int, code_size: int) -> Learner:
    encoder = Encoder(pixels.foreground, parts, code_size)

    def see(index: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        chosen = pixels.select(index)
        codes, _, masses, _ = encoder.locate(chosen)
        return codes, {"emptiness": losses.emptiness(masses, chosen.strength.sum(-1))}

    return Learner(encoder, see)


def _by_place(data: Dataset, pixels: Foregrounds, parts: int, code_size: int) -> Learner:
    encoder = ChainEncoder(pixels.foreground, data.sample(SURVEY_FRAMES), parts, code_size)
    codes = torch.cat([encoder.locate(frames).code for frames in data.batches(pixels.kept)])
    return Learner(encoder, lambda index: (codes[index], {}))
