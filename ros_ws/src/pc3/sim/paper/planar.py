"""A point among six obstacles. A state is its row and column; an action is a move, in pixels."""

import numpy as np
from numpy.typing import NDArray
from PIL import ImageDraw

from pc3.sim.paper.domain import Domain
from pc3.support.arrays import Floats

WALLS = 1.5, 38.5
OBSTACLES = np.array([(20, 5), (20, 13), (20, 27), (20, 35), (10, 20), (30, 20)]) + 0.5
BLOCKED = 1.5  # from an obstacle's centre, though it is drawn larger
GOAL_RADIUS = 2
NEARLY_WHOLE = 0.1


class Planar(Domain):
    size, actuators = 40, ("row", "column")
    limit = sampled_limit = 3.0
    period = 0.1  # the paper gives it no time

    def step(self, states: Floats, actions: Floats) -> Floats:
        """Only the end point is tested, so a long move jumps an obstacle's corner."""
        moved = np.clip(states + actions, *WALLS)
        return np.where(_free(moved)[..., None], moved, states)

    def in_goal(self, states: Floats, goal: Floats) -> NDArray[np.bool_]:
        return np.asarray(np.linalg.norm(states - goal, axis=-1) <= GOAL_RADIUS)

    def draw_states(self, rng: np.random.Generator, numbers: NDArray[np.int64]) -> Floats:
        """The free whole points, in turn."""
        points = np.argwhere(np.ones((self.size, self.size))).astype(float)
        return points[_free(points)].take(numbers, 0, mode="wrap")

    def draw_actions(self, rng: np.random.Generator, states: Floats) -> Floats:
        """Nearly whole moves that hit nothing."""
        actions, wanted = np.zeros_like(states), np.arange(len(states))
        while len(wanted):
            actions[wanted] = tried = super().draw_actions(rng, states[wanted])
            whole = (abs(tried - tried.round()) <= NEARLY_WHOLE).all(-1)
            wanted = wanted[~(whole & _free(states[wanted] + tried))]
        return actions

    def _draw(self, canvas: ImageDraw.ImageDraw, *state: float) -> None:
        for y, x in OBSTACLES.astype(int).tolist():
            canvas.rectangle((x - 2, y - 1, x + 2, y + 1), 255)
            canvas.rectangle((x - 1, y - 2, x + 1, y + 2), 255)
        y, x = map(round, state)
        canvas.rectangle((x - 1, y - 1, x, y), 255)


def _free(points: Floats) -> NDArray[np.bool_]:
    blocked = (abs(points[..., None, :] - OBSTACLES) <= BLOCKED).all(-1).any(-1)
    return np.asarray(((WALLS[0] <= points) & (points <= WALLS[1])).all(-1) & ~blocked)
