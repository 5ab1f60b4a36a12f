"""The whole loop in one object, for a program that owns the camera and the actuator."""

import logging
import math
import os
from typing import Self

import numpy as np

from pc3.bundle.bundle import Bundle
from pc3.control.adaptation.nudges import PROBE
from pc3.control.commander import Commander
from pc3.control.estimator import Estimator
from pc3.control.planner import Planner
from pc3.control.safety import reasons
from pc3.control.safety.brake import open_brake
from pc3.control.safety.limits import Hardware, load_hardware
from pc3.control.signals import SECOND, Command, Latent, Plan
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError


class Controller:
    """Frames in, actions out, with the same one-step lag between plan and use as the nodes have.

    It keeps the nodes' rules. Once it has stopped, the action is the safe value until `reset`,
    and `fault` says why.
    """

    def __init__(
        self,
        bundle: Bundle,
        device: str = "auto",
        backend: str = "auto",
        lag: int = 1,
        hardware: Hardware | None = None,
        delay: float | None = None,
        adapt: bool = True,
    ) -> None:
        hardware = hardware or Hardware.of(bundle.manifest)
        bundle = bundle.adjusted(hardware)
        self.bundle, self.manifest = bundle, bundle.manifest
        self.period = bundle.manifest.period
        delay = hardware.delay if delay is None else delay
        self.estimator = Estimator(bundle, device, delay, adapt)
        self.planner = Planner(bundle, device, backend, lag)
        self.commander = Commander(bundle.manifest, hardware, open_brake(bundle))
        self.reset()
        logging.getLogger("pc3").info(
            "encoding on %s, planning with %s", self.estimator.device, self.planner.backend
        )

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str],
        device: str = "auto",
        backend: str = "auto",
        *,
        hardware: str | os.PathLike[str] | None = None,
        delay: float | None = None,
        planner: str | None = None,
        adapt: bool = True,
    ) -> Self:
        """Load a shipped model by name, or a bundle by its folder, and warm it up."""
        bundle = Bundle.load(model).adjusted(None, {"planner": planner} if planner else None)
        limits = load_hardware(hardware, bundle.manifest)
        return cls(bundle, device, backend, 1, limits, delay, adapt)

    @property
    def fault(self) -> str:
        """Why the last action was the safe value, or an empty string."""
        reason, latched = self._command.reason, self.commander.why_disarmed
        if reason in reasons.DRIVEN:
            return ""
        stopped = not self.commander.armed and latched.startswith(reasons.STOPPED)
        return latched.removeprefix(reasons.STOPPED) if stopped else reason

    @property
    def action(self) -> Floats:
        """The last one."""
        return self._command.action

    @property
    def probing(self) -> bool:
        return self._probe_wanted or self.commander.nudging is not None

    @property
    def task_code(self) -> list[float]:
        """Which rig of its family the model takes this one for; empty if it has no family."""
        return list(self.estimator.task_code or self.manifest.task_code)

    @property
    def outside_family(self) -> bool:
        return bool(self.estimator.adapter and self.estimator.adapter.outside)

    def probe(self) -> None:
        """Spend the next 3 s of steps finding the task code. The rig must hang at rest."""
        self.manifest.check_family()
        self._probe_wanted = True

    def reset(self) -> None:
        """Forget the past and any stop, as before a new episode. The goal stays."""
        self.estimator.reset()
        self.planner.reset()
        self.commander.reset()
        self._command = self.commander.hold(0, reasons.NO_FRAMES)
        self.commander.arm_when_ready()
        self._repeats = self._newest = 0
        self._probe_wanted = False
        self.latent: Latent | None = None  # the newest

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
        if (response := self.respond(frame, now)) is None:
            # Stamps are the only clock here, so when they stand still, calls count as time.
            self._repeats = self._repeats + 1 if now <= self._newest else 0
            self._newest = max(self._newest, now)
            command = self._command
            later = self._newest + round(self._repeats * self.period * SECOND)
            if cause := self.commander.overdue(later):
                command = self.commander.stop(command.stamp, cause, later)
        else:
            self._repeats, self._newest = 0, now
            *_, command = response
        if command is not self._command:
            self.estimator.applied(command)
        self._command = command
        return command.action.copy()

    def respond(self, frame: Image, stamp: int) -> tuple[Latent, Plan | None, Command] | None:
        """One frame through the three stages, or None if it is skipped. Nothing is applied."""
        if (latent := self.estimator.update(frame, stamp)) is None:
            return None
        return self.act(latent)

    def act(self, latent: Latent) -> tuple[Latent, Plan | None, Command]:
        """The planner's and the Commander's part of `respond`."""
        stamp = latent.stamp
        if plan := self.planner.plan(latent):
            self.commander.accept(plan, stamp)
        refusal = "it is not armed" * self._probe_wanted
        if self._probe_wanted and self.commander.armed:
            refusal = self.commander.nudge(PROBE, stamp, interrupt=True)
            self._probe_wanted = bool(refusal)
        command = self.commander.command(latent, stamp)
        if refusal and self.commander.armed:  # control must not take the probe's place
            command = self.commander.hold(stamp, refusal)
        self.latent = latent
        return latent, plan, command
