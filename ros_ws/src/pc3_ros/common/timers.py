"""Timers that keep going when the system's or a simulation's clock does not."""

from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

SOONEST = 0.0005  # seconds


def steady_timer(node: Node, seconds: float, callback: Callable[[], None]) -> Any:
    return node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class Alarm:
    """A deadline that is put off while all is well. Polling for it would cost a tenth of a core."""

    def __init__(self, node: Node, seconds: float, callback: Callable[[], None]) -> None:
        self._timer = steady_timer(node, seconds, callback)

    def set(self, seconds: float) -> None:
        """Ring that long from now, and then at that interval."""
        self._timer.timer_period_ns = int(1e9 * max(seconds, SOONEST))
        self._timer.reset()
