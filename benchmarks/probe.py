"""A node from which a test or a benchmark starts others and talks to them."""

import os
import time
from contextlib import ExitStack, contextmanager
from unittest import mock

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from benchmarks import namespaces
from pc3_ros.common.topics import EVERY
from pc3_ros.launch.graph import SIM_NAMESPACE
from pc3_ros.launch.network import FAST_DDS, shared_memory_only, this_host_only
from pc3_ros.launch.runner import private_domain, running


class Probe:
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

    def start(self, nodes, **options):
        processes = {}
        for node in nodes:
            # Beside a robot's nodes, the simulator must take this process's settings.
            joins = namespaces.is_inside() and node.executable == "sim_node"
            environment = {"PC3_NETWORK": "open"} if joins else {}
            started = running([node], environment, self.folder, **options)
            processes |= self.stack.enter_context(started)
        # All at once, since `running` waits for each to end.
        self.stack.callback(lambda: [process.terminate() for process in processes.values()])
        return processes

    def listen(self, kind, topic, read=lambda message: message, qos=EVERY):
        heard = []
        self.node.create_subscription(kind, topic, lambda m: heard.append(read(m)), qos)
        return heard

    def until(self, condition, meanwhile=lambda: None):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, [
                p.read_text() for p in self.folder.glob("*_node.log")
            ]
            meanwhile()
            self.executor.spin_once(0.02)

    def wait(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def call(self, kind, name, **request):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**request))
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()


@contextmanager
def open_probe(folder):
    """In a private domain, over shared memory. In a network of its own, as on a robot instead.

    There the nodes choose their transports, and the probe's is the command path's.
    """
    with ExitStack() as stack:
        domain = stack.enter_context(private_domain())
        stack.enter_context(mock.patch.dict(os.environ, PC3_NETWORK=""))
        local = namespaces.is_inside()
        settings = this_host_only(FAST_DDS[0], frames=False) if local else shared_memory_only()
        os.environ.update(settings, ROS_DOMAIN_ID=str(domain), ROS_LOG_DIR=str(folder))
        yield Probe(stack, folder)
