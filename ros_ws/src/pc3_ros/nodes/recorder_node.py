"""Records a graph's topics to a bag, or keeps their last seconds and saves those at each stop."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from pc3 import names
from pc3.bags import black_box
from pc3.bags.compression import RunCompressor
from pc3.bags.recorder import Recorder
from pc3.bags.writer import BagWriter, Entry, describe_rate
from pc3.bundle.bundle import read_files
from pc3.control.safety import reasons
from pc3.control.settings import Settings
from pc3.control.signals import SECOND
from pc3.support.errors import InputError, Pc3Error
from pc3.support.files import atomic
from pc3_ros.common.camera_topic import CameraTopic
from pc3_ros.common.diagnostics import ERROR, OK, WARN, Health, report_health
from pc3_ros.common.parameters import declare
from pc3_ros.common.process import spin
from pc3_ros.common.timers import steady_timer
from pc3_ros.common.topics import APPLIED, LATCHED, SETTINGS, Channel, message_class

FRAMES = QoSProfile(depth=64, reliability=ReliabilityPolicy.BEST_EFFORT)
ALL = QoSProfile(depth=1000)
TOPICS = {
    names.LATENT: ("sensor_msgs/msg/JointState", ALL),
    names.PLAN: ("trajectory_msgs/msg/JointTrajectory", ALL),
    names.APPLIED: ("sensor_msgs/msg/JointState", ALL),
    names.SETTINGS: ("std_msgs/msg/String", LATCHED),
    names.COMMANDS: ("std_msgs/msg/Float64MultiArray", ALL),
    names.DIAGNOSTICS: ("diagnostic_msgs/msg/DiagnosticArray", ALL),
}
SAME_CLOCK = SECOND // 20  # a message that seems older, or younger than new, is from another clock
RATE_FRAMES = 10
LINGER = 0.3  # seconds after a signal, to hear the other nodes' last words


class RecorderNode(Node):
    def __init__(self) -> None:
        super().__init__("recorder_node")
        bag = declare(self, "bag", "", "A new folder to record everything to")
        self._compress = declare(self, "compress", False, "Compress that bag, without loss")
        jpeg = declare(self, "jpeg", False, "Store its raw frames as JPEG, in a tenth of the room")
        self._smaller = RunCompressor() if jpeg else None
        stops = declare(self, "stops", "", "A folder for a bag of the 10 s before each stop")
        self._kept_gb = declare(
            self, "stops_gb", black_box.KEPT_GB, "Gigabytes of those to keep; the oldest go first"
        )
        if not self._kept_gb >= 0:
            raise InputError(f"parameter stops_gb must be 0 or more, not {self._kept_gb}")
        self._result = declare(self, "result", "", "A file for the final counts, as JSON")
        if not (bag or stops):
            raise InputError("give the recorder a bag to write")
        self._bag, self._stops = Path(bag).expanduser(), Path(stops).expanduser()
        try:
            self._writer = BagWriter(self._bag, self._compress) if bag else None
        except OSError as error:
            raise InputError(f"cannot write {bag}: {error.strerror}") from None
        self._recorder = Recorder(self._writer) if self._writer else None
        self._digest, self._model = "", dict[str, bytes]()  # the nodes' bundle, and its files
        self._box = black_box.BlackBox() if stops else None
        self._saver = ThreadPoolExecutor(1)
        self._driving = False
        self._stop: tuple[float, str] | None = None  # when to save, and why
        self._saved = self._failure = ""
        self._first_frames: list[int] = []
        self._camera = CameraTopic(self, self._on_frame, FRAMES, raw=True)
        self._others = [
            self.create_subscription(
                message_class(kind),
                topic,
                partial(self._on_message, topic, self.resolve_topic_name(topic), kind),
                qos,
                raw=True,
            )
            for topic, (kind, qos) in TOPICS.items()
        ]
        steady_timer(self, black_box.AFTER, self._save_if_due)
        report_health(self, self._health)

    def close(self, _: str) -> None:
        self._save_if_due(now=True)
        self._saver.shutdown()
        if recorder := self._recorder:
            recorder.close()
            counts = {"written": recorder.written, "dropped": recorder.dropped}
            self.get_logger().info(recorder.failure or f"closed {self._bag}: {counts}")
            if self._result:
                with atomic(Path(self._result)) as scratch:
                    scratch.write_text(
                        json.dumps({"recording": counts | {"failure": recorder.failure}})
                    )

    @property
    def _jpeg(self) -> bool:
        """A camera's own JPEG is kept as it came."""
        return bool(self._smaller) and "Compressed" not in self._camera.kind

    def _on_frame(self, data: bytes, info: Any) -> None:
        self._on_message(names.IMAGE, self._camera.name, self._camera.kind, data, info)
        if self._recorder and len(times := self._first_frames) <= RATE_FRAMES:
            times.append(info["received_timestamp"])
            if len(times) > RATE_FRAMES:
                rate = len(data) * RATE_FRAMES * SECOND / max(1, times[-1] - times[0])
                self.get_logger().info(describe_rate(self._bag, rate, self._compress, self._jpeg))

    def _on_message(self, role: str, topic: str, kind: str, data: bytes, info: Any) -> None:
        # When it was sent, so that the bag's order and latencies do not depend on this node.
        sent, received = info["source_timestamp"], info["received_timestamp"] or time.time_ns()
        when = sent if 0 <= received - sent < SAME_CLOCK else received
        entry = Entry(names.RECORDED + topic, kind, when, data)
        if self._recorder:
            smaller = self._smaller if role == names.IMAGE and self._jpeg else None
            self._recorder.offer(entry, partial(smaller, entry) if smaller else None)
        if settings := role == names.SETTINGS and _parsed(SETTINGS, data):
            self._copy_model(settings)
        if self._box:
            self._box.add(entry, settings.role if settings else "")
            if role == names.APPLIED and (command := _parsed(APPLIED, data)):
                if self._driving and command.reason not in (reasons.DISARMED, *reasons.DRIVEN):
                    self._stop = self._stop or (
                        time.monotonic() + black_box.AFTER / 2,
                        command.reason,
                    )
                self._driving = command.reason in reasons.DRIVEN

    def _copy_model(self, settings: Settings) -> None:
        """Now, since it may be replaced on the disk while the nodes run. A bag keeps its first."""
        if settings.digest in ("", self._digest):
            return
        try:
            self._model = read_files(settings.model, settings.digest)
            if self._writer and not self._digest:
                self._writer.carry(self._model)
            self._digest = settings.digest
        except (InputError, OSError) as error:
            self.get_logger().warning(f"cannot copy the {settings.role}'s model: {error}")

    def _save_if_due(self, now: bool = False) -> None:
        if self._box and self._stop and (now or time.monotonic() > self._stop[0]):
            self._saver.submit(self._save, self._box.contents(), self._stop[1])
            self._stop = None

    def _save(self, entries: list[Entry], cause: str) -> None:
        try:
            bag = black_box.save(entries, self._stops, cause, self._kept_gb, self._model)
            self._saved, self._failure = str(bag), ""
            self.get_logger().warning(f"stopped: {cause}; the last 10 s are in {self._saved}")
        except (OSError, Pc3Error) as error:
            self._failure = f"cannot save the last 10 s: {error}"
            self.get_logger().error(self._failure)

    def _health(self) -> Health:
        recorder, subscriptions = self._recorder, [self._camera.subscription, *self._others]
        missing = [s.topic_name for s in subscriptions if not s.get_publisher_count()]
        level, message = (WARN, f"waiting for {missing[0]}") if missing else (OK, "recording")
        if recorder and recorder.dropped:
            level, message = WARN, "the disk is too slow, so messages were dropped"
        if recorder and recorder.unreadable:
            level, message = (
                WARN,
                f"frames that are not pictures were left out: {recorder.unreadable}",
            )
        if failure := (recorder and recorder.failure) or self._failure:
            level, message = ERROR, failure
            self.get_logger().error(failure, throttle_duration_sec=30)
        counts = {"written": recorder.written, "dropped": recorder.dropped} if recorder else {}
        return Health(
            level, message, {"missing": " ".join(missing), "last_stop": self._saved, **counts}
        )


def _parsed(channel: Channel[Any], data: bytes) -> Any:
    try:
        return channel.read(deserialize_message(data, channel.message))
    except InputError:
        return None


def main() -> int:
    os.nice(5)  # the control loop comes first
    return spin(lambda: [RecorderNode()], LINGER)


if __name__ == "__main__":
    sys.exit(main())
