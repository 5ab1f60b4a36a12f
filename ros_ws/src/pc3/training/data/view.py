"""Choosing the part of the picture that the encoder sees."""

import math

import cv2
import numpy as np

from pc3.bundle.manifest import View
from pc3.support.arrays import Image
from pc3.support.errors import InputError

INPUT_PIXELS = 64 * 64  # at most; this sets a pixel network's running time


def moving_view(frames: Image) -> View:
    """Crop to where anything moves in `frames` (n, h, w, 3), and shrink that to fit."""
    light = frames[0, ::8, ::8] + 1.0
    darkest = brightest = cv2.blur(frames[0], (3, 3))  # noise is not motion
    for frame in frames:
        gain = np.median(light / (frame[::8, ::8] + 1.0))  # nor is a change of light
        smooth = cv2.convertScaleAbs(cv2.blur(frame, (3, 3)), alpha=float(gain))
        darkest, brightest = np.minimum(darkest, smooth), np.maximum(brightest, smooth)
    spread = (brightest - darkest).max(-1)
    x, y, w, h = cv2.boundingRect((spread > 20 + 2 * np.percentile(spread, 5)).astype(np.uint8))
    if w == 0:
        raise InputError("nothing moves in the camera's view")
    height, width = spread.shape
    pad_x, pad_y = 2 + w // 20, 2 + h // 20
    left, top = max(x - pad_x, 0), max(y - pad_y, 0)
    w, h = min(x + w + pad_x, width) - left, min(y + h + pad_y, height) - top
    shrink = math.ceil(math.sqrt(w * h / INPUT_PIXELS))
    return View(width=width, height=height, crop=(left, top, w, h), shrink=shrink)
