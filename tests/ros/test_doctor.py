import json
import subprocess
import sys

import cv2
from sensor_msgs.msg import Image

from benchmarks.live_rig import RELAYED, LiveRig
from pc3 import names
from pc3.control.safety import reasons
from pc3_cli.main import main
from pc3_ros.common.topics import NEWEST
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
