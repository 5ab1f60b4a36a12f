"""Commands from a model: try for the goal with noise, hold it a while, be knocked off, repeat.

A model that has never seen the goal cannot aim for it, so it only pushes the way the rig is going.
"""

import math
from collections.abc import Iterator

import numpy as np

from pc3.control.controller import Controller
from pc3.control.signals import Command
from pc3.plan.backends import open_predictor
from pc3.support.arrays import Floats, Image

NEAR = 0.4  # in the code's standard deviations
HOLD, ATTEMPT = 2.5, 10  # seconds near the goal, and in all, after which it is knocked off
KNOCK = 0.3, 1.5  # seconds
NOISE = 0.03, 0.25  # of the reach; each attempt has its own level
FASTER = 1.2  # than the recordings went: where pushing ends
SMOOTH = 0.08  # seconds over which the noise changes


class Explorer:
    """Its actions are fractions of `reach`, the rig's, which need not be the model's."""

    def __init__(self, controller: Controller, reach: Floats) -> None:
        self._controller, self._reach = controller, reach
        self._goal = controller.planner.aim.code
        self._planned: Floats | None = None
        self._near = False
        self._pumps = not controller.manifest.provenance.checks.get("goal_seen", 1)
        self._speeds = slice(len(self._goal), 2 * len(self._goal))
        self._fastest = (
            FASTER * np.linalg.norm(controller.bundle.samples[:, self._speeds], axis=1).max()
        )
        self._predictor = open_predictor(controller.bundle)
        self.held = 0.0  # seconds near the goal, so far

    def applied(self, command: Command) -> None:
        self._controller.estimator.applied(command)

    def see(self, frame: Image, stamp: int) -> None:
        if response := self._controller.respond(frame, stamp):
            latent, _, command = response
            self._planned = None if command.reason else command.action / self._reach
            if self._pumps:
                self._planned = self._pump(latent.due)
                return
            self._near = math.dist(latent.state[: len(self._goal)], self._goal) < NEAR
            self.held += self._near * self._controller.period

    def actions(self, pushes: Iterator[Floats], rng: np.random.Generator) -> Iterator[Floats]:
        """One for each frame that it sees. Where the model is lost, the rig coasts."""
        period, noise = self._controller.period, np.zeros(len(self._reach))
        keep = math.exp(-period / SMOOTH)
        while True:
            self._controller.commander.arm(0)  # a bad model's run may have disarmed it
            level, enough = math.exp(rng.uniform(*np.log(NOISE))), self.held + HOLD
            for _ in range(round(ATTEMPT / period)):
                noise = keep * noise + math.sqrt(1 - keep**2) * rng.standard_normal(len(noise))
                yield level * noise + (0 if self._planned is None else self._planned)
                if self.held > enough:
                    break
            for _ in range(round(rng.uniform(*KNOCK) / period)):
                yield next(pushes)

    def _pump(self, state: Floats) -> Floats | None:
        speed = state[self._speeds]
        if np.linalg.norm(speed) > self._fastest:
            return None
        pushes, step = np.eye(len(self._reach), dtype=np.float32), self._predictor.step
        gains = [speed @ (step(state, u).copy() - step(state, -u))[self._speeds] for u in pushes]
        return np.asarray(np.sign(gains))
