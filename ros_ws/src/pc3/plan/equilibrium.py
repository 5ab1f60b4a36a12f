"""From the code of a goal picture to a pose that the planner can go to and hold."""

import math

import numpy as np

from pc3.bundle.bundle import Bundle
from pc3.control.adaptation.transitions import Clearance
from pc3.control.state import assemble
from pc3.plan.backends import open_predictor
from pc3.support.arrays import Floats
from pc3.support.errors import InputError

DRIFT_SECONDS, MAX_DRIFT = 0.2, 0.2  # a pole that is some 10 degrees off upright falls this far
STRICT = 100  # the weight of a drift against that of a distance
PROBE = 0.01  # of the code, for derivatives


def holdable(bundle: Bundle, pictured: Floats) -> Floats:
    """The nearest code at which the model stays with no action. Refuses one that is far off.

    A degree's error in a pole's goal would leave its cart centimetres from its own. A pixel
    encoder's goal is left as it is, since its models are too rough to improve on the picture.
    """
    manifest, dynamics, size = bundle.manifest, open_predictor(bundle), len(pictured)
    rest = np.zeros(len(manifest.actuators), np.float32)

    def drift(code: Floats) -> Floats:
        state = assemble(code, 0 * code, rest, 1).astype(np.float32)
        for _ in range(round(DRIFT_SECONDS / manifest.period)):
            state = dynamics.step(state, rest)
        return state[:size] - code

    if manifest.region and not Clearance(manifest.walls, size)(pictured[None]):
        raise InputError("the goal is too near the region's side: the planner keeps further in")
    if not math.hypot(*(now := drift(pictured))) < MAX_DRIFT:
        raise InputError("the goal cannot be held: it must be a pose that takes no effort")
    if not manifest.view.fine:
        return pictured
    steps = PROBE * np.eye(size)
    slopes = np.array([drift(pictured + h) - drift(pictured - h) for h in steps]) / (2 * PROBE)
    change = np.linalg.solve(slopes @ slopes.T + np.eye(size) / STRICT, slopes @ now)
    return np.asarray(pictured - change, np.float32)
