"""Parameter files as people type them."""

import subprocess
import sys

import pytest

from pc3 import InputError
from pc3_ros.common.diagnostics import collect_health
from pc3_ros.launch.graph import Robot, Simulation
from pc3_ros.launch.parameter_file import check_parameter_file


@pytest.mark.parametrize(
    ("graph", "section", "refused"),
    [
        (Simulation(), "/**/planner_node", False),
        (Simulation(), "/**", False),
        (Simulation(composed=True), "/sim/planner_node", False),
        (Simulation(), "planner_node", True),
        (Robot("m"), "planner_node", False),
        (Robot("m"), "planer_node", True),
        (Robot("m"), "usb_cam", False),
    ],
)
def test_a_section_that_misses_its_node_is_refused(tmp_path, graph, section, refused):
    (path := tmp_path / "p.yaml").write_text(f"{section}:\n  ros__parameters: {{horizon: 5}}\n")
    if refused:
        with pytest.raises(InputError, match=r"write /\*\*/planner_node"):
            check_parameter_file(path, graph.nodes())
    else:
        check_parameter_file(path, graph.nodes())


def start(probe, values):
    path = probe.folder / "é p.yaml"
    text = f"/**/planner_node:\n  ros__parameters: {{model: pendulum, {values}}}\n"
    path.write_text(text, "utf-8-sig", newline="\r\n")
    command = ["-m", "pc3_ros.nodes.planner_node", "--ros-args", "--params-file", str(path)]
    return subprocess.Popen([sys.executable, *command], stderr=subprocess.PIPE, text=True)


def test_a_file_from_windows_sets_the_planner(probe):
    health = collect_health(probe.node)
    with start(probe, "planner: mppi, temperature: 3, noise: 1e-1, other_driver: 1") as node:
        try:
            probe.until(lambda: health)
        finally:
            node.terminate()
    assert [health["planner_node"][k] for k in ("planner", "temperature", "noise")] == [
        "mppi",
        "3.0",
        "0.1",
    ]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("horizn: 5", "unknown parameter 'horizn'; expected horizon"),
        ("horizon: 5.5", "horizon must be of type int"),
        ("horizon: [", "Couldn't parse params file"),
    ],
)
def test_a_mistake_gets_one_line(probe, values, cause):
    node = start(probe, values)
    error = node.communicate(timeout=60)[1]
    assert node.returncode == 2 and "Traceback" not in error
    assert cause in error.splitlines()[-1]
