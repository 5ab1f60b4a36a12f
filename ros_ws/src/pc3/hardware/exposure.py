"""Letting a V4L2 device's exposure, focus and white balance settle, and then locking them."""

from collections.abc import Callable
from typing import NamedTuple

import cv2

from pc3.support.arrays import Image

SETTLE = 1.0  # seconds
LONGEST = 0.5  # of a period: more blurs a swinging pole, and over a whole one slows the camera
AUTOMATIC, MANUAL, APERTURE_PRIORITY = 0, 1, 3  # V4L2_EXPOSURE_*; most webcams lack the first
UNIT = 1e-4  # seconds, of V4L2_CID_EXPOSURE_ABSOLUTE
ROUNDS, LAG = 6, 4  # of matching the brightness; frames until a new exposure shows
CLOSE, DIM = 0.05, 0.6  # shares of the brightness that the device chose

Watch = Callable[[int], Image]
"""Lets that many frames pass, and returns the next."""


class Exposure(NamedTuple):
    seconds: float  # as read back; 0 if it is not locked
    complaint: str


def settle_and_lock(video: cv2.VideoCapture, watch: Watch, rate: float, given: float) -> Exposure:
    """`given` is an exposure in seconds, or 0 for the one that suits the light, within a cap."""
    # Controls outlive a process, so the last launch's locks are still on.
    any(video.set(cv2.CAP_PROP_AUTO_EXPOSURE, mode) for mode in (APERTURE_PRIORITY, AUTOMATIC))
    video.set(cv2.CAP_PROP_AUTOFOCUS, 1)
    video.set(cv2.CAP_PROP_AUTO_WB, 1)
    wanted, cap = _brightness(watch(round(SETTLE * rate))), LONGEST / rate
    seconds = given or min(UNIT * max(1, video.get(cv2.CAP_PROP_EXPOSURE)), cap)
    locked = {
        "exposure": video.set(cv2.CAP_PROP_AUTO_EXPOSURE, MANUAL) and _expose(video, seconds),
        "focus": video.set(cv2.CAP_PROP_AUTOFOCUS, 0) or video.get(cv2.CAP_PROP_AUTOFOCUS) < 0,
        "white balance": video.set(cv2.CAP_PROP_AUTO_WB, 0),
    }
    complaints = []
    if unlocked := [name for name, done in locked.items() if not done]:
        complaints.append(f"the device would not lock its {' or '.join(unlocked)}")
    if locked["exposure"] and not given and _match(video, watch, wanted, seconds, cap) < DIM:
        complaints.append(
            f"the picture is dim at the longest exposure, {1e3 * cap:.3g} ms: add light"
        )
    return Exposure(
        UNIT * video.get(cv2.CAP_PROP_EXPOSURE) * locked["exposure"], "; ".join(complaints)
    )


def _match(
    video: cv2.VideoCapture, watch: Watch, wanted: float, seconds: float, cap: float
) -> float:
    """Many devices do not report the exposure that they chose, so look for its brightness.

    Returns the share of it that was reached.
    """
    for _ in range(ROUNDS):
        share = _brightness(watch(LAG)) / wanted
        if abs(share - 1) < CLOSE or (share < 1 and seconds >= cap):
            break
        seconds = min(seconds / share**1.5, cap)  # between a linear picture's power and sRGB's
        _expose(video, seconds)
    return share


def _expose(video: cv2.VideoCapture, seconds: float) -> bool:
    return video.set(cv2.CAP_PROP_EXPOSURE, max(1, round(seconds / UNIT)))


def _brightness(frame: Image) -> float:
    return 1 + float(frame[::4, ::4].mean())
