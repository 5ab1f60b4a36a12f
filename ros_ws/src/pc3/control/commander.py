"""Latents and plans -> the command for the actuator. Every safety rule is applied here."""

import math
import statistics
from collections import deque
from typing import TYPE_CHECKING

from pc3.bundle.manifest import Loop, Manifest
from pc3.control.adaptation.nudges import Nudge, Nudging
from pc3.control.adaptation.transitions import Clearance
from pc3.control.safety import reasons
from pc3.control.safety.braking import Braking
from pc3.control.safety.gentle_start import CHECKED, OVER, GentleStart
from pc3.control.safety.guard import Guard
from pc3.control.safety.limits import Hardware
from pc3.control.signals import SECOND, Command, Latent, Plan
from pc3.control.state import reach
from pc3.support.arrays import Floats

if TYPE_CHECKING:  # it needs Numba, which the watchdog does without
    from pc3.control.safety.brake import Brake

STALE = 4.5  # control periods: three lost frames in a row are ridden out, and four are not
OLDEST_PLAN = 10  # control periods, which leaves room for a planner on another host
SLOW_CAMERA, TOO_SLOW = 1.5, 2.5  # control periods between frames: to arm, and to stay armed
PATIENCE = 2  # seconds of frames, for which `arm_when_ready` waits


