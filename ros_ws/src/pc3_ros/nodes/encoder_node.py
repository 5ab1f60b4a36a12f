"""Camera frames -> latent states."""

import math
import sys
import time

from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Float64MultiArray

from pc3 import names
from pc3.bundle.bundle import Bundle
from pc3.control.camera_clock import BELIEVABLE, CameraClock, RoundTrip
from pc3.control.commander import SLOW_CAMERA
from pc3.control.estimator import Estimator
from pc3.control.safety import reasons
from pc3.control.signals import Command, Latent
from pc3.messages import Message, fingerprint, read_image, read_time
from pc3.support import arrays
from pc3.support.errors import InputError
from pc3.vision.decode import BitDepth
from pc3.vision.overlay import draw_overlay
from pc3.vision.stabiliser import view_shift
from pc3_ros.common.camera_topic import CameraTopic
from pc3_ros.common.diagnostics import ERROR, OK, PERIOD, WARN, Health, report_health
from pc3_ros.common.node_setup import NodeSetup
from pc3_ros.common.parameters import declare, declare_device
from pc3_ros.common.process import spin
from pc3_ros.common.topics import APPLIED, EVERY, LATENT, STANDING, Bus, writer
from pc3_ros.nodes.turns import Turns


class EncoderNode(Node):
    def __init__(self, bus: Bus) -> None:
        super().__init__("encoder_node")
        setup = NodeSetup(self)
        bundle = Bundle.load(setup.model)
        self._manifest = bundle.manifest
        delay = declare(
            self, "delay", setup.hardware.delay, "Seconds from a frame to its command's effect"
        )
        # A simulated clock may reach this node after the frame that it stamped.
        self._simulated = self.get_parameter("use_sim_time").value
        stamps = "camera" if self._simulated else "auto"
        stamps = declare(self, "stamps", stamps, "A frame's time: auto, camera or arrival")
        self._times, self._exact, self._narrow = CameraClock(stamps), stamps == "camera", BitDepth()
        adapt = declare(self, "adapt", True, "Follow a changing rig, and not only during a probe")
        self._estimator = Estimator(bundle, declare_device(self), delay, adapt)
        self.get_logger().info(f"encoding on {self._estimator.device}")
        self._declared, self._round_trip = self._estimator.delay, RoundTrip()
        self._frames = self._unexplained = self._recent = 0
        self._seconds = 0.0
        self._status: tuple[bytes, str] | None = None  # of the last frame since the last report
        self._publish = bus.publisher(self, LATENT)
        self._debug = self.create_publisher(Image, names.DEBUG_IMAGE, EVERY)
        self._task_code: list[float] | None = None
        self._codes = self.create_publisher(Float64MultiArray, names.TASK_CODE, STANDING)
        self._turns = Turns(self)
        # First, so that a command is taken in before a frame that is waiting beside it.
        bus.subscribe(self, APPLIED, self._on_applied)
        self._camera = CameraTopic(self, self._on_frame)
        report_health(self, self._health)
        setup.announce("encoder", delay=delay, adapt=adapt)

    def _on_applied(self, command: Command) -> None:
        self._estimator.applied(command)
        if command.latent is not None and not self._simulated:
            self._round_trip.answered(command.latent, self.get_clock().now().nanoseconds)
            self._estimator.delay = max(self._declared, self._round_trip.usual)
        self._turns.answered(command.latent)

    def _on_frame(self, message: Message) -> None:
        now = self.get_clock().now().nanoseconds
        stamp = self._times(read_time(message.header.stamp), now)
        vouched = self._exact and 0 <= self._times.age < BELIEVABLE[1]
        self._round_trip.arrived(stamp, stamp if vouched else now)
        self._turns.take(stamp, lambda: self._encode(message, stamp))

    def _encode(self, message: Message, stamp: int) -> None:
        began = time.perf_counter()
        self._frames += 1
        if self._times.changed:
            self._estimator.restart()
        try:
            frame, _ = read_image(message, self._narrow)
            latent = self._estimator.update(frame, stamp)
        except InputError as error:
            self._status = ERROR, str(error)
            self.get_logger().error(str(error), throttle_duration_sec=10)
            return
        if latent is None:
            self._status = self._status or (WARN, "the frames' stamps are not advancing")
            return
        self._seconds = time.perf_counter() - began
        latent = latent._replace(
            fault=reasons.STAMPS if self._times.changed else latent.fault,
            frame=None if self._times.trusted else fingerprint(message),
            took=round(self._seconds, 6),
        )
        self._publish(latent)
        self._unexplained += not latent.explained
        self._recent += 1
        doubt = latent.fault or reasons.STRANGER * latent.outside_family
        self._status = (WARN, doubt) if doubt else (OK, "tracking")
        if latent.task_code != self._task_code:
            self._task_code = latent.task_code
            self._codes.publish(Float64MultiArray(data=latent.task_code))
        if self._debug.get_subscription_count():
            self._show(frame, latent)

    def _show(self, frame: arrays.Image, latent: Latent) -> None:
        encoder, warp = self._estimator.encoder, self._estimator.stabiliser.warp
        view, fault = self._manifest.view, latent.fault
        picture = draw_overlay(frame, view, encoder.centres, warp, fault, encoder.pivots)
        self._debug.publish(writer.image(picture, latent.stamp))

    def _health(self) -> Health:
        level, message = self._status or (WARN, self._camera.why_silent())
        rate, needed = self._recent / PERIOD, 1 / self._manifest.period
        if level == OK and not self._turns.enabled and rate < math.floor(needed / SLOW_CAMERA):
            level, message = WARN, f"{rate:.0f} frames a second, and the model needs {needed:.0f}"
        elif level == OK and not self._times.trusted:
            level = WARN
            message = f"using arrival times; the stamps are {self._times.age / 1e9:.3f} s older"
        self._status, self._recent = None, 0
        values = {
            "device": self._estimator.device,
            "frames": self._frames,
            "unexplained": self._unexplained,
            "skipped": self._estimator.skipped,
            "encode_ms": round(1e3 * self._seconds, 3),
            "delay_ms": round(self._estimator.delay / 1e6, 1),
            "view_shift": round(
                view_shift(self._manifest.view, self._estimator.stabiliser.warp), 4
            ),
            "brightness": round(self._estimator.stabiliser.brightness, 2),
        }
        return Health(level, message, values)


def main() -> int:
    return spin(lambda: [EncoderNode(Bus())])


if __name__ == "__main__":
    sys.exit(main())
