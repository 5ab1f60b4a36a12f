"""Each stage of a live run, computed again from what its messages say that it used.

A stage is given recorded inputs where its own would let rounding grow from frame to frame, and
is compared with its recorded output. The command comes from the recomputed latent and plan,
except that the latent of a lossy frame is the recorded one.
"""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from pc3.bags.compression import original_of
from pc3.bags.recording import Frame
from pc3.control.safety import reasons
from pc3.control.settings import Settings
from pc3.control.signals import SECOND, Command, Latent, Plan
from pc3.plan.backends import open_predictor
from pc3.plan.objective import unpack_aim
from pc3.replay.setup import Setup
from pc3.replay.verdict import Verdict, distance

USED = 3  # a plan's first steps, which become commands
SLACK = 10  # times the tolerance, for its gains and for the steps that never do
LOSSY = 0.05  # the encoder's tolerance, where a frame is a JPEG copy of the one that it saw
ROUNDING = 1e-5
CONVERGED = 10  # iterations
NUDGES = 1e-6, 1e-4, 64  # the smallest, the largest, and how many


class EncoderStage:
    def __init__(self, setup: Setup, settings: Settings, verdict: Verdict) -> None:
        self._estimator, self._verdict = setup.estimator(settings), verdict
        manifest = setup.bundle.manifest
        # After a gap, the commands still on their way and the frames to compare with are unknown.
        self._blind, self._period = 1 + manifest.view.frames, manifest.period * SECOND
        self._recorded_delay = setup.delay is None
        self._unknown = 0
        self._applied: int | None = None

    def __call__(self, latent: Latent, frame: Frame | None, commands: deque[Command]) -> Latent:
        """Takes from `commands` those that the latent used."""
        estimator = self._estimator
        picture = frame.picture() if frame else None
        whole = self._apply(latent.applied, commands) and picture is not None
        if latent.previous is None:
            estimator.restart()
        if not whole or latent.previous != estimator.newest:
            self._unknown = self._blind + math.ceil(latent.delay / self._period)
        if self._recorded_delay:
            estimator.delay = latent.delay
        if latent.task_code:
            estimator.hold_code(latent.task_code)
        computed = None if picture is None else estimator.update(picture, latent.stamp)
        if self._unknown or frame is None:
            if latent.explained:
                estimator.resume(latent)
                self._unknown -= 1
            self._verdict.unchecked["encoder"] += 1
            return latent
        if computed and latent.fault == reasons.STAMPS:  # the node's finding, from the arrival
            computed = computed._replace(fault=latent.fault)
        verdict, lossy = self._verdict, original_of(frame.message) is not None
        difference = _difference(computed, latent, max(verdict.tolerance, LOSSY * lossy))
        if lossy and difference:
            verdict.unsettle(frame.number, "encoder", difference)
        else:
            verdict.checked["encoder"] += 1
            if difference:
                verdict.differ(frame.number, "encoder", difference)
        return computed if computed and not lossy else latent

    def _apply(self, last: int | None, commands: deque[Command]) -> bool:
        """Returns whether the recording has the `last` command that was used."""
        if last is None or last == self._applied:
            return True
        found = any(command.stamp == last for command in commands)
        while commands and (self._applied != last if found else commands[0].stamp < last):
            self._estimator.applied(commands[0])
            self._applied = commands.popleft().stamp
        return found


def _difference(computed: Latent | None, latent: Latent, tolerance: float) -> str:
    if computed is None:
        return "the frame is skipped now"
    if computed.fault != latent.fault:
        now, then = (x.fault or "none" for x in (computed, latent))
        return f"the fault is {now!r}, and was {then!r}"
    gap = distance(computed.due, latent.due)
    return f"the latent differs by {gap:.3g}" if gap > tolerance else ""


