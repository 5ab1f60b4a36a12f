"""What the paper's domains have in common. States are (..., n), so a call may step thousands."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Picture
from PIL import ImageDraw

from pc3.support.arrays import Floats, Image


class Domain(ABC):
    size: int  # pixels on the side of a frame
    actuators: tuple[str, ...]
    limit: float  # of each action in control
    sampled_limit: float  # and in the paper's training data
    period: float

    @abstractmethod
    def step(self, states: Floats, actions: Floats) -> Floats:
        """The states a step later, under actions that are within their limit."""

    @abstractmethod
    def in_goal(self, states: Floats, goal: Floats) -> NDArray[np.bool_]: ...

    @abstractmethod
    def draw_states(self, rng: np.random.Generator, numbers: NDArray[np.int64]) -> Floats:
        """Where the training samples with these numbers start."""

    def draw_actions(self, rng: np.random.Generator, states: Floats) -> Floats:
        """What the paper's training data do in these states."""
        shape = len(states), len(self.actuators)
        return rng.uniform(-self.sampled_limit, self.sampled_limit, shape)

    def render(self, state: Floats) -> Image:
        """One state as (size, size), 255 on 0."""
        picture = Picture.new("L", (self.size, self.size))
        self._draw(ImageDraw.Draw(picture), *state.tolist())
        return np.asarray(picture)

    @abstractmethod
    def _draw(self, canvas: ImageDraw.ImageDraw, *state: float) -> None: ...
