"""Control a machine from a camera: a learned latent state, learned dynamics and iLQR."""

from typing import TYPE_CHECKING

from pc3.support.errors import InputError

if TYPE_CHECKING:
    from pc3.control.controller import Controller

__all__ = ["Controller", "InputError"]


def __getattr__(name: str) -> object:
    # Numba and ONNX Runtime take most of a second to import; `pc3 --help` needs neither.
    if name == "Controller":
        from pc3.control.controller import Controller

        return Controller
    raise AttributeError(f"module 'pc3' has no attribute {name!r}")
