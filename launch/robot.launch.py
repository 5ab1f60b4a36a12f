"""A real rig, disarmed: ros2 launch pc3_ros robot.launch.py model:=DIR hardware:=FILE"""

from pc3_ros.launch.description import describe
from pc3_ros.launch.graph import Robot


def generate_launch_description():
    return describe(Robot)
