"""The control loop as plain objects, with no clock and no ROS."""
