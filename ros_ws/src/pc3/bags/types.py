"""Standard message types. We read no others, so a bag need not carry its definitions."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from pc3.messages import Writer

IMAGES = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
NUMBERS = tuple(
    f"std_msgs/msg/Float{bits}{kind}" for bits in (64, 32) for kind in ("MultiArray", "")
)


@cache
def typestore(ros1: bool = False) -> Typestore:
    return get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)


def serialise(message: Any) -> bytes:
    return bytes(typestore().serialize_cdr(message, message.__msgtype__))


writer = Writer(lambda name: typestore().types[name], np.ravel)
