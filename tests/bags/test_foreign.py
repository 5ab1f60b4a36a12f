"""Commands in any message, frames in any form, and MCAP files that rosbag2 did not write."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import CompressionType, IndexType
from mcap.writer import Writer as McapWriter
from rosbags.typesys import get_types_from_msg

from benchmarks.foreign import STORE, header, message, packets, write_bag
from pc3 import InputError
from pc3.bags.recording import Frame, Recording
from pc3.bags.roles import role_of
from pc3.bags.timeline import read_timeline
from pc3.bags.types import serialise, typestore, writer
from pc3.support.field_path import parse_path

COUNT, NONE = 24, np.zeros(0)
SHADES = 20 + 8 * np.arange(COUNT)
PICTURES = np.broadcast_to(SHADES.astype(np.uint8)[:, None, None, None], (COUNT, 64, 64, 3)).copy()
TIMES = 1 + np.arange(COUNT) / 25
CAMERA = [
    ("/cam", t, writer.image(p, round(1e9 * t))) for t, p in zip(TIMES, PICTURES, strict=True)
]
STORE.register(get_types_from_msg("uint8 STOP=0\nuint8 mode\nfloat32[2] duty", "lab/msg/Motors"))


def vector(x=0.0, z=0.0):
    return message("geometry_msgs/Vector3", x, 0.0, z)


def joints(u, names=("pole", "cart"), position=NONE):
    efforts = np.array([u * (name == "cart") for name in names], float)
    return message("sensor_msgs/JointState", header(0), list(names), position, NONE, efforts)


def trajectory(u):
    soon = message("builtin_interfaces/Duration", 0, 1000 * u)
    point = message("trajectory_msgs/JointTrajectoryPoint", *[NONE] * 3, np.array([u], float), soon)
    return message("trajectory_msgs/JointTrajectory", header(0), ["cart"], [point])


def wrench(u):
    inside = message("geometry_msgs/Wrench", vector(), vector(z=u))
    return message("geometry_msgs/WrenchStamped", header(1 + u / 25), inside)


def actions(path, make, topic=None, storage="MCAP"):
    commands = [("/motor/cmd", t + 0.001, make(u)) for u, t in enumerate(TIMES)]
    with Recording(write_bag(path, CAMERA + commands, storage), None, topic) as recording:
        found = read_timeline(recording, lambda frame: None).actions
        replayed = [s.action for _, s in recording.signals() if not isinstance(s, Frame)]
        assert np.array_equal(found, replayed)
        return recording.command_fields, found.T.tolist()


@pytest.mark.parametrize(
    ("make", "field"),
    [
        (lambda u: message("std_msgs/Int16", u), "data"),
        (lambda u: message("geometry_msgs/Twist", vector(u), vector()), "linear.x"),
        (lambda u: joints(u, ("pole", "cart")[:: (-1) ** u]), "effort[cart]"),
        (wrench, "wrench.torque.z"),
        (trajectory, "points[0].effort[cart]"),
        (lambda u: message("lab/Motors", 1, np.array([0, u], "f")), "duty[1]"),
    ],
)
def test_the_command_is_found_in_any_message(tmp_path, make, field):
    for storage in "MCAP", "SQLITE3":
        assert actions(tmp_path / storage, make, None, storage) == ([field], [[*range(COUNT)]])


def test_a_type_that_the_bag_does_not_define_is_named(tmp_path):
    commands = [("/cmd", t, message("std_msgs/Int16", 1)) for t in TIMES]
    (file,) = write_bag(tmp_path / "old", CAMERA + commands, "SQLITE3").glob("*.db3")
    with closing(sqlite3.connect(file)) as database:
        database.executescript("UPDATE topics SET type = 'lab/msg/Old' WHERE name = '/cmd';")
    words = "no usable definition of lab/msg/Old, the type of /cmd"
    with Recording(file) as recording, pytest.raises(InputError, match=words):
        read_timeline(recording, lambda frame: None)


def test_fields_are_named_where_several_change(tmp_path):
    def make(u):
        return joints(u, position=np.array([-u, 2.0 * u]))

    with pytest.raises(InputError, match=r"as in --command-topic '/motor/cmd\.effort\[cart\]'"):
        actions(tmp_path / "none", make)
    with pytest.raises(InputError, match=r"force is not a number.*it has position\[pole\]"):
        actions(tmp_path / "wrong", make, "/motor/cmd.force")
    with pytest.raises(InputError, match=r"no message of /motor/cmd has effort\[arm\]"):
        actions(tmp_path / "absent", make, "/motor/cmd.effort[arm]")
    _, found = actions(tmp_path / "two", make, "motor/cmd.effort[1],position[pole]")
    assert found == [[*range(COUNT)], [*range(0, -COUNT, -1)]]


def test_names_tell_commands_from_sensors():
    for role, names in {
        "command": "/cmd_vel /effort_controller/commands motorPWM u1 /position_cmd",
        "sensor": "/joint_states /pendulum/angle /cmd_feedback tau_meas1 /ft_sensor/force",
        "unknown": "/torque /data /cumulative",
    }.items():
        assert {role_of(name) for name in names.split()} == {role}


@given(st.lists(st.sampled_from([*"a.[]0 -", "99", "é", "b1"])).map("".join))
def test_any_path_is_parsed_whole_or_refused(path):
    try:
        steps = parse_path(path)
    except InputError as error:
        assert "is not a path" in str(error) or "must be under" in str(error)
    else:
        assert len(steps) >= 1 and all(step.field in path for step in steps)
        assert path.count("]") == sum(step.item is not None for step in steps)


def shades(path):
    with Recording(path) as recording:
        frames = list(recording.only_frames())
        found = [frame.picture().mean() for frame in frames]
        return [frame.stamp / 1e9 for frame in frames], found, recording.bag.damage


def as_video(kind, label, time, data):
    if kind == "foxglove_msgs/CompressedVideo":
        return message(kind, header(time).stamp, "", data, label)
    if kind == "sensor_msgs/CompressedImage":
        return message(kind, header(time), label, data)
    return message(kind, header(time), 64, 64, label, 0, 0, False, data)


@pytest.mark.parametrize(
    ("kind", "codec", "label"),
    [
        ("ffmpeg_image_transport_msgs/FFMPEGPacket", "libx264", "libx264"),
        ("ffmpeg_image_transport_msgs/FFMPEGPacket", "libx265", "hevc;nv12;bgr8"),
        ("foxglove_msgs/CompressedVideo", "libx265", "h265"),
        ("foxglove_msgs/CompressedVideo", "libvpx-vp9", "vp9"),
        ("sensor_msgs/CompressedImage", "libx264", "h264"),
    ],
)
def test_video_packets_give_their_frames_in_order_with_their_stamps(tmp_path, kind, codec, label):
    sent = [as_video(kind, label, TIMES[n], data) for n, data in packets(PICTURES, codec, crf="8")]
    entries = list(zip(["/cam"] * COUNT, TIMES + 0.2, sent, strict=True))
    stamps, found, damage = shades(write_bag(tmp_path / "bag", entries))
    assert (stamps, found) == (pytest.approx(TIMES), pytest.approx(SHADES, abs=3)) and not damage


def test_a_video_joined_late_starts_at_its_next_key_frame(tmp_path):
    sent = packets(PICTURES, g="10", tune="zerolatency", sc_threshold="0", crf="8")
    kind = "sensor_msgs/CompressedImage"
    entries = [("/cam", TIMES[n], as_video(kind, "h264", TIMES[n], data)) for n, data in sent]
    _, found, damage = shades(write_bag(tmp_path / "late", entries[3:]))
    assert found == pytest.approx(SHADES[10:], abs=3)
    assert damage == ["/cam: 7 packets of the video give no picture"]
    with pytest.raises(InputError, match="it has no key frame"):
        shades(write_bag(tmp_path / "short", entries[3:9]))


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_sensors_bits_fill_the_range_and_a_dark_frame_stays_dark(tmp_path, bits):
    def mono16(time, shade):
        data = np.full(64, shade << (bits - 8), "<u2").view(np.uint8)
        return message("sensor_msgs/Image", header(time), 8, 8, "mono16", 0, 16, data)

    entries = [("/cam", t, mono16(t, shade)) for t, shade in enumerate([200, 3, 90], 1)]
    assert shades(write_bag(tmp_path / "bag", entries))[1] == [200, 3, 90]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_chunking": False},
        {"use_statistics": False, "compression": CompressionType.LZ4},
        {"index_types": IndexType.NONE, "repeat_channels": False, "repeat_schemas": False},
        {"index_types": IndexType.CHUNK, "use_summary_offsets": False, "chunk_size": 9999},
    ],
)
@pytest.mark.parametrize("profile", ["ros2", "ros1", ""])
def test_any_valid_mcap_file_is_read_whole(tmp_path, options, profile):
    kind, ros1 = "sensor_msgs/msg/Image", profile == "ros1"
    with (path := tmp_path / "run.mcap").open("wb") as file:
        out = McapWriter(file, **options)
        out.start(profile)
        schema = out.register_schema(kind.replace("/msg", "/msg" * (not ros1)), "", b"")
        camera = out.register_channel("/cam", "ros1" if ros1 else "cdr", schema)
        notes = out.register_channel("/cmd", "protobuf", out.register_schema("a.B", "x", b"\xff"))
        untyped = out.register_channel("/notes", "json", 0)
        out.add_attachment(0, 0, "rig.yaml", "text/plain", b"{}")
        for number, (_, _, image) in enumerate(CAMERA):
            data = (
                bytes(typestore().cdr_to_ros1(serialise(image), kind)) if ros1 else serialise(image)
            )
            for channel, payload in (camera, data), (notes, b"\0"), (untyped, b"{}"):
                out.add_message(channel, number, payload, number)
        out.finish()
    assert shades(path) == (pytest.approx(TIMES), SHADES.tolist(), [])
    path.write_bytes(path.read_bytes()[:-3])
    _, found, (damage,) = shades(path)
    assert found == SHADES.tolist() and "cut short" in damage