class Commander:
    """Starts disarmed. A fault disarms it, and makes the command safe after any braking.

    `now` is the caller's monotonic clock in nanoseconds, which need not be the camera's.
    """

    def __init__(
        self, loop: Loop, hardware: Hardware | None = None, brake: "Brake | None" = None
    ) -> None:
        self._brake, self._has_stops = brake, isinstance(loop, Manifest) and bool(loop.region)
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
        self._patience = 0  # frames for which it will still arm by itself
        self._start: GentleStart | None = None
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
        self._seen: Latent | None = None  # the last that was explained
        self._braking: Braking | None = None
        if self._brake:
            self._brake.history.clear()

    def refusal(self, now: int) -> str:
        """Why it would not arm, or an empty string."""
        return self.fault(now) or self._doubt or self._slow(SLOW_CAMERA)

    def arm(self, now: int) -> str:
        """Arm if the loop is healthy. Returns why not, or an empty string."""
        if self.armed:
            return ""
        if not (refusal := self.refusal(now)):
            self.force_arm()
            self._start = GentleStart(self.guard.low, self.guard.high) if self._has_stops else None
        return refusal

    def arm_when_ready(self) -> None:
        """Arm at the first frame that allows it, if that comes soon."""
        self.disarm(0)
        self._patience = round(PATIENCE * SECOND / self._period) + 2

    def force_arm(self) -> None:
        """With no check and no gentle start: for a replay, or under a collector's own checks."""
        self.armed, self.nudging, self._braking = True, None, None
        self._patience, self._start = 0, None

    def disarm(self, stamp: int, reason: str = reasons.DISARMED) -> Command:
        self.armed, self.why_disarmed, self._patience = False, reason, 0
        return self.hold(stamp, reason)

    def nudge(self, nudge: Nudge, now: int, interrupt: bool = False) -> str:
        """Move a disarmed rig a little, or `interrupt` control to. Returns why not."""
        refusal = "it is armed" if self.armed and not interrupt else self.refusal(now)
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
        if self._braking:
            return self._braking.last + self._period
        return min(self._arrived, self._planned) + self._timeout

    def overdue(self, now: int) -> str:
        """What cannot wait for a latent. Ask at the `deadline`, and `stop` if there is any."""
        for cause in self.interlocks.values():
            return cause
        if self._braking:
            return self._braking.cause
        if not abs(now - self._arrived) <= self._timeout:
            return reasons.NO_FRAMES if now > self._arrived else reasons.CLOCK_JUMP
        return "" if abs(now - self._planned) <= self._timeout else reasons.NO_PLAN

    def stop(self, stamp: int, cause: str, now: int | None = None) -> Command:
        """Disarm. Only a caller that gives `now` will come back to end any braking."""
        self._fault, braking = cause, self._braking
        if now is None or self.interlocks:
            braking = None
        elif braking:
            allowed = *reasons.BRAKED, *reasons.MOTOR * (braking.cause in reasons.MOTOR)
            braking = braking if cause in allowed else None
        elif self.driving:
            braking = self._start_braking(cause, now)
        if self.driving and not self._braking:
            self.stopped = cause
        if self.armed or self._patience == 1 or (self._patience and cause in reasons.ALARMS):
            self.armed, self.why_disarmed, self._patience = False, reasons.STOPPED + cause, 0
        if braking and now is not None:
            if (action := braking.action(self.guard.action, now)) is not None:
                self._braking, self.nudging, self.driving = braking, None, True
                return Command(stamp, self.guard.limit(action, stamp), None, None, reasons.BRAKING)
            cause = braking.cause
        return self.hold(stamp, cause)

    def accept(self, plan: Plan, now: int) -> None:
        """Keep a plan. One made for another model is ignored, and so ends as `NO_PLAN`."""
        if plan.gains.shape[1:] == self._gain_shape:
            self._plans.appendleft(plan)
            self._planned = now

    def command(self, latent: Latent, now: int) -> Command:
        """The newest policy that covers this latent, evaluated at it."""
        command = self._follow(latent, now)._replace(latent=latent.stamp)
        self._patience -= self._patience > 0
        if self._brake:
            self._brake.history.add(command)
        return command

    def _follow(self, latent: Latent, now: int) -> Command:
        stamp = latent.stamp
        if cause := self._take(latent, now):
            return self.stop(stamp, cause, now)
        oldest = max(self._tracked_since, stamp - OLDEST_PLAN * self._period)
        for plan in self._plans:
            if (
                oldest <= plan.stamp <= stamp
                and (action := plan.action(stamp, latent.due)) is not None
            ):
                break
        else:
            return self.stop(stamp, reasons.NO_PLAN, now)
        if not math.isfinite(action.sum()):
            return self.stop(stamp, reasons.NOT_FINITE)
        self._fault = ""
        if self._patience and (refusal := self.arm(now)):
            return self.stop(stamp, refusal)
        self.late_plans += plan.step_at(stamp) != 0
        if self.nudging and self.nudging.nudge.balanced and self._past_a_wall(latent):
            return self.stop(stamp, reasons.NO_ROOM)
        action, reason = action * self._reach, ""
        if self._start and self.armed and not self.nudging:
            gentle = self._start.limit(action, latent, self._gaps[-1] if self._gaps else 0)
            if self._start.seconds >= OVER:
                self._start = None
            elif (gentle != action).any():
                action, reason = gentle, reasons.GENTLE
        return self._answer(stamp, action, plan.stamp, reason)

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

    def _answer(self, stamp: int, action: Floats, plan: int | None, reason: str = "") -> Command:
        """For input that is healthy."""
        if nudged := self._nudged(stamp):
            return nudged
        if not self.armed:
            return self.hold(stamp, self.why_disarmed)._replace(latent=stamp)
        return self._drive(stamp, action, plan, reason)

    def _start_braking(self, cause: str, now: int) -> Braking | None:
        impulse: Floats | None = None
        start = self._start if self.armed else None
        unchecked = start and start.seconds < CHECKED and cause in reasons.BRAKED
        if start and (unchecked or cause in reasons.MOTOR):
            impulse = -start.given
        elif self._brake and self._seen and cause in reasons.BRAKED:
            stamp = round(self._stamp + now - self._arrived)
            fresh = 0 <= stamp - self._seen.stamp <= 2 * self._timeout
            impulse = self._brake.impulse(self._seen, stamp) if fresh else None
        return None if impulse is None else Braking(impulse, cause, now, self._period / SECOND)

    def _slow(self, periods: float) -> str:
        """Why the camera will not do, if no recent frames were within that many periods."""
        if (gap := min(self._gaps, default=0)) <= periods * self._period:
            return ""
        return (
            f"the camera gives {SECOND / gap:.3g} frames a second by its stamps, "
            f"and the model needs {SECOND / self._period:.0f}"
        )

    def _arrive(self, stamp: int, now: int) -> bool:
        """Note a frame's time, and return whether a clock has jumped."""
        gap, waited = stamp - self._stamp, now - self._arrived
        jumped = min(gap, waited) < 0 or abs(gap - waited) > self._timeout
        if self._timeout < waited < math.inf and not jumped:  # nobody noticed at the time
            self.stop(stamp, reasons.NO_FRAMES)
        self._arrived, self._stamp = now, stamp
        if 0 < gap < math.inf:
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
        if latent.fault == reasons.STAMPS:
            return latent.fault
        if jumped:
            return reasons.CLOCK_JUMP
        if latent.due.shape != self._gain_shape[1:]:
            return reasons.ANOTHER_MODEL
        self._seen = latent if latent.explained else self._seen
        if latent.fault in reasons.ALARMS:
            return latent.fault
        if (len(self._gaps) > 3 or self._patience) and (slow := self._slow(TOO_SLOW)):
            return slow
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
        self.driving, self.nudging, self._braking = False, None, None
        return Command(stamp, self.guard.rest(stamp), None, None, reason)
