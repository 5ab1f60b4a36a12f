# The hardware file of the simulated hobby cart-pole, for trying docs/own_rig.md without a rig.
actuators:
  belt: {kind: force, unit: N, low: -10, high: 10}
rate: 30
