"""Recording live nodes, and playing a bag into them."""

import json

import numpy as np
import pytest
from sensor_msgs.msg import Image

from pc3 import names
from pc3.bags.recording import Frame, Recording
from pc3.control.signals import Command, Latent, Plan
from pc3.messages import read_image
from pc3.testing import assert_replays
from pc3.vision.overlay import PARTS
from pc3_cli.main import main
from pc3_ros.common.topics import APPLIED, NEWEST
from pc3_ros.launch.graph import Record, Replay, Simulation
from pc3_ros.launch.runner import run_episode


def signals(bag, kind):
    with Recording(bag) as recording:
        return [signal for _, signal in recording.signals() if isinstance(signal, kind)]


@pytest.mark.parametrize(
    "options", [["--compress"], ["--composed", "--jpeg"], ["--lockstep", "--jpeg"]], ids=str
)
def test_a_run_is_recorded_from_its_first_message(slowed, tmp_path, capsys, options):
    awkward = {"delay": 0.03, "lost_frames": 0.1, "jpeg": 90} if "--lockstep" in options else {}
    rig, model = slowed("cartpole", success={"after": 4.7, "until": 4.8}, disturbances=awkward)
    bag, page = tmp_path / "new é" / "bag", tmp_path / "run.html"
    assert (
        main(
            [
                "run",
                rig,
                "--record",
                str(bag),
                "--report",
                str(page),
                "--json",
                "--model",
                model,
                *options,
            ]
        )
        == 0
    )
    out, err = capsys.readouterr()
    assert "MB a minute" in err.splitlines()[0]
    assert json.loads(out)["recording"]["dropped"] == 0
    assert (signals(bag, Latent)[0].previous, signals(bag, Plan)[0].warm_start) == (None, None)
    with Recording(bag) as recording:
        topics = recording.bag.types.keys()
    assert {"/recorded/sim/diagnostics", "/recorded/sim/effort_controller/commands"} < topics
    assert all(topic.startswith("/recorded/") for topic in topics)  # so playing it moves nothing
    with Recording(bag, command_topic="sim/effort_controller/commands") as recording:
        assert recording.command_topic == "/recorded/sim/effort_controller/commands"
    result = assert_replays(bag)
    assert result.model == str(bag / "model")
    assert result.lossy == result.frames * ("--composed" in options)  # a camera's JPEG is kept
    assert (result.unchecked, result.max_difference) == ({}, 0)
    assert result.checked["command"] > 100
    assert '["stops",0]' in page.read_text()
    assert main(["run", rig, "--model", model, "--record", str(bag)]) == 2
    assert "never overwritten" in capsys.readouterr().err


def test_a_run_with_late_plans_and_deadline_cuts_replays_on_either_back_end(rig_file, tmp_path):
    rig = rig_file("cartpole", success={"after": 0.5, "until": 0.9})
    nodes = Simulation(rig, episode=True, record=str(tmp_path / "bag")).nodes()
    (planner,) = (node for node in nodes if node.executable == "planner_node")
    planner.parameters.update(starts=48, iterations=1000, deadline=1.3)
    run_episode(nodes)
    plans, commands = signals(tmp_path / "bag", Plan), signals(tmp_path / "bag", Command)
    assert len({plan.iterations for plan in plans}) > 1
    assert any(c.plan and c.latent - c.plan > 30_000_000 for c in commands)
    assert assert_replays(tmp_path / "bag").max_difference == 0
    other = assert_replays(tmp_path / "bag", backend="onnx")
    assert other.checked["planner"] + other.unsettled.get("planner", 0) == len(plans)


def test_a_recorder_joins_a_running_graph_and_survives_a_kill(probe):
    commands = probe.listen(APPLIED.message, APPLIED.topic, APPLIED.read)
    pictures = probe.listen(Image, names.DEBUG_IMAGE, lambda m: read_image(m)[0], NEWEST)
    probe.start(Simulation().nodes())
    probe.until(lambda: sum(not command.reason for command in commands) > 10)
    bag = probe.folder / "bag"
    (recorder,) = probe.start(Record(str(bag), namespace="/sim").nodes()).values()
    probe.until(lambda: sum(file.stat().st_size for file in bag.glob("*")) > 25e6)
    recorder.kill()
    result = assert_replays(bag)
    assert "is cut short" in result.damage[0]
    assert result.checked["command"] > 50
    assert "MB a minute" in (probe.folder / "recorder_node.log").read_text()
    for ring in PARTS[:2]:
        assert (abs(pictures[-1].astype(int) - ring).sum(-1) < 150).sum() > 5


def test_a_bag_plays_into_the_nodes_far_from_any_actuator(probe, stored_bag):
    commands = probe.listen(APPLIED.message, f"/replay/{APPLIED.topic}", APPLIED.read)
    bag = stored_bag("pendulum")
    processes = probe.start(Replay(str(bag), "pendulum").nodes())
    probe.until(lambda: any(not command.reason for command in commands))
    topics = {name for name, _ in probe.node.get_topic_names_and_types()}
    assert {t for t in topics if not t.startswith("/replay/")} <= {"/rosout", "/parameter_events"}
    probe.until(lambda: processes["player_node"].poll() is not None)
    assert processes["player_node"].returncode == 0
    recorded = {c.latent: c.action for c in signals(bag, Command) if not c.reason}
    differences = [
        abs(c.action - recorded[c.latent])
        for c in commands
        if not c.reason and c.latent in recorded
    ]
    assert len(differences) > len(signals(bag, Frame)) / 2
    assert np.median(differences) < 0.01
