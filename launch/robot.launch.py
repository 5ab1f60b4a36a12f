"""A real rig, disarmed: ros2 launch pc3_ros robot.launch.py model:=DIR hardware:=FILE"""

from pc3_ros.graph import Robot
from pc3_ros.launching import describe


def generate_launch_description():
    return describe(Robot)
