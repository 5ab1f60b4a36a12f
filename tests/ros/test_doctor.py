import json
import os
import shlex
import subprocess
import sys

import cv2
import pytest
from sensor_msgs.msg import Image

from benchmarks import stock_camera
from benchmarks.live_rig import RELAYED, LiveRig
from pc3 import names
from pc3.control.safety import reasons
from pc3_cli.main import main
from pc3_ros.common.topics import NEWEST
from pc3_ros.launch import network
from pc3_ros.launch.graph import Robot, Simulation


def doctor(probe, *options):
    command = ["-m", "pc3_cli", "doctor", "--namespace", "/sim", "--seconds", "1", "--json"]
    process = subprocess.Popen([sys.executable, *command, *options], stdout=subprocess.PIPE)
    probe.until(lambda: process.poll() is not None)
    result = json.loads(process.communicate()[0])
    assert process.returncode == (not result["ok"])
    return {finding["check"]: finding for finding in result["findings"]}


def test_checks_a_rig_and_measures_its_delay(probe, rig_file):
    still = {"hinge": {"position": [3.14159, 3.14159]}}
    rig = LiveRig(
        probe, rig_file("cartpole", start=still, disturbances={"delay": 0.06}), "cartpole"
    )
    probe.until(lambda: rig.commands and rig.commands[-1].reason == reasons.DISARMED)
    found = doctor(probe, "--model", "cartpole", "--image", RELAYED, "--pulse", "--yes")
    assert all(found[check]["ok"] for check in ("camera", "QoS", "stamps", "view", "device"))
    assert found.keys() >= {"rate", "solve time"}
    assert found["delay"]["advice"].startswith("put `delay: 0.")
    assert {round(value, 6) for _, value in rig.outputs} == {0, 3, -3}
    assert rig.outputs[-1][1] == 0


def test_finds_a_compressed_camera_under_another_name_and_its_faults(probe, rig_file):
    rig = rig_file("pendulum", camera={"rate": 20}, disturbances={"jpeg": 80})
    probe.start(Simulation(rig).nodes()[:1])
    probe.until(lambda: probe.node.count_publishers("/sim/camera/image_raw"))
    assert (
        "there are images on /sim/camera/image_raw"
        in doctor(probe, "--image", "x")["camera"]["detail"]
    )
    found = doctor(probe, "--model", "cartpole")
    assert found["camera"]["detail"].endswith("320x240 compressed")
    assert "50 are needed" in found["rate"]["advice"]
    assert (found["view"]["ok"], found["view"]["detail"]) == (False, reasons.WRONG_VIEW)


def test_no_pulse_without_consent(capsys):
    assert main(["doctor", "--pulse"]) == 2
    assert "add --yes" in capsys.readouterr().err


def test_the_camera_node_plays_a_video_file(probe, bundle):
    video = cv2.VideoWriter(
        str(probe.folder / "é 1.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 50, (320, 240)
    )
    for _ in range(400):
        video.write(bundle.goal[..., ::-1].copy())
    video.release()
    frames = probe.listen(Image, names.IMAGE, qos=NEWEST)
    nodes = Robot("cartpole", camera=str(probe.folder / "é 1.avi"), namespace="/sim").nodes()
    probe.start([node for node in nodes if node.executable == "camera_node"])
    probe.until(lambda: frames)
    found = doctor(probe, "--model", "cartpole")
    assert found["view"]["ok"] and found["stamps"]["ok"]
    assert (frames[0].encoding, frames[0].width) == ("bgr8", 320)


def test_a_bad_topic_name_gets_one_line(capsys):
    assert main(["doctor", "--image", "my camera"]) == 2
    assert "Invalid topic name" in capsys.readouterr().err


def test_the_camera_node_takes_a_devices_number(probe):
    command = ["-m", "pc3_ros.nodes.camera_node", "--ros-args", "-p", "source:=987"]
    result = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert (result.returncode, "no camera '/dev/video987'" in result.stderr) == (2, True)


@pytest.mark.own_network
def test_the_line_that_the_doctor_prints_makes_a_stock_driver_deliver():
    homeless = {k: v for k, v in os.environ.items() if k != "ROS_LOG_DIR"} | {"HOME": os.devnull}

    def examine(line):
        publish = shlex.join(stock_camera.command("publish", "640x480 RGB", 10_000))
        options = ["--image", "image_raw", "--seconds", "1", "--json"]
        with subprocess.Popen(["sh", "-c", f"{line}; exec {publish}"]) as driver:
            result = subprocess.run(
                [sys.executable, "-m", "pc3_cli", "doctor", *options],
                stdout=subprocess.PIPE,
                env=homeless,
            )
            driver.kill()
        return {finding["check"]: finding for finding in json.loads(result.stdout)["findings"]}

    found = examine("true")
    line = found.get("delivery", found["camera"])["advice"].partition("after: ")[2]
    assert line.startswith("export ")
    assert examine(line)["delivery"]["ok"]


def test_the_launch_file_starts_a_driver_with_that_line(monkeypatch):
    monkeypatch.delenv("PC3_NETWORK", raising=False)
    graph = Robot("cartpole", driver="usb_cam")
    (driver,) = graph.drivers()
    assert (driver.package, driver.executable) == ("usb_cam", "usb_cam_node_exe")
    assert ("image_raw", names.IMAGE) in driver.remappings
    exported = dict(word.split("=", 1) for word in shlex.split(network.driver_exports())[1:])
    assert exported and exported.items() <= graph.driver_environment().items()
    assert Robot("cartpole", driver="usb_cam", part="planner").drivers() == []


def test_on_an_open_network_frames_get_room_and_commands_no_shared_memory(monkeypatch):
    monkeypatch.setenv("PC3_NETWORK", "open")
    monkeypatch.delenv(name := "FASTDDS_BUILTIN_TRANSPORTS", raising=False)
    assert network.driver_environment() == {name: network.ROOMY}
    monkeypatch.setenv(name, network.ROOMY)
    assert network.this_host_only(network.FAST_DDS[0], frames=False) == {name: "UDPv4"}
