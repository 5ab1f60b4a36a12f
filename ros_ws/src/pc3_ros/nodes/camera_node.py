"""A V4L2 device or a video file -> the camera topic."""

import sys

from rclpy.node import Node
from sensor_msgs.msg import Image

from pc3 import names
from pc3.hardware.capture import Capture, Request
from pc3_ros.common.diagnostics import ERROR, OK, WARN, Health, report_health
from pc3_ros.common.parameters import declare
from pc3_ros.common.process import spin
from pc3_ros.common.topics import EVERY, writer


class CameraNode(Node):
    def __init__(self) -> None:
        super().__init__("camera_node")
        request = Request(
            declare(self, "source", "/dev/video0", "A V4L2 device, or a video file"),
            declare(self, "width", 0, "Pixels; 0 leaves it to the device"),
            declare(self, "height", 0, "Pixels; 0 leaves it to the device"),
            declare(self, "rate", 0.0, "Frames a second; 0 leaves it to the device or the file"),
            declare(self, "fourcc", "", "The device's pixel format, such as MJPG"),
            declare(self, "exposure", 0.0, "Seconds; 0 locks what the device settles on"),
        )
        self._frames = 0
        self._publisher = self.create_publisher(Image, names.IMAGE, EVERY)
        self._capture = Capture(request, self.create_guard_condition(self._publish).trigger)
        report_health(self, self._health)

    def close(self, _: str) -> None:
        self._capture.close()

    def _publish(self) -> None:
        if newest := self._capture.take():
            self._publisher.publish(writer.image(*newest, "bgr8"))
            self._frames += 1

    def _health(self) -> Health:
        capture = self._capture
        level, message = (ERROR, capture.trouble) if capture.trouble else (OK, "filming")
        if capture.unlocked and not capture.trouble:
            level, message = WARN, f"the device would not lock its {' or '.join(capture.unlocked)}"
        return Health(level, message, {"frames": self._frames, "overtaken": capture.overtaken})


def main() -> int:
    return spin(lambda: [CameraNode()])


if __name__ == "__main__":
    sys.exit(main())
