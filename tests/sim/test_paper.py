import zlib
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pc3.analysis.evaluate import episode, evaluate
from pc3.bundle.bundle import Bundle
from pc3.control.controller import Controller
from pc3.sim.paper.task import DOMAINS, TRIALS
from pc3.sim.tasks import load_task
from pc3.support.errors import InputError

# fmt: off
STEPS = [  # by the authors' simulators (VinAIResearch/PC3-pytorch, MIT): state, action, result
    ("planar", [22.117627, 37.761134], [-1.707485, 1.971458], [20.410142, 38.5]),
    ("planar", [29.83977, 22.308057], [1.776107, -1.397106], [29.83977, 22.308057]),
    ("pendulum", [-3.122985384, -5.504299014], [-0.642850817], [3.0657249, -3.9246723]),
    ("pendulum", [-3.078475848, -8.597371689], [0.414886311], [3.0227566, -9.424778]),
    (
        "cartpole", [1.10578196, -5.297222101, 2.668185914, 1.339538601], [-3.174543553],
        [1.0027249, -5.0094421, 2.6945525, 1.2963493],
    ),
    (
        "threepole", [1.43215, -0.71219, 0.98493, 0.6929, 0.49156, 0.14292],
        [-0.64318, 0.20267, 0.64389], [1.41693, 0.4454, 1.10308, 1.5708, 0.16049, -1.5708],
    ),
    (  # in the goal region, where a step is shorter
        "threepole", [-0.45377, -0.4995, 0.54405, -1.1932, -0.1724, 0.44024],
        [-0.17335, 0.04825, 0.08809], [-0.4664, -0.76506, 0.52868, -0.34335, -0.17698, -0.89746],
    ),
]
PICTURES = [  # and the CRC-32 of their picture of a state
    ("planar", [5.77778, 31.938135], 3775182718),
    ("planar", [20.634976, 7.130018], 1350213748),
    ("pendulum", [-1.288556, 0], 2362025137),
    ("pendulum", [-3.064606, 0], 797650271),
    ("cartpole", [0.215367, 0, 0.387599, 0], 767565723),
    ("cartpole", [-1.811661, 0, -0.994708, 0], 2363028297),
    ("threepole", [-2.352701, 0, 1.508301, 0, -0.27703, 0], 1969038834),
    ("threepole", [-0.283358, 0, 0.348553, 0, 0.399034, 0], 3328476926),
]
# fmt: on


@pytest.mark.parametrize(("name", "state", "action", "result"), STEPS)
def test_steps_as_the_authors_simulator_does(name, state, action, result):
    stepped = DOMAINS[name].step(np.array(state), np.array(action))
    np.testing.assert_allclose(stepped, result, atol=2e-3 if name == "threepole" else 1e-6, rtol=0)


@pytest.mark.parametrize(("name", "state", "checksum"), PICTURES)
def test_draws_as_the_authors_simulator_does(name, state, checksum):
    assert zlib.crc32(DOMAINS[name].render(np.array(state)).tobytes()) == checksum


@given(st.sampled_from(sorted(DOMAINS)), st.integers(0, 2**20))
def test_a_batch_steps_as_its_rows_do_and_is_left_as_it_was(name, seed):
    domain, rng = DOMAINS[name], np.random.default_rng(seed)
    states = domain.draw_states(rng, seed + np.arange(3))
    actions, before = domain.draw_actions(rng, states), states.copy()
    rows = [domain.step(*row) for row in zip(states, actions, strict=True)]
    np.testing.assert_allclose(domain.step(states, actions), rows, atol=1e-9)
    np.testing.assert_array_equal(states, before)


def test_planar_samples_are_whole_points_in_turn_and_hit_nothing():
    planar, rng = DOMAINS["planar"], np.random.default_rng(0)
    states = planar.draw_states(rng, np.arange(1275))
    assert len(np.unique(states, axis=0)) == 1273
    assert states[[0, 1, 1273]].tolist() == [[2, 2], [2, 3], [2, 2]]
    actions = planar.draw_actions(rng, states)
    assert abs(actions - actions.round()).max() <= 0.1
    np.testing.assert_array_equal(planar.step(states, actions), states + actions)


@pytest.mark.parametrize(
    ("name", "policy", "published"),
    [
        ("planar", lambda state, goal: goal - state, 75.5),
        ("swing", lambda state, goal: [10 * state[0] + 0.6 * state[1]], 84),
        ("cartpole", lambda state, goal: [200 * state[0] + 20 * state[1]], 97.8),
    ],
)
def test_the_true_state_scores_the_papers_best_on_its_ten_episodes(name, policy, published):
    task, inside = load_task(f"paper/{name}"), []
    plant = task.open()
    for seed in range(10):
        plant.reset(seed)
        goal = task.episode(seed)[1]
        for _ in range(task.trial.steps):
            plant.advance(policy(plant.state, goal), plant.period)
            inside.append(plant.truth().in_goal)
    assert 100 * np.mean(inside) == pytest.approx(published)


@pytest.mark.parametrize("name", TRIALS)
def test_our_recipe_takes_no_more_steps_than_the_paper_has_samples(name):
    task = load_task(f"paper/{name}")
    assert task.recipe.clips * (task.recipe.clip_frames - 1) <= task.published_recipe.clips


@pytest.mark.parametrize(
    ("name", "least"), [("planar", 70), ("balance", 100), ("swing", 82), ("cartpole", 85)]
)
def test_the_shipped_model_does_its_task(name, least):
    task = load_task(f"paper/{name}")
    for outcome in evaluate(task, Bundle.load(task.name), range(5)):  # they have all three goals
        assert outcome.success
        assert outcome.percent_in_goal >= least


def test_the_arm_is_lifted_on_stamps_that_do_not_give_the_goal_away(monkeypatch):
    task, stamps = load_task("paper/threepole"), []
    controller = Controller(Bundle.load(task.name), lag=task.lag)
    step = controller.step
    monkeypatch.setattr(controller, "step", lambda x, stamp: stamps.append(stamp) or step(x, stamp))
    truths = list(episode(task.open(), controller, 0, task.success.until))
    assert np.mean([truth.in_goal for truth in truths]) > 0.5
    assert [b - a for a, b in pairwise(stamps)] == pytest.approx([0.05] * 199)


def test_an_unknown_task_is_told_the_others():
    with pytest.raises(InputError, match="give paper/planar, paper/balance"):
        load_task("paper/pendulum")
