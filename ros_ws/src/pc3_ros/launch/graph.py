"""Which nodes make each graph, and how they are wired. The launch files and `pc3 run` share it.

`ros2 launch` may run under another Python than the nodes, so this needs only the standard library.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple, Self

from pc3 import names
from pc3.support.errors import InputError
from pc3_ros.launch.network import driver_environment, shared_memory_only

SIM_NAMESPACE, REPLAY_NAMESPACE = "/sim", "/replay"
RECORDED = "recorded/applied"
DRIVERS = {"usb_cam": "usb_cam_node_exe"}  # by package; others have a <package>_node
FROM_FILE = -1.0  # as a delay: the hardware file's, or else the model's

HELP = {
    "rig": "A shipped rig's name, or a rig file",
    "model": "A bundle's folder or a shipped model's name",
    "device": "Where the networks run: auto, cpu, cuda or webgpu",
    "backend": "What computes the planner's dynamics: auto, compiled or onnx",
    "planner": "ilqr, mppi or a family's policy; empty for the model's",
    "parameters": "A ROS parameter file, such as `pc3 tune` writes, for any other parameters",
    "seed": "Fixes the start state and the sensor noise",
    "composed": "Run encoder, planner and command node in one process",
    "delay": "Seconds from a frame to its command's effect; -1 for the hardware file's",
    "record": "A new folder to record a bag to",
    "compress": "Compress the bag, without loss",
    "jpeg": "Store the bag's frames as JPEG, in a tenth of the room",
    "image": "The camera's topic, raw or compressed",
    "commands": "The topic that the drive takes commands from",
    "namespace": "The nodes' namespace",
}


class NodeSpec(NamedTuple):
    executable: str
    namespace: str
    parameters: dict[str, Any]
    remappings: list[tuple[str, str]]
    package: str = "pc3_ros"


def _option(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True)
class Graph(ABC):
    """Each field is a launch argument."""

    @classmethod
    def arguments(cls) -> list[tuple[str, str, str]]:
        """Name, default and description."""
        return [
            (f.name, str(f.default), f.metadata.get("help") or HELP[f.name]) for f in fields(cls)
        ]

    @classmethod
    def from_text(cls, texts: Mapping[str, str]) -> Self:
        values: dict[str, Any] = {}
        for option in fields(cls):
            text = texts[option.name]
            kind: type = type(option.default)
            try:
                truth = {"true": True, "false": False}
                values[option.name] = truth[text.lower()] if kind is bool else kind(text)
            except (KeyError, ValueError):
                valid = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
                raise InputError(f"{option.name} must be {valid}, not {text!r}") from None
        return cls(**values)

    @abstractmethod
    def nodes(self) -> list[NodeSpec]: ...

    def environment(self) -> dict[str, str]:
        return shared_memory_only()

    def drivers(self) -> list[NodeSpec]:
        """Other packages' nodes, which only `ros2 launch` can find."""
        return []

    def driver_environment(self) -> dict[str, str]:
        return self.environment() or driver_environment()


@dataclass(frozen=True)
class Simulation(Graph):
    rig: str = "cartpole"
    model: str = _option("", HELP["model"] + "; empty for the rig's own")
    device: str = "auto"
    backend: str = "auto"
    seed: int = 0
    lockstep: bool = _option(False, "Wait for the controller at each frame, and publish /clock")
    composed: bool = False
    episode: bool = _option(False, "Stop after one scored episode")
    delay: float = _option(FROM_FILE, "Seconds of delay to allow for; -1 for the model's")
    record: str = ""
    compress: bool = False
    view: bool = _option(False, "Open MuJoCo's viewer")
    planner: str = ""
    parameters: str = ""
    jpeg: bool = False

    def nodes(self, **sim_parameters: Any) -> list[NodeSpec]:
        model = self.model or Path(self.rig).stem
        shared = {"model": model, "use_sim_time": self.lockstep, "lockstep": self.lockstep}
        parameters = _controller(self, shared)
        if self.lockstep:  # no time passes while planning, and a cut would make runs differ
            parameters["planner_node"]["deadline"] = 0.0
        if self.composed:
            parameters = {
                "controller_node": parameters["encoder_node"] | parameters["planner_node"]
            }
        sim = {name: getattr(self, name) for name in ("rig", "seed", "lockstep", "episode", "view")}
        sim |= {"model": model, "recorded": bool(self.record)} | sim_parameters
        if self.record:
            parameters["recorder_node"] = _recorder(self, self.record)
        return _place({"sim_node": sim} | parameters, SIM_NAMESPACE)


