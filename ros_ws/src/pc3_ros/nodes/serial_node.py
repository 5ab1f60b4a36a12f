"""Commands -> a motor board on a serial port; the board's switches -> an interlock."""

import sys
import time
from typing import Any

from rclpy.node import Node

from pc3 import names
from pc3.control.commander import STALE
from pc3.control.signals import SECOND
from pc3.hardware.serial_drive import SerialDrive
from pc3.support.errors import InputError
from pc3_ros.common.diagnostics import ERROR, OK, PERIOD, Health, report_health
from pc3_ros.common.node_setup import NodeSetup
from pc3_ros.common.parameters import declare
from pc3_ros.common.process import spin
from pc3_ros.common.timers import steady_timer
from pc3_ros.common.topics import NEWEST
from pc3_ros.nodes.interlocks import interlock_publisher, rival


class SerialNode(Node):
    def __init__(self) -> None:
        super().__init__("serial_node")
        setup = NodeSetup(self)
        port = declare(self, "port", "", "The board's device, such as /dev/ttyACM0")
        baud = declare(self, "baud", 115_200, "Bits a second")
        if not port or not 9600 <= baud <= 12_000_000:
            raise InputError(
                f"give a port, and a baud from 9600 to 12000000; not {port!r} and {baud}"
            )
        period, self._message = setup.loop.period, setup.drive
        self._drive = SerialDrive(port, baud, setup.hardware.safe, STALE * period * SECOND)
        self._report = interlock_publisher(self, "serial")
        self._logged: str | None = None
        self._rival, self._publisher_count = "", 0
        self._commands = self.create_subscription(
            setup.drive.type, names.COMMANDS, self._on_command, NEWEST
        )
        steady_timer(self, PERIOD, self._check_publishers)
        steady_timer(self, period, self._poll)
        report_health(self, self._health)

    def close(self, _: str) -> None:
        self._drive.close()

    def suspend(self, _: str) -> None:
        self._drive.rest()

    def _on_command(self, message: Any) -> None:
        if self.count_publishers(self._commands.topic_name) != self._publisher_count:
            self._check_publishers()
        if not self._rival:
            self._drive.send(self._message.read(message))

    def _check_publishers(self) -> None:
        """Anyone else, such as a bag's player, knows nothing of arming or limits."""
        self._publisher_count = self.count_publishers(self._commands.topic_name)
        self._rival = rival(self)
        if self._rival:
            self._drive.rest()

    @property
    def _trouble(self) -> str:
        return self._rival or self._drive.trouble

    def _poll(self) -> None:
        self._drive.poll(time.monotonic_ns())
        self._report(self._trouble)
        if self._logged != self._trouble:
            self._logged = self._trouble
            self.get_logger().info(self._trouble or "the board is ready")

    def _health(self) -> Health:
        drive = self._drive
        values = {"bad_frames": drive.parser.rejected, "low_latency": drive.low_latency}
        return Health(ERROR if self._trouble else OK, self._trouble or "ready", values)


def main() -> int:
    return spin(lambda: [SerialNode()], frames=False)


if __name__ == "__main__":
    sys.exit(main())
