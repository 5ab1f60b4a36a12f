"""What looks like a swinging part but is always there, such as the cable that a cart drags."""

import math

import cv2
import numpy as np

from pc3.support.arrays import Floats

CENTRES = np.linspace(-math.pi, math.pi, 40, endpoint=False)  # of the parent's first joint
NEIGHBOURS = 25  # frames
SWAY = 1 / 28  # of a turn, to each side
ALWAYS = 0.25  # a decoy is missing from no more than this share of frames
STRONG = 0.15  # of the part's own usual score: a decoy that halves the trust in its direction


def find_decoys(joint: Floats, scores: Floats) -> Floats:
    """The trust in each direction (centres, angles), from each frame's `scores` (n, angles)."""
    reach = round(SWAY * scores.shape[1])
    wrapped = np.pad(scores, ((0, 0), (reach, reach)), "wrap").astype(np.float32)
    widened = cv2.dilate(wrapped, np.ones((1, 2 * reach + 1)))[:, reach:-reach]
    nearest = np.argsort(-np.cos(CENTRES[:, None] - joint), 1)[:, :NEIGHBOURS]
    usual = np.maximum(np.quantile(widened[nearest], ALWAYS, 1), 0)
    usual = np.maximum(usual - np.median(usual, 1, keepdims=True), 0)
    return np.asarray(1 / (1 + usual / (STRONG * np.median(scores.max(1)) + 1e-9)))


def trust(decoys: Floats, joint: Floats) -> Floats:
    """In each direction (n, angles), with the parent's first joint at each of `joint`."""
    return np.asarray(decoys[np.cos(joint[:, None] - CENTRES).argmax(1)])
