import os
import time
from contextlib import ExitStack

import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from pc3_ros.graph import SIM_NAMESPACE, Simulation
from pc3_ros.runner import private_domain, running
from pc3_ros.topics import EVERY


class Probe:
    """A node of the test's own, in a private domain over shared memory, that starts others."""

    def __init__(self, stack, folder):
        self.stack, self.folder = stack, folder
        context = rclpy.Context()
        rclpy.init(context=context, signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(context.shutdown)
        self.node = rclpy.create_node("probe", namespace=SIM_NAMESPACE, context=context)
        stack.callback(self.node.destroy_node)
        self.executor = SingleThreadedExecutor(context=context)
        stack.callback(self.executor.shutdown)
        self.executor.add_node(self.node)

    def start(self, nodes):
        return self.stack.enter_context(running(nodes, {}, self.folder))

    def listen(self, kind, topic, read=lambda message: message):
        heard = []
        self.node.create_subscription(kind, topic, lambda m: heard.append(read(m)), EVERY)
        return heard

    def until(self, condition, meanwhile=lambda: None):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, [
                p.read_text() for p in self.folder.glob("*_node.log")
            ]
            meanwhile()
            self.executor.spin_once(0.02)

    def call(self, kind, name, **request):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**request))
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()


@pytest.fixture
def probe(monkeypatch, tmp_path):
    monkeypatch.delenv("PC3_NETWORK", raising=False)
    with ExitStack() as stack:
        domain = stack.enter_context(private_domain())
        variables = {"ROS_DOMAIN_ID": str(domain), "ROS_LOG_DIR": os.fspath(tmp_path)}
        for name, value in (Simulation.environment() | variables).items():
            monkeypatch.setenv(name, value)
        yield Probe(stack, tmp_path)
