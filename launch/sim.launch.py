"""A simulated rig under control: ros2 launch pc3_ros sim.launch.py rig:=cartpole"""

from dataclasses import fields

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from pc3_ros.graph import Simulation


def start_nodes(context: LaunchContext) -> list[Node]:
    simulation = Simulation.from_text(context.launch_configurations)
    return [
        Node(
            package="pc3_ros",
            executable=node.executable,
            namespace=node.namespace,
            # Typed, or launch would read a folder named 2024 as a number.
            parameters=[
                {k: ParameterValue(v, value_type=type(v)) for k, v in node.parameters.items()}
            ],
            remappings=node.remappings,
            additional_env=simulation.environment(),
            output="screen",
            on_exit=Shutdown(),
        )
        for node in simulation.nodes()
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(
            field.name, default_value=str(field.default), description=field.metadata["help"]
        )
        for field in fields(Simulation)
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])
