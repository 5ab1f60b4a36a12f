"""The latent state's layout: (code, scaled change of the code, previous action).

Training and running both build states here, so the functions take NumPy arrays or torch tensors.
Inside a state, and throughout the planner, an action is a fraction of its actuator's reach.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pc3.bundle.manifest import Actuator
from pc3.support.arrays import Floats


def assemble[Array: Any](
    code: Array,
    change: Array,
    action: Array,
    velocity_scale: float,
    join: Callable[..., Any] = np.concatenate,
) -> Array:
    """The state at `code`, reached by `change` over one step while `action` was held."""
    state: Array = join([code, velocity_scale * change, action], -1)
    return state


def split[Array: Any](state: Array, code_size: int, velocity_scale: float) -> tuple[Array, Array]:
    """The code and its change over the last step."""
    return state[..., :code_size], state[..., code_size : 2 * code_size] / velocity_scale


def limits(actuators: Sequence[Actuator]) -> tuple[Floats, Floats]:
    """Lowest and highest action, in the actuators' units."""
    return np.array([a.low for a in actuators]), np.array([a.high for a in actuators])


def reach(actuators: Sequence[Actuator]) -> Floats:
    return np.array([a.reach for a in actuators])


def clip(action: Floats, low: Floats, high: Floats) -> Floats:
    """`np.clip`, without its microseconds of argument checking."""
    clipped: Floats = np.minimum(np.maximum(action, low), high)
    return clipped
