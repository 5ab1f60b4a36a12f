"""Declaring a node's parameters."""

from collections.abc import Sequence

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node

from pc3.support.errors import InputError
from pc3.support.spelling import near_miss


def declare[Value: (str, int, float, bool)](
    node: Node, name: str, default: Value, description: str, fixed: bool = True
) -> Value:
    kind = type(default)
    # Dynamic typing lets a number be typed as 1 where 1.0 is meant.
    descriptor = ParameterDescriptor(
        description=description, read_only=fixed, dynamic_typing=kind is float
    )
    try:
        return kind(node.declare_parameter(name, default, descriptor).value)
    except (InvalidParameterTypeException, TypeError, ValueError):
        raise InputError(f"parameter {name} must be of type {kind.__name__}") from None


def check_spelling(nodes: Sequence[Node]) -> None:
    """ROS ignores an undeclared parameter. One unlike any of ours may be for other nodes."""
    known = {name for node in nodes for name in node.get_parameters_by_prefix("")}
    for node in nodes:
        for name in node._parameter_overrides.keys() - known:
            if meant := near_miss(name, known, 0.8):
                raise InputError(f"unknown parameter {name!r}; expected {meant}")


def declare_model(node: Node) -> str:
    return declare(node, "model", "", "A bundle's folder, or a shipped model's name")


def declare_device(node: Node) -> str:
    return declare(node, "device", "auto", "Where the networks run: auto, cpu, cuda or webgpu")
