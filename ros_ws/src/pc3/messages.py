"""Our signals <-> standard ROS messages. docs/ros.md gives the layout.

Messages are duck-typed, so that this needs no rclpy and serves a bag library as well.
What a signal came from travels as JSON in `header.frame_id`.
"""

import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from pc3.control.settings import Settings
from pc3.control.signals import SECOND, Command, Latent, Plan
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.vision.decode import BitDepth, decode, decompress

Message = Any

_PLAN_NOTES = "cost", "warm_start", "seed", "iterations", "backend", "aim", "took"
_LATENT_NOTES = (
    "explained",
    "surprise",
    "applied",
    "delay",
    "fault",
    "previous",
    "warp",
    "frame",
    "took",
    "task_code",
    "outside_family",
)


class Writer:
    """Builds messages, given their classes by name and the sequence type of their arrays."""

    def __init__(
        self, types: Callable[[str], Callable[..., Message]], sequence: Callable[[Any], Any]
    ) -> None:
        self._types, self._sequence = types, sequence

    def image(self, frame: Image | bytes, stamp: int, encoding: str = "rgb8") -> Message:
        """An `Image`, or for the bytes of a JPEG a `CompressedImage`."""
        header = self._header(stamp, "camera")
        if isinstance(frame, bytes):
            data = self._sequence(np.frombuffer(frame, np.uint8))
            kind = self._types("sensor_msgs/msg/CompressedImage")
            return kind(header=header, format="jpeg", data=data)
        height, width, channels = frame.shape
        return self._types("sensor_msgs/msg/Image")(
            header=header,
            height=height,
            width=width,
            encoding=encoding,
            is_bigendian=0,
            step=channels * width,
            data=self._sequence(frame),
        )

    def latent(self, latent: Latent) -> Message:
        notes = {name: getattr(latent, name) for name in _LATENT_NOTES}
        ahead = () if latent.ahead is None else latent.ahead
        return self._joint_state(latent.stamp, notes, position=latent.state, velocity=ahead)

    def settings(self, settings: Settings) -> Message:
        return self._types("std_msgs/msg/String")(data=settings.model_dump_json())

    def command(self, command: Command) -> Message:
        notes = {"latent": command.latent, "plan": command.plan, "reason": command.reason}
        return self._joint_state(command.stamp, notes, effort=command.action)

    def plan(self, plan: Plan) -> Message:
        point = self._types("trajectory_msgs/msg/JointTrajectoryPoint")
        steps = zip(plan.states, [*plan.actions, ()], [*plan.gains, ()], strict=True)
        points = [
            point(
                positions=self._doubles(state),
                velocities=self._doubles(gains),
                accelerations=self._doubles(()),
                effort=self._doubles(action),
                time_from_start=self.time(plan.start - plan.stamp + i * plan.period, "Duration"),
            )
            for i, (state, action, gains) in enumerate(steps)
        ]
        notes = json.dumps({name: getattr(plan, name) for name in _PLAN_NOTES})
        return self._types("trajectory_msgs/msg/JointTrajectory")(
            header=self._header(plan.stamp, notes), joint_names=[], points=points
        )

    def time(self, nanoseconds: int, kind: str = "Time") -> Message:
        sec, nanosec = divmod(nanoseconds, SECOND)
        return self._types(f"builtin_interfaces/msg/{kind}")(sec=sec, nanosec=nanosec)

    def _joint_state(
        self,
        stamp: int,
        notes: dict[str, Any],
        position: Any = (),
        velocity: Any = (),
        effort: Any = (),
    ) -> Message:
        return self._types("sensor_msgs/msg/JointState")(
            header=self._header(stamp, json.dumps(notes)),
            name=[],
            position=self._doubles(position),
            velocity=self._doubles(velocity),
            effort=self._doubles(effort),
        )

    def _header(self, stamp: int, frame_id: str) -> Message:
        return self._types("std_msgs/msg/Header")(stamp=self.time(stamp), frame_id=frame_id)

    def _doubles(self, values: Any) -> Any:
        return self._sequence(np.asarray(values, np.float64))


def read_time(time: Message) -> int:
    return int(time.sec) * SECOND + int(time.nanosec)


def read_stamp(message: Message) -> int:
    """Of a message of any type; 0 if it has none."""
    stamp = getattr(getattr(message, "header", message), "stamp", None)
    stamp = stamp or getattr(message, "timestamp", None)
    return read_time(stamp) if hasattr(stamp, "nanosec") else 0


def read_image(message: Message, narrow: BitDepth | None = None) -> tuple[Image, int]:
    """From an `Image` or a `CompressedImage`. Give all of one camera's the same `narrow`."""
    if hasattr(message, "format"):
        frame = decompress(message.data, message.format, narrow=narrow)
    else:
        layout = message.width, message.height, message.step, message.is_bigendian
        frame = decode(message.data, message.encoding, *layout, narrow)
    return frame, read_time(message.header.stamp)


def fingerprint(message: Message) -> int:
    """Names a frame whose stamp does not, by a sample of its bytes."""
    data = np.frombuffer(message.data, np.uint8)
    return zlib.crc32(data[:: len(data) // 2048 | 1].tobytes())


def read_latent(message: Message) -> Latent:
    with _notes(message, "latent") as notes:
        ahead = _floats(message.velocity) if len(message.velocity) else None
        return Latent(
            read_time(message.header.stamp), _floats(message.position), ahead=ahead, **notes
        )


def read_settings(message: Message) -> Settings:
    try:
        data = json.loads(message.data)
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"the message is not a PC3 node's settings: {error}") from None
    return Settings.parse(data, "a node's settings")


def read_command(message: Message) -> Command:
    with _notes(message, "command") as notes:
        return Command(read_time(message.header.stamp), np.array(message.effort), **notes)


def read_plan(message: Message) -> Plan:
    with _notes(message, "plan") as notes:
        stamp, points = read_time(message.header.stamp), message.points
        first, second = (read_time(point.time_from_start) for point in points[:2])
        if second <= first:
            raise ValueError("its times do not increase")
        states = _floats([point.positions for point in points])
        actions = _floats([point.effort for point in points[:-1]])
        gains = _floats([point.velocities for point in points[:-1]])
        gains = gains.reshape(*actions.shape, states.shape[1])
        return Plan(stamp, stamp + first, second - first, states, actions, gains, **notes)


def _floats(values: Any) -> Floats:
    return np.array(values, np.float32)


@contextmanager
def _notes(message: Message, kind: str) -> Iterator[dict[str, Any]]:
    try:
        yield json.loads(message.header.frame_id)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"the message is not a PC3 {kind}: {error}") from None
