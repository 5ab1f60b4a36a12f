# A hardware file for the shipped cart-pole. docs/hardware.md describes every key.
actuators:
  belt: {kind: force, unit: N, low: -10, high: 10, safe: 0, slew: 1000}
delay: 0  # seconds; measure it with `pc3 doctor --pulse`
max_saturation: 3
# joint_limits:
#   slider: [-0.75, 0.75]
