"""The model and the hardware file that a node is started with, and announcing them."""

from typing import Any

from rclpy.node import Node

from pc3.bundle import load_manifest, portable_name
from pc3.control.settings import Role, Settings
from pc3.hardware.hardware_file import load_hardware
from pc3_ros.parameters import declare, declare_model
from pc3_ros.topics import SETTINGS, Bus


class NodeSetup:
    def __init__(self, node: Node) -> None:
        self._node, self.model = node, declare_model(node)
        self._file = declare(node, "hardware", "", "A hardware file; empty for the model's limits")
        self.manifest = load_manifest(self.model)
        self.hardware = load_hardware(self._file, self.manifest)
        self._publish: Any = None

    def announce(self, role: Role, **details: Any) -> None:
        self._publish = self._publish or Bus().publisher(self._node, SETTINGS)
        settings = Settings(
            role=role,
            model=portable_name(self.model),
            digest=self.manifest.digest,
            actuators=self.hardware.limit(self.manifest).actuators,
            hardware=self.hardware if self._file else None,
            **details,
        )
        self._publish(settings)
