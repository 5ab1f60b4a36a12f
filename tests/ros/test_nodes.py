"""The nodes as separate processes, seen from outside."""

import itertools
import shutil
import signal
import subprocess
from contextlib import closing

import numpy as np
import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, ListParameters
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Float64MultiArray, Int16
from std_srvs.srv import SetBool, Trigger

from benchmarks import firmware_rig
from pc3.control.safety.reasons import (
    BRAKING,
    DISARMED,
    EMERGENCY,
    GENTLE,
    NO_FRAMES,
    NO_PLAN,
    NOT_FINITE,
    STOPPED,
)
from pc3.control.signals import Latent, Plan
from pc3.names import ARM, COMMANDS, ESTOP, IMAGE, INTERLOCK, PULSE
from pc3_ros.common.topics import APPLIED, EVERY, LATENT, PLAN, RECENT, Bus, writer
from pc3_ros.launch.graph import SIM_NAMESPACE, Robot, Simulation

T = 20_000_000


def only(*executables, **options):
    return [node for node in Simulation(**options).nodes() if node.executable in executables]


def of_a_robot(executable, model="cartpole", **options):
    nodes = Robot(model, namespace=SIM_NAMESPACE, **options).nodes()
    return [node for node in nodes if node.executable == executable]


def push(latents, plans, stamp, state=0.0, delay=0):
    arrays = np.zeros((21, 7)), np.full((20, 1), 0.5), np.ones((20, 1, 7))
    latents(Latent(stamp, np.full(7, state), True, 0, None, delay=delay))
    plans(Plan(stamp, stamp + T, T, *arrays, 0.0, None, 0, 1, ""))


class Driver:
    """Stands in for the encoder and the planner, with a plan of a steady 5 N."""

    def __init__(self, probe, model):
        self.probe, self.state, self.step, self.delay = probe, 0.0, 0, 0
        self.process = probe.start(only("command_node", model=str(model)))["command_node"]
        self.forces = probe.listen(Float64MultiArray, COMMANDS, lambda message: message.data[0])
        self.reasons = probe.listen(
            APPLIED.message, APPLIED.topic, lambda m: APPLIED.read(m).reason
        )
        self.latents, self.plans = (Bus().publisher(probe.node, c) for c in (LATENT, PLAN))
        self.timer = probe.node.create_timer(0.02, self.tick)
        self.until_reason(DISARMED)

    def tick(self):
        self.step += 1
        push(self.latents, self.plans, self.step * T, self.state, self.delay)

    def until_reason(self, reason):
        self.reasons.clear()
        self.probe.until(lambda: self.reasons[-3:] == [reason] * 3 and self.forces)

    def arm(self):
        self.probe.until(
            lambda: self.forces[-1] == 5, lambda: self.probe.call(SetBool, ARM, data=True)
        )


@pytest.fixture
def driver(probe, format1):
    """With a model that has no region, and so neither starts gently nor brakes."""
    return Driver(probe, format1 / "cartpole")


def test_a_rig_with_end_stops_starts_gently_and_is_braked_when_the_frames_end(probe, bundle):
    driver = Driver(probe, "cartpole")
    driver.arm()
    assert next(filter(None, driver.forces)) == 3.5 and GENTLE in driver.reasons
    driver.timer.cancel()
    driver.reasons.clear()
    moving = bundle.samples[0].copy()
    moving[3:6] = 0.8 * np.array(bundle.manifest.region.normals[0])
    driver.latents(Latent((driver.step + 1) * T, moving, True, 0, None))
    probe.until(lambda: driver.reasons[-1:] == [NO_FRAMES] and driver.forces[-1] == 0)
    assert 1 < driver.reasons.count(BRAKING) <= 31


def test_torque_needs_arming_and_stops_on_every_fault(probe, driver):
    def disarm():
        probe.call(SetBool, ARM, data=False)

    assert not any(driver.forces)
    driver.arm()
    assert probe.call(SetBool, ARM, data=False).success
    driver.until_reason(DISARMED)
    assert driver.forces[-1] == 0

    driver.arm()
    driver.timer.cancel()
    driver.until_reason(NO_FRAMES)
    assert driver.forces[-1] == 0
    refusal = probe.call(SetBool, ARM, data=True)
    assert (refusal.success, refusal.message) == (False, NO_FRAMES)
    driver.timer.reset()
    driver.until_reason(STOPPED + NO_FRAMES)
    assert driver.forces[-1] == 0

    driver.delay = 5 * T
    probe.until(lambda: "takes 100 ms" in probe.call(SetBool, ARM, data=True).message, disarm)

    driver.delay = 0
    driver.arm()
    driver.state = np.nan
    driver.until_reason(NOT_FINITE)
    assert driver.forces[-1] == 0
    assert set(driver.forces) == {0, 5}

    driver.state, driver.delay = 0.0, 5 * T  # which a pulse is there to measure
    probe.until(lambda: probe.call(Trigger, PULSE).success)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_the_last_command_before_exit_is_zero(probe, driver, number):
    driver.arm()
    driver.process.send_signal(number)
    probe.until(lambda: driver.process.poll() is not None)
    assert (driver.process.returncode, driver.forces[-1]) == (0, 0)


