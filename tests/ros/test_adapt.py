"""A family's model, and the other planners, on live nodes."""

import json
import subprocess
import sys

from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from benchmarks.live_rig import LiveRig
from pc3 import names
from pc3.bundle.bundle import load_manifest
from pc3.control.safety import reasons
from pc3.testing import assert_replays
from pc3_cli.main import main


def test_the_command_probes_a_running_rig_and_leaves_it_disarmed(probe, slowed):
    rig = LiveRig(probe, *slowed("pendulum", "pendulum-family", physics={"gain": {"motor": 2}}))
    codes = probe.listen(Float64MultiArray, names.TASK_CODE, lambda message: list(message.data))
    probe.until(lambda: rig.commands and rig.commands[-1].reason == reasons.DISARMED)
    command = ["-m", "pc3_cli", "adapt", "--namespace", "/sim", "--yes", "--json"]
    command += ["--out", str(probe.folder / "adapted")]
    process = subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE)
    probe.until(lambda: process.poll() is not None)
    found = json.loads(process.communicate()[0])["task_code"]
    assert process.returncode == 0
    assert found in codes and len(codes) > 10
    assert load_manifest(probe.folder / "adapted").task_code == found
    assert 0.2 < max(abs(value) for _, value in rig.outputs) < 0.7 * 0.33 + 1e-6
    assert (rig.commands[-1].reason, rig.outputs[-1][1]) == (reasons.DISARMED, 0)
    rig.arm()
    assert probe.call(Trigger, names.ADAPT).message == "it is armed"


def test_a_run_with_mppi_on_a_changed_rig_adapts_and_replays(rig_file, tmp_path):
    rig = rig_file("pendulum", physics={"gain": {"motor": 1.8}}, success={"after": 3.5, "until": 4})
    options = ["--model", "pendulum-family", "--planner", "mppi", "--lockstep", "--composed"]
    assert main(["run", rig, *options, "--record", str(tmp_path / "bag")]) == 0
    assert assert_replays(tmp_path / "bag").checked["planner"] > 150
