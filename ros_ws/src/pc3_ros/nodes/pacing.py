"""When a simulated plant moves: with the wall clock, or in lock-step with its controller."""

import time
from collections.abc import Callable

import numpy as np
from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from pc3.control.safety.reasons import DISARMED
from pc3.control.signals import SECOND, Command, Plan
from pc3.sim.plant import Plant
from pc3.support.arrays import Floats
from pc3_ros.common.timers import steady_timer
from pc3_ros.common.topics import EVERY, PLAN, Bus, writer

LOCKSTEP_START = 1000 * SECOND  # the clock at the first step, however long start-up took
LOCKSTEP_TIMEOUT = 5  # seconds that a step waits for its command and its plan
WARM_UP_TIMEOUT = 1  # the same before the first step, when nobody may be listening yet

Capture = Callable[[int, int | None], bool]
"""Takes a frame's stamp, and its step in the episode if that has begun; says if it was sent."""


class WallClock:
    """The plant never waits, and a command acts from the moment that it arrives."""

    def __init__(self, node: Node, plant: Plant, seed: int, capture: Capture) -> None:
        self.action: Floats = np.zeros(len(plant.actuators))
        self._plant, self._capture = plant, capture
        self._period = round(plant.frame_period * SECOND)
        self._tick = self._elapsed = 0
        self._first_tick: int | None = None
        steady_timer(node, plant.frame_period, self._on_timer)
        self._origin, self._origin_stamp = time.monotonic_ns(), time.time_ns()

    def apply(self, action: Floats) -> None:
        self._advance_to(time.monotonic_ns() - self._origin)
        self.action = action

    def ready(self) -> bool:
        return True

    def armed(self) -> None:
        self._first_tick = self._tick

    def answered(self, command: Command) -> None:
        """Nothing waits for it."""

    def _on_timer(self) -> None:
        tick = int((time.monotonic_ns() - self._origin) / self._period + 0.1)
        if tick > self._tick:
            self._tick = tick
            self._advance_to(tick * self._period)
            step = None if self._first_tick is None else tick - self._first_tick
            self._capture(self._origin_stamp + self._elapsed, step)

    def _advance_to(self, elapsed: int) -> None:
        if elapsed > self._elapsed:
            self._plant.advance(self.action, (elapsed - self._elapsed) / SECOND)
            self._elapsed = elapsed


class LockStep:
    """The plant takes a step once the last frame's command and plan are in.

    Until the controller is up it sees a still rig. Then the clock jumps to a fixed time, which
    makes the controller forget all that, so a seed always gives the same run.
    """

    def __init__(self, node: Node, plant: Plant, seed: int, capture: Capture) -> None:
        self.action: Floats = np.zeros(len(plant.actuators))
        self._plant, self._seed, self._capture = plant, seed, capture
        self._period = round(plant.frame_period * SECOND)
        self._stamp = 0
        self._planned = -1
        self._announced = Command(0, self.action, None, None, "")  # may overtake the command itself
        self._sent = time.monotonic()
        self._clock = node.create_publisher(Clock, "/clock", EVERY)
        Bus().subscribe(node, PLAN, self._on_plan)
        steady_timer(node, plant.frame_period, self._on_timer)

    def apply(self, action: Floats) -> None:
        self.action = action
        self._step_if_answered()

    def ready(self) -> bool:
        return self._stamp > LOCKSTEP_START

    def armed(self) -> None:
        """The episode began with the jump."""

    def answered(self, command: Command) -> None:
        if command.latent == self._stamp:
            self._announced = command
            self._step_if_answered()

    def _on_plan(self, plan: Plan) -> None:
        self._planned = plan.stamp
        self._step_if_answered()

    def _step_if_answered(self) -> None:
        answered = self._stamp == self._planned == self._announced.latent
        if not answered or not np.array_equal(self.action, self._announced.action):
            return
        if self._stamp < LOCKSTEP_START and self._announced.reason == DISARMED:  # and healthy
            self._plant.reset(self._seed)
            self._show(LOCKSTEP_START)
        else:
            self._step()

    def _on_timer(self) -> None:
        timeout = WARM_UP_TIMEOUT if self._stamp < LOCKSTEP_START else LOCKSTEP_TIMEOUT
        if time.monotonic() - self._sent > timeout:
            self._step()

    def _step(self) -> None:
        if self._stamp < LOCKSTEP_START:
            self._show((self._stamp + self._period) % (LOCKSTEP_START // 2))
        else:
            self._plant.advance(self.action, self._plant.frame_period)
            self._show(self._stamp + self._period)

    def _show(self, stamp: int) -> None:
        self._stamp, self._sent = stamp, time.monotonic()
        self._clock.publish(Clock(clock=writer.time(stamp)))
        step = (stamp - LOCKSTEP_START) // self._period
        if not self._capture(stamp, step if step >= 0 else None) and step >= 0:
            self._step()  # nobody will answer a lost frame
