"""From a goal picture taken by hand to the pose that the rig can really hold."""

import numpy as np
import torch
from torch import Tensor

from pc3.control.state import assemble
from pc3.plan.equilibrium import DRIFT_SECONDS, STRICT
from pc3.support.arrays import Floats
from pc3.support.errors import InputError
from pc3.training.data.dataset import Dataset
from pc3.training.data.goal_picture import without_hand
from pc3.training.dynamics.network import DynamicsNetwork
from pc3.training.export.calibrate import spread_out
from pc3.training.flaws import GoalUnseen
from pc3.training.model import Model
from pc3.vision.encoder import Encoder
from pc3.vision.picture_file import check_colour
from pc3.vision.sequence import least_evidence
from pc3.vision.stabiliser import open_stabiliser

CELL = 0.02  # in the code's standard deviations, like the distances below
NEIGHBOURS = 150
NEAR = 0.3
ENOUGH = 5  # seconds near the goal, below which a model is unlikely to hold it
AT_REST = 0.03  # the drift of an equilibrium, at most


def as_seen(data: Dataset) -> Floats:
    """The goal picture, as the encoder's input."""
    check_colour(data.source.goal, data.scene)
    stabiliser = open_stabiliser(data.view, data.scene)
    try:
        small = stabiliser(data.source.goal)
    except InputError as error:
        raise InputError(f"the goal picture: {error}") from None
    if stabiliser.lost:
        raise InputError("the goal picture does not show the bags' scene from the same place")
    return np.copy(small)


def find_goal(model: Model, data: Dataset, picture: Floats, patient: bool) -> list[float]:
    """The goal's code. How well the recordings cover it is added to the model's checks."""
    encoder, period = Encoder(model.encoder), data.source.loop.period
    whole = torch.from_numpy(picture)
    cleared = whole if data.view.fine else without_hand(whole, data)  # a hand misleads no template
    encoder.frames[:] = picture if cleared is None else cleared.numpy()
    pictured, evidence = map(torch.tensor, encoder())
    if data.view.fine and (evidence.numpy() < least_evidence(model.seen.evidence.numpy())).any():
        raise GoalUnseen("the rig's parts cannot be found in the goal picture: hide less of them")
    codes = model.seen.code if data.usable is None else model.seen.code[data.usable]
    seen = cleared is not None and (not data.view.fine or seconds_near(codes, pictured, period) > 0)
    if not (seen or patient):
        raise GoalUnseen(
            "the bags never come near the goal, or its picture hides the rig: record until the "
            "rig has passed through that pose a few times, or give `pc3 learn` more rounds"
        )
    code = equilibrium(model.dynamics, codes, pictured, period) if seen else pictured
    model.checks["seconds"] = period * len(data.actions)
    model.checks["seconds_near_goal"] = seen * seconds_near(codes, code, period)
    return list(code.tolist())


def seconds_near(codes: Tensor, goal: Tensor, period: float) -> float:
    return period * int(((codes - goal).norm(dim=1) < NEAR).sum())


@torch.no_grad()
def equilibrium(
    dynamics: DynamicsNetwork, codes: Tensor, pictured: Tensor, period: float
) -> Tensor:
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
