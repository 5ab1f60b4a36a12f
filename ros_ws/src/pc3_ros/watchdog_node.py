"""Sends the safe value when the command node cannot: when it has been killed, or hangs."""

import math
import sys
import time

from rclpy.node import Node
from std_msgs.msg import Float64MultiArray

from pc3 import names
from pc3.control.commander import STALE
from pc3.control.signals import Command
from pc3_ros.diagnostics import ERROR, OK, Health, report_health, steady_timer
from pc3_ros.interlocks import WATCHDOG, interlock_publisher
from pc3_ros.node_setup import NodeSetup
from pc3_ros.process import spin
from pc3_ros.topics import APPLIED, EVERY, RECENT, Bus

SILENT = "the command node is silent"
INSIST = 0.5  # seconds for which the safe value is repeated
TICKS = 4  # a period


class WatchdogNode(Node):
    def __init__(self) -> None:
        super().__init__(WATCHDOG)
        setup = NodeSetup(self)
        self._safe = setup.hardware.safe
        self._output = Float64MultiArray(data=self._safe.tolist())
        self._timeout = STALE * setup.manifest.period
        self._driven: float | None = None  # when the last command came, if it was not the safe one
        self._tripped, self._ticks, self._trips = -math.inf, 0, 0
        self._actuator = self.create_publisher(Float64MultiArray, names.COMMANDS, EVERY)
        self._announce = Bus().publisher(self, APPLIED)
        self._report = interlock_publisher(self, "watchdog")
        self._commands = self.create_subscription(
            Float64MultiArray, names.COMMANDS, self._on_command, RECENT
        )
        steady_timer(self, setup.manifest.period / TICKS, self._watch)
        report_health(self, self._health)
        self.get_logger().info(f"watching {self._commands.topic_name}")

    def close(self, _: str) -> None:
        if self._driven is not None:
            self._actuator.publish(self._output)
            time.sleep(0.1)

    def _on_command(self, message: Float64MultiArray) -> None:
        self._driven = None if message.data == self._output.data else time.monotonic()

    def _watch(self) -> None:
        now, self._ticks = time.monotonic(), self._ticks + 1
        if self._driven is not None and now - self._driven > self._timeout:
            self._actuator.publish(self._output)
            self._announce(
                Command(self.get_clock().now().nanoseconds, self._safe, None, None, SILENT)
            )
            self._driven, self._tripped, self._trips = None, now, self._trips + 1
            self.get_logger().error(SILENT)
        if self._ticks % TICKS == 0:
            if insisting := now - self._tripped < INSIST:
                self._actuator.publish(self._output)
            # Until it has found the command node's publisher beside its own, it guards nothing.
            deaf = self._commands.get_publisher_count() < 2
            self._report(SILENT if insisting else "the watchdog hears no commands" * deaf)

    def _health(self) -> Health:
        level, message = (
            (ERROR, SILENT) if time.monotonic() - self._tripped < 1 else (OK, "watching")
        )
        return Health(level, message, {"trips": self._trips})


def main() -> int:
    return spin(lambda: [WatchdogNode()])


if __name__ == "__main__":
    sys.exit(main())
