# For ros2_control's controller_manager. The controller listens on /effort_controller/commands,
# which is where the command node publishes. It has no timeout: it holds the last command for
# ever, so the drive itself must time out. See docs/safety.md.
controller_manager:
  ros__parameters:
    update_rate: 500  # Hz; half a period of it adds to the loop's delay
    effort_controller:
      type: forward_command_controller/ForwardCommandController
    joint_state_broadcaster:  # only for the hardware file's joint_limits
      type: joint_state_broadcaster/JointStateBroadcaster

effort_controller:
  ros__parameters:
    joints: [slider]  # in the order of the hardware file's actuators
    interface_name: effort  # or velocity; never position
