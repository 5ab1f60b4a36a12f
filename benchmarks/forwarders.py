"""The live graph's floor: nodes with the same topics, types and QoS that only pass a stamp on."""

import array
import sys

from rclpy.node import Node
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory

from pc3.control.safety.reasons import DISARMED
from pc3.control.signals import Command
from pc3.messages import read_time
from pc3.names import ARM, COMMANDS, IMAGE
from pc3_ros.common.diagnostics import PERIOD
from pc3_ros.common.process import spin
from pc3_ros.common.timers import steady_timer
from pc3_ros.common.topics import APPLIED, EVERY, LATENT, NEWEST, PLAN, writer

ZERO = array.array("d", [0])


def encoder(node: Node) -> None:
    latents = node.create_publisher(JointState, LATENT.topic, EVERY)
    node.create_subscription(JointState, APPLIED.topic, lambda _: None, EVERY)
    node.create_subscription(
        Image, IMAGE, lambda image: latents.publish(JointState(header=image.header)), NEWEST
    )


def planner(node: Node) -> None:
    plans = node.create_publisher(JointTrajectory, PLAN.topic, EVERY)
    node.create_subscription(
        JointState, LATENT.topic, lambda m: plans.publish(JointTrajectory(header=m.header)), NEWEST
    )


def command(node: Node) -> None:
    actuator = node.create_publisher(Float64MultiArray, COMMANDS, EVERY)
    applied = node.create_publisher(JointState, APPLIED.topic, EVERY)
    output = Float64MultiArray(data=ZERO)

    def forward(message: JointState | Image) -> None:
        actuator.publish(output)
        stamp = read_time(message.header.stamp)
        applied.publish(writer.command(Command(stamp, ZERO, stamp, None, DISARMED)))

    if node.get_name() == "controller":  # composed: there is no hop between the three
        node.create_subscription(Image, IMAGE, forward, NEWEST)
    else:
        node.create_subscription(JointTrajectory, PLAN.topic, lambda _: None, PLAN.subscriber_qos)
        node.create_subscription(JointState, LATENT.topic, forward, NEWEST)
    node.create_service(SetBool, ARM, lambda *_: SetBool.Response(success=True))


def make_node(role: str) -> list[Node]:
    node = Node(role)
    {"encoder": encoder, "planner": planner, "command": command, "controller": command}[role](node)
    steady_timer(node, PERIOD, lambda: None)
    return [node]


if __name__ == "__main__":
    sys.exit(spin(lambda: make_node(sys.argv[1].removesuffix("_node"))))
