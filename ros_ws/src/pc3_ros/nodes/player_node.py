"""Plays a bag's frames into the controller's nodes, on simulated time."""

import os
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from std_srvs.srv import SetBool

from pc3 import names
from pc3.bags.recording import Frame, Recording
from pc3.control.safety import reasons
from pc3.control.signals import SECOND, Command
from pc3.support.errors import InputError
from pc3_ros.common.parameters import declare
from pc3_ros.common.process import Finished, spin
from pc3_ros.common.timers import Alarm
from pc3_ros.common.topics import APPLIED, EVERY, LATENT, PLAN, Bus, writer
from pc3_ros.launch.graph import RECORDED, REPLAY_NAMESPACE
from pc3_ros.launch.network import shared_memory_only

SETTLE = 0.5  # seconds for the nodes to find each other, once all have been found
LONGEST_WAIT = SECOND  # between two frames; more is a jump of the clock


class PlayerNode(Node):
    def __init__(self) -> None:
        super().__init__("player_node", namespace=REPLAY_NAMESPACE)
        self._recording = Recording(
            declare(self, "bag", "", "The bag to play"),
            declare(self, "image_topic", "", "Its camera, if it has several") or None,
            declare(self, "command_topic", "", "Its commands, if it has several") or None,
        )
        self._rate = declare(self, "rate", 1.0, "How many times as fast as it was recorded")
        if not 0 < self._rate <= 100:
            raise InputError(f"parameter rate must be over 0 and at most 100, not {self._rate}")
        self._ticks = self.create_publisher(Clock, "/clock", EVERY)
        self._camera = self.create_publisher(Image, names.IMAGE, EVERY)
        self._publish_recorded = Bus().publisher(self, APPLIED._replace(topic=RECORDED))
        Bus().subscribe(self, APPLIED, self._on_applied)
        self._arm: Any = self.create_client(SetBool, names.ARM)
        self._frames = self._answers = 0
        self._steps = self._play()
        self._alarm: Alarm = Alarm(
            self, 0.05, lambda: self._alarm.set(next(self._steps) - time.monotonic())
        )

    def close(self, _: str) -> None:
        self._recording.bag.close()

    def _play(self) -> Iterator[float]:
        """Yields when it is next to run."""
        while not (
            self._camera.get_subscription_count()
            and self._arm.service_is_ready()
            and all(self.count_publishers(self.resolve_topic_name(c.topic)) for c in (LATENT, PLAN))
        ):
            yield time.monotonic() + 0.05
        due, last = time.monotonic() + SETTLE, None
        for _, signal in self._recording.signals():
            if isinstance(signal, Command):
                self._publish_recorded(signal)
            elif isinstance(signal, Frame) and (picture := signal.picture()) is not None:
                frame, gap = np.atleast_3d(picture), signal.stamp - (last or signal.stamp)
                message = writer.image(
                    frame, signal.stamp, "rgb8" if frame.shape[2] == 3 else "mono8"
                )
                due += min(max(gap, 0), LONGEST_WAIT) / SECOND / self._rate
                yield due
                last, self._frames = signal.stamp, self._frames + 1
                self._ticks.publish(Clock(clock=message.header.stamp))
                self._camera.publish(message)
        yield due + SETTLE
        for problem in self._recording.bag.damage:
            self.get_logger().warning(problem)
        self.get_logger().info(f"played {self._frames} frames, and {self._answers} got a command")
        raise Finished

    def _on_applied(self, command: Command) -> None:
        self._answers += not command.reason
        if command.reason.startswith((reasons.DISARMED, reasons.STOPPED)):
            self._arm.call_async(SetBool.Request(data=True))


def main() -> int:
    os.environ.update(shared_memory_only())
    return spin(lambda: [PlayerNode()])


if __name__ == "__main__":
    sys.exit(main())
