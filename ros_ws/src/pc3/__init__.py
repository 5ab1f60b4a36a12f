"""Control a machine from a camera: a learned latent state, learned dynamics and iLQR."""

from importlib import import_module
from typing import TYPE_CHECKING

from pc3.support.errors import InputError, Pc3Error

if TYPE_CHECKING:
    from pc3.api import learn, train
    from pc3.control.controller import Controller
    from pc3.sim.gym_env import make_env
    from pc3.training.data.runs import Arrays

__all__ = ["Arrays", "Controller", "InputError", "Pc3Error", "learn", "make_env", "train"]

_HOMES = {
    "Arrays": "training.data.runs",
    "Controller": "control.controller",
    "learn": "api",
    "train": "api",
    "make_env": "sim.gym_env",
}


def __getattr__(name: str) -> object:
    # Numba and ONNX Runtime take most of a second to import; `pc3 --help` needs neither.
    if name in _HOMES:
        return getattr(import_module(f"pc3.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'pc3' has no attribute {name!r}")
