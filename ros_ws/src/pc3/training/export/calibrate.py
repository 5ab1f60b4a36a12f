"""The run-time settings that follow from what the training data covered."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pc3.bundle.manifest import Box, Gains, LatentSettings, Region, Walls, Weights
from pc3.collect.geofence import room
from pc3.support.arrays import Floats
from pc3.support.errors import InputError
from pc3.training.config import recipe_for_recordings
from pc3.training.data.clips import Clips
from pc3.training.data.dataset import Sightings
from pc3.vision.sequence import least_evidence

USUAL_PERIOD, USUAL_AUTHORITY = 1 / 50, 0.5  # what these gains and the default weights are for
GAINS = 0.6, 0.35  # the templates are precise enough for higher ones than a pixel encoder
VISITED = 0.8  # of the way that the recordings went, which leaves the plans room to overshoot
INSIDE = 0.75  # of the way from the region's middle to the guard: the planner's wall, at most


def latent_settings(
    seen: Sightings, data: Clips, velocity_scale: float, gains: Gains
) -> LatentSettings:
    """Bounds on a believable frame, with room for a knock and for a part half lost in clutter."""
    codes, evidence = seen.code, seen.evidence
    pairs = codes[data.windows(2)]
    fastest = (pairs[:, 1] - pairs[:, 0]).norm(dim=-1).quantile(0.999)
    least, most = np.quantile(evidence.numpy(), [0.001, 0.999], 0) * [[1 / 3], [2]]
    if seen.noise.numel():  # its evidence is a score, which says nothing near 0
        least, most = least_evidence(evidence.numpy()), np.full_like(most, 10)
    return LatentSettings(
        **dict(gains),
        code_size=codes.shape[1],
        velocity_scale=velocity_scale,
        max_jump=1.5 * float(fastest),
        noise=(np.quantile(seen.noise.numpy(), 0.8, 0) + 1e-12).tolist(),
        evidence=list(zip(least.tolist(), most.tolist(), strict=True)),
    )


def for_the_rig(
    gains: Gains, weights: Weights, period: float, authority: float
) -> tuple[Gains, Weights]:
    """Defaults that suit a fast camera and a strong drive. A recipe's own values stay.

    Without this, noise reaches a strong drive at its limits, and a plan uses all of the region.
    """
    if gains == Gains():
        stretch = max(1, USUAL_PERIOD / period)
        code_gain = 1 - (1 - GAINS[0]) ** (1 / stretch)
        gains = Gains(code_gain=code_gain, velocity_gain=GAINS[1] / stretch**2)
    if weights == recipe_for_recordings().weights:
        action = weights.action * (1 + (authority / USUAL_AUTHORITY) ** 1.75)
        change = action / 2 * USUAL_PERIOD / period
        weights = weights.model_copy(update={"action": action, "change": change})
    return gains, weights


def walls(codes: Tensor, centres: Tensor) -> Walls:
    """Keep each part's centre inside the box of the picture that it fills in these frames.

    Past it the model has seen little, and that is where end stops are.
    """
    if not centres.numel():  # a generic encoder has no parts
        return Walls()
    slopes = _linear(codes.numpy(), centres.flatten(1).numpy())[0]
    spans = np.linalg.norm(slopes, axis=1)
    normals = (slopes / spans[:, None])[spans > 0.1 * spans.max()]  # not along a still axis
    normals = np.concatenate([normals, -normals])
    return Walls(normals=normals.tolist(), offsets=(codes.numpy() @ normals.T).max(0).tolist())


def region_walls(seen: Sightings, box: Box, size: Sequence[float] = ()) -> tuple[Walls, Region]:
    """The planner's walls for a region, and the guard's, where the driven part meets its side.

    That part is taken to be the blend of the parts' centres that keeps to the box best. If its
    `size` (width, height) is not known, it is as long as a narrow box is wide.
    """
    corner, extent = np.reshape(box, (2, 2))
    free = room(box, np.array(size or [min(extent.min(), extent.max() / 4)] * 2))
    places = (seen.centres.numpy() - corner - extent / 2) / (extent / 2)  # the sides are at 1
    rows = places.transpose(0, 2, 1).reshape(-1, places.shape[1]).astype(float)
    blend = np.linalg.solve(rows.T @ rows, np.ones(places.shape[1]))
    point = np.einsum("npk,p->nk", places, blend / blend.sum())
    if (abs(point).max(1) > 1).mean() > 0.5:
        raise InputError(f"no part of the rig keeps to the region {list(box)} in these bags")
    travel = point.std(0) * extent
    point = (point * extent / 2 / free)[:, travel > 0.4 * travel.max()]
    point = np.hstack([point, -point])
    slopes, starts = _linear(seen.code.numpy(), point)
    spans = np.linalg.norm(slopes, axis=1)
    normals = (slopes / spans[:, None]).tolist()
    visited = np.minimum(VISITED * np.quantile(point, 0.99, 0), INSIDE)
    return (
        Walls(normals=normals, offsets=((visited - starts) / spans).tolist()),
        Region(normals=normals, offsets=((1 - starts) / spans).tolist(), box=box),
    )


def spread_out(points: Tensor, cell: float) -> Tensor:
    """The indices of one point in each occupied cell, so that no place counts for its crowd."""
    cells = (points / cell).floor().numpy().astype(np.int32)
    return torch.from_numpy(np.sort(np.unique(cells, axis=0, return_index=True)[1]))


def _linear(codes: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Slopes (values, code) and intercepts."""
    inputs = np.column_stack([codes, np.ones(len(codes))])
    fitted = np.linalg.lstsq(inputs, values, rcond=None)[0]
    return fitted[:-1].T, fitted[-1]
