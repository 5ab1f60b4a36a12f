"""The surface that a rig's poses make among all codes. A hinge is a circle."""

import torch
from torch import Tensor

from pc3.training.export.calibrate import spread_out

CELL, ANCHOR_CELL, RADIUS = 0.06, 0.15, 0.3  # in the code's standard deviations
POINTS, ANCHORS = 8000, 2000  # at most
FLAT = 0.04  # of the largest variance nearby: no pose lies in a direction with less


def normals(codes: Tensor) -> tuple[Tensor, Tensor]:
    """Projections (anchors, size, size) onto the directions off it, and each code's anchor.

    Where too few poses were recorded to tell, a projection is zero.
    """
    points, anchors = (codes[spread_out(codes, cell)] for cell in (CELL, ANCHOR_CELL))
    points, anchors = points[:: len(points) // POINTS + 1], anchors[:: len(anchors) // ANCHORS + 1]
    variances, directions = [], []
    for anchor in anchors:
        near = points[(points - anchor).norm(dim=1) < RADIUS]
        near = near - near.mean(0)
        values, vectors = torch.linalg.eigh(near.T @ near)
        variances.append(values)
        directions.append(vectors)
    spread, axes = torch.stack(variances), torch.stack(directions)
    flat = spread <= FLAT * spread[:, -1:]
    counts = flat.sum(1)
    flat &= (counts == int(counts.float().quantile(0.25, interpolation="lower")))[:, None]
    nearest = torch.cat([torch.cdist(some, anchors).argmin(1) for some in codes.split(5000)])
    return axes * flat[:, None] @ axes.mT, nearest
