"""Record running nodes, or with rig:= an episode: ros2 launch pc3_ros record.launch.py bag:=DIR"""

from pc3_ros.graph import Record
from pc3_ros.launching import describe


def generate_launch_description():
    return describe(Record)
