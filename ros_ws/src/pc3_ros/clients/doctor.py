"""Looks at a live camera and, if asked, has the command node pulse the rig."""

import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from pc3 import names
from pc3.bundle.manifest import MAX_DELAY
from pc3.control.adaptation.nudges import PULSE
from pc3.control.camera_clock import CameraClock
from pc3.control.safety import reasons
from pc3.control.signals import Command
from pc3.hardware import pulse
from pc3.hardware.checkup import Finding, check_delivery
from pc3.messages import Message, read_image, read_time
from pc3.support.arrays import Image
from pc3.support.errors import InputError, Pc3Error
from pc3_ros.clients.visit import DISCOVERY, Visitor
from pc3_ros.common.camera_topic import KINDS, CameraTopic
from pc3_ros.common.topics import APPLIED, RECENT, Bus
from pc3_ros.launch.network import driver_exports

KEPT = 8  # frames
STILL = 0.4  # seconds of film before a pulse


class Doctor:
    def __init__(self, visitor: Visitor) -> None:
        self._node, self._spin, self._trigger = visitor.node, visitor.spin, visitor.trigger
        self._take: Callable[[Message, int], None] = lambda *_: None
        self._camera = CameraTopic(self._node, self._on_frame, RECENT)
        self._number = 0
        self.numbers: list[int] = []  # the publisher's own, if there is one and it counts
        self.stamps: list[int] = []
        self.arrivals: list[int] = []
        self.frames: list[Image] = []

    def watch(self, seconds: float) -> Iterator[Finding]:
        """Fill `numbers`, `stamps`, `arrivals` and `frames`, and say what the topic is."""
        messages: list[Message] = []

        def take(message: Message, arrival: int) -> None:
            self.stamps.append(read_time(message.header.stamp))
            self.arrivals.append(arrival)
            self.numbers.append(self._number)
            messages[:] = [*messages[1 - KEPT :], message]

        self._take = take
        if self._spin(DISCOVERY, lambda: bool(messages)):
            self._spin(seconds)
        publishers = self._node.get_publishers_info_by_topic(self._camera.name)
        self._take = lambda *_: None
        remedy = f"restart the driver, with room for its frames, after: {driver_exports()}"
        if not all(a < b for a, b in pairwise(self.numbers)):
            self.numbers = []
        if len(messages) < 3:
            advice = "start the camera's driver in this ROS domain, or name its topic with --image"
            if any(publisher.topic_type in KINDS for publisher in publishers):
                advice = remedy
            yield Finding("camera", False, self._camera.why_silent(), advice)
            return
        try:
            self.frames = [read_image(message)[0] for message in messages]
            height, width = self.frames[-1].shape[:2]
            encoding = getattr(messages[-1], "encoding", "compressed")
            yield Finding("camera", True, f"{self._camera.name}: {width}x{height} {encoding}")
        except InputError as error:
            yield Finding("camera", False, str(error), "change the driver's pixel format or topic")
        if self.numbers:
            yield from check_delivery(self.numbers, remedy)
        offers = [f"{p.node_name} is {p.qos_profile.reliability.name.lower()}" for p in publishers]
        if offers:
            advice = "stop all but one of them" * (len(offers) > 1)
            detail = f"{', '.join(offers)}; best effort matches that"
            yield Finding("QoS", not advice, detail, advice)
        else:
            yield Finding(
                "QoS", False, "the publisher has gone", "keep the camera's driver running"
            )

    def _on_frame(self, message: Message, info: Any) -> None:
        self._number = info["publication_sequence_number"] or 0
        self._take(message, time.time_ns())

    def measure_delay(self) -> float:
        commands: list[Command] = []
        stamps, pictures, clock = [], [], CameraClock()

        def take(message: Message, arrival: int) -> None:
            frame, stamp = read_image(message)
            stamps.append(clock(stamp, arrival))
            pictures.append(pulse.plain(frame))

        Bus().subscribe(self._node, APPLIED, commands.append)
        self._spin(DISCOVERY, lambda: bool(commands))
        self._take = take
        self._spin(STILL)
        self._trigger(names.PULSE, "the pulse")
        self._spin(MAX_DELAY + 2 * PULSE.beat)
        if not (pulsed := [c.stamp for c in commands if c.reason == reasons.PULSE]):
            raise Pc3Error("the pulse was cut off before it began")
        return pulse.measure_delay(stamps, pictures, pulsed[0])
