"""A node's health, on /diagnostics."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from pc3.names import DIAGNOSTICS
from pc3_ros.common.timers import steady_timer

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
PERIOD = 0.5  # seconds


class Health(NamedTuple):
    level: bytes
    message: str
    values: Mapping[str, object]


def report_health(node: Node, health: Callable[[], Health]) -> None:
    publisher = node.create_publisher(DiagnosticArray, DIAGNOSTICS, 10)

    def publish() -> None:
        level, message, values = health()
        status = DiagnosticStatus(
            level=level,
            name=node.get_fully_qualified_name(),
            message=message,
            hardware_id="pc3",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(report)

    steady_timer(node, PERIOD, publish)


def collect_health(node: Node, topic: str = DIAGNOSTICS) -> dict[str, dict[str, str]]:
    """The newest values that each node has reported, by its name; kept up to date."""
    newest: dict[str, dict[str, str]] = {}

    def receive(report: DiagnosticArray) -> None:
        for status in report.status:
            newest[status.name.rpartition("/")[2]] = {
                pair.key: pair.value for pair in status.values
            }

    node.create_subscription(DiagnosticArray, topic, receive, 10)
    return newest