class PlannerStage:
    def __init__(self, setup: Setup, settings: Settings, verdict: Verdict) -> None:
        self._planner, self._verdict = setup.planner(settings), verdict
        self._model = open_predictor(setup.bundle)
        self._rng = np.random.default_rng(0)

    def change_aim(self, settings: Settings) -> None:
        if settings.aim:
            self._planner.set_aim(unpack_aim(settings.aim), settings.aim_number)

    def __call__(self, plan: Plan, latent: Latent | None, last: Plan | None, frame: int) -> Plan:
        planner, verdict = self._planner, self._verdict
        if (
            not latent
            or plan.aim != planner.aim_number
            or (not last and plan.warm_start is not None)
        ):
            verdict.unchecked["planner"] += 1
            return plan
        computed = self._solve(plan, latent, last)
        if latent.task_code:
            self._model.set_code(np.array(latent.task_code, np.float32))
        difference = self._difference(computed, plan)
        if computed and (flaw := self._flaw(plan, computed)):
            difference = flaw
        elif computed and difference and not verdict.divergence:
            tied, chaotic = self._tie(computed, plan, latent, last)
            if tied:
                verdict.ties += 1
                computed, difference = plan, ""
            elif chaotic:
                verdict.unsettle(frame, "planner", difference)
                return plan
        verdict.checked["planner"] += 1
        if difference:
            verdict.differ(frame, "planner", difference)
        return computed or plan

    def _flaw(self, plan: Plan, computed: Plan) -> str:
        """Whatever the solver chose, a plan starts at its latent and follows from its actions."""
        close = self._verdict.tolerance / 2
        if plan.states.shape != computed.states.shape:
            return ""  # which is a difference
        if (plan.start, plan.period) != (computed.start, computed.period):
            return "the recorded plan is for another time"
        if (
            max(distance(plan.states, computed.states), distance(plan.actions, computed.actions))
            <= close
        ):
            return ""
        steps = map(self._model.step, plan.states, plan.actions)
        gap = distance(np.array([computed.states[0], *map(np.copy, steps)]), plan.states)
        if gap <= max(close, ROUNDING * float(abs(computed.states).max())):
            return ""
        return f"the recorded plan's states are {gap:.3g} from where its actions lead"

    def _tie(
        self, computed: Plan, plan: Plan, latent: Latent, last: Plan | None
    ) -> tuple[bool, bool]:
        """Whether the recorded actions can be reproduced; and if not, whether that proves nothing.

        A solver makes choices, and another back end's rounding can tip them. If so, a nudge of
        that size gives the recorded plan. After many iterations the choices are too many to hit:
        nudges then scatter the plans round the recorded one's cost.
        Two starts may also end side by side in a flat minimum, where rounding picks the winner.
        Once converged, it also picks the solver's damping, and so the gains.
        """
        elsewhere = computed.backend != plan.backend
        as_cheap = abs(computed.cost - plan.cost) < ROUNDING * plan.cost
        damped = elsewhere and plan.iterations >= CONVERGED
        damped &= computed.gains.shape == plan.gains.shape
        for rival in self._rivals(computed) if as_cheap else ():
            alike = rival._replace(gains=plan.gains) if damped else rival
            if not self._difference(alike, plan, used=0):
                return True, False
        costs, scattered = [computed.cost], as_cheap and elsewhere
        for size in np.geomspace(*NUDGES).tolist():
            nudge = size * self._rng.standard_normal(len(latent.due), np.float32)
            if nudged := self._solve(plan, latent._replace(ahead=latent.due + nudge), last):
                if not all(self._difference(rival, plan) for rival in self._rivals(nudged)):
                    return True, False
                costs.append(nudged.cost)
                scattered |= size <= ROUNDING and bool(self._difference(nudged, computed))
        margin = self._verdict.tolerance * plan.cost
        return False, scattered and min(costs) - margin <= plan.cost <= max(costs) + margin

    def _rivals(self, best: Plan) -> Iterator[Plan]:
        """The last solve's starts that cost what its best does, to rounding."""
        solver = self._planner.solver
        for start in np.flatnonzero(solver.costs <= (1 + ROUNDING) * best.cost):
            yield best._replace(actions=solver.actions[:, start], gains=solver.gains[:, start])

    def _solve(self, plan: Plan, latent: Latent, last: Plan | None) -> Plan | None:
        self._planner.resume(last)
        return self._planner.plan(latent, lambda done: done >= plan.iterations)

    def _difference(self, computed: Plan | None, plan: Plan, used: int = USED) -> str:
        if computed is None or computed.gains.shape != plan.gains.shape:
            return "there is no plan of the recorded length"
        tolerance = self._verdict.tolerance
        misses = abs(computed.actions - plan.actions)
        gains = distance(computed.gains, plan.gains)
        if (
            misses[:used].max(initial=0) <= tolerance / 2
            and misses.max() <= SLACK * tolerance
            and gains <= SLACK * tolerance * max(1, float(abs(plan.gains).max()))
            and abs(computed.cost - plan.cost) <= tolerance * (plan.cost + 1)
        ):
            return ""
        return (
            f"the plan's actions differ by {misses.max():.3g} and its gains by {gains:.3g}; "
            f"it costs {computed.cost:.6g}, and cost {plan.cost:.6g}"
        )


class CommandStage:
    """Arming, time-outs and interlocks come from outside, and are taken as recorded."""

    def __init__(self, setup: Setup, settings: Settings, verdict: Verdict) -> None:
        self._commander, self._verdict = setup.commander(settings), verdict
        self._since = math.inf  # the first latent of those that it has had without a gap
        self._driving = False

    def __call__(
        self, command: Command, latent: Latent | None, plan: Plan | None, frame: int
    ) -> None:
        commander, was_driving = self._commander, self._driving
        self._driving = command.reason in reasons.PLANNED
        computed = None
        if latent:
            self._since = min(self._since, latent.stamp)
            if plan:
                commander.accept(plan, latent.stamp)
            commander.force_arm()
            computed = commander.command(latent, latent.stamp)
            if command.reason == reasons.GENTLE:  # how far it was held back is taken as recorded
                most = abs(command.action)
                computed = computed._replace(action=computed.action.clip(-most, most))
        elif command.latent is not None:
            self._since = math.inf
        known = computed is not None and plan is not None and plan.stamp >= self._since
        if (
            computed
            and known
            and (self._driving or (was_driving and command.reason in reasons.FROM_DATA))
        ):
            self._verdict.compare(frame, command, computed)
            if self._driving:
                return
        elif self._driving or command.reason in reasons.DRIVEN:
            self._verdict.unchecked["command"] += 1
        elif distance(command.action, commander.guard.safe):
            safe = commander.guard.safe.tolist()
            self._verdict.differ(
                frame, "command", f"the safe value is {safe}, and was {command.action}"
            )
        commander.guard.rest(command.stamp, command.action)
