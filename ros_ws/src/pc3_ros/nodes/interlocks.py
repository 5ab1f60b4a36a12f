"""What can forbid the command node to drive, from outside the control loop."""

import math
import time
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool

from pc3 import names
from pc3.control.commander import STALE
from pc3.control.safety import reasons
from pc3.control.settings import Settings
from pc3_ros.common.diagnostics import ERROR, OK, PERIOD
from pc3_ros.common.middleware import exposure
from pc3_ros.common.node_setup import NodeSetup
from pc3_ros.common.parameters import declare
from pc3_ros.common.timers import steady_timer
from pc3_ros.common.topics import EVERY, LATCHED, RECENT, SETTINGS, Bus

COMMANDER, WATCHDOG = "command_node", "watchdog_node"
BEST_EFFORT_SILENCE = 1  # seconds, for an emergency stop whose lost messages are not resent


def rival(node: Node, commander: str = COMMANDER) -> str:
    """Who publishes on the drive's topic besides one command node and watchdogs, as a trouble."""
    topic, here = node.resolve_topic_name(names.COMMANDS), node.get_namespace()
    found = [
        (p.node_namespace, p.node_name)
        for p in node.get_publishers_info_by_topic(topic)
        if not (p.node_namespace == here and p.node_name.endswith(WATCHDOG))
    ]
    if (here, commander) in found:
        found.remove((here, commander))
    return f"{found[0][1]} also publishes on {topic}" if found else ""


def interlock_publisher(node: Node, name: str) -> Callable[[str], None]:
    """Call once a period with the trouble, or an empty string. Silence counts as trouble."""
    publisher = node.create_publisher(DiagnosticStatus, names.INTERLOCK, EVERY)
    return lambda trouble: publisher.publish(
        DiagnosticStatus(level=ERROR if trouble else OK, name=name, message=trouble)
    )


class Interlocks:
    """Keeps `held`, from who forbids driving to why, and calls `on_hold` when it grows."""

    def __init__(
        self, node: Node, setup: NodeSetup, held: dict[str, str], on_hold: Callable[[], object]
    ) -> None:
        self._node, self._held, self._on_hold = node, held, on_hold
        self._digest, self._joints = setup.loop.digest, setup.hardware.joint_limits
        self._timeout = STALE * setup.loop.period
        required = declare(node, "interlocks", "", "Names that must report on pc3/interlock")
        sources = [*required.replace(",", " ").split(), *map(_joint, self._joints)]
        self._heard = dict.fromkeys(sources, -math.inf)
        self._estop_heard = -math.inf
        self.expected_delay = setup.hardware.delay  # or what the encoder says that it was given
        # The first takes any publisher, the second has a lost packet resent, and the third also
        # hears a stop from before this node began.
        for qos in RECENT, EVERY, LATCHED:
            node.create_subscription(
                Bool, names.ESTOP, self._on_estop, qos, event_callbacks=_quiet()
            )
        node.create_subscription(DiagnosticStatus, names.INTERLOCK, self._on_report, RECENT)
        Bus().subscribe(node, SETTINGS, self._on_settings)
        if self._joints:
            node.create_subscription(JointState, names.JOINT_STATES, self._on_joints, RECENT)
        steady_timer(node, PERIOD, self.check_publishers)
        if trouble := exposure(get_rmw_implementation_identifier()):
            held["network"] = trouble
            node.get_logger().error(trouble)

    @property
    def deadline(self) -> float:
        """The monotonic time at which one of them will have been silent for too long."""
        return min(self._heard.values(), default=math.inf) + self._timeout

    def check_silence(self) -> None:
        now = time.monotonic()
        for source, heard in self._heard.items():
            if now - heard > self._timeout:
                self._set(source, f"no word from {source}")

    def check_publishers(self) -> None:
        node = self._node
        self._set("rivals", rival(node, node.get_name()))
        topic = node.resolve_topic_name(names.ESTOP)
        lossy = time.monotonic() - self._estop_heard > BEST_EFFORT_SILENCE and any(
            p.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
            for p in node.get_publishers_info_by_topic(topic)
        )
        trouble = f"{topic} has a silent best-effort publisher: make it reliable, or repeat it"
        self._set("lossy stop", trouble * lossy)

    def _on_estop(self, message: Bool) -> None:
        self._estop_heard = time.monotonic()
        self._set(names.ESTOP, reasons.EMERGENCY * message.data)

    def _on_report(self, report: DiagnosticStatus) -> None:
        self._heard[report.name] = time.monotonic()
        self._set(report.name, "" if report.level == OK else report.message or report.name)

    def _on_settings(self, settings: Settings) -> None:
        if settings.role == "encoder":
            self.expected_delay = settings.delay
        trouble = f"the {settings.role} node has another model, {settings.model}"
        self._set(f"{settings.role}'s model", trouble * (settings.digest != self._digest))

    def _on_joints(self, message: JointState) -> None:
        for name, position in zip(message.name, message.position, strict=False):
            if name in self._joints:
                low, high = self._joints[name]
                trouble = f"{name} is at {position:.3g}, outside [{low:g}, {high:g}]"
                self._heard[_joint(name)] = time.monotonic()
                self._set(_joint(name), "" if low <= position <= high else trouble)

    def _set(self, source: str, trouble: str) -> None:
        if not trouble:
            self._held.pop(source, None)
            return
        new, self._held[source] = source not in self._held, trouble
        if new:
            self._on_hold()


def _joint(name: str) -> str:
    return f"{name} on {names.JOINT_STATES}"


def _quiet() -> SubscriptionEventCallbacks:
    """No warning about a publisher that only another subscription matches."""
    return SubscriptionEventCallbacks(use_default_callbacks=False)
