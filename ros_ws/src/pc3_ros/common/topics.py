"""The topics, and how signals travel on them."""

import array
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from pc3 import messages, names
from pc3.support.errors import InputError

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For subscribers. It matches any publisher, and an old frame is worse than none."""

LAST_TWO = QoSProfile(depth=2, reliability=ReliabilityPolicy.BEST_EFFORT)
RECENT = QoSProfile(depth=16, reliability=ReliabilityPolicy.BEST_EFFORT)
EVERY = QoSProfile(depth=16)
LATCHED = QoSProfile(depth=16, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STANDING = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@cache
def message_class(name: str) -> Any:
    module, _, kind = name.replace("/", ".").rpartition(".")
    return getattr(import_module(module), kind)


# rclpy copies an array.array in one go, and anything else element by element.
writer = messages.Writer(message_class, lambda x: array.array(x.dtype.char, x.tobytes()))


class Channel[Signal](NamedTuple):
    topic: str
    message: Any
    write: Callable[[Signal], Any]
    read: Callable[[Any], Signal]
    subscriber_qos: QoSProfile
    publisher_qos: QoSProfile = EVERY


LATENT = Channel(names.LATENT, JointState, writer.latent, messages.read_latent, NEWEST)
# A plan is first used a step after it is made, so the next one must not displace it.
PLAN = Channel(names.PLAN, JointTrajectory, writer.plan, messages.read_plan, LAST_TWO)
APPLIED = Channel(names.APPLIED, JointState, writer.command, messages.read_command, EVERY)
REQUEST = Channel(names.REQUEST, JointState, writer.command, messages.read_command, NEWEST)
SETTINGS = Channel(
    names.SETTINGS, String, writer.settings, messages.read_settings, LATCHED, LATCHED
)


class Bus:
    """Carries signals between nodes, over their topics."""

    def publisher[Signal](self, node: Node, channel: Channel[Signal]) -> Callable[[Signal], None]:
        publisher = node.create_publisher(channel.message, channel.topic, channel.publisher_qos)
        return lambda signal: publisher.publish(channel.write(signal))

    def subscribe[Signal](
        self, node: Node, channel: Channel[Signal], callback: Callable[[Signal], None]
    ) -> None:
        def receive(message: Any) -> None:
            try:
                callback(channel.read(message))
            except InputError as error:
                node.get_logger().error(f"{channel.topic}: {error}", throttle_duration_sec=10)

        node.create_subscription(channel.message, channel.topic, receive, channel.subscriber_qos)


class LocalBus(Bus):
    """For nodes in one process: a signal is a direct call, in the order of subscription.

    It is published afterwards, if anything outside listens.
    """

    def __init__(self) -> None:
        self._callbacks: dict[str, list[Callable[[Any], None]]] = defaultdict(list)

    def publisher[Signal](self, node: Node, channel: Channel[Signal]) -> Callable[[Signal], None]:
        publisher = node.create_publisher(channel.message, channel.topic, channel.publisher_qos)

        def publish(signal: Signal) -> None:
            for callback in self._callbacks[channel.topic]:
                callback(signal)
            if publisher.get_subscription_count():
                publisher.publish(channel.write(signal))

        return publish

    def subscribe[Signal](
        self, node: Node, channel: Channel[Signal], callback: Callable[[Signal], None]
    ) -> None:
        self._callbacks[channel.topic].append(callback)


def publish_last(publisher: Any, message: Any) -> None:
    """Repeat a process's last message for 0.1 s, since nobody will be there to resend it."""
    for _ in range(5):
        publisher.publish(message)
        time.sleep(0.02)
