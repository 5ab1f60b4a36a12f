from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from pc3.bundle.bundle import Bundle
from pc3.training.data.clips import Clips
from pc3.training.dynamics.extrapolation import guessed_clips
from pc3.training.dynamics.fit import refit_dynamics
from pc3.training.dynamics.network import DynamicsNetwork
from pc3.training.optimise import Adam, optimise
from pc3.vision.parts.graph import read_head

PERIOD = 0.02


def acceleration(angle, push):
    return 30 * np.sin(angle) + 10 * push


def swings(weight, bias):
    """A minute of a pendulum that stays low: its codes, and the clips."""
    rng, data = np.random.default_rng(0), Clips()
    angles, pushes, angle, speed = [], rng.uniform(-1, 1, 300).repeat(10), np.pi, 0
    for push in pushes:
        angles.append(angle)
        for _ in range(20):
            speed += PERIOD / 20 * (acceleration(angle, push) - speed)
            angle += PERIOD / 20 * speed
    assert np.cos(angles).max() < 0.3
    data.actions, data.lengths = torch.tensor(pushes[:, None]).float(), np.full(30, 100)
    data.source = SimpleNamespace(loop=SimpleNamespace(period=PERIOD))
    codes = np.column_stack([np.sin(angles), np.cos(angles)]) @ weight + bias
    return torch.tensor(codes).float(), data


def test_swings_at_the_bottom_tell_how_it_falls_from_the_top():
    encoder = Bundle.load("pendulum").encoder
    weight, bias = read_head(encoder)
    codes, data = swings(weight, bias)
    guessed, actions = guessed_clips(encoder, codes, data, PERIOD, 10, 5)
    sines, cosines = ((guessed.numpy()[:, :3] - bias) @ np.linalg.inv(weight)).T
    before, now, after = np.unwrap(np.arctan2(sines, cosines), axis=0)
    expected = acceleration(now, actions.numpy()[:, :2, 0].mean(1)) - (after - before) / (
        2 * PERIOD
    )
    misses = abs((after - 2 * now + before) / PERIOD**2 - expected)[np.cos(now) > 0.8]
    assert len(misses) > 100 and np.median(misses) < 4


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU and a CUDA build of torch")
def test_a_gpu_fits_the_dynamics_as_well_as_the_cpu(tmp_path):
    (codes, data), ends = swings(np.eye(2), 0), []
    for device in "cpu", "cuda":
        torch.manual_seed(0)
        dynamics = DynamicsNetwork(2, 1, 64, 5)
        curves = refit_dynamics(dynamics, codes, data, 300, 0, tmp_path / device, device=device)
        first, *_, last = curves[f"{device}/prediction"]
        assert last < first / 10 and not dynamics.first.weight.is_cuda
        ends.append(last)
    assert ends[1] < 2 * ends[0]


def test_soap_fits_an_ill_conditioned_problem_that_adam_does_not(tmp_path):
    torch.manual_seed(0)
    inputs = torch.randn(200, 8) * torch.logspace(0, -2, 8) @ torch.linalg.qr(torch.randn(8, 8)).Q
    targets, ends = inputs @ torch.randn(8, 3), []
    for soap in False, True:
        model = nn.Linear(8, 3)

        def losses(*_, model=model):
            return {"error": (model(inputs) - targets).square().mean()}

        optimise(model, losses, 400, Adam(3e-2, soap=soap), 0, tmp_path / f"{soap}.pt")
        ends.append(losses()["error"].item())
    assert ends[1] < ends[0] / 10