def test_a_terminal_suspends_it_at_zero_and_it_resumes_disarmed(probe, driver):
    process = psutil.Process(driver.process.pid)
    for number in signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU:
        driver.arm()
        process.send_signal(number)
        probe.until(lambda: process.status() == psutil.STATUS_STOPPED and driver.forces[-1] == 0)
        driver.forces.clear()
        process.resume()
        driver.reasons.clear()
        probe.until(lambda: len(driver.reasons) > 10 and driver.reasons[-1].startswith(STOPPED))
        assert not any(driver.forces)


@pytest.mark.skipif(not shutil.which("nft"), reason="needs nftables")
@pytest.mark.own_network
def test_an_emergency_stop_whose_packet_is_lost_still_holds(probe, driver):
    estop = probe.node.create_publisher(Bool, ESTOP, EVERY)  # as ROS makes one by default
    driver.arm()
    for pressed in True, False:
        probe.until(
            lambda pressed=pressed: (driver.reasons[-1] == EMERGENCY) == pressed,
            lambda pressed=pressed: estop.publish(Bool(data=pressed)),
        )
    drop = "table ip lossy { chain input { type filter hook input priority 0; policy drop; }; }"
    subprocess.run(["nft", drop], check=True)
    estop.publish(Bool(data=True))
    subprocess.run(["nft", "delete table ip lossy"], check=True)
    probe.wait(0.1)
    driver.until_reason(EMERGENCY)
    assert probe.call(SetBool, ARM, data=True).message == EMERGENCY


def test_a_best_effort_emergency_stop_must_keep_talking(probe, driver):
    estop = probe.node.create_publisher(Bool, ESTOP, RECENT)
    repeating = probe.node.create_timer(0.1, lambda: estop.publish(Bool(data=False)))
    driver.arm()
    repeating.cancel()
    probe.until(lambda: "silent best-effort publisher" in driver.reasons[-1])
    assert not probe.call(SetBool, ARM, data=True).success
    repeating.reset()
    driver.arm()


def test_the_watchdog_holds_while_no_drive_takes_the_commands(probe):
    def holds(trouble):
        probe.until(lambda: troubles[-1:] == [trouble])

    troubles = probe.listen(DiagnosticStatus, INTERLOCK, lambda report: report.message)
    probe.start([*only("command_node"), *of_a_robot("watchdog_node")])
    holds("no drive listens on /sim/effort_controller/commands")
    probe.listen(Float64MultiArray, COMMANDS)
    holds("")

    state = KeyValue(key="effort_controller.state", value="inactive")  # as the manager words it
    status = DiagnosticStatus(hardware_id="ros2_control", values=[state])
    manager = probe.node.create_publisher(DiagnosticArray, "diagnostics", EVERY)
    timer = probe.node.create_timer(0.1, lambda: manager.publish(DiagnosticArray(status=[status])))
    holds("ros2_control's effort_controller is inactive")
    state.value = "active"
    holds("")
    timer.cancel()
    holds("ros2_control no longer reports on effort_controller")


def test_a_watchdog_beside_the_drive_outlives_the_launch(probe, driver):
    (launched,) = of_a_robot("watchdog_node")
    apart = launched._replace(remappings=[*launched.remappings, ("__node", "drive_watchdog_node")])
    reports = probe.listen(DiagnosticStatus, INTERLOCK, lambda r: (r.name, r.message))
    watchdog = probe.start([launched])["watchdog_node"]
    probe.until(lambda: ("watchdog", "") in reports)
    probe.start([apart])
    probe.until(lambda: ("drive_watchdog", "") in reports)
    driver.arm()
    for process in watchdog, driver.process:
        process.kill()
        process.wait()
    probe.until(lambda: driver.forces[-1] == 0)
    assert 5 in driver.forces


def test_a_drive_that_takes_pwm_is_driven_checked_and_guarded(probe, format1):
    belt = "{kind: force, unit: N, low: -10, high: 10, safe: 0.1, scale: 25.5}"
    hardware = probe.folder / "rig.yaml"
    hardware.write_text(f"{{actuators: {{belt: {belt}}}, message: std_msgs/Int16}}")
    troubles = probe.listen(DiagnosticStatus, INTERLOCK, lambda report: report.message)
    wrong = probe.node.create_subscription(Float64MultiArray, COMMANDS, print, EVERY)
    options = {"model": str(format1 / "cartpole"), "hardware": str(hardware)}  # no gentle start
    nodes = [of_a_robot(f"{n}_node", **options)[0] for n in ("command", "watchdog")]
    command_node = probe.start(nodes)["command_node"]
    probe.until(lambda: troubles and "takes std_msgs/msg/Float64MultiArray, not" in troubles[-1])
    probe.node.destroy_subscription(wrong)
    counts, requests = probe.listen(Int16, COMMANDS, lambda m: m.data), itertools.count(T, T)
    latents, plans = (Bus().publisher(probe.node, channel) for channel in (LATENT, PLAN))
    probe.node.create_timer(0.02, lambda: push(latents, plans, next(requests)))
    probe.until(lambda: counts[-1:] == [128], lambda: probe.call(SetBool, ARM, data=True))
    command_node.kill()
    command_node.wait()
    probe.until(lambda: counts[-1] == 3)
    assert set(counts) == {3, 128}


