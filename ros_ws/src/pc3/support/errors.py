"""The failures that reach users as one line rather than a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

EXTRAS = {
    "onnxruntime": "cpu",
    "mujoco": "sim",
    "rclpy": "ros",
    "torch": "train",
    "dm_control": "dmc",
    "gymnasium": "gym",
    "av": "video",
}


class Pc3Error(Exception):
    """A run or a check failed."""

    exit_status = 1


class InputError(Pc3Error, ValueError):
    """A file, name, frame or setting cannot be used."""

    exit_status = 2


@contextmanager
def explain_missing_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        advice = f"in a clone, pip install '.[{EXTRAS[error.name]}]'"
        advice += "; pip install --no-deps dm_control" * (error.name == "dm_control")
        raise InputError(f"{error.name} is not installed: {advice}") from None
