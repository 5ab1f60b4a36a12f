"""Commands from a model: trials of it, and motion that records what it does not know yet."""

import math
from collections.abc import Generator, Iterator
from itertools import islice

import numpy as np

from pc3.collect import trials
from pc3.collect.excitation import pushes
from pc3.collect.imagined import Imagined
from pc3.collect.trials import Trial
from pc3.control.controller import Controller
from pc3.control.safety import reasons
from pc3.control.signals import SECOND, Command
from pc3.support.arrays import Floats, Image
from pc3.support.errors import Pc3Error

HOLD, ATTEMPT = 2.5, 7  # seconds near the goal, and in all, after which an exploration is ended
KNOCK = 0.4, 1.2  # seconds
CALM, SLOW = 5, 0.15  # seconds in which to bring it to rest before a trial, and what rest is
NOISE = 0.03, 0.25  # of the reach; each attempt has its own level
SMOOTH = 0.08  # seconds over which the noise changes
URGE = 0.025  # the growth, a second, of the share of the swing's speed that the planner is not told
MOST_URGE = 0.3
CATCH = 0.9  # the distance from the goal at which pumping and urging end
BRAKED = 0.25  # seconds of the limit's worth of braking by the geofence, that fail a trial
LASTING, PASSING = 2, 0.25  # seconds of faults that end the recording; how fast they are forgotten

Actions = Generator[Floats, None, bool]