@dataclass(frozen=True)
class Robot(Graph):
    model: str = _option("", HELP["model"] + "; empty to collect bags for one")
    hardware: str = _option("", "A hardware file; empty for the model's own limits")
    image: str = names.IMAGE
    commands: str = names.COMMANDS
    camera: str = _option("", "For our camera node: a V4L2 device, its number, or a video file")
    serial: str = _option("", "The motor board's serial port; empty for ros2_control")
    parameters: str = ""
    device: str = "auto"
    backend: str = "auto"
    delay: float = FROM_FILE
    part: str = _option("all", "all; or planner on one host and rig on the other")
    stops: str = _option("~/.ros/pc3_stops", "A folder for a bag of the 10 s before each stop")
    record: str = ""
    compress: bool = False
    namespace: str = "/"
    planner: str = ""
    jpeg: bool = False
    driver: str = _option("", "A camera driver to start: usb_cam, or any PACKAGE/EXECUTABLE")

    def nodes(self) -> list[NodeSpec]:
        if not (self.model or self.hardware):
            raise InputError("give model:=DIR, or only hardware:=FILE for `pc3 collect`")
        if self.part not in ("all", "planner", "rig"):
            raise InputError(f"part must be all, planner or rig, not {self.part!r}")
        shared = {"model": self.model, "hardware": self.hardware}
        parameters = _controller(self, shared)
        if not self.model:
            del parameters["encoder_node"], parameters["planner_node"]
        parameters["command_node"]["interlocks"] = "watchdog" + " serial" * bool(self.serial)
        parameters["watchdog_node"] = shared
        parameters["recorder_node"] = {"stops": self.stops} | _recorder(self, self.record)
        if self.camera:
            parameters["camera_node"] = shared | {"source": self.camera}
        if self.serial:
            parameters["serial_node"] = shared | {"port": self.serial}
        here = {
            name: values
            for name, values in parameters.items()
            if self.part in ("all", "planner" if name == "planner_node" else "rig")
        }
        return _place(
            here, self.namespace, {names.IMAGE: self.image, names.COMMANDS: self.commands}
        )

    def environment(self) -> dict[str, str]:
        return environment_of(self.namespace)

    def drivers(self) -> list[NodeSpec]:
        if not self.driver or self.part == "planner":
            return []
        if self.camera:
            raise InputError("give camera:= for our camera node or driver:= for another, not both")
        package, _, executable = self.driver.partition("/")
        executable = executable or DRIVERS.get(package, f"{package}_node")
        raw = self.image.removesuffix("/compressed")
        topics = [("image_raw", raw), ("image_raw/compressed", f"{raw}/compressed")]
        return [NodeSpec(executable, f"/{self.namespace.strip('/')}", {}, topics, package)]


@dataclass(frozen=True)
class Record(Graph):
    bag: str = _option("", HELP["record"])
    compress: bool = False
    rig: str = _option("", "A rig to simulate and record; empty to record nodes that run already")
    model: str = _option("", "That rig's model; empty for its own")
    seed: int = 0
    namespace: str = _option("/", "Of the nodes that run already: /sim for a simulation")
    image: str = names.IMAGE
    commands: str = names.COMMANDS
    jpeg: bool = False

    def nodes(self) -> list[NodeSpec]:
        if not self.bag:
            raise InputError("give bag:=FOLDER")
        if self.rig:
            options: Any = {"record": self.bag, "compress": self.compress, "seed": self.seed}
            return Simulation(self.rig, self.model, episode=True, jpeg=self.jpeg, **options).nodes()
        recorder = {"recorder_node": _recorder(self, self.bag)}
        return _place(
            recorder, self.namespace, {names.IMAGE: self.image, names.COMMANDS: self.commands}
        )

    def environment(self) -> dict[str, str]:
        return environment_of(SIM_NAMESPACE if self.rig else self.namespace)


@dataclass(frozen=True)
class Replay(Graph):
    bag: str = _option("", "The bag to play")
    model: str = _option("", HELP["model"] + "; empty for the one that the bag carries")
    hardware: str = _option("", "The hardware file that the bag was made with, if any")
    device: str = "auto"
    backend: str = "auto"
    delay: float = FROM_FILE
    rate: float = _option(1.0, "How many times as fast as it was recorded")
    image_topic: str = _option("", "The bag's camera, if it has several")
    command_topic: str = _option("", "The bag's commands, if it has several")
    planner: str = ""

    def nodes(self) -> list[NodeSpec]:
        carried = Path(self.bag, names.CARRIED).expanduser()
        if not (self.bag and (self.model or carried.is_dir())):
            raise InputError("give bag:=BAG, and model:=DIR unless the bag's folder carries one")
        model = self.model or str(carried)
        shared = {"model": model, "hardware": self.hardware, "use_sim_time": True}
        played = {
            name: getattr(self, name) for name in ("bag", "rate", "image_topic", "command_topic")
        }
        parameters = {"player_node": played} | _controller(self, shared)
        nodes = _place(parameters, REPLAY_NAMESPACE, {"/clock": f"{REPLAY_NAMESPACE}/clock"})
        # The rig in the pictures was moved by the recorded commands, not by the new ones.
        nodes[1].remappings.append((names.APPLIED, RECORDED))
        return nodes


def environment_of(namespace: str) -> dict[str, str]:
    """What a program needs in order to see the nodes there. A robot's confine themselves."""
    closed = f"/{namespace.strip('/')}" in (SIM_NAMESPACE, REPLAY_NAMESPACE)
    return shared_memory_only() if closed else {}


def _controller(
    graph: Simulation | Robot | Replay, shared: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    delay = {} if graph.delay == FROM_FILE else {"delay": graph.delay}
    planner = {"planner": graph.planner} if graph.planner else {}
    return {
        "encoder_node": shared | {"device": graph.device} | delay,
        "planner_node": shared | {"device": graph.device, "backend": graph.backend} | planner,
        "command_node": dict(shared),
    }


def _recorder(graph: Simulation | Robot | Record, bag: str) -> dict[str, Any]:
    return {"bag": bag, "compress": graph.compress, "jpeg": graph.jpeg}


def remappings(namespace: str, topics: Mapping[str, str]) -> list[tuple[str, str]]:
    """A robot on this host must not take another graph's health for its own."""
    moved = {**topics, names.DIAGNOSTICS: f"/{namespace}/{names.DIAGNOSTICS}"}
    tidy = {old: re.sub("/+", "/", new) for old, new in moved.items()}
    return [(old, new) for old, new in tidy.items() if old != new]


def _place(
    parameters: Mapping[str, dict[str, Any]],
    namespace: str,
    topics: Mapping[str, str] | None = None,
) -> list[NodeSpec]:
    return [
        NodeSpec(name, f"/{namespace.strip('/')}", values, remappings(namespace, topics or {}))
        for name, values in parameters.items()
    ]
