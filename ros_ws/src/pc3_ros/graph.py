"""Which nodes make a simulation, and how they are wired. The launch file and `pc3 run` share it.

`ros2 launch` may run under another Python than the nodes, so this needs only the standard library.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, NamedTuple, Self

from pc3.errors import InputError
from pc3.files import shipped

SIM_NAMESPACE = "/sim"


class NodeSpec(NamedTuple):
    executable: str
    namespace: str
    parameters: dict[str, Any]
    remappings: list[tuple[str, str]]


def _option(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True)
class Simulation:
    rig: str = _option("cartpole", "A shipped rig's name, or a rig file")
    model: str = _option("", "A bundle's folder or a shipped model's name; empty for the rig's own")
    device: str = _option("auto", "Where the networks run: auto, cpu, cuda or webgpu")
    backend: str = _option("auto", "What computes the planner's dynamics: auto, compiled or onnx")
    seed: int = _option(0, "Fixes the start state and the sensor noise")
    lockstep: bool = _option(False, "Wait for the controller at each frame, and publish /clock")
    composed: bool = _option(False, "Run encoder, planner and command node in one process")
    episode: bool = _option(False, "Stop after one scored episode")

    @classmethod
    def from_text(cls, texts: Mapping[str, str]) -> Self:
        """From launch arguments."""
        values: dict[str, Any] = {}
        for option in fields(cls):
            text = texts[option.name]
            kind: type = type(option.default)
            try:
                truth = {"true": True, "false": False}
                values[option.name] = truth[text.lower()] if kind is bool else kind(text)
            except (KeyError, ValueError):
                valid = "true or false" if kind is bool else "a whole number"
                raise InputError(f"{option.name} must be {valid}, not {text!r}") from None
        return cls(**values)

    def nodes(self, **sim_parameters: Any) -> list[NodeSpec]:
        model = self.model or Path(self.rig).stem
        shared = {"model": model, "use_sim_time": self.lockstep, "lockstep": self.lockstep}
        encoder = shared | {"device": self.device}
        # In lock-step no time passes while planning, and a cut would make runs differ.
        planner = encoder | {"backend": self.backend} | ({"deadline": 0.0} if self.lockstep else {})
        sim = {name: getattr(self, name) for name in ("rig", "seed", "lockstep", "episode")}
        parameters = {"sim_node": sim | {"model": model} | sim_parameters}
        if self.composed:
            parameters |= {"controller_node": planner}
        else:
            parameters |= {"encoder_node": encoder, "planner_node": planner, "command_node": shared}
        # A robot on this host must not take a simulation's health for its own.
        remappings = [("/diagnostics", f"{SIM_NAMESPACE}/diagnostics")]
        return [NodeSpec(name, SIM_NAMESPACE, p, remappings) for name, p in parameters.items()]

    @staticmethod
    def environment() -> dict[str, str]:
        """Variables that keep every node to shared memory, unless PC3_NETWORK=open."""
        if os.environ.get("PC3_NETWORK") == "open":
            return {}
        profile = str(shipped("config") / "fastdds.xml")
        if not Path(profile).is_file():  # Fast DDS would fall back to multicast
            raise InputError(f"the Fast DDS profile {profile} is missing; install again")
        return {
            "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
            "FASTDDS_DEFAULT_PROFILES_FILE": profile,
            # Its name up to Jazzy. Later releases warn about it.
            "FASTRTPS_DEFAULT_PROFILES_FILE": "" if _is_after_jazzy() else profile,
            "SKIP_DEFAULT_XML_FILE": "1",
            # Any other range makes the middleware add its own UDP transport.
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
            "ROS_LOCALHOST_ONLY": "0",
            "ROS_STATIC_PEERS": "",
            "ROS_DISCOVERY_SERVER": "",
            "ROS2_EASY_MODE": "",
        }


def _is_after_jazzy() -> bool:
    found = next(iter(distributions(name="rclpy")), None)
    return found is not None and int(found.version.split(".")[0]) >= 9
