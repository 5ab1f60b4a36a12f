import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from rosgraph_msgs.msg import Clock

from pc3 import Controller, InputError
from pc3.messages import read_time
from pc3.names import COMMANDS
from pc3.support.files import shipped
from pc3_cli.main import main
from pc3_ros.common.topics import APPLIED
from pc3_ros.launch.graph import Record, Replay, Robot, Simulation
from pc3_ros.launch.runner import private_domain, run_episode
from pc3_ros.nodes.pacing import LOCKSTEP_START


@pytest.mark.parametrize(
    ("name", "options"), [("cartpole", []), ("pendulum", []), ("cartpole", ["--composed"])]
)
def test_swings_up_live(rig_file, name, options, tmp_path, capsys):
    rig, gif = rig_file(name, success={"until": 7}), tmp_path / "new folder" / "é.gif"
    status = main(["run", rig, "--json", "--animation", str(gif), *options])
    result = json.loads(capsys.readouterr().out)
    assert (status, result["success_rate"]) == (0, 1), result
    assert 0 < result["latency_ms"]["p50"] <= result["latency_ms"]["p99"]
    assert Image.open(gif).n_frames > 100


def test_a_failed_episode_exits_with_1(rig_file, capsys):
    assert main(["run", rig_file("pendulum", success={"after": 0.2, "until": 0.5})]) == 1
    assert "FAILURE" in capsys.readouterr().out


@pytest.mark.parametrize("composed", [False, True])
def test_the_nodes_in_lock_step_compute_what_the_library_does(probe, plant, composed):
    commands = probe.listen(APPLIED.message, APPLIED.topic, APPLIED.read)
    clock = probe.listen(Clock, "/clock", lambda message: read_time(message.clock))
    probe.start(Simulation(seed=4, lockstep=True, composed=composed, backend="compiled").nodes())
    probe.until(lambda: sum((command.latent or 0) >= LOCKSTEP_START for command in commands) > 150)
    live = {c.latent: c.action for c in commands if (c.latent or 0) >= LOCKSTEP_START}
    end = max(live)  # the probe may have missed the first few, on which these all depend
    assert live.keys() & set(clock)

    controller = Controller.load("cartpole", "cpu", "compiled")
    controller.commander.disarm(0)
    plant.reset(4)
    for step, stamp in enumerate(range(LOCKSTEP_START, end, 20_000_000)):
        if step == 2:  # the simulator arms it once it has seen a healthy step
            controller.commander.arm(stamp)
        action = controller.step(plant.render(), stamp / 1e9)
        np.testing.assert_array_equal(live.get(stamp, action), action)
        plant.advance(action, plant.period)
    assert plant.truth().in_goal


def test_lock_step_waits_for_a_planner_far_slower_than_the_camera(rig_file):
    rig = rig_file("pendulum", success={"after": 0.1, "until": 0.4})
    *others, planner, command = Simulation(rig, lockstep=True, episode=True).nodes()
    planner.parameters.update(starts=1024, iterations=6)
    result = run_episode([*others, planner, command])
    assert (result["frames"], result["late_plans"], result["stops"]) == (20, 0, [])
    assert result["diagnostics"]["planner_node"]["starts"] == "1024"


def test_runs_at_once_get_different_domains():
    with private_domain() as first, private_domain() as second:
        assert first != second


def test_launch_arguments_are_parsed_or_named():
    texts = {name: str(value) for name, value in vars(Simulation()).items()}
    changed = texts | {"lockstep": "true", "seed": "3", "model": "2024"}
    assert Simulation.from_text(changed) == Simulation(model="2024", seed=3, lockstep=True)
    with pytest.raises(InputError, match="lockstep must be true or false, not 'maybe'"):
        Simulation.from_text(texts | {"lockstep": "maybe"})


@pytest.mark.parametrize(
    ("name", "graph"),
    [
        ("sim", Simulation()),
        ("robot", Robot("cartpole", serial="/dev/ttyACM0", camera="0")),
        ("record", Record("bag")),
        ("replay", Replay("bag", "cartpole")),
    ],
)
def test_a_launch_file_starts_its_graphs_nodes(name, graph):
    pytest.importorskip("launch_ros")
    from launch import LaunchContext

    module = runpy.run_path(str(Path(__file__).parents[2] / f"launch/{name}.launch.py"))
    context = LaunchContext()
    context.launch_configurations.update({key: str(value) for key, value in vars(graph).items()})
    *arguments, start = module["generate_launch_description"]().entities
    assert [argument.name for argument in arguments] == list(vars(graph))
    executables = [node.node_executable for node in start.execute(context)]
    assert executables == [node.executable for node in graph.nodes()]


def test_the_ros2_control_example_takes_the_command_nodes_topic():
    example = yaml.safe_load((shipped("config") / "ros2_control.yaml").read_text())
    name, topic = COMMANDS.split("/")
    kind = example["controller_manager"]["ros__parameters"][name]["type"]
    assert (topic, kind) == ("commands", "effort_controllers/JointGroupEffortController")
    assert example[name]["ros__parameters"]["joints"]


def test_the_viewer_without_a_display_gets_one_line(monkeypatch, capsys):
    for name in "DISPLAY", "WAYLAND_DISPLAY":
        monkeypatch.delenv(name, raising=False)
    assert main(["run", "cartpole", "--view"]) == 2
    assert "needs a display" in capsys.readouterr().err
