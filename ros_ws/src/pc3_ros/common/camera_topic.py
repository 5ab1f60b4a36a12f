"""Subscribing to a camera, whether its topic is raw or compressed."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CompressedImage, Image

from pc3 import names
from pc3_ros.common.timers import steady_timer
from pc3_ros.common.topics import NEWEST

KINDS = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}


class CameraTopic:
    """Goes by the topic's name until a publisher says what it is."""

    def __init__(
        self, node: Node, callback: Callable[..., None], qos: QoSProfile = NEWEST, raw: bool = False
    ) -> None:
        self._node, self._callback, self._qos, self._raw = node, callback, qos, raw
        self.name = node.resolve_topic_name(names.IMAGE)
        compressed = self.name.endswith("/compressed")
        self._subscribe(f"sensor_msgs/msg/{'Compressed' * compressed}Image")
        steady_timer(node, 0.25, self._follow)

    def why_silent(self) -> str:
        publishers = self._node.get_publishers_info_by_topic(self.name)
        silence = f"no frames on {self.name}, which has {len(publishers)} publisher(s)"
        if wrong := [p.topic_type for p in publishers if p.topic_type not in KINDS]:
            return f"{silence} of {wrong[0]}, not of images"
        if publishers:
            return f"{silence}: it has stopped, or its frames are too large for its transport"
        others = [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if KINDS.keys() & kinds and self._node.count_publishers(topic)
            if not topic.endswith((names.DEBUG_IMAGE, names.GOAL))
        ]
        return f"{silence}; there are images on {', '.join(others[:5])}" if others else silence

    def _subscribe(self, kind: str) -> None:
        self.kind = kind
        self.subscription: Any = self._node.create_subscription(
            KINDS[kind], names.IMAGE, self._callback, self._qos, raw=self._raw
        )

    def _follow(self) -> None:
        if not self.subscription.get_publisher_count():
            offered = {p.topic_type for p in self._node.get_publishers_info_by_topic(self.name)}
            if self.kind not in offered and (other := offered & KINDS.keys()):
                self._node.destroy_subscription(self.subscription)
                self._subscribe(other.pop())
