"""A bag through the live nodes: ros2 launch pc3_ros replay.launch.py bag:=BAG model:=DIR"""

from pc3_ros.graph import Replay
from pc3_ros.launching import describe


def generate_launch_description():
    return describe(Replay)
