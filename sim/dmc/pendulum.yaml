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
recipe:
  first_seconds: 120
  later_seconds: 240
  rounds: 4  # with less, a model may never see a fast pass over the top, and misjudge the catch
  encoder_steps: 1000
  gains: {velocity_gain: 0.2}
  weights: {velocity: 0.03, action: 0.15, wall: 0}  # soon, but with some torque to spare
  search: {horizon: 28, starts: 16, iterations: 10}
