import pytest
import torch

from benchmarks import oracle, point_robot
from pc3.training.meta.gentle.ensembles import Ensembles
from pc3.training.meta.gentle.networks import deep
from pc3.training.meta.gentle.offline import GentleSettings, fit_gentle
from pc3.training.meta.gentle.task_encoder import TaskEncoder
from pc3.training.meta.gentle.td3bc import Log, Td3Bc


@pytest.fixture
def generator():
    return torch.manual_seed(0)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_code_ignores_the_rows_order(generator, weighted):
    encoder, x, y = TaskEncoder(3, 2, 4, 16, weighted), torch.randn(9, 3), torch.randn(9, 2)
    order = torch.randperm(9)
    assert torch.allclose(encoder(x, y), encoder(x[order], y[order]), atol=1e-6)
    assert not torch.allclose(encoder(x, y), encoder(x, y[order]), atol=1e-6)


def test_each_loss_reaches_only_its_own_network(generator):
    encoder, policy = TaskEncoder(3, 1, 2, 8), Td3Bc(2, 1, 2, 8, 0.9)
    code = encoder(torch.randn(9, 3), torch.randn(9, 1))
    losses = policy.losses(Log(*(torch.rand(9, k) for k in (2, 1, 1, 2, 1))), code, generator, 0)
    parts = {"encoder": encoder, "actor": policy.actor, "critics": policy.critics}
    for name, loss in losses.items():
        for part, network in parts.items():
            gradients = torch.autograd.grad(
                loss, list(network.parameters()), None, True, allow_unused=True
            )
            assert any(g is not None for g in gradients) == (part == name)


def test_the_exported_network_computes_the_same(generator):
    network, x = deep(5, 32, 4), torch.randn(50, 5)
    expected = network.shared(x)[0, :, :2].detach().numpy()
    assert oracle.forward(network.mlp(2), x.numpy()) == pytest.approx(expected, abs=1e-3)


def test_relabelling_gives_others_points_each_task_s_own_labels(generator):
    x = [torch.randn(300 + 50 * task, 1) for task in range(5)]
    ensembles = Ensembles(
        x, [(task - 2) * one / 2 for task, one in enumerate(x)], [16, 16], generator
    )
    points, labels = ensembles.relabel(torch.linspace(0.4, 0.8, 5).view(5, 1, 1), generator)
    assert all(len(set(row.flatten().tolist())) == 4 for row in points)
    assert torch.allclose(labels, (torch.arange(5).view(5, 1, 1) - 2) * points / 2, atol=0.06)


def test_point_robot_beats_a_task_blind_policy():
    found = point_robot.returns(0, GentleSettings(updates=1000, rows=32, width=32, rate=1e-2))
    assert found["given context, training goals"] > -8.5  # task-blind: -12.86
    assert found["given context, held-out goals"] > -12  # -15.90
    assert found["one-shot, training goals"] > -19.79  # standing still


def test_the_published_goals_and_their_optimum(generator):
    goals = point_robot.goals()[:, None].expand(-1, 5000, -1)
    log = point_robot.play(goals, generator, lambda state: point_robot.optimal(goals, state))
    assert goals[0, 0].tolist() == pytest.approx([-0.475951, -0.682632], abs=1e-6)
    assert log.reward.sum(2).view(2, -1).mean(1).tolist() == pytest.approx([-4.65, -5.19], abs=0.06)


def test_tasks_may_differ_in_their_dynamics_alone(generator, tmp_path):
    def log(gain):
        state = torch.randn(400, 1)
        action = torch.tanh(2 * state + 0.3 * torch.randn(400, 1))
        return Log(state, action, -state.abs(), state + gain * action, 0 * state)

    settings = GentleSettings(dynamics_differ=True, code_size=2, updates=800)
    model = fit_gentle([log(gain) for gain in (-1, -0.3, 0.3, 1)], settings, 0, tmp_path)
    errors = []
    for code in model.encode(log(0.7)), model.encode(log(-0.7)):
        x, y = model.rows(log(0.7))
        errors.append(float((model.decoder.shared(x, code)[0] - y).square().mean().detach()))
    assert errors[0] < errors[1] / 10
