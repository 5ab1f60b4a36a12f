"""Sends the safe value when the command node cannot: when it has been killed, or hangs.

It also holds an interlock while no drive takes the commands.
"""

import math
import sys
import time
from typing import Any

import numpy as np
from rclpy.node import Node

from pc3 import names
from pc3.control.commander import STALE
from pc3.control.signals import Command
from pc3_ros.common.diagnostics import ERROR, OK, Health, report_health
from pc3_ros.common.node_setup import NodeSetup
from pc3_ros.common.process import spin
from pc3_ros.common.timers import Alarm
from pc3_ros.common.topics import APPLIED, EVERY, RECENT, Bus, publish_last
from pc3_ros.nodes.drive_check import DriveCheck
from pc3_ros.nodes.interlocks import WATCHDOG, interlock_publisher

SILENT = "the command node is silent"
INSIST = 0.5  # seconds for which the safe value is repeated


class WatchdogNode(Node):
    def __init__(self) -> None:
        super().__init__(WATCHDOG)
        setup = NodeSetup(self)
        self._safe = setup.hardware.safe
        self._message = setup.drive
        self._period = setup.loop.period
        self._driven: float | None = None  # when the last command came, if it was not the safe one
        self._tripped, self._trips = -math.inf, 0
        self._actuator = self.create_publisher(setup.drive.type, names.COMMANDS, EVERY)
        self._announce = Bus().publisher(self, APPLIED)
        self._report = interlock_publisher(self, self.get_name().removesuffix("_node"))
        self._drive, self._has_heard = DriveCheck(self, setup.drive.type_name), False
        self._commands = self.create_subscription(
            setup.drive.type, names.COMMANDS, self._on_command, RECENT
        )
        self._alarm = Alarm(self, self._period, self._watch)
        report_health(self, self._health)
        self.get_logger().info(f"watching {self._commands.topic_name}")

    def close(self, _: str) -> None:
        if self._driven is not None:
            self._driven = None
            publish_last(self._actuator, self._output())

    suspend = close

    def _stamp(self) -> int:
        return int(self.get_clock().now().nanoseconds)

    def _output(self) -> Any:
        return self._message.write(self._safe, self._stamp)

    def _on_command(self, message: Any) -> None:
        self._has_heard = True
        resting = np.array_equal(self._message.read(message), self._safe)
        self._driven = None if resting else time.monotonic()
        self._carry_on()

    def _watch(self) -> None:
        now = time.monotonic()
        tripping = self._driven is not None and now - self._driven >= STALE * self._period
        if tripping:
            self._driven, self._tripped, self._trips = None, now, self._trips + 1
        if self._insisting:
            self._actuator.publish(self._output())
        self._carry_on()
        if tripping:
            self._announce(Command(self._stamp(), self._safe, None, None, SILENT))
            self.get_logger().error(SILENT)

    def _carry_on(self) -> None:
        # Until it has found the command node's publisher beside its own, it guards nothing.
        deaf = not self._has_heard or self._commands.get_publisher_count() < 2
        trouble = "the watchdog hears no commands" if deaf else self._drive.trouble
        self._report(SILENT if self._insisting else trouble)
        left = STALE * self._period - (time.monotonic() - self._driven if self._driven else 0)
        self._alarm.set(min(left, 2 * self._period))

    @property
    def _insisting(self) -> bool:
        return time.monotonic() - self._tripped < INSIST

    def _health(self) -> Health:
        level, message = (
            (ERROR, SILENT) if time.monotonic() - self._tripped < 1 else (OK, "watching")
        )
        return Health(level, message, {"trips": self._trips})


def main() -> int:
    return spin(lambda: [WatchdogNode()], frames=False)


if __name__ == "__main__":
    sys.exit(main())
