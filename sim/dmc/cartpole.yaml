# DeepMind Control's cart-pole. docs/rigs.md describes every key.
tasks: [balance, swingup]
rate: 25  # an action repeat of 4
camera: {name: fixed, width: 64, height: 64}
actuators:
  slide: {low: -1, high: 1}
goal: {slider: 0, hinge_1: 0}
success:
  tolerance: {hinge_1: 0.1745}
  after: 5
  until: 10
region: [6, 27, 52, 10]
recipe:
  first_seconds: 105
  later_seconds: 75
  gains: {code_gain: 0.3, velocity_gain: 0.045}  # the picture is coarse, and nothing pushes the pole
  weights: {velocity: 0.3, action: 1}
  search: {horizon: 30, starts: 16, iterations: 10}