class Explorer:
    """Its actions are fractions of `reach`, the rig's, which need not be the model's.

    If the model is `judged` it begins with trials, and ends there if they are convincing.
    A young model is often wrong for a moment, so a fault only rests the drive, and fails a trial.
    Faults that last raise.
    """

    def __init__(self, controller: Controller, reach: Floats, judged: bool = False) -> None:
        self._controller, self._reach, self._judged = controller, reach, judged
        self._goal, self._period = controller.planner.aim.code, controller.period
        self._model, self._rest = Imagined(controller), np.zeros(len(reach))
        self._origin: int | None = None
        self._time = self._streak = self._braked = 0.0
        self._fresh = False  # whether an episode has just begun
        self._urge, self._urging = 0.0, False
        self._trouble = 0.0  # seconds of faults, lately
        self._state: Floats | None = None
        self._planned, self._fault, self._distance = self._rest, "", math.inf
        self.held = 0.0  # seconds near the goal, so far
        self.planning = False  # whether the last action was the planner's
        self.trials: list[Trial] = []

    def applied(self, command: Command) -> None:
        self._controller.estimator.applied(command)

    def overruled(self, amount: float) -> None:
        """The geofence has changed the last action by this much."""
        self._braked += float(amount) * self._period

    def restart(self) -> None:
        """An episode has ended, and the rig is wherever the next begins."""
        self._controller.reset()
        self._fresh = True

    def see(self, frame: Image, stamp: int) -> None:
        self._origin = stamp if self._origin is None else self._origin
        self._time = (stamp - self._origin) / SECOND
        if latent := self._controller.estimator.update(frame, stamp):
            urged = self._urging and self._distance > CATCH
            *_, command = self._controller.act(
                self._model.slowed(latent, self._urge) if urged else latent
            )
            amiss = not latent.explained or latent.fault in reasons.MOTOR
            self._trouble = max(0, self._trouble + self._period * (1 if amiss else -PASSING))
            if self._trouble > LASTING:
                raise Pc3Error(latent.fault)
            self._state, driven = None if amiss else latent.due, command.reason in reasons.DRIVEN
            self._fault = "" if driven else command.reason.removeprefix(reasons.STOPPED)
            self._planned = command.action / self._reach if driven else self._rest
            self._distance = self._model.swing(latent.state[: len(self._goal)] - self._goal)
            near = self._distance < trials.NEAR and not self._fault
            self.held, self._streak = (
                self.held + near * self._period,
                near * (self._streak + self._period),
            )

    def actions(self, seconds: float, limits: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        """One for each frame that it sees. Where the model is lost, the rig coasts."""
        random, failed, misses = pushes(limits, self._period, rng), 0, 0
        end = self._time + seconds
        while self._judged and failed < 2 and len(self.trials) - failed < trials.PASSES:
            if self._streak and not self._fresh:
                yield from self._knock(random, KNOCK[0])
            if (yield from self._trial()):
                failed += bool(self.trials[-1].failure)
        if trials.convincing(self.trials):
            return
        end = max(end, self._time + seconds / 3)
        while self._time < end:
            misses = 0 if (yield from self._attempt(misses, end, rng)) else misses + 1
            yield from self._knock(random, rng.uniform(*KNOCK))

    def _trial(self) -> Actions:
        """From rest, as a user would start it. False if an episode's end cut it short."""
        whole, deadline, still = self._fresh, self._time + CALM, 0.0
        planner, self.planning = self._controller.planner, True
        goal = planner.aim
        planner.set_aim(self._model.calm, 1)
        while not self._fresh and still < 0.4 and self._time < deadline:
            self._controller.commander.force_arm()
            speed = math.inf if self._state is None else self._model.speed(self._state)
            still = (speed < SLOW) * (still + self._period)
            yield self._planned
        planner.set_aim(goal, 0)
        whole, self._fresh, self._braked = whole or self._fresh, False, 0.0
        start, fault, driven = self._time, "", False
        best, stretch = list[Floats](), list[Floats]()
        self._controller.commander.arm_when_ready()
        while self._time - self._streak < start + trials.ARRIVAL and self._streak < trials.HOLD:
            yield self._planned
            if self._fresh:
                break
            stretch = [*stretch, self._planned] if self._streak else []
            best, driven = max(best, stretch, key=len), driven or not self._fault
            if fault := self._fault * (driven or self._time > start + 1):
                break
        held = len(best) * self._period
        passed = len(stretch) * self._period >= trials.HOLD * (0.5 if self._fresh else 0.9)
        if self._fresh and not (whole or passed):
            return False
        fault *= fault != reasons.SATURATED or bool(held)  # a drive that is too weak
        failure = fault or (trials.NOT_HELD if held else trials.NEVER_NEAR) * (not passed)
        failure = failure or trials.FENCED * (self._braked > BRAKED)
        effort = float(np.sqrt(np.mean(np.square(best[len(best) // 2 :] or [self._rest]))))
        self.trials.append(
            Trial(start=start, end=self._time, held=held, effort=effort, failure=failure)
        )
        return True

    def _attempt(self, misses: int, until: float, rng: np.random.Generator) -> Actions:
        """Try for the goal with noise, and say whether it got there.

        A young model misjudges the energy that the goal takes, and would fall short for ever. So
        the planner is told a lower and lower speed until it arrives, and after `misses` tries that
        fell short every other one just adds energy.
        """
        level, enough = math.exp(rng.uniform(*np.log(NOISE))), self.held + HOLD
        noise, keep, arrived = self._rest, math.exp(-self._period / SMOOTH), False
        pump = misses % 2 and not self._controller.manifest.region  # a geofence would undo it
        self._urging = True
        self.planning, until = True, min(until, self._time + ATTEMPT)
        while self._time < until and self.held < enough:
            self._controller.commander.force_arm()
            noise = keep * noise + math.sqrt(1 - keep**2) * rng.standard_normal(len(noise))
            arrived |= self._streak > 0
            self._urge = min(self._urge + URGE * self._period * (not self._streak), MOST_URGE)
            self._urge *= 0.7 if self._streak == self._period else 1
            if self._state is None or self._fault:
                yield self._planned
            elif pump and self._distance > CATCH:
                yield level * noise + self._model.pumping(self._state)
            else:
                yield level * noise + self._planned
        self._urging = False
        return arrived

    def _knock(self, random: Iterator[Floats], seconds: float) -> Iterator[Floats]:
        """Of several random pushes, the one that the model knows least about."""
        steps, self.planning = round(seconds / self._period), False
        choices = np.array([list(islice(random, steps)) for _ in range(6)])
        best = 0 if self._state is None else self._model.newest(self._state, choices)
        for action in choices[best]:
            yield self._rest if self._state is None else action
