"""Thin rclpy nodes round the `pc3` library."""
