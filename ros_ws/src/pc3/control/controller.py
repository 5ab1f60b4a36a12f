"""The whole loop in one object, for a program that owns the camera and the actuator."""

import logging
import math
import os
from typing import Self

import numpy as np

from pc3.arrays import Floats, Image
from pc3.bundle import Bundle
from pc3.control.commander import NO_FRAMES, Commander
from pc3.control.estimator import Estimator
from pc3.control.planner import Planner
from pc3.control.signals import SECOND
from pc3.errors import InputError


class Controller:
    """Frames in, actions out, with the same one-step lag between plan and use as the nodes have.

    The action is zero whenever the input cannot be trusted; `fault` then says why.
    """

    def __init__(
        self, bundle: Bundle, device: str = "auto", backend: str = "auto", lag: int = 1
    ) -> None:
        self.manifest = bundle.manifest
        self.period = bundle.manifest.period
        self.estimator = Estimator(bundle, device)
        self.planner = Planner(bundle, device, backend, lag)
        self.commander = Commander(bundle.manifest, rearm=True)
        self.reset()
        logging.getLogger("pc3").info(
            "encoding on %s, planning with %s", self.estimator.device, self.planner.backend
        )

    @classmethod
    def load(
        cls, model: str | os.PathLike[str], device: str = "auto", backend: str = "auto"
    ) -> Self:
        """Load a shipped model by name, or a bundle by its folder, and warm it up."""
        return cls(Bundle.load(model), device, backend)

    @property
    def fault(self) -> str:
        """Why the last action was zero, or an empty string."""
        return self._command.reason

    def reset(self) -> None:
        """Forget the past, as before a new episode. The goal stays."""
        self.estimator.reset()
        self.planner.reset()
        self.commander.reset()
        self._command = self.commander.disarm(0, NO_FRAMES)
        self.commander.arm(0)
        self._repeats = self._newest = 0

    def set_goal(self, frame: Image) -> None:
        """Aim for the pose in `frame`. A new pose takes seconds, so make the rig safe first."""
        self.planner.set_goal(frame)

    def step(self, frame: Image, stamp: float, applied: Floats | None = None) -> Floats:
        """The action, in the actuators' units, for a uint8 RGB or grey frame taken at `stamp` s.

        `applied` is what the actuator really got since the last step, if not the last action.
        """
        if not math.isfinite(stamp):
            raise InputError(f"a stamp must be a finite number of seconds, not {stamp}")
        if applied is not None:
            self.estimator.applied(self._command._replace(action=np.array(applied, float).ravel()))
        now = round(stamp * SECOND)
        latent = self.estimator.update(frame, now)
        if latent is None:
            # Stamps are the only clock here, so when they stand still, calls count as time.
            self._repeats = self._repeats + 1 if now <= self._newest else 0
            self._newest = max(self._newest, now)
            command = self._command
            if self.commander.is_stale(self._newest + round(self._repeats * self.period * SECOND)):
                command = self.commander.time_out(command.stamp)
        else:
            self._repeats, self._newest = 0, now
            if plan := self.planner.plan(latent):
                self.commander.accept(plan)
            command = self.commander.command(latent, now)
        if command is not self._command:
            self.estimator.applied(command)
        self._command = command
        return command.action.copy()
