"""What DeepMind Control's pendulum scores under the best policy that knows its true state.

Value iteration on a grid of angle and speed, with the task's own physics and reward, acting at
every step. The policy is then run in the task itself.
"""

from contextlib import closing

import mujoco
import numpy as np
from scipy import sparse

from pc3.sim.tasks import load_task

ANGLES, SPEEDS, FASTEST = 720, 481, 12.0
ACTIONS = -1.0, 0.0, 1.0
SWEEPS = 600  # steps, which is longer than any swing-up


def interpolation(states):
    """The matrix that reads values (angle, speed) off the grid."""
    i = states[:, 0] % (2 * np.pi) * ANGLES / (2 * np.pi)
    j = np.clip((states[:, 1] / FASTEST + 1) * (SPEEDS - 1) / 2, 0, SPEEDS - 1.001)
    rows, columns, weights = np.tile(np.arange(len(i)), 4), [], []
    for down, right in (0, 0), (0, 1), (1, 0), (1, 1):
        columns.append((i.astype(int) + down) % ANGLES * SPEEDS + j.astype(int) + right)
        weights.append(abs(1 - down - i % 1) * abs(1 - right - j % 1))
    entries = np.concatenate(weights), (rows, np.concatenate(columns))
    return sparse.csr_array(entries, (len(i), ANGLES * SPEEDS))


def optimal_returns(seeds):
    task = load_task("dmc/pendulum-swingup")
    with closing(task.open()) as plant:
        model, live = plant.physics.model.ptr, plant.physics.data
        data = mujoco.MjData(model)

        def step(states, action):
            ends = np.empty_like(states)
            for end, (angle, speed) in zip(ends, states.tolist(), strict=True):
                data.qpos[0], data.qvel[0], data.ctrl[0] = angle, speed, action
                mujoco.mj_step(model, data)
                end[:] = data.qpos[0], data.qvel[0]
            return interpolation(ends), np.cos(ends[:, 0]) >= np.cos(np.radians(8))

        axes = np.arange(ANGLES) * 2 * np.pi / ANGLES, np.linspace(-FASTEST, FASTEST, SPEEDS)
        grid = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, 2)
        moves, value = [step(grid, action) for action in ACTIONS], np.zeros(len(grid))
        for _ in range(SWEEPS):
            value = np.max([reward + onward @ value for onward, reward in moves], 0)
        returns = []
        for seed in seeds:
            plant.reset(seed)
            for _ in range(round(plant.episode / model.opt.timestep)):
                state = np.array([[live.qpos[0], live.qvel[0]]])
                worth = [
                    reward + onward @ value for onward, reward in (step(state, a) for a in ACTIONS)
                ]
                plant.advance(np.array([ACTIONS[np.argmax(worth)]]), model.opt.timestep)
            returns.append(plant.truth().reward)
    return returns
