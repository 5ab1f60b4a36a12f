"""A graph as a launch description. Only `ros2 launch` imports this."""

from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown, TimerAction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from pc3_ros.launch.graph import Graph
from pc3_ros.launch.parameter_file import check_parameter_file

LAST_WORDS = 1.0  # seconds from one node's end to the others', for the watchdog and the recorder


def describe(kind: type[Graph]) -> Any:
    def start_nodes(context: Any) -> list[Any]:
        graph = kind.from_text(context.launch_configurations)
        files = [Path(name).expanduser() for name in [getattr(graph, "parameters", "")] if name]
        for file in files:
            check_parameter_file(file, graph.nodes())
        started = [(node, graph.environment()) for node in graph.nodes()]
        started += [(node, graph.driver_environment()) for node in graph.drivers()]
        return [
            Node(
                package=node.package,
                executable=node.executable,
                namespace=node.namespace,
                # Typed, or launch would read a folder named 2024 as a number.
                parameters=[
                    {k: ParameterValue(v, value_type=type(v)) for k, v in node.parameters.items()},
                    *files,
                ],
                remappings=node.remappings,
                additional_env=environment,
                output="screen",
                on_exit=[TimerAction(period=LAST_WORDS, actions=[Shutdown()])],
            )
            for node, environment in started
        ]

    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in kind.arguments()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])
