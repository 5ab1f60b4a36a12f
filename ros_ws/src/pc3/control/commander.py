"""Latents and plans -> the command for the actuator. Every safety rule is here."""

import math
from collections import deque

import numpy as np

from pc3.control.signals import SECOND, Command, Latent, Plan
from pc3.control.state import clip, limits, reach
from pc3.manifest import Manifest

STALE = 4.5  # control periods: three lost frames in a row are ridden out, and four are not

DISARMED = "disarmed"
STOPPED = "stopped: "  # and then the fault that disarmed it
NO_FRAMES = "no fresh frames"
NO_PLAN = "no fresh plan"
UNEXPLAINED = "the model cannot explain the frames"
NOT_FINITE = "non-finite input"


class Commander:
    """Starts disarmed. A fault zeroes the command and disarms.

    With `rearm`, for a caller that does its own arming, it resumes once the fault has gone.
    `now` is the caller's monotonic clock in nanoseconds, which need not be the camera's.
    """

    def __init__(self, manifest: Manifest, rearm: bool = False) -> None:
        self._rearm = rearm
        self._timeout = STALE * manifest.period * SECOND
        self._low, self._high = limits(manifest.actuators)
        self._reach = reach(manifest.actuators)
        self._gain_shape = (len(manifest.actuators), manifest.state_size)
        self.armed = False
        self.why_disarmed = DISARMED
        self.reset()

    def reset(self) -> None:
        """Forget all input."""
        self.late_plans = 0  # commands made while the newest plan was overdue
        self._plans: deque[Plan] = deque(maxlen=16)
        self._fault = NO_FRAMES
        self._arrived = self._explained = self._tracked_since = -math.inf

    def arm(self, now: int) -> str:
        """Arm if the loop is healthy. Returns why not, or an empty string."""
        fault = self.fault(now)
        self.armed |= self._rearm or not fault
        return "" if self.armed else fault

    def disarm(self, stamp: int, reason: str = DISARMED) -> Command:
        self.armed, self.why_disarmed = False, reason
        return Command(stamp, np.zeros_like(self._reach), None, None, reason)

    def fault(self, now: int) -> str:
        """What is wrong with the input, or an empty string."""
        return NO_FRAMES if self.is_stale(now) else self._fault

    def is_stale(self, now: int) -> bool:
        """Ask at least twice a period, and send `time_out` while it is true."""
        return not self._within_timeout(self._arrived, now)

    def time_out(self, stamp: int) -> Command:
        return self._zero(stamp, NO_FRAMES)

    def accept(self, plan: Plan) -> None:
        """Keep a plan. One made for another model is ignored, and so ends as `NO_PLAN`."""
        if plan.gains.shape[1:] == self._gain_shape:
            self._plans.appendleft(plan)

    def command(self, latent: Latent, now: int) -> Command:
        """The newest policy that covers this latent, evaluated at it."""
        if self.is_stale(now):
            self.time_out(latent.stamp)
        self._arrived = now
        if latent.explained:
            if not self._within_timeout(self._explained, latent.stamp):
                self._tracked_since = latent.stamp  # earlier plans may stem from a covered camera
            self._explained = latent.stamp
        if latent.state.shape != self._gain_shape[1:]:
            return self._stop(latent, "the latent is from another model")
        if not self._within_timeout(self._explained, latent.stamp):
            return self._stop(latent, UNEXPLAINED)
        for plan in self._plans:
            fresh = plan.stamp >= self._tracked_since and self._within_timeout(
                plan.stamp, latent.stamp
            )
            if fresh and (action := plan.action(latent.stamp, latent.state)) is not None:
                break
        else:
            return self._stop(latent, NO_PLAN)
        if not math.isfinite(action.sum()):
            return self._stop(latent, NOT_FINITE)
        self._fault = ""
        self.late_plans += plan.step_at(latent.stamp) != 0
        if not self.armed:
            return self.disarm(latent.stamp, self.why_disarmed)._replace(latent=latent.stamp)
        action = clip(action * self._reach, self._low, self._high)
        return Command(latent.stamp, action, latent.stamp, plan.stamp, "")

    def _within_timeout(self, then: float, now: int) -> bool:
        return 0 <= now - then <= self._timeout

    def _stop(self, latent: Latent, fault: str) -> Command:
        return self._zero(latent.stamp, fault)._replace(latent=latent.stamp)

    def _zero(self, stamp: int, fault: str) -> Command:
        self._fault = fault
        if self.armed and not self._rearm:
            self.disarm(stamp, STOPPED + fault)
        return Command(stamp, np.zeros_like(self._reach), None, None, fault)
