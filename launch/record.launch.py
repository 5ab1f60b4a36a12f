"""Record running nodes, or with rig:= an episode: ros2 launch pc3_ros record.launch.py bag:=DIR"""

from pc3_ros.launch.description import describe
from pc3_ros.launch.graph import Record


def generate_launch_description():
    return describe(Record)
