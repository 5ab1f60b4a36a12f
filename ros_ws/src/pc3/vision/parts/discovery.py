"""Frames of a moving rig -> its parts and its background, with no markers and no labels."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from pc3.bundle.manifest import Box
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.vision.parts import hinge, scene
from pc3.vision.parts.decoys import find_decoys
from pc3.vision.parts.linkage import Part, coordinates, is_hinge, pixels
from pc3.vision.parts.slide import find_slide
from pc3.vision.parts.template import fit_template
from pc3.vision.parts.tracker import locate

FRAMES = 300  # the most varied of those given
MOST_PARTS = 3
ON_A_PIVOT = 0.6  # the share of frames with a line through one point, that makes it a pivot
FREE = 0.15  # radians by which its angle usually differs from what the other joints predict
REAL = 0.2  # the evidence that a further part must have in half of the frames


def discover(
    frames: Image, region: Box | None = None, count: int | None = None
) -> tuple[list[Part], Image]:
    """`frames` (n, h, w, 3) are in one light and from one place. A slide stays in `region`."""
    order = scene.varied(frames)
    frames = frames[order[: max(scene.VARIED, min(FRAMES, len(order) * 2 // 3))]]
    background = scene.background_of(frames[: scene.VARIED])
    changes = scene.foregrounds(frames, background)
    parts = _first_parts(frames, background, changes, region, count)
    if not parts:
        raise InputError("nothing that moves in the camera's view stands out from its background")
    while len(parts) < (count or MOST_PARTS):
        poses = locate(parts, background, frames).joints
        rest = changes * ~covered(parts, poses, background.shape)
        length = background.shape[1] / 7
        part = _hinged(parts, poses, frames, background, rest, np.zeros(2), length)
        if not part or not (count or _is_real([*parts, part], frames, background, rest)):
            break
        parts.append(part)
    for _ in range(2):
        poses, evidence, _ = locate(parts, background, frames)
        some = slice(2 * scene.VARIED)
        background = scene.background_of(
            frames[some], covered(parts, poses[some], background.shape)
        )
        parts = [
            _with_template(part, frames, background, poses, evidence[:, k], parts[k + 1 :]) or part
            for k, part in enumerate(parts)
        ]
    return parts, background


def covered(parts: Sequence[Part], poses: Floats, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Masks (frames, h, w) of the templates, with their margins."""
    masks = np.zeros((len(poses), *shape[:2]), np.uint8)
    for part in parts:
        assert part.template
        points = part.template.points
        rows = [points[points[:, 0] == along] for along in np.unique(points[:, 0])]
        outline = np.array([*(row[0] for row in rows), *(row[-1] for row in rows[::-1])])
        for mask, corners in zip(masks, pixels(part.place(poses), outline), strict=True):
            cv2.fillPoly(mask, [np.rint(corners).astype(np.int32)], (1,))
    return masks > 0


def _first_parts(
    frames: Image, background: Image, changes: Floats, region: Box | None, count: int | None
) -> list[Part]:
    """A slide, a pendulum, or both links of a double pendulum."""
    if not region:
        pivot, share, length = hinge.fixed_pivot(hinge.ridges(changes[: 2 * scene.VARIED]))
        if share <= ON_A_PIVOT:  # a thick rod has a ridge along each edge, unless it is blurred
            changes = np.stack(
                [cv2.GaussianBlur(_without_lines(one), (0, 0), 3) for one in changes]
            )
            pivot, share, length = hinge.fixed_pivot(hinge.ridges(changes[: 2 * scene.VARIED]))
        if share > ON_A_PIVOT:
            nothing = np.zeros((len(frames), 0))
            whole = _hinged([], nothing, frames, background, changes, pivot, length)
            if whole and count != 1:
                return _links(whole, frames, background, changes) or [whole]
            return [whole] if whole else []
    slide = find_slide(frames, background, changes, region)
    return [slide] if slide else []


def _without_lines(change: Floats) -> Floats:
    return np.asarray(cv2.morphologyEx(change, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)))


def _links(whole: Part, frames: Image, background: Image, changes: Floats) -> list[Part]:
    """Two links that are mostly in line are first found as one. This parts them, if it bends."""
    places = whole.place(locate([whole], background, frames[: scene.VARIED]).joints)
    length = float(np.quantile(np.linalg.norm(places[:, 2:], axis=1), 0.75))
    nothing, pivot = np.zeros((len(frames), 0)), places[0, :2]
    if not (
        elbow := hinge.elbow(hinge.silhouettes(changes[: scene.VARIED]), places[:, :2], length)
    ):
        return []
    for _ in range(2):  # the outer link's pivot says better where the inner one ends
        if not (inner := _hinged([], nothing, frames, background, changes, pivot, elbow, True)):
            return []
        poses = locate([inner], background, frames).joints
        rest = changes * ~covered([inner], poses, background.shape)
        outer = _hinged([inner], poses, frames, background, rest, np.zeros(2), length - elbow)
        if not outer:
            return []
        links = [inner, outer]
        joints = outer.place(np.hstack([poses, poses]))[:, :2] - inner.place(poses)[:, :2]
        elbow = float(np.clip(np.median(np.linalg.norm(joints, axis=1)), length / 4, 0.8 * length))
    return links


def _hinged(
    parents: Sequence[Part],
    poses: Floats,
    frames: Image,
    background: Image,
    changes: Floats,
    offset: Floats,
    length: float,
    exact: bool = False,
) -> Part | None:
    part, poses, clear = hinge.find_hinge(parents, poses, changes, offset, length, exact)
    if not (found := _with_template(part, frames, background, poses, clear)) or not parents:
        return found
    scores = locate([*parents, found], background, frames).scores
    return replace(found, decoys=find_decoys(poses[:, 0], scores))


def _with_template(
    part: Part,
    frames: Image,
    background: Image,
    poses: Floats,
    clear: Floats,
    children: Sequence[Part] = (),
) -> Part | None:
    """Fitted to the frames in which it is sharpest."""
    sharp = clear >= np.quantile(clear, 0.5 if part.hinged else 0.2)
    hidden = covered(children, poses[sharp], background.shape).view(np.uint8)
    template = fit_template(part, frames[sharp], background, poses[sharp], hidden)
    return template and replace(part, template=template)


def _is_real(parts: Sequence[Part], frames: Image, background: Image, rest: Floats) -> bool:
    """Whether the last part swings from the one before: it is no shadow, cable or part found."""
    poses, evidence, _ = locate(parts, background, frames)
    place, anchors = parts[-1].place(poses), parts[-2].anchor(poses)
    along = np.column_stack([np.linspace(0.3, 0.9, 12), np.zeros(12)])
    filled = np.median((scene.sample(rest, pixels(place, along)) > 3).mean(1))
    apart = np.median(np.linalg.norm(place[:, :2] - anchors, axis=1)) / parts[-1].reach[0]
    before = coordinates(poses[:, :-1], is_hinge(parts[:-1]))
    before, own = np.column_stack([before, poses[:, 0] ** 0]), coordinates(poses[:, -1:], [True])
    free = np.median(np.linalg.norm(own - before @ np.linalg.lstsq(before, own)[0], axis=1))
    return bool(np.median(evidence[:, -1]) > REAL and filled > 0.6 and apart < 0.3 and free > FREE)
