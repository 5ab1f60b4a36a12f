"""A user's program that subscribes to a robot's topics, over shared memory where it can."""

import sys

from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Float64MultiArray

from pc3 import names
from pc3_ros.common.process import spin
from pc3_ros.common.timers import steady_timer
from pc3_ros.common.topics import APPLIED, EVERY, LATENT, PLAN

TOPICS = {names.IMAGE: Image, names.DEBUG_IMAGE: Image, names.COMMANDS: Float64MultiArray} | {
    channel.topic: channel.message for channel in (LATENT, PLAN, APPLIED)
}


def viewer() -> list[Node]:
    node = Node("viewer")
    for topic, kind in TOPICS.items():
        node.create_subscription(kind, topic, lambda _: None, EVERY, raw=True)
    steady_timer(node, 0.5, lambda: None)
    return [node]


if __name__ == "__main__":
    sys.exit(spin(viewer))
