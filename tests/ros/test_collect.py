"""`pc3 collect` on the nodes of robot.launch.py, with a simulated rig behind them."""

import shutil
import subprocess
import sys

import numpy as np
import yaml
from std_msgs.msg import Bool, Float64MultiArray
from std_srvs.srv import SetBool

from benchmarks.hobbyist import start_bare
from pc3 import names
from pc3.bags.recording import Recording
from pc3.bags.timeline import read_timeline
from pc3.control.safety import reasons
from pc3.vision.picture_file import read_picture
from pc3_ros.common.diagnostics import collect_health
from pc3_ros.common.topics import EVERY
from pc3_ros.nodes.sim_node import HOLD


def test_it_takes_the_goal_records_and_obeys_the_emergency_stop(probe, rig_file):
    folder, drive = probe.folder, {"kind": "force", "unit": "N", "low": -5, "high": 5}
    (folder / "rig.yaml").write_text(yaml.safe_dump({"actuators": {"belt": drive}, "rate": 15}))
    start_bare(
        probe,
        rig_file("hobby", rate=15, start={"hinge": {"position": [3.14, 3.14]}}),
        folder / "rig.yaml",
    )
    outputs = probe.listen(Float64MultiArray, names.COMMANDS, lambda message: message.data[0])
    estop, health = (
        probe.node.create_publisher(Bool, names.ESTOP, EVERY),
        collect_health(probe.node, "diagnostics"),
    )

    def collect(*arguments, meanwhile=lambda: None):
        command = [sys.executable, "-m", "pc3_cli", "collect", "--namespace", "/sim", *arguments]
        with subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            probe.until(lambda: process.poll() is not None, meanwhile)
            probe.wait(0.3)
            return process.returncode, process.stderr.read()

    probe.call(SetBool, HOLD, data=True)
    assert collect("--goal", "goal.png", "--countdown", "0")[0] == 0
    probe.call(SetBool, HOLD, data=False)
    red, green, _ = read_picture(str(folder / "goal.png"))[:100].astype(int).T
    assert (red > green + 80).sum() > 150, "the pole is not above the rail"

    region = "--region", "87", "106", "144", "32"
    status, said = collect("--out", "unasked", *region)
    assert (status, "add --yes" in said, any(outputs)) == (2, True, False)

    for _ in range(3):  # a stalled machine rightly stops it
        shutil.rmtree(folder / "bag", ignore_errors=True)
        outputs.clear()
        status, said = collect("--out", "bag", *region, "--seconds", "4", "--yes")
        if reasons.NO_FRAMES not in said:
            break
    assert status == 0, said
    assert 1 < max(outputs) <= 5 and outputs[-1] == 0
    with Recording(folder / "bag") as recording:
        assert recording.settings()["command"].region == (87, 106, 144, 32)
        timeline = read_timeline(recording, lambda frame: None)
    assert np.isin(timeline.commands, timeline.frames).mean() > 0.95 and len(timeline.frames) > 150
    assert timeline.actions.max() == max(outputs)
    assert health["sim_node"]["hit_stop"] == "False"

    outputs.clear()
    status, said = collect(
        *("--out", "cut", "--no-end-stops", "--yes"),
        meanwhile=lambda: any(outputs) and estop.publish(Bool(data=True)),
    )
    assert status == 1 and f"{reasons.EMERGENCY}; what was recorded is in cut" in said
    assert outputs[-1] == 0 and max(map(abs, outputs)) < 1
