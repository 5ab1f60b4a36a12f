"""ROS ignores a parameter file's section that names no node, and says nothing."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pc3.support.errors import InputError
from pc3.support.spelling import near_miss
from pc3.support.yaml_file import read_yaml
from pc3_ros.launch.graph import NodeSpec

COMPOSED = {"controller_node": ("encoder_node", "planner_node", "command_node")}
WILDCARDS = {"**": r"(/\w+)*", "*": r"/\w+"}


def check_parameter_file(path: Path, nodes: Sequence[NodeSpec]) -> None:
    """Refuse a section that is nearly for one of these nodes. Others' sections may be there too."""
    full = {
        name: f"{node.namespace.rstrip('/')}/{name}"
        for node in nodes
        for name in COMPOSED.get(node.executable, [node.executable])
    }
    for section in _sections(read_yaml(path, verbatim=True), "", path):
        words = list(filter(None, section.split("/")))
        pattern = "".join(WILDCARDS.get(word, f"/{re.escape(word)}") for word in words)
        matched = any(re.fullmatch(pattern, name) for name in full.values())
        if words and not matched and (meant := near_miss(words[-1], full, 0.85)):
            raise InputError(f"{path}: {section} is no node here; write /**/{meant}")


def _sections(tree: object, name: str, path: Path, depth: int = 0) -> Iterator[str]:
    if not isinstance(tree, dict) or depth > 8:
        raise InputError(f"{path}: {name or 'each node'} needs its values under ros__parameters")
    for key, value in tree.items():
        if key == "ros__parameters":
            yield name
        else:
            yield from _sections(value, f"{name}/{str(key).strip('/')}", path, depth + 1)
