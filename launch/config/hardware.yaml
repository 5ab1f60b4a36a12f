# A hardware file for the shipped cart-pole. docs/hardware.md describes every key.
actuators:
  belt: {kind: force, unit: N, low: -10, high: 10, safe: 0, slew: 1000}
rate: 50  # the camera's; used only until there is a model
# delay: 0.03  # seconds, if not what training measured; see `pc3 doctor --pulse`
max_saturation: 3
# joint_limits:
#   slider: [-0.75, 0.75]
