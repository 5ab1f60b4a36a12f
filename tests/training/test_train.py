import pytest
import torch

from pc3.analysis.evaluate import evaluate
from pc3.bundle.bundle import Bundle
from pc3.sim.rig_file import load_rig
from pc3.support.errors import InputError, Pc3Error
from pc3.training import checks, optimise
from pc3.training.config import Recipe
from pc3.training.data.dataset import Foregrounds
from pc3.training.data.simulated import Simulation
from pc3.training.dynamics.network import DynamicsNetwork
from pc3.training.encoders.centroids import CentroidEncoder
from pc3.training.encoders.pixel_networks import Centroids
from pc3.training.export import graphs
from pc3.training.model import fit_model
from pc3.training.pipeline import train

SHORT = {"clips": 400, "dynamics_steps": 1200}


@pytest.fixture(scope="module")
def rig(rig_file):
    return load_rig(rig_file("pendulum", recipe=SHORT, success={"until": 8}))


@pytest.fixture(scope="module")
def trained(rig, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained") / "model"
    train(rig, out, seed=3, command="pc3 train pendulum")
    return out


@pytest.fixture(scope="module")
def source(rig, tmp_path_factory):
    source = Simulation(rig, seed=0, jobs=2)
    source.open(tmp_path_factory.mktemp("clips"))
    return source


@pytest.fixture(scope="module")
def data(rig, source):
    return Centroids(source, rig.recipe).data


@pytest.fixture(scope="module")
def pixels(data):
    return Foregrounds(data)


def test_a_short_run_improves_and_swings_up(rig, trained):
    bundle = Bundle.load(trained)
    made = bundle.manifest.provenance
    assert (made.command, made.seed) == ("pc3 train pendulum", 3)
    for loss in "encoder/cpc", "encoder/consistency", "dynamics/prediction":
        assert made.losses[loss][-1] < made.losses[loss][0] - 0.5
    assert evaluate(rig, bundle, [0])[0].success
    assert [path.name for path in trained.parent.iterdir()] == ["model"]
    assert b"site-packages" not in (trained / "encoder.onnx").read_bytes()


def test_an_interrupted_run_resumes_to_the_same_bundle(rig, trained, tmp_path, monkeypatch):
    track, steps = optimise.track, []

    def interrupt_once(*arguments):
        for step in track(*arguments):
            steps.append(step)
            if len(steps) == 500:
                raise KeyboardInterrupt
            yield step

    monkeypatch.setattr(optimise, "track", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        train(rig, tmp_path / "model", seed=3)
    assert not (tmp_path / "model").exists()
    train(rig, tmp_path / "model", seed=3)
    assert len(steps) < 1545  # of 1500
    assert Bundle.load(tmp_path / "model").manifest.files == Bundle.load(trained).manifest.files


def test_an_existing_bundle_is_refused_before_any_work(rig, trained):
    with pytest.raises(InputError, match="--overwrite"):
        train(rig, trained)
    assert not trained.with_suffix(".partial").exists()


def test_a_fold_is_seen_without_labels(pixels):
    centroids = pixels.centroids()
    mirrored = centroids * torch.tensor([1, 0])  # the height alone cannot tell left from right
    assert checks.fold(centroids, pixels) < Recipe().max_fold / 2
    assert checks.fold(mirrored, pixels) > Recipe().max_fold * 2


@pytest.mark.parametrize(
    ("changes", "flaw"),
    [
        ({"code_size": 1, "encoder_steps": 50}, "folded"),
        ({"encoder_steps": 1, "dynamics_steps": 1}, "imprecise: its predic"),
    ],
)
def test_a_flawed_latent_is_retrained_and_then_refused(
    rig, source, tmp_path, caplog, changes, flaw
):
    recipe = rig.recipe.model_copy(update=changes | {"attempts": 2})
    with pytest.raises(Pc3Error, match=f"no bundle written: the latent is {flaw}"):
        fit_model(Centroids(source, recipe), recipe, 0, tmp_path, None)
    assert f"attempt 2 is {flaw}" in caplog.text


def test_an_export_that_differs_from_torch_is_caught():
    torch.manual_seed(0)
    dynamics, point = DynamicsNetwork(3, 2, 16, 5.0), (torch.randn(10, 8), torch.randn(10, 2))
    torch.nn.init.normal_(dynamics.last.weight, std=0.2)
    graph = graphs.export_dynamics(dynamics)
    assert graphs.check_dynamics(dynamics, graph, *point) < 1e-5
    torch.nn.init.ones_(dynamics.last.bias)
    with pytest.raises(Pc3Error, match="differs from torch"):
        graphs.check_dynamics(dynamics, graph, *point)


def test_training_on_the_strongest_pixels_is_training_the_whole_encoder(data, pixels):
    frames = next(data.batches(pixels.kept))
    encoder = CentroidEncoder(pixels.foreground, 2, 3)
    whole = encoder.locate(pixels.foreground(frames)).code
    torch.testing.assert_close(
        encoder.locate(pixels.select(torch.arange(50))).code, whole, atol=5e-3, rtol=0
    )
