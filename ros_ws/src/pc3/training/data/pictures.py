"""Whole frames in memory, as a generic encoder trains on them. Equal ones are kept once."""

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor

from pc3.training.data.dataset import Dataset, Sightings, sight
from pc3.training.encoders.generic import GenericEncoder
from pc3.vision.encoder import Encoder


class Pictures:
    def __init__(self, data: Dataset, kept: NDArray[np.bool_]) -> None:
        """Of the `kept` clips."""
        self._view, sample = data.view, data.sample(100)
        self.colours = 1 if (sample == sample[..., :1]).all() else 3
        known: dict[bytes, int] = {}
        numbers = [
            known.setdefault(frame.tobytes(), len(known))
            for frames in data.batches(kept)
            for frame in frames.numpy()[..., : self.colours]
        ]
        shape = len(known), *sample.shape[1:3], self.colours
        self._frames = torch.frombuffer(bytearray().join(known), dtype=torch.uint8).view(shape)
        lengths = data.lengths[kept]
        firsts = np.repeat(lengths.cumsum() - lengths, lengths)[:, None]
        stacks = np.arange(len(numbers))[:, None] + np.arange(1 - data.view.frames, 1)
        # As when running, a clip's first frame stands in for those before it.
        self._stacks = torch.tensor(numbers)[np.maximum(stacks, firsts)]

    def encode(self, encoder: GenericEncoder, index: Tensor) -> Tensor:
        """The codes (..., code_size) of the stacks that end at these frames."""
        needed, stacks = self._stacks[index.flatten()].unique(return_inverse=True)
        return encoder.encode(self._frames[needed], stacks).view(*index.shape, -1)

    def sight(self, model: onnx.ModelProto) -> Sightings:
        stacks, back = np.unique(self._stacks.numpy(), axis=0, return_inverse=True)
        frames = self._frames.numpy()
        seen = sight(Encoder(model), (frames[stack] for stack in stacks))
        return Sightings(*(field[back.ravel()] for field in seen))
