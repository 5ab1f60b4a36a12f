"""Finding the part that slides: a cart, or the end of a rotary arm."""

from dataclasses import replace

import cv2
import numpy as np

from pc3.bundle.manifest import Box
from pc3.support.arrays import Floats, Image
from pc3.vision.parts.linkage import Part
from pc3.vision.parts.regression import robust_fit
from pc3.vision.parts.template import extent, fit_template
from pc3.vision.parts.tracker import locate

BLOB = 4  # pixels: the blur under which a slide stands out from a pole
SHADOW = 0.5  # of the light that a shadow leaves, at least
OFF_PATH = 0.5  # of its radius: the usual distance from a curve, past which it moves in a plane


def find_slide(
    frames: Image, background: Image, changes: Floats, region: Box | None, in_plane: bool = False
) -> Part | None:
    """The thickest thing that moves in `region`. `in_plane` gives it two joints in any case."""
    box: Box = region or (0, 0, background.shape[1], len(background))
    centres, radius = _blobs(frames, background, changes, box, region is not None)
    part, outside = None, np.ones(background.shape, bool)
    outside[box[1] : box[1] + box[3], box[0] : box[0] + box[2]] = False
    frames = np.where(outside, background, frames)
    for _ in range(3):
        if not in_plane and part is None:
            in_plane = _path(centres, radius, box, region)[2] > OFF_PATH * radius
        part, poses = _plane(centres, radius, box)
        if not in_plane:
            part, poses, _ = _path(centres, radius, box, region)
        if not (template := fit_template(part, frames, background, poses)):
            return None
        part = replace(part, template=template)
        low, high = extent(part)
        free, guesses = _plane(centres, radius, box)
        free = replace(free, template=template)
        found = locate([free], background, frames, guesses).joints
        centres = free.place(found)[:, :2] + (low + high) / 2
        radius = float(np.clip((high - low).max() / 2 + 3, 0.9 * radius, 1.3 * radius))
    return part


def _middle(box: Box) -> Floats:
    return np.add(box[:2], np.subtract(box[2:], 1) / 2)


def _half(box: Box) -> Floats:
    return np.divide(box[2:], 2)


def _blobs(
    frames: Image, background: Image, changes: Floats, box: Box, boxed: bool
) -> tuple[Floats, float]:
    """Its centre (x, y) in each frame, and a radius that takes it in."""
    x, y, w, h = box
    window = np.s_[y : y + h, x : x + w]
    light = (frames[:, *window] + 8.0) / (background[window] + 8.0)
    shaded = (np.ptp(light, axis=-1) < 0.12) & (light[..., 1] > SHADOW) & (light[..., 1] < 1)
    strength = changes[:, *window] * np.where(shaded, 0.35, 1)
    strength = (strength / (strength + 20)).astype(np.float32)
    if boxed and max(w, h) > 2 * min(w, h):  # it runs down the middle of a long region
        across = np.linspace(-1, 1, min(w, h))
        strength *= np.expand_dims(1 - 0.6 * across**2, int(w > h))
    sigma = min(BLOB, min(w, h) / 5)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(0.7 * sigma) + 1,) * 2)
    thick = (0.3 * one + cv2.morphologyEx(one, cv2.MORPH_OPEN, disc) for one in strength)
    smooth = np.stack([cv2.GaussianBlur(one, (0, 0), sigma) for one in thick])
    rows, columns = np.unravel_index(smooth.reshape(len(smooth), -1).argmax(1), smooth.shape[1:])
    return np.column_stack([columns + x, rows + y]).astype(float), max(3.5 * sigma, 6)


def _plane(centres: Floats, radius: float, box: Box) -> tuple[Part, Floats]:
    def model(poses: Floats) -> tuple[Floats, Floats]:
        return poses, _upright(_middle(box) + poses * _half(box), radius)

    return Part.fitted([], False, 2, radius, model), (centres - _middle(box)) / _half(box)


def _path(
    centres: Floats, radius: float, box: Box, region: Box | None
) -> tuple[Part, Floats, float]:
    """A part on the curve through `centres`, its joint at each, and their usual distance off it."""
    low, high = np.quantile(centres, [0.02, 0.98], axis=0)
    axis = int((high - low).argmax())
    middle, half = (low + high)[axis] / 2, (high - low)[axis] / 2 + radius
    if region:
        middle, half = _middle(box)[axis], _half(box)[axis]
    poses = (centres[:, axis, None] - middle) / half
    powers, ridge = np.arange(5), np.array([0, 0.001, 0.01, 0.1, 0.1])
    curve = robust_fit(poses**powers, centres[:, 1 - axis], np.ones(len(poses)), ridge)

    def model(poses: Floats) -> tuple[Floats, Floats]:
        both = np.column_stack([middle + half * poses, poses**powers @ curve])
        return poses, _upright(both[:, ::-1] if axis else both, radius)

    off = float(np.median(abs(poses**powers @ curve - centres[:, 1 - axis])))
    return Part.fitted([], False, 1, radius, model), poses, off


def _upright(origins: Floats, radius: float) -> Floats:
    return np.hstack([origins, np.tile([radius, 0], (len(origins), 1))])
