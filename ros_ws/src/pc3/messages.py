"""Our signals <-> standard ROS messages. docs/ros.md gives the layout.

Messages are duck-typed, so that this needs no rclpy and serves a bag library as well.
What a signal came from travels as JSON in `header.frame_id`.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from pc3.arrays import Floats, Image
from pc3.control.signals import SECOND, Command, Latent, Plan
from pc3.errors import InputError
from pc3.vision.decode import decode

Message = Any

_PLAN_NOTES = "cost", "warm_start", "seed", "iterations", "backend"


class Writer:
    """Builds messages, given their classes by name and the sequence type of their arrays."""

    def __init__(
        self, types: Callable[[str], Callable[..., Message]], sequence: Callable[[Any], Any]
    ) -> None:
        self._types, self._sequence = types, sequence

    def image(self, frame: Image, stamp: int) -> Message:
        height, width, _ = frame.shape
        return self._types("sensor_msgs/msg/Image")(
            header=self._header(stamp, "camera"),
            height=height,
            width=width,
            encoding="rgb8",
            is_bigendian=0,
            step=3 * width,
            data=self._sequence(frame),
        )

    def latent(self, latent: Latent) -> Message:
        notes = {
            "explained": latent.explained,
            "surprise": latent.surprise,
            "applied": latent.applied,
        }
        return self._joint_state(latent.stamp, notes, position=latent.state)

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
        self, stamp: int, notes: dict[str, Any], position: Any = (), effort: Any = ()
    ) -> Message:
        return self._types("sensor_msgs/msg/JointState")(
            header=self._header(stamp, json.dumps(notes)),
            name=[],
            position=self._doubles(position),
            velocity=self._doubles(()),
            effort=self._doubles(effort),
        )

    def _header(self, stamp: int, frame_id: str) -> Message:
        return self._types("std_msgs/msg/Header")(stamp=self.time(stamp), frame_id=frame_id)

    def _doubles(self, values: Any) -> Any:
        return self._sequence(np.asarray(values, np.float64))


def read_time(time: Message) -> int:
    return int(time.sec) * SECOND + int(time.nanosec)


def read_image(message: Message) -> tuple[Image, int]:
    frame = decode(message.data, message.encoding, message.width, message.height, message.step)
    return frame, read_time(message.header.stamp)


def read_latent(message: Message) -> Latent:
    with _notes(message, "latent") as notes:
        return Latent(read_time(message.header.stamp), _floats(message.position), **notes)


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
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"the message is not a PC3 {kind}: {error}") from None
