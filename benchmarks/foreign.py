"""Writing recordings as other programs do: any message in a bag, video packets, and video files."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pc3.bags.types import VIDEOS

EPOCH = 1_750_000_000  # seconds
STORE = get_typestore(Stores.ROS2_JAZZY)  # apart from the one that reads
for kind, definition in VIDEOS.items():
    STORE.register(get_types_from_msg(definition, kind))
QUIET = {"libx265": {"x265-params": "log-level=none:pools=none"}}


def message(kind: str, *values: Any, **named: Any) -> Any:
    """`kind` is like `std_msgs/Int16`."""
    return STORE.types[kind.replace("/", "/msg/")](*values, **named)


def nanoseconds(seconds: float) -> int:
    return round(seconds * 1e6) * 1000


def header(seconds: float) -> Any:
    stamp = message("builtin_interfaces/Time", *divmod(nanoseconds(seconds), 10**9))
    return message("std_msgs/Header", stamp, "")


def write_bag(path: Path, entries: Iterable[tuple[str, float, Any]], storage: str = "MCAP") -> Path:
    """Each entry is a topic, its seconds of logging and a message. They keep their order."""
    with Writer(path, version=9, storage_plugin=StoragePlugin[storage]) as bag:
        connections = {}
        for topic, seconds, sent in entries:
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, sent.__msgtype__, typestore=STORE)
            data = STORE.serialize_cdr(sent, sent.__msgtype__)
            bag.write(connections[topic], nanoseconds(seconds), data)
    return path


def packets(
    frames: Iterable[np.ndarray], codec: str = "libx264", **options: str
) -> Iterator[tuple[int, np.ndarray]]:
    """Each packet with its frame's number, in the order in which the encoder gives them."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.time_base, encoder.options = Fraction(1, 30), QUIET.get(codec, {}) | options
    return ((p.pts, np.frombuffer(bytes(p), np.uint8)) for p in _encode(encoder, encoder, frames))


def write_video(path: Path, frames: Iterable[np.ndarray], rate: float, **options: str) -> Path:
    """H.264, with x264's defaults apart from `options`."""
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        for packet in _encode(stream, stream.codec_context, frames):
            file.mux(packet)
    return path


def repeat_video(source: Path, path: Path, copies: int) -> Path:
    """Its packets are only copied."""
    with av.open(source) as once, av.open(path, "w") as file:
        stream = file.add_stream_from_template(own := once.streams.video[0])
        kept = [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in once.demux(own) if p.size]
        for start in range(0, copies * own.duration, own.duration):
            for data, pts, dts, key in kept:
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = stream, own.time_base, key
                packet.pts, packet.dts = start + pts, start + dts
                file.mux(packet)
    return path


def _encode(encoder: Any, settings: Any, frames: Iterable[np.ndarray]) -> Iterator[Any]:
    for number, pixels in enumerate(frames):
        if not number:
            settings.height, settings.width = pixels.shape[:2]
            settings.pix_fmt, settings.thread_count = "yuv420p", 1
        frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
        frame.pts = number
        yield from encoder.encode(frame)
    yield from encoder.encode(None)
