import subprocess
import sys
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import TimeLimit

from pc3.analysis.evaluate import evaluate
from pc3.bundle.bundle import Bundle
from pc3.sim.gym_env import make_env
from pc3.sim.gym_task import GymTask
from pc3.sim.tasks import load_task
from pc3.support.errors import InputError, Pc3Error
from pc3_cli.main import main

PICTURE = np.random.default_rng(0).integers(200, size=(24, 32, 3), dtype=np.uint8)
GREY = PICTURE[..., :1]
PUSH = np.ones(1)


class Toy(gymnasium.Env):
    """Shows `picture`, one grey level brighter at each step, always in the same array."""

    def __init__(self, picture=PICTURE, actions=None, fps=20, render_mode=None, falls_at=None):
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": fps}
        self.action_space = Box(-2, 2, (1,)) if actions is None else actions
        self.observation_space = Box(0, 1, (3,)) if render_mode else Box(0, 255, picture.shape, "B")
        self.picture, self.render_mode, self.falls_at = picture, render_mode, falls_at
        self.seeds, self.actions, self.closed = [], [], False

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        self.shown, self.age = self.picture.copy(), 0
        return self.observe(), {}

    def step(self, action):
        self.actions.append(action)
        self.shown += 1
        self.age += 1
        return self.observe(), 2.0, self.age == self.falls_at, False, {"hit_stop": self.age == 2}

    def observe(self):
        return np.zeros(3, np.float32) if self.render_mode else self.shown

    def render(self):
        return self.shown

    def close(self):
        self.closed = True


class Silent(gymnasium.Wrapper):
    """The paper's pendulum, which says nothing of its goal, and ends as it is told."""

    def __init__(self, task="paper/balance", steps=20, terminates=False):
        super().__init__(make_env(task))
        self.steps, self.terminates = steps, terminates

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return self.env.reset(seed=seed)[0], {}

    def step(self, action):
        assert self.age < self.steps, "stepped after the end"
        self.age += 1
        over = self.age == self.steps
        return self.env.step(action)[0], 1.0, over and self.terminates, over, {}


@pytest.fixture
def register(monkeypatch):
    def add(make):
        spec = gymnasium.envs.registration.EnvSpec("Test-v0", make)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return f"gym:{spec.id}"

    return add


@pytest.mark.parametrize("render_mode", [None, "rgb_array"])
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (PICTURE, PICTURE),
        (PICTURE.transpose(2, 0, 1), PICTURE),
        (GREY, GREY.repeat(3, 2)),
        (GREY[..., 0], GREY.repeat(3, 2)),
        (GREY.transpose(2, 0, 1), GREY.repeat(3, 2)),
    ],
)
def test_frames_of_every_layout_become_rgb_copies(given, expected, render_mode):
    task = GymTask.of(Toy(given, render_mode=render_mode))
    plant = task.open()
    plant.reset(0)
    first = plant.capture()
    plant.advance(PUSH, plant.frame_period)
    assert (plant.frame_size, plant.frame_period) == ((32, 24), 0.05)
    assert task.camera.grey == (given.size == GREY.size)
    np.testing.assert_array_equal([first, plant.capture()], [expected, expected + 1])


@pytest.mark.parametrize(
    ("space", "wanted", "sent"),
    [
        (Box(-1, 1, (2, 2), np.float64), [0.5, -3, 0, 1], [[0.5, -1], [0, 1]]),
        (Box(0, 255, (2,), np.uint8), [-4, 7.6], [0, 8]),
        (Box(-0.33, 0.33, (), np.float32), [9], np.float32(0.33)),
    ],
)
def test_actions_reach_the_environment_in_its_own_shape_and_type(space, wanted, sent):
    plant = GymTask.of(env := Toy(actions=space)).open()
    plant.advance(np.array(wanted, float), plant.frame_period)
    assert len(plant.actuators) == len(wanted) and plant.actuators[0].high in (1, 255, 0.33)
    assert space.contains(env.actions[0])
    np.testing.assert_array_equal(env.actions, [sent])


@pytest.mark.parametrize("render_mode", [None, "rgb_array"])
def test_a_callers_endless_environment_is_reset_once_and_never_closed(render_mode):
    task = GymTask.of(env := Toy(render_mode=render_mode))
    assert not env.actions and not task.detach()
    for seed in 3, 4:
        with closing(task.open()) as plant:
            plant.reset(seed)
            plant.advance(PUSH, 0.25)
            plant.reset(seed)
            frame = plant.render()
    assert len(env.seeds) == 1 and not env.closed
    np.testing.assert_array_equal(frame, PICTURE + 10)


def test_one_that_we_make_is_reset_once_to_begin_with_and_again_for_later_episodes(register):
    task = load_task(register(lambda render_mode="none": Toy(render_mode=render_mode)))
    with closing(task.open()) as plant:
        env = plant._session.env.unwrapped
        plant.reset(5)
        assert env.seeds == [0]
        plant.reset(6)
    assert env.seeds == [0, 6] and env.closed


