"""Latents and plans -> the actuator. The only node that can make anything move."""

import sys
import time
from functools import partial
from typing import Any

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from std_srvs.srv import SetBool, Trigger

from pc3 import names
from pc3.bundle.bundle import Bundle
from pc3.control.adaptation.nudges import PROBE, PULSE, Nudge
from pc3.control.camera_clock import too_slow
from pc3.control.commander import Commander
from pc3.control.safety.reasons import DISARMED, NO_FRAMES, NO_PLAN, NUDGES, STOPPED
from pc3.control.signals import SECOND, Command, Latent, Plan
from pc3.support.errors import InputError
from pc3_ros.common.diagnostics import ERROR, OK, WARN, Health, report_health
from pc3_ros.common.node_setup import NodeSetup
from pc3_ros.common.parameters import declare
from pc3_ros.common.process import spin
from pc3_ros.common.timers import Alarm
from pc3_ros.common.topics import APPLIED, EVERY, LATENT, PLAN, REQUEST, Bus, publish_last
from pc3_ros.nodes.interlocks import COMMANDER, Interlocks
from pc3_ros.nodes.turns import Turns

STARVED = 3  # control periods without a latent, after which the planner is not to blame
REPEAT = 1.5  # control periods after which a command is sent again, to keep watchdogs fed


