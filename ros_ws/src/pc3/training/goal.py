"""From a goal picture taken by hand to the pose that the rig can really hold."""

import torch
from torch import Tensor

from pc3.control.state import assemble
from pc3.training.dynamics.network import Dynamics
from pc3.training.export.calibrate import spread_out

CELL = 0.02  # in the code's standard deviations, like the distances below
NEIGHBOURS = 150
NEAR = 0.3
ENOUGH = 5  # seconds near the goal, below which a model is unlikely to hold it
DRIFT_SECONDS = 0.2
AT_REST = 0.03  # the drift of an equilibrium, at most
STRICT = 100  # the weight of a drift against that of a distance


def seconds_near(codes: Tensor, goal: Tensor, period: float) -> float:
    return period * int(((codes - goal).norm(dim=1) < NEAR).sum())


@torch.no_grad()
def equilibrium(dynamics: Dynamics, codes: Tensor, pictured: Tensor, period: float) -> Tensor:
    """The nearest pose in which the model stays with no action; or if none is near, the nearest.

    Candidates lie between recorded codes, so that they are poses which the rig can take.
    """
    codes = codes[spread_out(codes, CELL)]
    distances = (codes - pictured).norm(dim=1)
    apart, order = (codes - codes[distances.argmin()]).norm(dim=1).sort()
    near = codes[order[apart < 2 * NEAR][:NEIGHBOURS]]
    first, second = near[(torch.cdist(near, near) < NEAR).triu().nonzero().T]
    poses = torch.cat([first.lerp(second, share) for share in (0.15, 0.35, 0.5, 0.7, 0.9)])
    rest = torch.zeros(len(poses), dynamics.first.in_features // 2 - dynamics.code_size)
    state = assemble(poses, 0 * poses, rest, 1, torch.cat)
    steps = max(1, round(DRIFT_SECONDS / period))
    drift = (dynamics.predict(state, rest[:, None].expand(-1, steps, -1))[:, -1] - poses).norm(
        dim=1
    )
    distance = (poses - pictured).square().sum(1)
    best = (distance + STRICT * drift**2).argmin()
    return poses[best if drift[best] < AT_REST else distance.argmin()]
