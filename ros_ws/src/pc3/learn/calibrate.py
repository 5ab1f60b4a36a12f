"""The run-time settings that follow from what the training data covered."""

import torch

from pc3.learn.dataset import Dataset
from pc3.learn.encoder import Parts
from pc3.manifest import Latent, Walls


def latent_settings(parts: Parts, data: Dataset, velocity_scale: float) -> Latent:
    """Bounds on a believable frame, with room for a knock and for a part half lost in clutter."""
    codes, evidence = parts.code, parts.evidence
    pairs = codes[data.windows(2)]
    fastest = (pairs[:, 1] - pairs[:, 0]).norm(dim=-1).quantile(0.999)
    least, most = evidence.quantile(0.001, 0) / 3, 2 * evidence.quantile(0.999, 0)
    return Latent(
        code_size=codes.shape[1],
        velocity_scale=velocity_scale,
        max_jump=1.5 * float(fastest),
        evidence=list(zip(least.tolist(), most.tolist(), strict=True)),
    )


def walls(parts: Parts, data: Dataset) -> Walls:
    """Keep each part's centroid inside the box of the picture in which the clips began.

    Past it the model has seen little, and that is where end stops are.
    """
    first_frames = torch.from_numpy(data.lengths.cumsum() - data.lengths)
    codes, centroids = parts.code[first_frames], parts.centroids[first_frames].flatten(1)
    slopes = torch.linalg.lstsq(codes - codes.mean(0), centroids - centroids.mean(0)).solution.T
    spans = slopes.norm(dim=1)
    normals = (slopes / spans[:, None])[spans > 0.1 * spans.max()]  # not along a still axis
    normals = torch.cat([normals, -normals])
    return Walls(normals=normals.tolist(), offsets=(codes @ normals.T).amax(0).tolist())