class CommandNode(LifecycleNode):
    """Silent unless active. Then it sends the safe value, until `pc3/arm` lets plans through."""

    def __init__(self, bus: Bus) -> None:
        super().__init__(COMMANDER)
        setup = NodeSetup(self)
        autostart = declare(self, "autostart", True, "Configure and activate, still disarmed")
        brake = None
        if getattr(setup.loop, "region", None):  # only then is Numba worth its time to load
            from pc3.control.safety.brake import Brake

            brake = Brake(Bundle.load(setup.model).adjusted(setup.hardware))
        self._commander = Commander(setup.loop, setup.hardware, brake)
        self._loop = setup.loop
        self._active = self._was_armed = self._was_nudging = False
        self._repeat = REPEAT * setup.loop.period
        self._simulated = self.get_parameter("use_sim_time").value
        self._now = self._stamp if self._simulated else time.monotonic_ns
        self._latent_came = self._now()
        self._drive, self._action, self._delay = setup.drive, self._commander.guard.safe, 0
        self._actuator = self.create_publisher(self._drive.type, names.COMMANDS, EVERY)
        self._publish_applied = bus.publisher(self, APPLIED)
        self._turns = Turns(self)
        self._alarm = Alarm(self, self._repeat, self._watch)
        self._interlocks = Interlocks(
            self, setup, self._commander.interlocks, self._stop_if_overdue
        )
        # First, so that a plan is taken in before a latent that is waiting beside it.
        bus.subscribe(self, PLAN, self._on_plan)
        bus.subscribe(self, LATENT, self._on_latent)
        if not setup.model:
            bus.subscribe(self, REQUEST, self._on_request)
        self.create_service(SetBool, names.ARM, self._on_arm)
        self.create_service(Trigger, names.PULSE, partial(self._on_nudge, PULSE))
        self.create_service(Trigger, names.ADAPT, partial(self._on_nudge, PROBE))
        report_health(self, self._health)
        setup.announce("command")
        if autostart:
            self.trigger_configure()
            self.trigger_activate()
        # A process's first log line takes most of a period, so it must not be the one on arming.
        self.get_logger().info(f"disarmed until {self.resolve_service_name(names.ARM)} is called")

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._active = True
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        self._send(self._commander.disarm(self._stamp()))
        self._active = False
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_deactivate

    def _LifecycleNodeMixin__change_state(self, transition_id: int) -> TransitionCallbackReturn:
        """Jazzy would let a request for an impossible transition end the process."""
        if transition_id not in (one[0] for one in self._state_machine.available_transitions):
            return TransitionCallbackReturn.ERROR
        return super()._LifecycleNodeMixin__change_state(transition_id)  # type: ignore[misc,no-any-return]

    def close(self, cause: str) -> None:
        self._send(self._commander.stop(self._stamp(), f"the command node {cause}"))
        if self._active:
            publish_last(self._actuator, self._output())

    suspend = close

    def _on_plan(self, plan: Plan) -> None:
        self._commander.accept(plan, self._arrival(plan.stamp))
        self._turns.answered(plan.stamp)

    def _on_latent(self, latent: Latent) -> None:
        self._latent_came, self._delay = self._now(), latent.delay

        def answer() -> None:
            self._send(self._commander.command(latent, self._arrival(latent.stamp)))

        self._turns.take(latent.stamp, answer)

    def _on_request(self, request: Command) -> None:
        self._latent_came = self._now()
        self._send(self._commander.direct(request, self._now()))

    def _watch(self) -> None:
        self._interlocks.check_silence()
        # A simulated clock can stand still, and then nothing would ever be overdue.
        if not self._stop_if_overdue() and self._active and not self._simulated:
            self._actuator.publish(self._output())
        self._set_alarm()

    def _set_alarm(self) -> None:
        seconds = self._repeat
        if self._commander.driving and not self._turns.enabled:
            own = (self._commander.deadline - self._now()) / SECOND
            seconds = min(seconds, own, self._interlocks.deadline - time.monotonic())
        self._alarm.set(seconds)

    def _stop_if_overdue(self) -> bool:
        if cause := self._commander.overdue(self._now()):
            # An encoder can hang between giving a latent to this node and to the planner.
            starved = self._now() - self._latent_came > STARVED * self._loop.period * SECOND
            cause = NO_FRAMES if cause == NO_PLAN and starved else cause
            self._send(self._commander.stop(self._stamp(), cause, self._now()))
        return bool(cause)

    def _on_arm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        refusal = ""
        if request.data:
            refusal = self._unready() or self._too_slow() or self._commander.arm(self._now())
        else:
            self._send(self._commander.disarm(self._stamp()))
        response.success = not refusal
        response.message = refusal or ("armed" if request.data else DISARMED)
        return response

    def _on_nudge(
        self, nudge: Nudge, _: Trigger.Request, response: Trigger.Response
    ) -> Trigger.Response:
        try:
            if nudge is PROBE:
                self._loop.check_family()
            response.message = self._unready() or self._commander.nudge(nudge, self._now())
        except InputError as error:
            response.message = str(error)
        response.success = not response.message
        return response

    def _unready(self) -> str:
        self._interlocks.check_publishers()
        self._interlocks.check_silence()
        return "" if self._active else "the node is not active"

    def _too_slow(self) -> str:
        """It forbids only arming: a pulse is how the delay is measured."""
        slow = too_slow(self._delay, self._interlocks.expected_delay)
        return slow and (self._commander.refusal(self._now()) or slow)

    def _output(self) -> Any:
        return self._drive.write(self._action, self._stamp)

    def _send(self, command: Command) -> None:
        if not self._active:
            return
        self._action = command.action
        self._actuator.publish(self._output())
        self._publish_applied(command)
        self._set_alarm()
        cut = self._was_nudging and command.reason not in (
            "",
            *NUDGES,
            self._commander.why_disarmed,
        )
        self._was_nudging = command.reason in NUDGES
        if cut:
            self.get_logger().info(STOPPED + command.reason)
        if self._was_armed != self._commander.armed:
            self._was_armed = self._commander.armed
            self.get_logger().info("armed" if self._was_armed else self._commander.why_disarmed)

    def _stamp(self) -> int:
        return int(self.get_clock().now().nanoseconds)

    def _arrival(self, stamp: int) -> int:
        """In lock-step no time passes, though /clock may come after the message."""
        return stamp if self._turns.enabled else self._now()

    def _health(self) -> Health:
        commander = self._commander
        level, message = OK, "armed"
        if not commander.armed:
            message = commander.why_disarmed
            level = ERROR if message.startswith(STOPPED) else WARN
        values = {
            "active": self._active,
            "input": commander.refusal(self._now()) or self._too_slow() or "healthy",
            "late_plans": commander.late_plans,
        }
        return Health(level, message, values)


def main() -> int:
    return spin(lambda: [CommandNode(Bus())], frames=False)


if __name__ == "__main__":
    sys.exit(main())
