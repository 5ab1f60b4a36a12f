"""Camera frames -> latent states."""

import sys
import time

from rclpy.node import Node
from sensor_msgs.msg import Image

from pc3.bundle import Bundle
from pc3.control.estimator import Estimator
from pc3.control.signals import Command
from pc3.errors import InputError
from pc3.messages import read_image, read_time
from pc3_ros.diagnostics import ERROR, OK, WARN, Health, report_health
from pc3_ros.parameters import declare_device, declare_model
from pc3_ros.process import spin
from pc3_ros.topics import APPLIED, IMAGE, LATENT, NEWEST, Bus
from pc3_ros.turns import Turns


class EncoderNode(Node):
    def __init__(self, bus: Bus) -> None:
        super().__init__("encoder_node")
        self._estimator = Estimator(Bundle.load(declare_model(self)), declare_device(self))
        self.get_logger().info(f"encoding on {self._estimator.device}")
        self._frames = self._unexplained = 0
        self._seconds = 0.0
        self._status: tuple[bytes, str] | None = None  # of the last frame since the last report
        self._publish = bus.publisher(self, LATENT)
        self._turns = Turns(self)
        # First, so that a command is taken in before a frame that is waiting beside it.
        bus.subscribe(self, APPLIED, self._on_applied)
        self._camera = self.create_subscription(Image, IMAGE, self._on_frame, NEWEST)
        report_health(self, self._health)

    def _on_applied(self, command: Command) -> None:
        self._estimator.applied(command)
        self._turns.answered(command.latent)

    def _on_frame(self, message: Image) -> None:
        self._turns.take(read_time(message.header.stamp), lambda: self._encode(message))

    def _encode(self, message: Image) -> None:
        began = time.perf_counter()
        self._frames += 1
        try:
            latent = self._estimator.update(*read_image(message))
        except InputError as error:
            self._status = ERROR, str(error)
            self.get_logger().error(str(error), throttle_duration_sec=10)
            return
        if latent is None:
            self._status = self._status or (WARN, "the frames' stamps are not advancing")
            return
        self._seconds = time.perf_counter() - began
        self._publish(latent)
        self._unexplained += not latent.explained
        self._status = (OK, "tracking") if latent.explained else (WARN, "unexplained frame")

    def _health(self) -> Health:
        topic = self._camera.topic_name
        silence = f"no frames on {topic}, which has {self.count_publishers(topic)} publisher(s)"
        level, message = self._status or (WARN, silence)
        self._status = None
        values = {
            "device": self._estimator.device,
            "frames": self._frames,
            "unexplained": self._unexplained,
            "skipped": self._estimator.skipped,
            "encode_ms": round(1e3 * self._seconds, 3),
        }
        return Health(level, message, values)


def main() -> int:
    return spin(lambda: [EncoderNode(Bus())])


if __name__ == "__main__":
    sys.exit(main())
