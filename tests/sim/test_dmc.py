from contextlib import closing

import numpy as np
import pytest

from pc3.analysis.evaluate import evaluate
from pc3.bundle.bundle import Bundle
from pc3.sim.tasks import load_task
from pc3.support.errors import InputError


@pytest.mark.parametrize("name", ["cartpole-swingup", "pendulum-swingup"])
def test_an_episode_is_the_package_s_own(name):
    with closing(load_task(f"dmc/{name}").open()) as plant:
        from dm_control import suite

        theirs = suite.load(*name.split("-"), task_kwargs={"random": 7})
        step, total = theirs.reset(), 0
        plant.reset(7)
        assert not np.array_equal(plant.held_up(0), plant.render())
        actions = np.sin(np.arange(round(plant.episode / plant.period)) / 3)
        for action in actions[:, None]:
            plant.advance(action, plant.period)
            for _ in range(4):
                total += (step := theirs.step(action)).reward
        assert step.last() and plant.truth().reward == pytest.approx(total)
        np.testing.assert_array_equal(plant.render(), theirs.physics.render(64, 64, camera_id=0))
        theirs.physics.free()


@pytest.mark.parametrize(("name", "least"), [("cartpole-swingup", 800), ("pendulum-swingup", 600)])
def test_the_shipped_models_swing_up(name, least):
    task = load_task(f"dmc/{name}")
    (outcome,) = evaluate(task, Bundle.load(task.name), [0])
    assert outcome.success and outcome.reward > least


def test_an_unknown_task_lists_the_known():
    with pytest.raises(InputError, match="give dmc/cartpole-balance, dmc/cartpole-swingup"):
        load_task("dmc/walker-walk")
