"""A MuJoCo rig behind a camera topic and a command topic. It arms its own command node."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.msg import CompressedImage, Image
from std_srvs.srv import SetBool

from pc3.analysis.live_episode import LiveEpisode
from pc3.bundle.bundle import load_manifest
from pc3.control.safety.limits import load_hardware
from pc3.control.safety.reasons import DISARMED, EMERGENCY, STOPPED
from pc3.control.signals import Command
from pc3.names import ARM, COMMANDS, IMAGE
from pc3.sim.mujoco_plant import MujocoPlant
from pc3.sim.rig_file import load_rig
from pc3.sim.task import check_model_fits
from pc3.sim.viewer import Viewer
from pc3.support.errors import InputError, Pc3Error
from pc3.support.files import atomic
from pc3.vision.decode import decompress
from pc3_ros.common.diagnostics import OK, WARN, Health, collect_health, report_health
from pc3_ros.common.drive_message import DriveMessage
from pc3_ros.common.parameters import declare
from pc3_ros.common.process import Finished, spin
from pc3_ros.common.topics import APPLIED, EVERY, Bus, writer
from pc3_ros.launch.graph import SIM_NAMESPACE
from pc3_ros.launch.network import shared_memory_only
from pc3_ros.nodes.pacing import LockStep, WallClock

HOLD = "hold"  # a service that shows a hand holding the rig in its goal pose
PATIENCE = 300  # seconds that an episode waits for the controller, which may be compiling


class SimNode(Node):
    def __init__(self) -> None:
        super().__init__("sim_node", namespace=SIM_NAMESPACE)
        rig = load_rig(declare(self, "rig", "cartpole", "A shipped rig's name, or a rig file"))
        if model := declare(self, "model", "", "If given, refuse a rig that does not fit it"):
            check_model_fits(rig, load_manifest(model))
        hardware = declare(self, "hardware", "", "A hardware file, for the drive's message")
        self._drive = DriveMessage(load_hardware(hardware, rig.loop()))
        seed = declare(self, "seed", 0, "Fixes the start state and the sensor noise")
        if seed < 0:
            raise InputError(f"parameter seed must be 0 or more, not {seed}")
        lockstep = declare(self, "lockstep", False, "Wait for the controller, and publish /clock")
        scored = declare(self, "episode", False, "Stop after one scored episode")
        self._result = declare(self, "result", "", "A file for that episode's result, as JSON")
        animation = declare(self, "animation", "", "A file for that episode's start, as a GIF")
        self._awaited = declare(self, "recorded", False, "Send no frame until a recorder hears all")
        self._auto_arm = declare(self, "arm", True, "Arm the command node, and again after a stop")
        self._plant = MujocoPlant(rig)
        self._plant.reset(seed)
        self._plant.render()  # the first frame compiles shaders
        viewed = declare(self, "view", False, "Open MuJoCo's viewer")
        self._viewer = Viewer(self._plant) if viewed else None
        self._episode = None
        if scored:
            path = Path(animation) if animation else None
            self._episode = LiveEpisode(self._plant, rig.success, seed, path)
        self._launched = time.monotonic()
        self._arrived = 0
        self._controller = "has not answered"
        self._camera = self.create_publisher(
            CompressedImage if rig.disturbances.jpeg else Image, IMAGE, EVERY
        )
        # Before `applied`, which says what frame the command that precedes it answered.
        self.create_subscription(self._drive.type, COMMANDS, self._on_command, EVERY)
        Bus().subscribe(self, APPLIED, self._on_applied)
        self._held, self._seed = False, seed
        self.create_service(SetBool, HOLD, self._on_hold)
        self._arm: Any = self.create_client(SetBool, ARM)
        self._arming: Future | None = None
        self._has_armed = False
        self._pace = (LockStep if lockstep else WallClock)(self, self._plant, seed, self._capture)
        self._reports = collect_health(self)
        report_health(self, self._health)

    def close(self, _: str) -> None:
        if self._viewer:
            self._viewer.close()
        self._plant.close()

    def _capture(self, stamp: int, step: int | None) -> bool:
        """Publish the camera's view. `step` counts from the episode's start, once it has one."""
        missing = self._reports.get("recorder_node", {}).get("missing", "this node")
        self._awaited &= bool(missing)
        if self._episode and step is None and time.monotonic() - self._launched > PATIENCE:
            waited = (
                f"the recorder has not found {missing}"
                if self._awaited
                else f"the controller {self._controller}"
            )
            raise Pc3Error(f"not armed after {PATIENCE} s: {waited}")
        sent = None if self._awaited else self._plant.transmit()
        if self._held:
            sent = self._plant.as_sent(self._plant.held_up(self._seed))
        message = None if sent is None else writer.image(sent, stamp)
        if self._episode and step is not None:
            frame = decompress(sent) if isinstance(sent, bytes) else sent
            if self._episode.observe(step, frame, self._pace.action):
                self._arm.call_async(SetBool.Request(data=False))  # or its end would be a fault
                self._finish(self._episode.finish() | {"diagnostics": self._reports})
            if message:
                self._episode.timing.sent(stamp, time.monotonic_ns())
        if message:
            self._camera.publish(message)
        if self._viewer:
            self._viewer.show()
        return message is not None

    def _on_hold(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._held, response.success = request.data, True
        return response

    def _on_command(self, message: Any) -> None:
        self._arrived = time.monotonic_ns()
        action = self._drive.read(message)
        if np.isfinite(action).all():
            self._pace.apply(action)
        else:
            self.get_logger().error(f"ignoring the command {action}", throttle_duration_sec=10)

    def _on_applied(self, command: Command) -> None:
        self._controller = f"reports {command.reason!r}" if command.reason else "is armed"
        if self._episode:
            self._episode.timing.answered(command, self._arrived or time.monotonic_ns())
        self._arrived = 0
        # Arm at the start and after a fault has passed, but stay disarmed if a user asked for it.
        wanted = command.reason.startswith(STOPPED) or (
            command.reason == DISARMED and not self._has_armed
        )
        wanted &= self._auto_arm and EMERGENCY not in command.reason
        if wanted and self._pace.ready() and not self._arming and self._arm.service_is_ready():
            self._arming = self._arm.call_async(SetBool.Request(data=True))
            self._arming.add_done_callback(lambda future: self._on_armed(future, command))
        if not self._arming:
            self._pace.answered(command)

    def _on_armed(self, future: Future, command: Command) -> None:
        self._arming = None
        if future.result().success:
            if not self._has_armed:
                self._has_armed = True
                self._pace.armed()
            elif self._episode:
                self._episode.stops.append(command.reason.removeprefix(STOPPED))
        self._pace.answered(command)

    def _finish(self, result: dict[str, object]) -> None:
        self.get_logger().info(f"{result['outcome']}; latency in ms: {result['latency_ms']}")
        if self._result:
            with atomic(Path(self._result)) as scratch:
                scratch.write_text(json.dumps(result))
        raise Finished

    def _health(self) -> Health:
        level = OK if self._has_armed else WARN
        return Health(level, f"the controller {self._controller}", self._plant.truth()._asdict())


def main() -> int:
    os.environ.update(shared_memory_only())
    return spin(lambda: [SimNode()])


if __name__ == "__main__":
    sys.exit(main())
