"""The record of one episode run through the nodes."""

import time
from pathlib import Path

from pc3.analysis.animation import Animation
from pc3.analysis.score import describe, score, summarise
from pc3.analysis.timing import LoopTiming
from pc3.control.signals import SECOND
from pc3.sim.plant import Plant, Truth
from pc3.sim.task import Episode
from pc3.support.arrays import Floats, Image


class LiveEpisode:
    def __init__(self, plant: Plant, success: Episode, seed: int, animation: Path | None) -> None:
        self._plant, self._success, self._seed, self._path = plant, success, seed, animation
        self._truths: list[Truth] = []
        self._animation = Animation(plant.actuators, plant.frame_period)
        self._skipped = 0
        self._began = 0.0
        self.timing = LoopTiming(round(plant.frame_period * SECOND))
        self.stops: list[str] = []

    def observe(self, step: int, frame: Image | None, action: Floats) -> bool:
        """Note the plant as it is `step` periods in. Returns whether the episode is over."""
        self._began = self._began or time.time()
        steps = step - len(self._truths)  # more than one if the simulator itself fell behind
        self._truths += [self._plant.truth()] * steps
        self._skipped += max(0, steps - 1)
        if self._path and frame is not None:
            self._animation.add(step * self._plant.frame_period, frame, action)
        return step >= round(self._success.until / self._plant.frame_period)

    def finish(self) -> dict[str, object]:
        """Save the animation, and return the result as `pc3 run --json` prints it."""
        if self._path:
            self._animation.save(self._path)
        outcome = score(self._seed, self._truths, self._plant.frame_period, self._success.after)
        return {
            "task": self._plant.name,
            "outcome": describe(outcome),
            **summarise([outcome]),
            **self.timing.summary(),
            "frames_not_simulated": self._skipped,
            "stops": self.stops,
            "began": self._began,
        }
