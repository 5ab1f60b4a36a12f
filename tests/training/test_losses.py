import math

import numpy as np
import pytest
import torch
from scipy.stats import norm

from pc3.training import losses


def tensor(*rows):
    return torch.tensor(rows, dtype=torch.float64)


def test_cpc_of_two_points_worked_by_hand():
    # Each target sits on its own prediction and one deviation from the other's.
    points = tensor([0.0], [1.0])
    expected = math.log((1 + math.exp(-0.5)) / 2)
    assert losses.cpc(points, points, 0 * points).item() == pytest.approx(expected)


def test_cpc_runs_from_zero_for_a_collapsed_code_to_minus_log_batch():
    points = torch.arange(8.0)[:, None]
    assert losses.cpc(0 * points, 0 * points, 0 * points).item() == pytest.approx(0, abs=1e-6)
    assert losses.cpc(100 * points, 100 * points, 0 * points).item() == pytest.approx(-math.log(8))


def test_cpc_and_consistency_equal_loops_over_scipys_densities():
    arrays = target, mean, log_std = np.random.default_rng(0).normal(0, 0.7, (3, 5, 2))
    p = np.array(
        [
            [norm.pdf(y, m, np.exp(s)).prod() for m, s in zip(mean, log_std, strict=True)]
            for y in target
        ]
    )
    tensors = torch.tensor(arrays)
    assert losses.cpc(*tensors).item() == pytest.approx(-np.log(p.diagonal() / p.mean(1)).mean())
    assert losses.consistency(*tensors).item() == pytest.approx(-np.log(p.diagonal()).mean())


def test_curvature_is_the_taylor_remainder():
    point = tensor([1.0, 2.0]), tensor([3.0]), tensor([0.1, -0.2]), tensor([0.5])
    rotation = tensor([0.0, 1.0], [-1.0, 0.0])
    assert losses.curvature(lambda z, u: z @ rotation + u, *point).item() == pytest.approx(0)
    # z^2 + z u leaves dz^2 + dz du: (0.01 + 0.05, 0.04 - 0.1).
    assert losses.curvature(lambda z, u: z * z + z * u, *point).item() == pytest.approx(2 * 0.06**2)


def test_the_papers_curvature_expands_about_the_moved_point_and_spares_a_rotation():
    point = tensor([1.0, 2.0]), tensor([3.0]), tensor([0.1, -0.2]), tensor([0.5])
    rotation = tensor([0.0, 1.0], [-1.0, 0.0])
    assert losses.remainder(lambda z, u: z @ rotation + u, *point).item() == pytest.approx(0)
    # z^3 leaves 3 z dz^2 + 2 dz^3 from there, and 3 z dz^2 + dz^3 from z itself.
    expected = (0.03 + 0.002) ** 2 + (0.24 - 0.016) ** 2
    assert losses.remainder(lambda z, u: z**3 + u, *point).item() == pytest.approx(expected)


def test_a_floor_bounds_the_cpc_of_a_hopeless_prediction():
    points = tensor([0.0], [100.0])
    loss = losses.cpc(points, points.flip(0), 0 * points, floor=1e-8)
    assert loss.item() == pytest.approx(-math.log(1e-8))


def test_whitening():
    corners = torch.tensor([[1.0, 1], [1, -1], [-1, 1], [-1, -1]])
    assert losses.whitening(corners).item() == pytest.approx(0, abs=1e-5)
    assert losses.whitening(2 * corners + 1).item() == pytest.approx(6 - math.log(16) + 2, rel=1e-5)


def test_emptiness_counts_only_a_starved_part():
    total = torch.tensor([100.0])
    assert losses.emptiness(torch.tensor([[40.0], [20.0]]), total).item() == 0
    starved = losses.emptiness(torch.tensor([[40.0], [10 / math.e]]), total)
    assert starved.item() == pytest.approx(0.5, rel=1e-3)
