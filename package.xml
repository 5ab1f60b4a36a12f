<?xml version="1.0"?>
<package format="3">
  <name>pc3_ros</name>
  <version>0.1.0</version>
  <description>Swing up and balance a machine from a camera: learned latent dynamics and iLQR.</description>
  <maintainer email="maintainers@example.org">The PC3 for ROS 2 maintainers</maintainer>
  <license>MIT</license>

  <!-- The Python libraries come from pip: see pyproject.toml. -->
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rmw_fastrtps_cpp</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
