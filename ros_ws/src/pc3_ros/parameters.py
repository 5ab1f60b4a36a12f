"""Declaring a node's parameters."""

from typing import TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node

from pc3.errors import InputError

Value = TypeVar("Value", str, int, float, bool)


def declare(node: Node, name: str, default: Value, description: str, fixed: bool = True) -> Value:
    kind = type(default)
    # Dynamic typing lets a number be typed as 1 where 1.0 is meant.
    descriptor = ParameterDescriptor(
        description=description, read_only=fixed, dynamic_typing=kind is float
    )
    try:
        return kind(node.declare_parameter(name, default, descriptor).value)
    except (InvalidParameterTypeException, TypeError, ValueError):
        raise InputError(f"parameter {name} must be of type {kind.__name__}") from None


def declare_model(node: Node) -> str:
    return declare(node, "model", "", "A bundle's folder, or a shipped model's name")


def declare_device(node: Node) -> str:
    return declare(node, "device", "auto", "Where the networks run: auto, cpu, cuda or webgpu")
