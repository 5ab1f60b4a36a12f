"""The hobby cart-pole from nothing to balanced, live over ROS, as docs/own_rig.md has it.

The simulator node stands in for the rig, and the other nodes are robot.launch.py's.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from std_srvs.srv import SetBool

from benchmarks.harness import UNSEEN, Figure, Run, at_least, at_most
from benchmarks.probe import Probe, open_probe
from pc3.sim.rig_file import load_rig
from pc3.support.files import shipped
from pc3_ros.common.diagnostics import collect_health
from pc3_ros.launch.graph import SIM_NAMESPACE, Robot, Simulation
from pc3_ros.nodes.sim_node import HOLD

EPISODES = 20


def pc3(*arguments: object, check: bool = True) -> str:
    command = [sys.executable, "-m", "pc3_cli", *map(str, arguments)]
    return subprocess.run(command, check=check, stdout=subprocess.PIPE, text=True).stdout


def start_bare(probe: Probe, rig: str, hardware: Path) -> dict:
    """A simulated rig behind the nodes that run before there is a model."""
    sim = Simulation(rig).nodes(arm=False, model="")[0]
    robot = Robot(
        hardware=str(hardware), stops=str(probe.folder / "stops"), namespace=SIM_NAMESPACE
    )
    return probe.start([sim, *robot.nodes()])


def learn(seed: int, out: Path) -> dict[str, float]:
    shutil.rmtree(out, ignore_errors=True)
    with tempfile.TemporaryDirectory() as name, open_probe(Path(name)) as probe:
        goal, rounds, place = Path(name, "goal.png"), Path(name, "rounds"), ("--namespace", "/sim")
        start_bare(probe, "hobby", shipped("sim") / "hardware/hobby.yaml")
        probe.call(SetBool, HOLD, data=True)
        pc3("collect", "--goal", goal, "--countdown", 0, *place)
        probe.call(SetBool, HOLD, data=False)
        began, region = time.perf_counter(), ("--region", *load_rig("hobby").region)
        said = pc3(
            "learn", "--goal", goal, *region, "--out", rounds, "--seed", seed, "--yes", *place
        )
        seconds = time.perf_counter() - began
        print(said, file=sys.stderr)
        health = collect_health(probe.node, "diagnostics")
        probe.until(lambda: "sim_node" in health)
        shutil.copytree(rounds / "model", out)
    rig = float(said.splitlines()[-1].split()[0])
    return {"rig": rig, "training": seconds - rig, "hit": health["sim_node"]["hit_stop"] != "False"}


def episode(model: Path, seed: int) -> bool:
    said = pc3("run", "hobby", "--model", model, "--seed", seed, "--json", check=False)
    result = json.loads(said)
    return bool(result["success_rate"]) and not result["stops"]


def measure(run: Run, seed: int) -> Iterator[Figure]:
    model = run.folder / "hobby"
    cost = run.once("hobby-learn", learn, seed, model)
    yield at_most("hobby, over ROS: minutes of rig time", cost["rig"] / 60, 10)
    yield at_most("hobby, over ROS: minutes of training", cost["training"] / 60, 15)
    yield at_most("hobby, over ROS: end stops hit while learning", cost["hit"], 0)
    won = sum(run.once(f"hobby-{i}", episode, model, UNSEEN + i) for i in range(EPISODES))
    yield at_least(f"hobby, over ROS: successes of {EPISODES}", won, 18)
