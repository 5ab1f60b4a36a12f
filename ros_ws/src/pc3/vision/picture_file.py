"""A picture that a user gives as a file."""

from pathlib import Path

import numpy as np

from pc3.support.arrays import Image
from pc3.support.errors import InputError
from pc3.vision.decode import decompress
from pc3.vision.preprocess import working_view

MAX_BYTES = 64 * 2**20
COLOURFUL = 60  # grey levels between a pixel's channels, which is more than noise


def read_picture(name: str) -> Image:
    path = Path(name).expanduser()
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is not a picture file of at most {MAX_BYTES // 2**20} MB")
    try:
        return decompress(path.read_bytes(), upright=True)
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}") from None


def check_shape(goal: Image, frame: Image) -> None:
    """Any resolution will do, but another shape cannot be the camera's view."""
    try:
        working_view(*frame.shape[1::-1]).check_size(*goal.shape[1::-1])
    except InputError:
        size = f"{frame.shape[1]}x{len(frame)}"
        raise InputError(f"the goal picture is not of the camera's shape, {size}") from None


def check_colour(goal: Image, scene: Image) -> None:
    """The encoder knows a rig's parts by their colours."""
    spreads = [np.ptp(np.atleast_3d(picture), axis=-1).max(initial=0) for picture in (goal, scene)]
    if spreads[0] <= 2 and min(spreads[1], np.ptp(goal)) > COLOURFUL:
        raise InputError("the goal picture is grey, but the camera's frames are in colour")
