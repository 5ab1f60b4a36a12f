"""The default encoder: templates of the rig's parts measure its joints, and PC3 learns the code."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from pc3.bundle.bundle import Bundle
from pc3.support.errors import InputError
from pc3.support.progress import waiting
from pc3.training.config import Recipe
from pc3.training.data.clips import Source
from pc3.training.data.dataset import Dataset, spread
from pc3.training.encoders.learner import Finished, Kind, Learner
from pc3.vision import survey
from pc3.vision.parts.graph import read_head
from pc3.vision.parts.linkage import coordinates, is_hinge
from pc3.vision.parts.template import extent
from pc3.vision.sequence import explained

EXPLAINED = 0.7  # the share of frames that must be
SWINGS = 1.0  # radians: a hinge that has moved this far is taken to go all the way round


class Templates(Kind):
    def __init__(self, source: Source, recipe: Recipe) -> None:
        with waiting("finding the parts"):
            frames = source.pictures(spread(source, survey.FRAMES))
            whole = (frame for frame in frames if frame is not None)
            self.found = survey.survey(whole, source.region, recipe.parts)
        self.data, self.recipe = Dataset(source, *self.found[1:]), recipe
        self.seen = self.data.sight(self.found.graph())
        assert self.data.usable is not None
        self.data.usable &= torch.from_numpy(
            explained(self.seen.code.numpy(), self.seen.evidence.numpy())
        )
        self.share = share = float(self.data.usable.float().mean())
        if share < EXPLAINED:
            raise InputError(
                f"the rig's parts can be followed in only {share:.0%} of the frames: see them with "
                "`pc3 track`, and give them more light, a shorter exposure or a plainer background"
            )

    def learners(self, start: Bundle | None) -> Iterator[Learner]:
        for attempt in range(self.recipe.attempts):
            yield _Head(self, None if attempt else start)


class _Head(Learner):
    """A linear map from the joints' coordinates to the code."""

    rate, effort, polished = 3e-3, 0.15, False

    def __init__(self, kind: Templates, start: Bundle | None) -> None:
        self._kind, self.clips, self._inputs = kind, kind.data, kind.seen.code
        self._poses = _even_poses(self._inputs[kind.data.usable], is_hinge(kind.found.parts))
        size = self._inputs.shape[1]
        self.code_size = min(kind.recipe.code_size or size, size)
        self.encoder = self._linear = nn.Linear(size, self.code_size)
        variances, axes = torch.linalg.eigh(self._poses.T.cov().view(size, size))
        weight = (axes * (variances + 1e-3 * variances[-1]).rsqrt())[:, -self.code_size :]
        bias = -self._poses.mean(0) @ weight
        if start and (head := read_head(start.encoder)) and head[0].shape == weight.shape:
            weight, bias = map(torch.tensor, head)
            self.inherited = True
        self._linear.load_state_dict({"weight": weight.T, "bias": bias})

    def see(self, index: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        return self._linear(self._inputs[index]), {}

    def whitened(self, codes: Tensor) -> Tensor:
        return torch.as_tensor(self._linear(self._poses))

    @torch.no_grad()
    def finish(self) -> Finished:
        kind, weight, bias = self._kind, self._linear.weight.T, self._linear.bias
        graph = kind.found.graph((weight.detach().numpy(), bias.detach().numpy()))
        seen = kind.seen._replace(code=self._linear(self._inputs))
        results = {"explained": kind.share, "parts": len(parts := kind.found.parts)}
        if not parts[0].hinged:
            results["part_width"], results["part_height"] = np.ptp(extent(parts[0]), 0).tolist()
        return Finished(graph, seen, results)


def _even_poses(seen: Tensor, turning: list[bool]) -> Tensor:
    """Coordinates spread evenly over each joint's range, so that the code's scale is the rig's own.

    It then does not depend on where the rig lingered, and holds for poses that are yet to be seen.
    """
    rng, joints, columns = np.random.default_rng(0), [], iter(seen.numpy().T)
    for turns in turning:
        values, middle = next(columns), 0
        if turns:
            directions = next(columns) + 1j * values
            middle = np.angle(directions.mean())
            values = np.angle(directions * np.exp(-1j * middle))
        low, high = np.quantile(values, [0.005, 0.995])
        low, high = (-math.pi, math.pi) if turns and high - low > SWINGS else (low, high)
        joints.append(middle + rng.permutation(np.linspace(low, high, 256)))
    return torch.tensor(coordinates(np.array(joints).T, turning), dtype=torch.float32)
