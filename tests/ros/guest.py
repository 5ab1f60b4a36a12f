"""A plain ROS program that uses a robot until SIGTERM, and prints each new thing that it learns.

Given an argument, it also holds an interlock with that message.
"""

import signal
import sys

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from std_srvs.srv import SetBool

known = set()


def learn(fact):
    if fact not in known:
        known.add(fact)
        print(fact, flush=True)


def act():
    learn("started")
    for message in sys.argv[1:]:
        reports.publish(DiagnosticStatus(level=DiagnosticStatus.ERROR, name="x", message=message))
    if arm.service_is_ready():
        answer = arm.call_async(SetBool.Request(data=True))
        answer.add_done_callback(lambda future: learn(future.result().message))


rclpy.init()
signal.signal(signal.SIGTERM, signal.SIG_DFL)
node = rclpy.create_node("guest")
arm = node.create_client(SetBool, "/pc3/arm")
reports = node.create_publisher(DiagnosticStatus, "/pc3/interlock", 1)
node.create_subscription(DiagnosticArray, "/diagnostics", lambda m: learn(m.status[0].name), 10)
node.create_timer(0.1, act)
rclpy.spin(node)
