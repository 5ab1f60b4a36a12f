"""The graph of robot.launch.py, driving a simulated rig."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray

from benchmarks import firmware_rig
from benchmarks.live_rig import FATAL, PASSING, LiveRig
from pc3 import names
from pc3.bags.recording import Recording
from pc3.control.safety import reasons
from pc3.testing import assert_replays
from pc3_ros.common.topics import EVERY, LATENT, PLAN, writer
from pc3_ros.launch.graph import Robot


@pytest.mark.own_network
def test_each_fault_stops_it_names_its_cause_and_saves_a_bag(probe, slowed):
    rig, faults = (
        LiveRig(probe, *slowed("pendulum")),
        [*PASSING.values(), FATAL["killed command node"]],
    )
    for fault in faults:
        rig.commands.clear()
        probe.until(lambda: len(rig.commands) > 20)
        assert all(command.reason for command in rig.commands), "it drove again unasked"
        before = set(rig.stops.glob("[0-9]*"))
        assert rig.suffer(fault)[0] == fault.cause
        assert rig.outputs[-1][1] == 0
        probe.until(lambda before=before: set(rig.stops.glob("[0-9]*")) - before)
    assert (
        "/dev/shm/fast" not in Path(f"/proc/{rig.processes['watchdog_node'].pid}/maps").read_text()
    )
    bags = {}
    for bag in sorted(rig.stops.glob("[0-9]*")):
        metadata = yaml.safe_load((bag / "metadata.yaml").read_text())[
            "rosbag2_bagfile_information"
        ]
        bags[metadata["custom_data"]["cause"]] = bag
    assert bags.keys() >= {fault.cause for fault in faults}
    assert 10 <= metadata["duration"]["nanoseconds"] / 1e9 <= 10.6  # its order is only rough
    for cause in reasons.WRONG_VIEW, faults[-1].cause:  # the last begins in mid-run
        result = assert_replays(bags[cause])
        assert result.checked["encoder"] > 20 + 4 * result.unchecked.get("encoder", 0)


def test_it_arms_only_when_nothing_forbids_it(probe, slowed):
    hardware = probe.folder / "rig.yaml"
    drive = {"kind": "force", "unit": "Nm", "low": -0.33, "high": 0.33, "safe": 0.01}
    hardware.write_text(json.dumps({"actuators": {"motor": drive}, "joint_limits": {"x": [-1, 1]}}))
    rig = LiveRig(probe, *slowed("pendulum"), hardware=str(hardware))

    def refuses(cause):
        probe.until(lambda: rig.commands and cause in rig.commands[-1].reason)
        answer = rig.ask_to_arm()
        assert (answer.success, cause in answer.message) == (False, True), answer.message
        assert rig.outputs[-1][1] == 0.01

    refuses("no word from x on joint_states")
    joints, state = (
        probe.node.create_publisher(JointState, names.JOINT_STATES, EVERY),
        JointState(name=["x"], position=[0.0]),
    )
    probe.node.create_timer(0.02, lambda: joints.publish(state))
    rig.arm()
    state.position[0] = 1.5
    refuses("x is at 1.5, outside [-1, 1]")
    state.position[0] = 0

    rig.arm()
    rig.estop.publish(Bool(data=True))
    probe.wait(0.5)
    refuses(reasons.EMERGENCY)
    rig.estop.publish(Bool(data=False))

    rig.arm()
    rival = probe.node.create_publisher(Float64MultiArray, names.COMMANDS, EVERY)
    refuses("probe also publishes on /sim/effort_controller/commands")
    probe.node.destroy_publisher(rival)

    rig.tamper = lambda frame, stamp: writer.image(np.roll(frame, 60, 1), stamp)
    refuses("the view is not the model's")
    rig.tamper = lambda frame, stamp: (
        None if stamp // 40_000_000 % 2 else writer.image(frame, stamp)
    )
    probe.wait(1)
    assert "frames a second by its stamps, and the model needs 25" in rig.ask_to_arm().message


@pytest.mark.parametrize("restamp", [lambda t: 0, lambda t: t - 400_000_000], ids=["zero", "old"])
def test_swings_up_on_wrong_stamps_at_another_size_and_replays(probe, slowed, restamp):
    rig = LiveRig(probe, *slowed("pendulum"), record=str(probe.folder / "bag"))
    rig.tamper = lambda frame, stamp: writer.image(cv2.resize(frame, (480, 360)), restamp(stamp))
    reports = probe.listen(DiagnosticArray, "diagnostics", lambda message: message.status[0])
    probe.until(lambda: any(r.message.startswith("using arrival times") for r in reports))
    hold(rig)
    rig.processes["recorder_node"].terminate()
    probe.until(lambda: rig.processes["recorder_node"].poll() is not None)
    assert assert_replays(probe.folder / "bag").checked["command"] > 100


def hold(rig):
    """Arm, and wait until the simulator has reported the goal for a second."""
    in_goal = rig.probe.listen(
        DiagnosticArray,
        "diagnostics",
        lambda m: {v.key: v.value for v in m.status[0].values}.get("in_goal"),
    )
    rig.arm()
    rig.probe.until(
        lambda: [x for x in in_goal if x][-3:] == ["True"] * 3,
        lambda: rig.commands[-1].reason and rig.arm(),  # a stalled machine rightly stops it
    )


def test_the_goal_and_the_weights_change_while_it_balances(probe, slowed, plant):
    plant.reset(0, "goal")
    plant.data.joint("slider").qpos = 0.3
    cv2.imwrite(str(probe.folder / "there.jpg"), plant.render()[..., ::-1])
    cv2.imwrite(str(probe.folder / "dark.png"), 0 * plant.render())
    rig = LiveRig(probe, *slowed("cartpole"), record=str(probe.folder / "bag"))
    aims = probe.listen(PLAN.message, PLAN.topic, lambda m: json.loads(m.header.frame_id)["aim"])
    codes = probe.listen(LATENT.message, LATENT.topic, lambda m: LATENT.read(m).state[:3])
    hold(rig)

    def change(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return probe.call(
            SetParameters, "planner_node/set_parameters", parameters=parameters
        ).results[0]

    rig.commands.clear()
    before = len(codes) - 1
    assert "does not show the scene" in change("goal", str(probe.folder / "dark.png")).reason
    assert "greater than 0" in change("weights.action", -1).reason
    assert change("weights.action", 0.2).successful
    assert change("goal", str(probe.folder / "there.jpg")).successful
    probe.until(lambda: aims[-1] == 1)
    probe.wait(5)
    assert not any(command.reason for command in rig.commands)
    rig.processes["recorder_node"].terminate()
    probe.until(lambda: rig.processes["recorder_node"].poll() is not None)
    with Recording(probe.folder / "bag") as recording:
        *_, aim = (s.aim for _, s in recording.signals() if getattr(s, "role", "") == "planner")
    assert aim.weights.action == 0.2
    assert (
        np.linalg.norm(codes[-1] - aim.code) < 0.2 < 0.6 < np.linalg.norm(codes[before] - aim.code)
    )
    assert assert_replays(probe.folder / "bag").unchecked.get("planner", 0) < 10


@pytest.mark.skipif(not shutil.which("micropython"), reason="needs micropython")
def test_the_firmware_swings_the_cart_pole_up_and_reconnects_disarmed(probe, slowed):
    board = probe.stack.enter_context(closing(firmware_rig.Board(probe.folder, slowed=2)))
    rig = LiveRig(probe, *slowed("cartpole"), motor="motor", serial=str(board.port))
    motor = probe.node.create_publisher(Float64MultiArray, "motor", EVERY)
    probe.node.create_timer(0.008, lambda: motor.publish(Float64MultiArray(data=[10 * board.duty])))
    noise = probe.node.create_timer(0.3, lambda: board.garble(np.random.default_rng(0).bytes(40)))
    hold(rig)
    noise.cancel()

    def stops(cause):
        probe.until(lambda: rig.commands[-1].reason.startswith(cause))
        assert board.duty == 0
        assert not rig.ask_to_arm().success

    for pin, cause in (
        (firmware_rig.LIMIT, "a limit switch"),
        (firmware_rig.ESTOP, reasons.EMERGENCY),
    ):
        rig.arm()
        board.press(pin)
        stops(cause)
        board.press(pin, False)
    rig.arm()
    board.unplug()
    stops("cannot use the serial port")
    rig.commands.clear()
    board.plug_in()
    probe.until(lambda: rig.commands and rig.commands[-1].reason.startswith(reasons.STOPPED))
    assert all(command.reason for command in rig.commands)
    assert board.duty == 0
    rig.arm()
    probe.until(lambda: board.duty != 0)
    rig.processes["serial_node"].kill()
    probe.until(lambda: board.duty == 0 and rig.commands[-1].reason == "no word from serial")


def test_a_planner_with_another_model_keeps_it_from_arming(probe, first_release):
    rig = LiveRig(probe, "cartpole", "cartpole", part="rig")
    probe.start(Robot(str(first_release), part="planner", namespace="/sim").nodes())
    probe.until(lambda: "the planner node has another model" in rig.ask_to_arm().message)


def test_a_constant_offset_of_the_stamps_does_not_pass_for_delay(probe, slowed):
    rig = LiveRig(probe, *slowed("cartpole"))
    rig.tamper = lambda frame, stamp: writer.image(frame, stamp - 60_000_000)
    latents = probe.listen(LATENT.message, LATENT.topic, LATENT.read)
    probe.until(lambda: len(latents) > 20)
    assert latents[-1].delay < 40_000_000
    hold(rig)
