"""A V4L2 device or a video file -> the camera topic."""

import sys

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from sensor_msgs.msg import Image

from pc3 import names
from pc3.bundle.bundle import load_manifest
from pc3.control.safety.limits import Hardware
from pc3.hardware.camera_mode import Mode
from pc3.hardware.capture import Capture, Request
from pc3_ros.common.diagnostics import ERROR, OK, WARN, Health, report_health
from pc3_ros.common.parameters import declare, declare_model
from pc3_ros.common.process import spin
from pc3_ros.common.topics import EVERY, writer


class CameraNode(Node):
    def __init__(self) -> None:
        super().__init__("camera_node")
        text_or_number = ParameterDescriptor(
            description="A V4L2 device, its number, or a video file",
            read_only=True,
            dynamic_typing=True,
        )
        request = Request(
            str(self.declare_parameter("source", "/dev/video0", text_or_number).value),
            Mode(
                declare(self, "width", 0, "Pixels; 0 suits it to the model"),
                declare(self, "height", 0, "Pixels; 0 suits it to the model"),
                declare(self, "rate", 0.0, "Frames a second; 0 for the model's, or a file's own"),
                declare(self, "fourcc", "", "The device's pixel format, such as MJPG"),
            ),
            self._needed(),
            declare(self, "exposure", 0.0, "Seconds; 0 suits it to the light, up to half a period"),
        )
        self._frames, self._said = 0, ""
        self._publisher = self.create_publisher(Image, names.IMAGE, EVERY)
        self._capture = Capture(request, self.create_guard_condition(self._publish).trigger)
        report_health(self, self._health)

    def close(self, _: str) -> None:
        self._capture.close()

    def _needed(self) -> Mode:
        hardware = declare(
            self, "hardware", "", "A hardware file, for its rate if there is no model"
        )
        if model := declare_model(self):
            manifest = load_manifest(model)
            return Mode(manifest.view.width, manifest.view.height, 1 / manifest.period)
        return Mode(rate=Hardware.load(hardware).rate or 0) if hardware else Mode()

    def _publish(self) -> None:
        if newest := self._capture.take():
            self._publisher.publish(writer.image(*newest, "bgr8"))
            self._frames += 1

    def _health(self) -> Health:
        capture, log = self._capture, self.get_logger()
        trouble, warning, exposure = (
            capture.trouble,
            capture.warning,
            1e3 * capture.exposure.seconds,
        )
        filming = f"filming {capture.mode}" + f", exposed for {exposure:.3g} ms" * bool(exposure)
        level, message = (
            (ERROR, trouble) if trouble else (WARN, warning) if warning else (OK, filming)
        )
        if message != self._said:
            self._said = message
            if level == OK:
                log.info(message)
            else:
                log.warning(message)
        values = {
            "mode": str(capture.mode),
            "exposure_ms": round(exposure, 1),
            "frames": self._frames,
            "overtaken": capture.overtaken,
            "bad_buffers": capture.bad_buffers,
        }
        return Health(level, message, values)


def main() -> int:
    return spin(lambda: [CameraNode()])


if __name__ == "__main__":
    sys.exit(main())
