"""pytorch-mppi, on the same networks and cost."""

from collections.abc import Callable

import torch
from pytorch_mppi import MPPI

from benchmarks import oracle
from benchmarks.problems import Model
from pc3.bundle.manifest import Search
from pc3.support.arrays import Floats


def torch_mppi(model: Model, search: Search, traced: bool) -> Callable[[Floats], object]:
    """One iteration from a state. With `traced`, its three functions are frozen TorchScript."""
    dynamics, terminal = (
        oracle.converted(mlp, _tensor) for mlp in (model.dynamics, model.terminal)
    )
    goal, weights, normals, offsets, (low, high) = map(_tensor, model.cost)
    n, m = len(model.cost.goal_state), len(low)

    def step(state, action):
        return oracle.network(dynamics, torch.cat([state, action], -1), torch.sqrt)

    def running(state, action):
        walls = (state[:, : normals.shape[1]] @ normals.T - offsets).relu().square().sum(-1)
        return (torch.cat([state, action], -1) - goal).square() @ weights + walls

    def last(state):
        return oracle.network(terminal, state, torch.sqrt).square().sum(-1)

    if traced:
        example = torch.zeros(search.samples, n), torch.zeros(search.samples, m)
        step, running = (torch.jit.trace(function, example) for function in (step, running))
        last = torch.jit.trace(last, example[0])
    planner = MPPI(
        step,
        running,
        n,
        search.noise**2 * torch.eye(m),
        search.samples,
        search.horizon,
        terminal_state_cost=lambda states, _: last(states[0, :, -1]),
        lambda_=search.temperature,
        u_min=low,
        u_max=high,
    )
    return torch.inference_mode()(lambda state: planner.command(torch.from_numpy(state)))


def _tensor(array: Floats) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32)
