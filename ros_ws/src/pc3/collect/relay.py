"""Sending a command through a Commander that has no model, so that all its rules still apply."""

import numpy as np

from pc3.bundle.manifest import Loop
from pc3.control.signals import SECOND, Latent, Plan
from pc3.control.state import reach
from pc3.support.arrays import Floats


def relay(action: Floats, stamp: int, loop: Loop) -> tuple[Plan, Latent]:
    """A policy that copies its state, and `action` as that state."""
    count, steps = len(action), 3
    zeros = np.zeros((steps + 1, count), np.float32)
    gains = np.tile(np.eye(count, dtype=np.float32), (steps, 1, 1))
    period = round(loop.period * SECOND)
    plan = Plan(stamp, stamp, period, zeros, zeros[1:], gains, 0, None, 0, 0, "collector")
    return plan, Latent(stamp, (action / reach(loop.actuators)).astype(np.float32), True, 0, None)
