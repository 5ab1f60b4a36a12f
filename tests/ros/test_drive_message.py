import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message

from pc3 import InputError
from pc3.control.safety.limits import Hardware
from pc3_ros.common.drive_message import DriveMessage


def laid_out(message, constants=None, **drive):
    motor = {"kind": "voltage", "low": -12, "high": 12, "safe": 0.1} | drive
    settings = {"actuators": {"motor": motor}, "message": message, "constants": constants or {}}
    return DriveMessage(Hardware.parse(settings, "rig.yaml"))


def sent(drive, volts):
    written = drive.write(np.array([volts]), lambda: 7 * 10**9)
    return deserialize_message(serialize_message(written), drive.type)


@pytest.mark.parametrize(
    ("kind", "field", "read"),
    [
        ("std_msgs/Float64MultiArray", "", lambda m: m.data[0]),
        ("std_msgs/msg/Int16", "", lambda m: m.data),
        ("std_msgs/Float32", "data", lambda m: m.data),
        ("std_msgs/Int32MultiArray", "data[1]", lambda m: m.data[1]),
        ("sensor_msgs/JointState", "effort[cart]", lambda m: m.name == ["cart"] and m.effort[0]),
        ("geometry_msgs/Twist", "linear.x", lambda m: m.linear.x),
        (
            "geometry_msgs/WrenchStamped",
            "wrench.torque.z",
            lambda m: m.header.stamp.sec == 7 and m.wrench.torque.z,
        ),
        (
            "trajectory_msgs/JointTrajectory",
            "points[0].effort[cart]",
            lambda m: (
                (m.header.stamp.sec, m.joint_names) == (0, ["cart"]) and m.points[0].effort[0]
            ),
        ),
    ],
)
def test_the_command_is_scaled_into_its_field_and_the_safe_value_is_known_again(kind, field, read):
    drive = laid_out(kind, field=field, scale=-21.25)
    assert read(sent(drive, 12)) == -255
    assert [drive.read(sent(drive, volts))[0] for volts in (-4, 0.1)] == [-4, 0.1]


def test_constants_fill_the_other_fields():
    constants = {"header.frame_id": "base", "points[0].time_from_start.nanosec": 2e7}
    kind = "trajectory_msgs/JointTrajectory"
    message = sent(laid_out(kind, constants, field="points[0].velocities[cart]"), 1)
    assert (message.header.frame_id, message.points[0].time_from_start.nanosec) == ("base", 2e7)


def test_a_message_of_another_length_is_no_command():
    drive = laid_out("std_msgs/Float64MultiArray")
    assert np.isnan([drive.read(drive.type(data=data)) for data in ([], [1.0, 2.0])]).all()


@pytest.mark.parametrize(
    ("kind", "settings", "words"),
    [
        ("Twist", {}, "such as geometry_msgs/Twist"),
        ("std_msgs/Int17", {}, "std_msgs/msg/Int17 is not found"),
        ("geometry_msgs/Twist", {}, "no field data; there are linear, angular"),
        ("geometry_msgs/Twist", {"field": "linear"}, "not a number"),
        ("geometry_msgs/Twist", {"field": "linear[0]"}, "linear is no array"),
        ("geometry_msgs/Twist", {"field": "linear..x"}, "is not a path"),
        ("sensor_msgs/JointState", {"field": "effort"}, r"as in effort\[0\]"),
        ("sensor_msgs/JointState", {"field": "position[0]"}, "no safe value"),
        ("std_msgs/Float64MultiArray", {"field": "data[cart]"}, "no list of joints"),
        ("std_msgs/UInt8", {}, "a uint8 cannot hold -12"),
        ("std_msgs/Int8", {"scale": 21.25}, "cannot hold -255"),
        ("std_msgs/Int16", {"scale": 0.1}, "too coarse"),
        ("std_msgs/Int16", {"scale": 0}, "scale"),
        ("std_msgs/Int16", {"constants": {"data": 1}}, "to itself"),
        ("geometry_msgs/Twist", {"field": "linear.x", "constants": {"linear.y": "a"}}, "cannot be"),
    ],
)
def test_a_layout_that_cannot_work_is_refused_at_the_start(kind, settings, words):
    with pytest.raises(InputError, match=words):
        laid_out(kind, **settings)
