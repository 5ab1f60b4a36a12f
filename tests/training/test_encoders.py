from itertools import pairwise

import numpy as np
import pytest
import torch

from pc3.analysis.evaluate import evaluate
from pc3.bundle.manifest import View
from pc3.sim.paper.task import TRIALS, PaperTask
from pc3.sim.tasks import load_task
from pc3.training.encoders.centroids import Foreground
from pc3.training.encoders.chain import ChainEncoder
from pc3.training.encoders.generic import GenericEncoder
from pc3.training.pipeline import train
from pc3.vision.preprocess import preprocess


def pictures(name, count, shrink=1):
    task, rng = load_task(f"paper/{name}"), np.random.default_rng(0)
    size, frames = task.domain.size, task.published_recipe.paper.frames
    view = View(width=size, height=size, crop=(0, 0, size, size), shrink=shrink, frames=frames)
    states = task.domain.draw_states(rng, np.arange(count))
    small = np.array([preprocess(task.picture(state), view) for state in states])
    return task, view, states, torch.from_numpy(small)


def dense(*sizes):
    return sum((a + 1) * b for a, b in pairwise(sizes))


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("planar", dense(1600, 300, 300, 2)),
        ("swing", dense(4608, 500, 500, 3)),
        ("cartpole", dense(50, 32) + 2 * dense(800, 32) + dense(800, 10) + dense(1000, 200, 8)),
    ],
)
def test_a_generic_encoder_is_the_papers_and_trains_on_what_it_exports(name, parameters):
    task, view, _, frames = pictures(name, 6)
    encoder = GenericEncoder(Foreground(frames), view, 1, task.published_recipe)
    assert sum(weights.numel() for weights in encoder.parameters()) == parameters
    stacks = torch.tensor([[0, 1], [1, 0], [5, 5]])[:, : view.frames]
    trained = encoder.train().encode(frames[..., :1], stacks)
    alone = torch.cat([encoder.eval()(frames[stack].float())[0] for stack in stacks])
    torch.testing.assert_close(trained, alone)
    assert not torch.allclose(trained[0], trained[1])


def test_a_chains_code_is_linear_in_its_links_directions():
    _, _, states, frames = pictures("threepole", 300, shrink=2)
    code = ChainEncoder(Foreground(frames[:100]), frames, 6, 6).locate(frames).code.numpy()
    angles = states[:, ::2].cumsum(1)
    directions = np.hstack([np.sin(angles), np.cos(angles)])
    inputs = np.column_stack([code, np.ones(len(code))])
    misses = inputs @ np.linalg.lstsq(inputs, directions)[0] - directions
    assert misses.std(0).max() < 0.12  # of 0.7; a link is 11 pixels long


def test_our_training_balances_on_a_generic_encoder(tmp_path):
    task = PaperTask.of(TRIALS["balance"]._replace(starts=((0.2, 0), (0.25, 0))))
    changes = {"encoder": "mlp", "mlp_width": 32, "code_size": 3, "clips": 500, "width": 32}
    changes |= {"encoder_steps": 300, "dynamics_steps": 600, "max_fold": 1}
    task = task.model_copy(update={"recipe": task.recipe.edited(changes, "")})
    bundle = train(task, tmp_path / "model")
    assert bundle.manifest.provenance.checks["prediction_error"] < 0.6
    assert bundle.manifest.walls.offsets == []
    assert evaluate(task, bundle, [0])[0].percent_in_goal == 100  # left alone, it falls at once
