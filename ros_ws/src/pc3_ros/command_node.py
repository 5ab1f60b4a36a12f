"""Latents and plans -> the actuator. The only node that can make anything move."""

import array
import sys
import time

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool

from pc3.bundle import load_manifest
from pc3.control.commander import DISARMED, STOPPED, Commander
from pc3.control.signals import Command, Latent, Plan
from pc3_ros.diagnostics import ERROR, OK, WARN, Health, report_health, steady_timer
from pc3_ros.parameters import declare, declare_model
from pc3_ros.process import spin
from pc3_ros.topics import APPLIED, ARM, COMMANDS, EVERY, LATENT, PLAN, Bus
from pc3_ros.turns import Turns

LINGER = 0.1  # seconds for the last zero to get out, before its publisher goes


class CommandNode(LifecycleNode):
    """Silent unless active. Active and disarmed, it sends zeros; `pc3/arm` lets plans through."""

    def __init__(self, bus: Bus) -> None:
        super().__init__("command_node")
        manifest = load_manifest(declare_model(self))
        autostart = declare(self, "autostart", True, "Configure and activate, still disarmed")
        self._commander = Commander(manifest)
        self._active = self._was_armed = False
        simulated = self.get_parameter("use_sim_time").value
        self._now = self._stamp if simulated else time.monotonic_ns
        self._output = Float64MultiArray()
        self._actuator = self.create_publisher(Float64MultiArray, COMMANDS, EVERY)
        self._publish_applied = bus.publisher(self, APPLIED)
        self._turns = Turns(self)
        # First, so that a plan is taken in before a latent that is waiting beside it.
        bus.subscribe(self, PLAN, self._on_plan)
        bus.subscribe(self, LATENT, self._on_latent)
        self.create_service(SetBool, ARM, self._on_arm)
        steady_timer(self, manifest.period / 2, self._watch)
        report_health(self, self._health)
        if autostart:
            self.trigger_configure()
            self.trigger_activate()
        # A process's first log line takes most of a period, so it must not be the one on arming.
        self.get_logger().info(f"disarmed until {self.resolve_service_name(ARM)} is called")

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._active = True
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        self._send(self._commander.disarm(self._stamp()))
        self._active = False
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_deactivate

    def close(self) -> None:
        self.on_deactivate(None)
        time.sleep(LINGER)

    def _on_plan(self, plan: Plan) -> None:
        self._commander.accept(plan)
        self._turns.answered(plan.stamp)

    def _on_latent(self, latent: Latent) -> None:
        self._turns.take(
            latent.stamp, lambda: self._send(self._commander.command(latent, self._now()))
        )

    def _watch(self) -> None:
        if self._commander.is_stale(self._now()):
            self._send(self._commander.time_out(self._stamp()))

    def _on_arm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        refusal = ""
        if not request.data:
            self._send(self._commander.disarm(self._stamp()))
        else:
            refusal = self._commander.arm(self._now()) if self._active else "the node is not active"
        response.success = not refusal
        response.message = refusal or ("armed" if request.data else DISARMED)
        return response

    def _send(self, command: Command) -> None:
        if not self._active:
            return
        self._output.data = array.array("d", command.action.tobytes())
        self._actuator.publish(self._output)
        self._publish_applied(command)
        if self._was_armed != self._commander.armed:
            self._was_armed = self._commander.armed
            self.get_logger().info("armed" if self._was_armed else self._commander.why_disarmed)

    def _stamp(self) -> int:
        return int(self.get_clock().now().nanoseconds)

    def _health(self) -> Health:
        commander = self._commander
        level, message = OK, "armed"
        if not commander.armed:
            message = commander.why_disarmed
            level = ERROR if message.startswith(STOPPED) else WARN
        values = {
            "active": self._active,
            "input": commander.fault(self._now()) or "healthy",
            "late_plans": commander.late_plans,
        }
        return Health(level, message, values)


def main() -> int:
    return spin(lambda: [CommandNode(Bus())])


if __name__ == "__main__":
    sys.exit(main())
