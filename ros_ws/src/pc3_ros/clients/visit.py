"""A command's own node, among those of a running graph."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import rclpy
from rclpy.exceptions import NameValidationException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_namespace import validate_namespace
from rclpy.validate_topic_name import validate_topic_name
from std_srvs.srv import Trigger

from pc3 import names
from pc3.support.errors import InputError, Pc3Error
from pc3_ros.common import middleware
from pc3_ros.launch.graph import environment_of, remappings

DISCOVERY = 5  # seconds to wait for the first frame, or for the command node


class Visitor(NamedTuple):
    node: Node
    executor: SingleThreadedExecutor

    def spin(self, seconds: float, done: Callable[[], object] = lambda: False) -> bool:
        deadline = time.monotonic() + seconds
        while not done() and time.monotonic() < deadline:
            self.executor.spin_once(0.02)
        return bool(done())

    def trigger(self, service: str, what: str) -> None:
        """Ask the command node for something."""
        client: Any = self.node.create_client(Trigger, service)
        if not self.spin(DISCOVERY, client.service_is_ready):
            raise Pc3Error(f"nobody offers {client.service_name}; start robot.launch.py, disarmed")
        answer = client.call_async(Trigger.Request())
        if not self.spin(DISCOVERY, answer.done) or not answer.result().success:
            why = answer.result().message if answer.done() else "no answer"
            raise Pc3Error(f"the command node refused {what}: {why}")


@contextmanager
def visit(name: str, namespace: str, image: str) -> Iterator[Visitor]:
    namespace = f"/{namespace.strip('/')}"
    try:
        validate_namespace(namespace)
        validate_topic_name(image)
    except NameValidationException as error:
        raise InputError(str(error).rstrip(" ^\n")) from None
    os.environ.update(environment_of(namespace))
    middleware.prepare(frames=True)
    arguments = [
        x for pair in remappings(namespace, {names.IMAGE: image}) for x in ("-r", ":=".join(pair))
    ]
    with ExitStack() as stack:
        context = rclpy.Context()
        no_log_file = ["--ros-args", "--disable-external-lib-logs"]  # home may be read-only
        rclpy.init(
            args=no_log_file, context=context, signal_handler_options=SignalHandlerOptions.NO
        )
        stack.callback(context.shutdown)
        node = Node(name, context=context, namespace=namespace, cli_args=["--ros-args", *arguments])
        stack.callback(node.destroy_node)
        executor = SingleThreadedExecutor(context=context)
        stack.callback(executor.shutdown)
        executor.add_node(node)
        yield Visitor(node, executor)
