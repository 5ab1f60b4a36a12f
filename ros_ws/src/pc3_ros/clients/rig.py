"""Collecting from a running rig. Its command node still applies every limit and interlock."""

import gc
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from std_srvs.srv import SetBool

from pc3 import names
from pc3.bags import types
from pc3.bags.compression import FrameCompressor
from pc3.bags.entries import first_entry, own_entry
from pc3.bags.recorder import Recorder
from pc3.bags.writer import BagWriter, Entry
from pc3.bundle.manifest import Loop
from pc3.collect.collector import Collector
from pc3.control.camera_clock import CameraClock
from pc3.control.estimator import MIN_GAP
from pc3.control.safety import reasons
from pc3.control.settings import Settings
from pc3.control.signals import SECOND, Command
from pc3.messages import read_image
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError, Pc3Error
from pc3.vision.decode import BitDepth
from pc3_ros.clients.visit import DISCOVERY, Visitor
from pc3_ros.common.camera_topic import CameraTopic
from pc3_ros.common.topics import APPLIED, REQUEST, SETTINGS, Bus

LAUNCH = "start robot.launch.py with hardware:=FILE and no model"


class LiveRig:
    live = True

    def __init__(self, visitor: Visitor) -> None:
        node, self._spin, bus = visitor.node, visitor.spin, Bus()
        self._node, self.seconds, self._narrow = node, 0.0, BitDepth()
        self._settings: dict[str, Settings] = {}
        self._on_frame: Callable[[bytes], None] = _ignore
        self._on_command: Callable[[Command], None] = _ignore
        bus.subscribe(node, SETTINGS, lambda heard: self._settings.update({heard.role: heard}))
        # First, so that a command is taken in before a frame that is waiting beside it.
        bus.subscribe(node, APPLIED, lambda command: self._on_command(command))
        self._camera = CameraTopic(node, lambda data: self._on_frame(data), raw=True)
        self._request = bus.publisher(node, REQUEST)
        self._arm: Any = node.create_client(SetBool, names.ARM)

    def loop(self) -> Loop:
        if not self._spin(DISCOVERY, lambda: "command" in self._settings):
            raise Pc3Error(f"nobody offers {self._arm.service_name}: {LAUNCH}")
        settings = self._settings["command"]
        if settings.model or not settings.hardware:
            raise InputError(f"the nodes are running the model {settings.model}: {LAUNCH}")
        return settings.hardware.loop()

    def photograph(self) -> Image:
        frames: list[bytes] = []
        self._on_frame = frames.append
        # The first may have been waiting since before the user was ready.
        arrived = self._spin(DISCOVERY, lambda: len(frames) > 1)
        self._on_frame = _ignore
        if not arrived:
            raise Pc3Error(self._camera.why_silent())
        return self._decode(frames[-1])[0]

    goal_picture = photograph

    def record(self, collector: Collector, bag: Path) -> None:
        self.photograph()
        topics = map(self._node.resolve_topic_name, (names.LATENT, names.REQUEST))
        if sum(map(self._node.count_publishers, topics)) > 1:
            raise Pc3Error("an encoder node or another `pc3 collect` is running; stop it first")
        self._collector, self._clock, self._last = collector, CameraClock(), 0
        self._recorder: Recorder | None = None
        self._compress = FrameCompressor(collector.loop.period)
        self._driving = self._done = False
        self._heard = time.monotonic()
        with ExitStack() as stack:
            gc.freeze()  # a full collection of all that was imported takes several periods
            stack.callback(gc.unfreeze)
            stack.callback(setattr, self, "_on_frame", _ignore)
            self._on_frame = self._take_frame
            out = BagWriter(bag)
            out.write(first_entry(collector.loop, collector.region, time.time_ns()))
            recorder = Recorder(out)
            stack.callback(recorder.close)
            stack.callback(self._let_go)
            self._wait_until_armed()
            began, self._recorder, self._on_command = time.monotonic(), recorder, self._take_command
            while not self._spin(0.2, lambda: self._done):
                if recorder.failure:
                    raise Pc3Error(recorder.failure)
                if time.monotonic() - self._heard > 1:
                    raise Pc3Error("stopped: the camera or the command node has gone silent")
            self.seconds += time.monotonic() - began
        if recorder.failure:
            raise Pc3Error(recorder.failure)

    def _wait_until_armed(self) -> None:
        deadline = time.monotonic() + DISCOVERY
        while refusal := self._ask(True):
            if time.monotonic() > deadline or reasons.EMERGENCY in refusal:
                raise Pc3Error(f"the command node would not arm: {refusal}")
            self._spin(0.2)

    def _let_go(self) -> None:
        self._recorder, self._on_command = None, _ignore
        self._ask(False)

    def _ask(self, arm: bool) -> str:
        """Returns the refusal, if any."""
        answer = self._arm.call_async(SetBool.Request(data=arm))
        if not self._spin(1, answer.done):
            return "it does not answer"
        return "" if answer.result().success else str(answer.result().message)

    def _take_frame(self, data: bytes) -> None:
        arrival, loop = time.time_ns(), self._collector.loop
        try:
            frame, taken = self._decode(data)
        except InputError:
            return  # as a lost frame; the command node stops if there are several
        stamp = self._clock(taken, arrival)
        if self._recorder and self._clock.changed:
            raise Pc3Error(f"stopped: {reasons.STAMPS}")
        if abs(stamp - self._last) >= MIN_GAP * loop.period * SECOND:
            self._last, action = stamp, None
            if self._recorder and not self._done:
                try:
                    self._done = (action := self._collector.step(frame, stamp)) is None
                except Pc3Error as fault:
                    self._send(self._safe, stamp, str(fault))
                    raise
            self._send(self._safe if action is None else action, stamp)
        if self._recorder:
            raw = Entry(names.RECORDED + self._camera.name, self._camera.kind, arrival, data)
            smaller = partial(self._compress, frame, taken, arrival)
            self._recorder.offer(raw, None if "Compressed" in raw.kind else smaller)

    def _take_command(self, command: Command) -> None:
        assert self._recorder
        self._recorder.offer(
            own_entry(names.APPLIED, time.time_ns(), types.writer.command(command))
        )
        if command.reason and self._driving:
            raise Pc3Error(reasons.STOPPED + command.reason.removeprefix(reasons.STOPPED))
        if not command.reason:
            self._driving, self._heard = True, time.monotonic()
        self._collector.applied(command)

    @property
    def _safe(self) -> Floats:
        hardware = self._settings["command"].hardware
        assert hardware
        return hardware.safe

    def _send(self, action: Floats, stamp: int, fault: str = "") -> None:
        self._request(Command(stamp, action, None, None, fault))

    def _decode(self, data: bytes) -> tuple[Image, int]:
        return read_image(types.typestore().deserialize_cdr(data, self._camera.kind), self._narrow)


def _ignore(_: object) -> None:
    pass
