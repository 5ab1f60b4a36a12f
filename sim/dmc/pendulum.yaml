# DeepMind Control's pendulum. docs/rigs.md describes every key.
tasks: [swingup]
rate: 12.5  # an action repeat of 4
camera: {name: fixed, width: 64, height: 64}
actuators:
  torque: {low: -1, high: 1}
goal: {hinge: 0}
success:
  tolerance: {hinge: 0.1396}
  after: 10
  until: 20
