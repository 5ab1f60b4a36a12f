"""A bag through the live nodes: ros2 launch pc3_ros replay.launch.py bag:=BAG model:=DIR"""

from pc3_ros.launch.description import describe
from pc3_ros.launch.graph import Replay


def generate_launch_description():
    return describe(Replay)
