"""A simulated rig under control: ros2 launch pc3_ros sim.launch.py rig:=cartpole"""

from pc3_ros.graph import Simulation
from pc3_ros.launching import describe


def generate_launch_description():
    return describe(Simulation)