@pytest.mark.parametrize("terminates", [False, True])
def test_an_episode_that_ends_stops_there_until_it_is_reset(terminates):
    env = Toy(falls_at=3 if terminates else None)
    plant = GymTask.of(env if terminates else TimeLimit(env, 3)).open()
    plant.reset(1)
    plant.advance(PUSH, 10)
    assert plant.ended and plant.truth() == (None, True, 6.0, terminates)
    assert plant.episode == (np.inf if terminates else 0.15)
    with pytest.raises(Pc3Error, match="must be reset"):
        plant.advance(PUSH, 1)
    plant.reset(2)
    assert not plant.ended and env.seeds == [1, 2] and plant.truth() == (None, False, 0, False)
    with pytest.raises(InputError, match="give --goal"):
        plant.held_up(0)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("Pendulum-v1", "a gymnasium.Env is needed, not str"),
        (Toy(actions=Discrete(2)), "needs a Box action space, and has Discrete"),
        (Toy(actions=Box(-np.inf, 1, (1,))), "unbounded"),
        (Toy(actions=Box(1, 2, (1,))), "action 0 runs from 1 to 2"),
        (Toy(actions=Box(-1, 1, (17,))), "17 actions"),
        (Toy(fps=None), "render_fps"),
        (Toy(fps=np.nan), "render_fps"),
        (Toy(render_mode="human"), "render_mode='rgb_array'"),
        (Toy(PICTURE[:8]), "16 pixels a side"),
        (Toy(PICTURE / 255, render_mode="rgb_array"), "float64 of shape"),
        (Toy(None, render_mode="rgb_array"), "cannot be reset and rendered"),
        (Toy(np.zeros((16, 5000), np.uint8)), "the limit is 4096"),
    ],
)
def test_an_unsuitable_environment_is_refused_with_the_cause(env, message):
    with pytest.raises(InputError, match=message):
        GymTask.of(env)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("eval gym:Pendulun-v1", "Did you mean: `Pendulum`"),
        ("eval gym:absent_module:Rig-v0", "No module named 'absent_module'"),
        ("eval gym:CartPole-v1", "Box action space"),
        ("eval gym:Pendulum-v1", "give --model"),
        ("run gym:Pendulum-v1", "needs a MuJoCo rig"),
    ],
)
def test_commands_refuse_in_one_line(command, message, capsys):
    assert main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_gymnasiums_pendulum_is_rendered_and_seeded():
    task = load_task("gym:gymnasium.envs:Pendulum-v1")
    assert (task.name, task.rate, task.success.until) == ("gym-Pendulum-v1", 30, 200 / 30)
    with closing(task.open()) as plant:
        frames = [plant.reset(seed) or plant.capture() for seed in (1, 2, 1)]
        plant.advance(PUSH, plant.episode - plant.frame_period)
        assert not plant.ended
        plant.advance(PUSH, plant.frame_period)
        assert plant.ended and plant.truth().reward < 0
    assert frames[0].shape == (500, 500, 3)
    assert (frames[0] == frames[2]).all() and (frames[0] != frames[1]).any()


def test_the_task_list_does_not_import_gymnasium():
    code = "import sys, pc3.sim.tasks; sys.exit('gymnasium' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_eval_judges_from_the_camera_when_the_environment_is_silent(register, capsys):
    arguments = ["eval", register(Silent), "--model", "paper-pendulum", "--episodes", "1"]
    assert main([*arguments, "--backend", "onnx"]) == 0
    out = capsys.readouterr().out
    assert "1 of 1 succeeded" in out and "judged from the camera" in out and "return 20.0" in out


@pytest.mark.parametrize("change", [{"task": "paper/swing", "steps": 6}, {"terminates": True}])
def test_a_silent_episode_fails_far_from_the_goal_or_if_it_terminates(change):
    with closing(Silent(**change)) as env:
        (outcome,) = evaluate(GymTask.of(env), Bundle.load("paper-pendulum"), [0])
    assert outcome.from_camera and not outcome.success and not outcome.stopped
    assert (outcome.percent_in_goal > 50) == env.terminates


@pytest.mark.filterwarnings("ignore:.*(symmetric and normalized|not having a spec)")
@pytest.mark.parametrize("name", ["hobby", "paper/planar", "dmc/pendulum-swingup"])
def test_our_tasks_pass_gymnasiums_checks(name):
    with make_env(name) as env:
        check_env(env)
        assert env.observation_space.contains(env.goal_picture())
        assert env.region() == env.task.region and env.metadata["render_fps"] == env.task.rate


def test_a_task_is_the_same_after_going_both_ways(plant):
    with make_env("cartpole") as env:
        wrapped = GymTask.of(env).open()
        assert (wrapped.actuators[0].high, wrapped.period) == (10, plant.period)
        for one in plant, wrapped:
            one.reset(7)
        for _ in range(30):
            np.testing.assert_array_equal(plant.capture(), wrapped.capture())
            for one in plant, wrapped:
                one.advance(10 * PUSH, one.frame_period)
        assert wrapped.truth()[:2] == plant.truth()[:2] == (False, True)
        with pytest.raises(InputError, match="1 finite action"):
            env.step([np.nan])


def test_a_task_with_a_time_limit_is_truncated_at_it():
    with closing(load_task("dmc/pendulum-swingup").open()) as plant:
        plant.advance(PUSH, plant.episode - plant.frame_period)
        assert not plant.ended
        plant.advance(PUSH, 1)
        assert plant.ended
        plant.reset(0)
        assert not plant.ended
