"""The encoders that work on a small picture, for scenes that are no chain of hinges and slides."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import View
from pc3.support.progress import waiting
from pc3.training import checks, losses
from pc3.training.config import Recipe
from pc3.training.data.clips import Source
from pc3.training.data.dataset import SURVEY_FRAMES, Dataset, Foregrounds, spread
from pc3.training.data.pictures import Pictures
from pc3.training.data.view import moving_view
from pc3.training.encoders.centroids import CentroidEncoder
from pc3.training.encoders.chain import ChainEncoder
from pc3.training.encoders.generic import GenericEncoder
from pc3.training.encoders.learner import Finished, Kind, Learner
from pc3.training.export import graphs
from pc3.training.flaws import Folded
from pc3.vision.parts.scene import median
from pc3.vision.preprocess import in_colour

WIDEST = 640  # pixels; wider frames are halved
WHOLE_PIXELS = 80 * 80  # the paper's training takes a frame of up to this many as it is
SIZES = (2, 3), (2, 4), (3, 5), (4, 7)  # parts and code size, for a rig that one part is not
STRAIGHT = 0.05  # a path this much narrower than it is long needs one number


class _PixelLearner(Learner):
    def __init__(self, kind: "_PixelKind", pixels: Foregrounds, parts: int, code_size: int) -> None:
        self._kind, self._parts, self.code_size = kind, parts, code_size
        self.clips = self._pixels = pixels

    def finish(self) -> Finished:
        with torch.no_grad():
            batches = torch.arange(len(self._pixels.actions)).split(500)
            fold = checks.fold(torch.cat([self.see(index)[0] for index in batches]), self._pixels)
        if not fold <= (limit := self._kind.recipe.max_fold):
            more = f"more than {self._parts} part(s)" if self._parts else "the encoder parts"
            raise Folded(
                f"folded: {fold:.1%} of frames share a code with another pose, over max_fold "
                f"{limit:.1%}; try {more} or a code_size over {self.code_size}, or a camera "
                "that sees every pose apart"
            )
        graph, error = graphs.export_encoder(self.encoder, self._kind.data)
        return Finished(graph, self._kind.data.sight(graph), {"fold": fold, "export_error": error})


class _ByLooks(_PixelLearner):
    def __init__(self, kind: "_PixelKind", pixels: Foregrounds, parts: int, code_size: int) -> None:
        super().__init__(kind, pixels, parts, code_size)
        self.encoder = self._network = CentroidEncoder(pixels.foreground, parts, code_size)

    def see(self, index: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        chosen = self._pixels.select(index)
        codes, _, masses, _ = self._network.locate(chosen)
        return codes, {"emptiness": losses.emptiness(masses, chosen.strength.sum(-1))}


class _ByPlace(_PixelLearner):
    polished = False

    def __init__(self, kind: "_PixelKind", pixels: Foregrounds, parts: int, code_size: int) -> None:
        super().__init__(kind, pixels, parts, code_size)
        sample = kind.data.sample(SURVEY_FRAMES)
        self.encoder = chain = ChainEncoder(pixels.foreground, sample, parts, code_size)
        self._codes = torch.cat([chain.locate(x).code for x in kind.data.batches(pixels.kept)])

    def see(self, index: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        return self._codes[index], {}


class _Whole(_PixelLearner):
    rate, batch = 1e-3, 32

    def __init__(self, kind: "_PixelKind", pixels: Foregrounds, parts: int, code_size: int) -> None:
        super().__init__(kind, pixels, parts, code_size)
        data, self._pictures = kind.data, Pictures(kind.data, pixels.kept)
        self.encoder = self._network = GenericEncoder(
            data.foreground, data.view, self._pictures.colours, kind.recipe
        )

    def see(self, index: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        return self._pictures.encode(self._network, index), {}


class _PixelKind(Kind):
    learner: type[_PixelLearner]

    @waiting("finding what moves")
    def __init__(self, source: Source, recipe: Recipe) -> None:
        halvings = max(0, math.ceil(math.log2(source.width / WIDEST)))
        frames = (frame for frame in source.pictures(spread(source, 300)) if frame is not None)
        height, width = (side >> halvings for side in next(frames).shape[:2])
        whole = View(width=width, height=height, crop=(0, 0, width, height), shrink=1)
        sample = np.stack([in_colour(frame, whole) for frame in frames])
        view = moving_view(sample)
        if recipe.paper:
            view = whole if width * height <= WHOLE_PIXELS else view
            view = view.model_copy(update={"frames": recipe.paper.frames})
        self.data, self.recipe = Dataset(source, view, median(sample)), recipe

    def learners(self, start: Bundle | None) -> Iterator[Learner]:
        pixels = Foregrounds(self.data)
        for size in self._sizes(pixels):
            for _ in range(self.recipe.attempts):
                yield self.learner(self, pixels, *size)

    def _sizes(self, pixels: Foregrounds) -> Iterator[tuple[int, int]]:
        """The recipe's parts and code size; or if it has none, all that may do, smallest first."""
        recipe = self.recipe
        if recipe.parts or recipe.code_size:
            parts = recipe.parts or (recipe.code_size or 0) // 2 + 1
            yield parts, recipe.code_size or max(2, 2 * parts - 1)
            return
        centroids = pixels.centroids()
        if checks.fold(centroids, pixels) <= recipe.max_fold:
            length, width = torch.linalg.svdvals(centroids - centroids.mean(0))
            yield 1, 1 if width < STRAIGHT * length else 2
        yield from SIZES


class Centroids(_PixelKind):
    learner = _ByLooks


class Chain(_PixelKind):
    learner = _ByPlace


class Generic(_PixelKind):
    learner = _Whole

    def _sizes(self, pixels: Foregrounds) -> Iterator[tuple[int, int]]:
        yield 0, self.recipe.code_size or 0