@pytest.mark.skipif(not shutil.which("micropython"), reason="needs micropython")
def test_the_serial_driver_takes_nothing_from_a_bags_player(probe):
    board = probe.stack.enter_context(closing(firmware_rig.Board(probe.folder, slowed=4)))
    troubles = probe.listen(DiagnosticStatus, INTERLOCK, lambda report: report.message)
    probe.start([*only("command_node"), *of_a_robot("serial_node", serial=str(board.port))])
    probe.until(lambda: troubles[-1:] == [""])
    player, duties = probe.node.create_publisher(Float64MultiArray, COMMANDS, EVERY), set()

    def play():
        player.publish(Float64MultiArray(data=[5.0]))
        duties.add(board.duty)

    probe.node.create_timer(0.002, play)
    probe.until(lambda: troubles.count("probe also publishes on /sim/" + COMMANDS) > 20)
    assert duties == {0}


def test_deactivating_zeroes_and_reactivating_does_not_arm(probe, driver):
    def change(transition):
        return probe.call(
            ChangeState, "command_node/change_state", transition=Transition(id=transition)
        )

    driver.arm()
    assert not change(Transition.TRANSITION_CONFIGURE).success
    assert change(Transition.TRANSITION_DEACTIVATE).success
    probe.until(lambda: driver.forces[-1] == 0)
    assert probe.call(GetState, "command_node/get_state").current_state.label == "inactive"
    assert probe.call(SetBool, ARM, data=True).message == "the node is not active"
    assert change(Transition.TRANSITION_ACTIVATE).success
    driver.until_reason(DISARMED)
    assert driver.forces[-1] == 0


def test_a_wrong_frame_size_gets_one_line_and_a_diagnostic(probe):
    probe.start(only("encoder_node"))
    reports = probe.listen(
        DiagnosticArray, "diagnostics", lambda message: message.status[0].message
    )
    probe.until(lambda: "no frames on /sim/camera/image_raw, which has 0 publisher(s)" in reports)
    camera = probe.node.create_publisher(Image, IMAGE, EVERY)
    frame = writer.image(np.zeros((1080, 1920, 3), np.uint8), 0)  # too big for DDS's defaults
    line = "the frame is 1920x1080, but the model was trained on 320x240, which is another shape"
    probe.until(lambda: reports.count(line) > 1, lambda: camera.publish(frame))
    assert (probe.folder / "encoder_node.log").read_text().count(line) == 1


@pytest.mark.parametrize(
    ("executable", "parameters", "cause"),
    [
        ("encoder_node", {"model": "nowhere"}, "no model 'nowhere'"),
        ("command_node", {"model": 3}, "parameter model must be of type str"),
        ("planner_node", {"deadline": -1}, "deadline must be 0 or more"),
        ("planner_node", {"starts": 5000}, "starts: Input should be less than or equal to 1024"),
        ("sim_node", {"rig": "acrobot"}, "unknown rig 'acrobot'"),
    ],
)
def test_a_bad_parameter_gets_one_line_and_status_2(probe, executable, parameters, cause):
    (node,) = only(executable)
    process = probe.start([node._replace(parameters=node.parameters | parameters)])[executable]
    assert process.wait(90) == 2
    log = (probe.folder / f"{executable}.log").read_text()
    assert cause in log.splitlines()[-1]
    assert "Traceback" not in log


def test_a_simulation_keeps_to_itself_and_obeys_a_disarm(probe):
    reasons = probe.listen(APPLIED.message, APPLIED.topic, lambda m: APPLIED.read(m).reason)
    reporters = probe.listen(DiagnosticArray, "diagnostics", lambda message: message.status[0].name)
    processes = probe.start(Simulation("pendulum").nodes())
    probe.until(lambda: "" in reasons and len(set(reporters)) == 4)

    assert not any(psutil.Process(p.pid).net_connections("inet") for p in processes.values())
    topics = {name for name, _ in probe.node.get_topic_names_and_types()}
    assert {t for t in topics if not t.startswith("/sim/")} <= {"/rosout", "/parameter_events"}
    for node in processes:
        names = probe.call(ListParameters, f"{node}/list_parameters").result.names
        names = [
            name for name in names if name not in ("use_sim_time", "start_type_description_service")
        ]
        described = probe.call(DescribeParameters, f"{node}/describe_parameters", names=names)
        assert names and all(descriptor.description for descriptor in described.descriptors)

    probe.call(SetBool, ARM, data=False)
    probe.until(lambda: reasons[-1] == DISARMED)
    reasons.clear()
    probe.until(lambda: len(reasons) > 25)
    assert "" not in reasons

    processes["planner_node"].terminate()
    probe.until(lambda: reasons[-1] == NO_PLAN)
