"""Latents and plans -> the command for the actuator. Every safety rule is applied here."""

import math
import statistics
from collections import deque

from pc3.bundle.manifest import Loop, Manifest
from pc3.control.adaptation.nudges import Nudge, Nudging
from pc3.control.adaptation.transitions import Clearance
from pc3.control.safety import reasons
from pc3.control.safety.guard import Guard
from pc3.control.safety.limits import Hardware
from pc3.control.signals import SECOND, Command, Latent, Plan
from pc3.control.state import reach
from pc3.support.arrays import Floats

STALE = 4.5  # control periods: three lost frames in a row are ridden out, and four are not
OLDEST_PLAN = 10  # control periods, which leaves room for a planner on another host
SLOW_CAMERA = 1.5  # control periods between frames

ALARMS = (reasons.REVERSED, reasons.STAMPS, reasons.OUTSIDE)  # one latent with these is enough
LASTING = (reasons.REVERSED, reasons.SATURATED)  # they would only come back


class Commander:
    """Starts disarmed. A fault makes the command safe and disarms.

    With `rearm`, for a caller that does its own arming, it resumes once a fault has passed.
    `now` is the caller's monotonic clock in nanoseconds, which need not be the camera's.
    """

    def __init__(self, loop: Loop, rearm: bool = False, hardware: Hardware | None = None) -> None:
        self._rearm = rearm
        self._clear = (
            Clearance(loop.walls, loop.latent.code_size) if isinstance(loop, Manifest) else None
        )
        self._has_model = isinstance(loop, Manifest)
        self._period = loop.period * SECOND
        self._timeout = STALE * self._period
        self.guard = Guard(loop, hardware or Hardware.of(loop))
        self._reach = reach(loop.actuators)
        self._gain_shape = (len(loop.actuators), loop.state_size)
        self.armed = False
        self.why_disarmed = reasons.DISARMED
        self.interlocks: dict[str, str] = {}  # who forbids driving, and why
        self.reset()

    def reset(self) -> None:
        """Forget all input."""
        self.late_plans = 0  # commands made while the newest plan was overdue
        self.stopped = ""  # the last fault that cut off a command
        self.driving = False
        self._plans: deque[Plan] = deque(maxlen=16)
        self._gaps: deque[float] = deque(maxlen=8)
        self._fault, self._doubt = reasons.NO_FRAMES, ""
        self._arrived = self._planned = self._stamp = -math.inf
        self._explained = self._tracked_since = -math.inf
        self.nudging: Nudging | None = None
        self._nudge_began = math.inf  # until its first frame

    def refusal(self, now: int) -> str:
        """Why it would not arm, or an empty string."""
        if fault := self.fault(now) or self._doubt:
            return fault
        if (gap := min(self._gaps, default=0)) > SLOW_CAMERA * self._period:
            rates = SECOND / gap, SECOND / self._period
            return "the camera gives {:.0f} frames a second, and the model needs {:.0f}".format(
                *rates
            )
        return ""

    def arm(self, now: int) -> str:
        """Arm if the loop is healthy. Returns why not, or an empty string."""
        refusal = self.refusal(now)
        if self._rearm or not refusal:
            self.armed, self.nudging = True, None
        return "" if self.armed else refusal

    def disarm(self, stamp: int, reason: str = reasons.DISARMED) -> Command:
        self.armed, self.why_disarmed = False, reason
        return self.hold(stamp, reason)

    def nudge(self, nudge: Nudge, now: int) -> str:
        """Move a disarmed rig a little, or with `rearm` break off control to. Returns why not."""
        refusal = "it is armed" if self.armed and not self._rearm else self.refusal(now)
        low, high = self.guard.low, self.guard.high
        if self.nudging and self.nudging.nudge != nudge:
            refusal = "it is already being moved"
        if nudge.balanced and not (low * high).all():
            refusal = "an actuator pushes only one way"
        if not refusal and self.nudging is None:
            self.nudging, self._nudge_began = Nudging(nudge, low, high), math.inf
        return refusal

    def fault(self, now: int) -> str:
        """What is wrong with the input, or an empty string."""
        return self.overdue(now) or self._fault

    @property
    def deadline(self) -> float:
        """When it will be overdue, unless more latents and plans arrive."""
        return min(self._arrived, self._planned) + self._timeout

    def overdue(self, now: int) -> str:
        """What cannot wait for a latent. Ask at the `deadline`, and `stop` if there is any."""
        for cause in self.interlocks.values():
            return cause
        if not abs(now - self._arrived) <= self._timeout:
            return reasons.NO_FRAMES if now > self._arrived else reasons.CLOCK_JUMP
        return "" if abs(now - self._planned) <= self._timeout else reasons.NO_PLAN

    def stop(self, stamp: int, cause: str) -> Command:
        self._fault = cause
        if self.driving:
            self.stopped = cause
        if self.armed and (not self._rearm or cause in LASTING):
            self.disarm(stamp, reasons.STOPPED + cause)
        return self.hold(stamp, cause)

    def accept(self, plan: Plan, now: int) -> None:
        """Keep a plan. One made for another model is ignored, and so ends as `NO_PLAN`."""
        if plan.gains.shape[1:] == self._gain_shape:
            self._plans.appendleft(plan)
            self._planned = now

    def command(self, latent: Latent, now: int) -> Command:
        """The newest policy that covers this latent, evaluated at it."""
        stamp = latent.stamp
        if cause := self._take(latent, now):
            return self.stop(stamp, cause)._replace(latent=stamp)
        oldest = max(self._tracked_since, stamp - OLDEST_PLAN * self._period)
        for plan in self._plans:
            if (
                oldest <= plan.stamp <= stamp
                and (action := plan.action(stamp, latent.due)) is not None
            ):
                break
        else:
            return self.stop(stamp, reasons.NO_PLAN)._replace(latent=stamp)
        if not math.isfinite(action.sum()):
            return self.stop(stamp, reasons.NOT_FINITE)._replace(latent=stamp)
        self._fault = ""
        self.late_plans += plan.step_at(stamp) != 0
        if self.nudging and self.nudging.nudge.balanced and self._past_a_wall(latent):
            return self.stop(stamp, reasons.NO_ROOM)._replace(latent=stamp)
        return self._answer(stamp, action * self._reach, plan.stamp)

    def direct(self, request: Command, now: int) -> Command:
        """With no model: what a collector asks for, unless its `reason` names a fault."""
        stamp, self._planned = request.stamp, now
        cause = reasons.CLOCK_JUMP * self._arrive(stamp, now) or request.reason or self.overdue(now)
        if self._has_model or request.action.shape != self._reach.shape:
            cause = reasons.ANOTHER_MODEL
        elif not math.isfinite(request.action.sum()):
            cause = reasons.NOT_FINITE
        if cause:
            return self.stop(stamp, cause)._replace(latent=stamp)
        self._fault = ""
        return self._answer(stamp, request.action, None)

    def _answer(self, stamp: int, action: Floats, plan: int | None) -> Command:
        """For input that is healthy."""
        if nudged := self._nudged(stamp):
            return nudged
        if not self.armed:
            return self.hold(stamp, self.why_disarmed)._replace(latent=stamp)
        return self._drive(stamp, action, plan, "")

    def _arrive(self, stamp: int, now: int) -> bool:
        """Note a frame's time, and return whether a clock has jumped."""
        gap, waited = stamp - self._stamp, now - self._arrived
        jumped = min(gap, waited) < 0 or abs(gap - waited) > self._timeout
        if self._timeout < waited and not jumped:  # nobody noticed at the time
            self.stop(stamp, reasons.NO_FRAMES)
        self._arrived, self._stamp = now, stamp
        if 0 < gap <= self._timeout:
            self._gaps.append(gap)
        return jumped

    def _take(self, latent: Latent, now: int) -> str:
        """Note the latent, and return what forbids acting on it."""
        stamp, jumped = latent.stamp, self._arrive(latent.stamp, now)
        lost = not 0 <= stamp - self._explained <= self._timeout
        before = self._doubt
        self._doubt = "" if latent.explained else latent.fault or reasons.UNEXPLAINED
        if latent.explained:
            if lost:
                self._tracked_since = stamp  # earlier plans may stem from a covered camera
            self._explained = stamp
        if latent.fault in ALARMS:
            return latent.fault
        if jumped:
            return reasons.CLOCK_JUMP
        if latent.due.shape != self._gain_shape[1:]:
            return reasons.ANOTHER_MODEL
        if lost and (doubt := self._doubt or before):
            return doubt
        return self.overdue(now)

    def _past_a_wall(self, latent: Latent) -> bool:
        """Only the planner keeps to the walls, and a probe has none."""
        return bool(self._clear and not self._clear(latent.due[None, : self._clear.size]))

    def _nudged(self, stamp: int) -> Command | None:
        if nudging := self.nudging:
            self._nudge_began = min(self._nudge_began, stamp)
            gap = statistics.median(self._gaps or [self._period]) / SECOND
            if (action := nudging.action((stamp - self._nudge_began) / SECOND, gap)) is not None:
                return self._drive(stamp, action, None, nudging.nudge.reason)
            self.nudging = None
        return None

    def _drive(self, stamp: int, action: Floats, plan: int | None, reason: str) -> Command:
        action = self.guard.limit(action, stamp)
        if self.guard.exhausted:
            return self.stop(stamp, reasons.SATURATED)._replace(latent=stamp)
        self.driving = True
        return Command(stamp, action, stamp, plan, reason)

    def hold(self, stamp: int, reason: str) -> Command:
        """The safe value, for this once."""
        self.driving, self.nudging = False, None
        return Command(stamp, self.guard.rest(stamp), None, None, reason)
