"""Stands in for `sim_node`: publishes stored frames of any size at any rate, and times the answers.

Stamps advance by the model's period whatever the rate, so that every frame gets the full work.
"""

import itertools
import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool

from benchmarks import stored_frames
from pc3.analysis.timing import LoopTiming
from pc3.bundle.bundle import Bundle, load_manifest
from pc3.bundle.manifest import View
from pc3.control.safety.reasons import DISARMED, STOPPED
from pc3.control.signals import SECOND, Command
from pc3.names import ARM, COMMANDS, IMAGE
from pc3.support.arrays import Image
from pc3_ros.common.parameters import declare, declare_model
from pc3_ros.common.process import Finished, spin
from pc3_ros.common.timers import steady_timer
from pc3_ros.common.topics import APPLIED, EVERY, Bus, writer


def enlarged(frame: Image, width: int, height: int) -> Image:
    """Scaled to that height, and widened with black."""
    scaled = cv2.resize(frame, (height * 4 // 3, height), interpolation=cv2.INTER_NEAREST)
    return np.pad(scaled, ((0, 0), (0, width - scaled.shape[1]), (0, 0)))


def for_camera(bundle: Bundle, width: int, height: int) -> Bundle:
    """The same model, looking at `enlarged` frames."""
    old, scale = bundle.manifest.view, height / bundle.manifest.view.height
    crop = [int(np.ceil(scale * x)) for x in old.crop]
    view = View(width=width, height=height, crop=crop, shrink=scale * old.shrink)
    manifest = bundle.manifest.model_copy(update={"view": view})
    return replace(bundle, manifest=manifest, goal=enlarged(bundle.goal, width, height))


class Player(Node):
    def __init__(self) -> None:
        super().__init__("player")
        manifest = load_manifest(declare_model(self))
        rate = declare(self, "rate", 50.0, "Frames a second")
        self._left = round(rate * declare(self, "seconds", 10.0, "How long to measure"))
        self._result = Path(declare(self, "result", "", "A file for the result"))
        balancing = stored_frames.load(manifest.rig)[0][-10:]
        frames = [enlarged(f, manifest.view.width, manifest.view.height) for f in balancing]
        self._messages = itertools.cycle([writer.image(frame, 0) for frame in frames])
        self._stamps = itertools.count(time.time_ns(), round(manifest.period * SECOND))
        self._timing = LoopTiming(round(manifest.period * SECOND))
        self._began, self._frames, self._arrived = 0.0, self._left, 0
        self._camera = self.create_publisher(ImageMessage, IMAGE, EVERY)
        self.create_subscription(Float64MultiArray, COMMANDS, self._on_command, EVERY)
        Bus().subscribe(self, APPLIED, self._on_applied)
        self._arm = self.create_client(SetBool, ARM)
        steady_timer(self, 1 / rate, self._on_timer)

    def _on_timer(self) -> None:
        if not self._left:
            rate = self._frames / (time.time() - self._began)
            result = self._timing.summary() | {"rate": rate, "began": self._began}
            self._result.write_text(json.dumps(result))
            raise Finished
        message, stamp = next(self._messages), next(self._stamps)
        message.header.stamp = writer.time(stamp)
        if self._began:
            self._left -= 1
            self._timing.sent(stamp, time.monotonic_ns())
        self._camera.publish(message)

    def _on_command(self, _: Float64MultiArray) -> None:
        self._arrived = time.monotonic_ns()

    def _on_applied(self, command: Command) -> None:
        if command.reason.startswith((DISARMED, STOPPED)):
            self._arm.call_async(SetBool.Request(data=True))
        if not command.reason:
            self._began = self._began or time.time()
            self._timing.answered(command, self._arrived)


if __name__ == "__main__":
    sys.exit(spin(lambda: [Player()]))
