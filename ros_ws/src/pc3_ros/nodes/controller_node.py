"""The encoder, planner and command nodes in one process.

It answers a frame sooner, but a planner that hangs takes the command node's watchdog with it.
"""

import sys
from collections.abc import Iterator

from rclpy.node import Node

from pc3_ros.common.process import spin
from pc3_ros.common.topics import LocalBus
from pc3_ros.nodes.command_node import CommandNode
from pc3_ros.nodes.encoder_node import EncoderNode
from pc3_ros.nodes.planner_node import PlannerNode


def nodes() -> Iterator[Node]:
    bus = LocalBus()
    # The command node subscribes to latents first, so a command goes out before planning starts.
    for node in (CommandNode, PlannerNode, EncoderNode):
        yield node(bus)


def main() -> int:
    return spin(nodes)


if __name__ == "__main__":
    sys.exit(main())
