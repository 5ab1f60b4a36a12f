import numpy as np
import pytest
import torch

from pc3 import Controller
from pc3.bundle.bundle import Bundle
from pc3.sim.tasks import load_task
from pc3.training.data.simulated import Simulation
from pc3.training.dynamics.gaussian import GaussianDynamics
from pc3.training.encoders.pixel_networks import Centroids
from pc3_cli.main import main


def train(folder, name, recipe, *options):
    (folder / "recipe.yaml").write_text(recipe)
    files = "--recipe", str(folder / "recipe.yaml"), "--out", str(folder / name)
    assert main(["train", "paper/swing", "--preset", "paper", "--jobs", "1", *files, *options]) == 0
    return Bundle.load(folder / name)


def test_the_preset_learns_and_plans_and_new_dynamics_keep_its_encoder(tmp_path):
    first = train(tmp_path, "first", "{clips: 600, mlp_width: 50, paper: {epochs: 60}}")
    manifest, losses = first.manifest, first.manifest.provenance.losses
    assert manifest.view.input_shape == (2, 48, 48, 3)
    assert (manifest.actuators[0].high, manifest.actuators[0].reach) == (0.65, 1)
    for loss in "encoder/cpc", "encoder/consistency":
        assert losses[loss][-1] < losses[loss][0] - 0.5
    controller = Controller(first, lag=0)
    assert controller.step(load_task("paper/swing").open().render(), 0).any()

    recipe = "{clips: 600, paper: {epochs: 2, losses: {cpc: 0}}}"
    second = train(tmp_path, "second", recipe, "--from", str(tmp_path / "first")).manifest
    assert second.files["encoder.onnx"] == manifest.files["encoder.onnx"]
    assert second.files["dynamics.onnx"] != manifest.files["dynamics.onnx"]
    assert "dynamics/cpc" not in second.provenance.losses
    assert second.provenance.checks["map_size"] == manifest.provenance.checks["map_size"]


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [("", "no parts to keep in a region"), ("paper: {epochs: 1}", "needs random states")],
)
def test_learn_refuses_what_recordings_cannot_give_before_it_moves(recipe, cause, tmp_path, capsys):
    (tmp_path / "r.yaml").write_text(f"encoder: cnn\ncode_size: 4\n{recipe}")
    files = "--recipe", str(tmp_path / "r.yaml"), "--out", str(tmp_path / "rounds")
    assert main(["learn", "cartpole", *files]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "rounds").exists()


def test_the_planners_network_is_the_gaussians_mean():
    torch.manual_seed(0)
    gaussian, reach = GaussianDynamics(3, 2, 30), torch.tensor([10.0, 0.5])
    state, action = torch.randn(200, 8), torch.rand(200, 2)
    planned = gaussian.for_planning(reach)(state, action)[:, :3]
    torch.testing.assert_close(
        planned, gaussian(state[:, :3], action * reach)[0], atol=1e-4, rtol=0
    )


@pytest.mark.parametrize("in_view", [False, True])
def test_in_view_drops_the_clips_that_reach_the_pictures_edge(tmp_path, in_view):
    task = load_task("paper/cartpole")
    task = task.model_copy(update={"recipe": task.recipe.edited({"clips": 130}, "")})
    task = task.model_copy(update={"recipe": task.recipe.edited({"in_view": in_view}, "")})
    source = Simulation(task, 0)
    source.open(tmp_path)
    data = Centroids(source, task.recipe).data
    frames = torch.cat(list(data.batches(np.ones(len(data.lengths), bool))))
    assert len(frames) == len(data.actions) == data.lengths.sum()
    assert (40 < len(data.lengths) < 130) if in_view else len(data.lengths) == 130
    assert (frames[:, :, [0, -1]].max() == 0) == in_view


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pendulum", "--preset", "paper"], "--preset paper is for the tasks paper/"),
        (["paper/swing", "--preset", "paper", "--from", "paper-pendulum"], "takes 1 frame"),
    ],
)
def test_refusals(arguments, cause, tmp_path, capsys):
    assert main(["train", *arguments, "--out", str(tmp_path / "model")]) == 2
    assert cause in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
