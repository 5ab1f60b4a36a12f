# For ros2_control's controller_manager. The controller listens on /effort_controller/commands,
# which is where the command node publishes. docs/hardware.md has the commands that go with this.
controller_manager:
  ros__parameters:
    update_rate: 500  # Hz; half a period of it adds to the loop's delay
    diagnostic_updater:
      period: 0.1  # seconds until the watchdog learns that the controller was deactivated
    effort_controller:
      # It writes zero when it is deactivated; forward_command_controller keeps the last effort.
      # For a velocity, use velocity_controllers/JointGroupVelocityController.
      type: effort_controllers/JointGroupEffortController
    joint_state_broadcaster:  # only for the hardware file's joint_limits
      type: joint_state_broadcaster/JointStateBroadcaster

effort_controller:
  ros__parameters:
    joints: [slider]  # in the order of the hardware file's actuators
