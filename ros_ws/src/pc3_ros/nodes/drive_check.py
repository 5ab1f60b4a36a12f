"""Whether anything takes the commands that are published for the drive."""

import time

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from pc3 import names
from pc3_ros.common.timers import steady_timer
from pc3_ros.common.topics import RECENT
from pc3_ros.nodes.interlocks import WATCHDOG

ONLOOKERS = WATCHDOG, "recorder_node", "rosbag2_recorder", "_ros2cli_"  # parts of nodes' names
MANAGER_SILENCE = 2.5  # seconds; ros2_control's manager reports once a second by default


class DriveCheck:
    """Keeps `trouble`.

    An inactive ros2_control controller keeps its subscription, and offers no lifecycle service.
    Its state is in the controller manager's diagnostics.
    """

    def __init__(self, node: Node, message_type: str) -> None:
        self._type = message_type
        self._node, self._topic = node, node.resolve_topic_name(names.COMMANDS)
        self._controller = self._topic.split("/")[-2]
        self._state, self._reported = "", 0.0  # the controller's, once a manager has named it
        node.create_subscription(DiagnosticArray, names.DIAGNOSTICS, self._on_diagnostics, RECENT)
        steady_timer(node, 0.25, self._check)
        self._check()

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if status.hardware_id == "ros2_control":
                for pair in status.values:
                    if pair.key == f"{self._controller}.state":
                        self._state, self._reported = pair.value, time.monotonic()
                        self._check()

    def _check(self) -> None:
        taken = [
            listener.topic_type
            for listener in self._node.get_subscriptions_info_by_topic(self._topic)
            if not any(part in listener.node_name for part in ONLOOKERS)
        ]
        if not taken:
            self.trouble = f"no drive listens on {self._topic}"
        elif self._type not in taken:
            advice = "set the hardware file's `message`"
            self.trouble = (
                f"the drive on {self._topic} takes {taken[0]}, not {self._type}: {advice}"
            )
        elif self._state and time.monotonic() - self._reported > MANAGER_SILENCE:
            self.trouble = f"ros2_control no longer reports on {self._controller}"
        elif self._state not in ("", "active"):
            self.trouble = f"ros2_control's {self._controller} is {self._state}"
        else:
            self.trouble = ""
