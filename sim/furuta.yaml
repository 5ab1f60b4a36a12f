# Units are SI: metres, radians, seconds. docs/rigs.md describes every key.
model: furuta.xml
rate: 50
camera: {name: bench, width: 320, height: 240, noise: 3}
actuators:
  motor: {low: -0.4, high: 0.4, unit: N m}

start:
  shoulder: {position: [-0.2, 0.2]}
  hinge: {position: [3.04, 3.24], velocity: [-0.1, 0.1]}
goal: {shoulder: 0, hinge: 0}
success:
  tolerance: {hinge: 0.1745}
  after: 5
  until: 20
region: [108, 104, 108, 42]

explore:
  - share: 4
    joints:
      shoulder: {position: [-0.7, 0.7], velocity: [-5, 5]}
      hinge: {position: [-3.1416, 3.1416], velocity: [-17, 17]}
  - share: 1
    joints:
      shoulder: {position: [-0.7, 0.7], velocity: [-3, 3]}
      hinge: {position: [-0.3, 0.3], velocity: [-2, 2]}
