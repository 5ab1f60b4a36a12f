"""The model and the hardware file that a node is started with, and announcing them."""

from functools import cached_property
from typing import Any

from rclpy.node import Node

from pc3.bundle.bundle import load_manifest, portable_name
from pc3.control.safety.limits import Hardware, load_hardware
from pc3.control.settings import Role, Settings
from pc3_ros.common.drive_message import DriveMessage
from pc3_ros.common.parameters import declare, declare_model
from pc3_ros.common.topics import SETTINGS, Bus


class NodeSetup:
    """With a hardware file and no model, `loop` is all there is: enough for `pc3 collect`."""

    def __init__(self, node: Node) -> None:
        self._node, self.model = node, declare_model(node)
        self._file = declare(node, "hardware", "", "A hardware file; empty for the model's limits")
        bare = self._file and not self.model
        self.loop = Hardware.load(self._file).loop() if bare else load_manifest(self.model)
        self.hardware = load_hardware(self._file, self.loop)
        self._publish: Any = None

    @cached_property
    def drive(self) -> DriveMessage:
        """Made on demand, because a planner's host need not have the drive's message type."""
        return DriveMessage(self.hardware)

    def announce(self, role: Role, **details: Any) -> None:
        self._publish = self._publish or Bus().publisher(self._node, SETTINGS)
        settings = Settings(
            role=role,
            model=self.model and portable_name(self.model),
            digest=self.loop.digest,
            actuators=self.hardware.limit(self.loop).actuators,
            hardware=self.hardware if self._file else None,
            **details,
        )
        self._publish(settings)
