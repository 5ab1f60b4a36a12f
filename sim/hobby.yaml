# The cart-pole as a hobbyist builds it: a short rail, a stiff belt and a webcam.
model: hobby.xml
rate: 30
camera: {name: bench, width: 320, height: 240, noise: 3}
actuators:
  belt: {low: -10, high: 10, unit: N}
disturbances:
  friction: {slider: 1}
  delay: 0.06

start:
  slider: {position: [-0.1, 0.1]}
  hinge: {position: [3.04, 3.24], velocity: [-0.1, 0.1]}
goal: {slider: 0, hinge: 0}
success:
  tolerance: {hinge: 0.1745}
  after: 5
  until: 20
region: [87, 106, 144, 32]

explore:
  - joints:
      slider: {position: [-0.3, 0.3], velocity: [-1.5, 1.5]}
      hinge: {position: [-3.1416, 3.1416], velocity: [-14, 14]}
