"""A simulated rig under control: ros2 launch pc3_ros sim.launch.py rig:=cartpole"""

from pc3_ros.launch.description import describe
from pc3_ros.launch.graph import Simulation


def generate_launch_description():
    return describe(Simulation)
