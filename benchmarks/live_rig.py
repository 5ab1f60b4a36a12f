"""The nodes of robot.launch.py on a simulated rig, with a hand on everything that can go wrong."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Float64MultiArray
from std_srvs.srv import SetBool

from benchmarks.probe import Probe
from pc3 import names
from pc3.control.safety import reasons
from pc3.messages import read_image
from pc3_ros.common.topics import APPLIED, EVERY, NEWEST, writer
from pc3_ros.launch.graph import SIM_NAMESPACE, Robot, Simulation
from pc3_ros.nodes.watchdog_node import SILENT

RELAYED = "relayed"


class LiveRig:
    """Frames pass through `tamper(frame, stamp)`, which gives a message or None."""

    def __init__(self, probe: Probe, rig: str, model: str, motor: str = "", **options) -> None:
        self.probe, self.stops = probe, probe.folder / "stops"
        self.tamper: Callable = writer.image
        self._relay = probe.node.create_publisher(Image, RELAYED, EVERY)
        probe.node.create_subscription(Image, names.IMAGE, self._on_frame, NEWEST)
        self.estop = probe.node.create_publisher(Bool, names.ESTOP, EVERY)
        self.outputs = probe.listen(
            Float64MultiArray, names.COMMANDS, lambda m: (time.monotonic(), m.data[0])
        )
        self.commands = probe.listen(APPLIED.message, APPLIED.topic, APPLIED.read)
        sim = Simulation(rig, model).nodes(arm=False)[0]
        if motor:
            sim.remappings.append((names.COMMANDS, motor))
        robot = Robot(
            model, image=RELAYED, stops=str(self.stops), namespace=SIM_NAMESPACE, **options
        )
        self.processes = probe.start([sim, *robot.nodes()])

    def _on_frame(self, message: Image) -> None:
        if (relayed := self.tamper(*read_image(message))) is not None:
            self._relay.publish(relayed)

    def ask_to_arm(self) -> SetBool.Response:
        return self.probe.call(SetBool, names.ARM, data=True)

    def arm(self) -> None:
        """Returns once it has been driving for a moment."""
        self.commands.clear()
        self.probe.until(
            lambda: [c.reason for c in self.commands[-10:]] == [""] * 10,
            lambda: (not self.commands or self.commands[-1].reason) and self.ask_to_arm(),
        )

    def suffer(self, fault: "Fault") -> tuple[str, float]:
        """Arm and cause a fault. Returns the stop's cause, and the seconds to a safe output.

        It strikes just as the nodes are handling a command.
        """
        self.arm()
        self.commands.clear()
        began = time.monotonic()
        with fault.inject(self):
            self.probe.until(lambda: any(command.reason for command in self.commands))
            self.probe.wait(0.1)
        driven = max(when for when, value in self.outputs if value)
        safe = min(when for when, _ in self.outputs if when > driven)
        return next(command.reason for command in self.commands if command.reason), safe - began


class Fault(NamedTuple):
    inject: Callable[[LiveRig], AbstractContextManager]
    cause: str
    periods: float  # within which the output must be safe


def camera(spoil: Callable) -> Callable:
    """`spoil(frame, stamp, first)`, where `first` is the frame at which the fault began."""

    @contextmanager
    def inject(rig: LiveRig) -> Iterator[None]:
        kept = {}
        rig.tamper = lambda frame, stamp: spoil(frame, stamp, kept.setdefault(0, frame))
        yield
        rig.tamper = writer.image

    return inject


def signalled(executable: str, number: int) -> Callable:
    @contextmanager
    def inject(rig: LiveRig) -> Iterator[None]:
        rig.processes[executable].send_signal(number)
        yield
        rig.processes[executable].send_signal(signal.SIGCONT)

    return inject


@contextmanager
def emergency(rig: LiveRig) -> Iterator[None]:
    rig.estop.publish(Bool(data=True))
    yield
    rig.estop.publish(Bool(data=False))


AT_ONCE = 2  # periods: a fault in the frames is seen with the next one
PASSING = {
    "silent camera": Fault(camera(lambda *_: None), reasons.NO_FRAMES, 5),
    "frozen picture": Fault(camera(lambda _, t, first: writer.image(first, t)), reasons.FROZEN, 10),
    "covered camera": Fault(
        camera(lambda f, t, _: writer.image(np.minimum(f, 9), t)), reasons.WRONG_VIEW, 10
    ),
    "stamps jump": Fault(
        camera(lambda f, t, _: writer.image(f, t + 10**9)), reasons.STAMPS, AT_ONCE
    ),
    "emergency stop": Fault(emergency, reasons.EMERGENCY, 1),
    "hung encoder": Fault(signalled("encoder_node", signal.SIGSTOP), reasons.NO_FRAMES, 5),
    "hung planner": Fault(signalled("planner_node", signal.SIGSTOP), reasons.NO_PLAN, 5),
    "hung watchdog": Fault(signalled("watchdog_node", signal.SIGSTOP), "no word from watchdog", 5),
    "hung command node": Fault(signalled("command_node", signal.SIGSTOP), SILENT, 5),
}
FATAL = {
    "killed command node": Fault(signalled("command_node", signal.SIGKILL), SILENT, 5),
    "SIGINT": Fault(signalled("command_node", signal.SIGINT), "the command node got SIGINT", 1),
    "SIGTERM": Fault(signalled("command_node", signal.SIGTERM), "the command node got SIGTERM", 1),
}
