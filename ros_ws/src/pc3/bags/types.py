"""Message types. A bag need carry the definitions only of those that are not standard."""

from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)
from rosbags.typesys.store import Typestore

from pc3.messages import Writer
from pc3.support.errors import InputError

IMAGES = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
VIDEOS = {  # with their fields, for bags from before rosbag2 stored definitions
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": (
        "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\n"
        "uint8 flags\nbool is_bigendian\nuint8[] data"
    ),
    "foxglove_msgs/msg/CompressedVideo": (
        "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
    ),
}
NUMBERS = tuple(
    f"std_msgs/msg/Float{bits}{kind}" for bits in (64, 32) for kind in ("MultiArray", "")
)
CLOCK = "rosgraph_msgs/msg/Clock"
IDL_HEADING = "=" * 80 + "\nIDL: "


@cache
def typestore(ros1: bool = False) -> Typestore:
    return get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)


@cache
def _standard(ros1: bool) -> frozenset[str]:
    return frozenset(typestore(ros1).fielddefs)


@cache
def define(kind: str, definition: str, ros1: bool) -> None:
    """Let `typestore` read a type, if the bag has a definition of it that can be parsed."""
    if kind in (standard := _standard(ros1)) or " " in kind:
        return
    definition, fields = definition or VIDEOS.get(kind, ""), {}
    with suppress(Exception):  # the parser has many; the type then stays unknown
        parts = [part.partition("\n")[2] for part in definition.split(IDL_HEADING)[1:]]
        parsed = map(get_types_from_idl, parts) if parts else [get_types_from_msg(definition, kind)]
        fields = {name: own for types in parsed for name, (_, own) in types.items() if definition}
    try:
        typestore(ros1).register({name: ([], fields[name]) for name in fields.keys() - standard})
    except (TypesysError, SyntaxError):
        raise InputError(f"the definition of {kind} is not valid, or not another bag's") from None


def serialise(message: Any) -> bytes:
    return bytes(typestore().serialize_cdr(message, message.__msgtype__))


writer = Writer(lambda name: typestore().types[name], np.ravel)
