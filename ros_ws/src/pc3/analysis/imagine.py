"""Runs on the learned model, with no camera and no simulator."""

from collections.abc import Iterator

import numpy as np

from pc3.bundle.bundle import Bundle
from pc3.control.planner import Planner
from pc3.control.signals import SECOND, Latent
from pc3.control.state import assemble, clip
from pc3.plan.backends import open_predictor
from pc3.plan.rest import settled
from pc3.support.arrays import Floats

BLUR = 0.004  # the noise of a filtered code, and of its change over a step


class Imagination:
    """A point is a state followed by its action."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._dynamics = bundle, open_predictor(bundle)
        self._rest = np.zeros(len(bundle.manifest.actuators), np.float32)
        self._task_code = bundle.manifest.task_code

    def set_code(self, task_code: list[float]) -> None:
        self._task_code = task_code
        self._dynamics.set_code(np.array(task_code, np.float32))

    def at_rest(self, count: int, rng: np.random.Generator) -> Floats:
        """States in which it hangs still: where samples from the middle of its range settle."""
        size, samples = self._bundle.manifest.latent.code_size, self._bundle.samples
        states = samples[rng.integers(len(samples), size=3 * count)]
        return settled(self._dynamics, states, size)[:count]

    def push(self, state: Floats, actions: Floats) -> Iterator[Floats]:
        for action in actions:
            yield np.concatenate([state, action])
            state = self._dynamics.step(state, action)

    def control(
        self,
        planner: Planner,
        state: Floats,
        seconds: float,
        rng: np.random.Generator,
        shake: float = 0,
    ) -> Iterator[Floats]:
        """With a camera's noise, and `shake` on the actions. It ends if the model diverges."""
        manifest, last = self._bundle.manifest, None
        size, period = manifest.latent.code_size, round(manifest.period * SECOND)
        spreads = assemble(
            np.full(size, BLUR), np.full(size, BLUR), self._rest, manifest.latent.velocity_scale
        )
        planner.reset()
        for stamp in range(0, round(seconds * SECOND), period):
            seen = (state + rng.normal(0, spreads)).astype(np.float32)
            plan = planner.plan(Latent(stamp, seen, True, 0, None, task_code=self._task_code))
            if plan is None:
                return
            planned = (one.action(stamp, seen) for one in (plan, last) if one)
            action = next((one for one in planned if one is not None), self._rest)
            action = clip(rng.normal(action, shake), *planner.cost.limits).astype(np.float32)
            yield np.concatenate([seen, action])
            state, last = self._dynamics.step(state, action), plan
