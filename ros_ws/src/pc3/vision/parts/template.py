"""Learning a part's looks from frames in which its place is roughly known."""

import cv2
import numpy as np

from pc3.support.arrays import Floats, Image
from pc3.vision.parts.linkage import Part, Template, pixels
from pc3.vision.parts.scene import sample

ROWS = 28  # along a hinged part
MARGIN = 2  # pixels of background that are kept round a part
MOST = 420  # points
SOLID = 25  # grey levels of change, that a slide is taken to be opaque from
PRIOR = 15.0  # grey levels of variety in the background, from which that tells a point's opacity


def grid(part: Part) -> Floats:
    """(rows, columns, 2): all the points that its template may have."""
    across = np.arange(-np.ceil(part.radius), np.ceil(part.radius) + 1)
    along = across / part.radius
    if part.hinged:
        along = np.linspace(0.1, 1.06, int(np.clip(part.reach[0], 8, ROWS)))
    return np.stack(np.meshgrid(along, across, indexing="ij"), -1)


def fit_template(
    part: Part, frames: Image, background: Image, poses: Floats, hidden: Image | None = None
) -> Template | None:
    """None if nothing there differs from the background. `hidden` masks other parts (n, h, w)."""
    points = grid(part)
    shape, points = points.shape[:2], points.reshape(-1, 2)
    where = pixels(part.place(poses), points)
    inside = ((where >= 0) & (where <= np.array(background.shape[1::-1]) - 1)).all(-1)
    seen = sample(frames, where)
    behind = sample(np.broadcast_to(background, frames.shape), where)

    usable = inside if hidden is None else inside & (sample(hidden, where) == 0)
    usable = usable | (usable.mean(0) < 0.15)

    def middle(values: Floats, share: float = 0.5) -> Floats:
        """A quantile over the usable frames, of (frames, points, k)."""
        ordered = np.sort(np.where(usable[..., None], values, np.inf), 0)
        return np.asarray(ordered[(share * usable.sum(0)).astype(int), np.arange(len(points))])

    change = middle(np.linalg.norm(seen - behind, axis=2, keepdims=True)).reshape(shape)
    change = np.maximum(change - np.quantile(change, 0.2), 0)
    if (contrast := float(np.quantile(change.max(1), 0.6 if part.hinged else 0.9))) < 6:
        return None
    level = np.maximum(change.max(1, keepdims=True), contrast / 2)
    level = level if part.hinged else np.minimum(contrast / 2, SOLID)
    guess = np.clip(1.1 * change / level - 0.1, 0, 1).ravel()

    clear = 1 - guess
    for _ in range(3):
        colour = middle(seen - clear[:, None] * behind)
        misses = np.linalg.norm(seen - colour - clear[:, None] * behind, axis=2)
        spread = middle(misses[..., None], 0.75)[:, 0] + 2
        weights = usable / (1 + (misses / spread) ** 2)
        weights = (weights / weights.sum(0))[..., None]
        x, y = (values - (weights * values).sum(0) for values in (behind, seen))
        slope = (weights * x * y).sum((0, 2)) + PRIOR**2 * (1 - guess)
        clear = np.clip(slope / ((weights * x * x).sum((0, 2)) + PRIOR**2), 0, 1)
    colour = (weights * (seen - clear[:, None] * behind)).sum(0)

    body = _body(part, (1 - clear).reshape(shape))
    kernel = np.ones((1 if part.hinged else 2 * MARGIN + 1, 2 * MARGIN + 1), np.uint8)
    kept = np.flatnonzero(cv2.dilate(body, kernel).ravel() * (inside.mean(0) > 0.6))
    if len(kept) < 20:
        return None
    if len(kept) > MOST:
        kept = np.sort(np.random.default_rng(0).choice(kept, MOST, replace=False))
    return Template(points[kept], 1 - clear[kept], colour[kept], spread[kept] / 2, contrast)


def _body(part: Part, opacity: Floats) -> Image:
    """The points that belong to it, without a shadow beside it or a pole that hangs from it."""
    if part.hinged:
        middle = opacity.shape[1] // 2
        solid = opacity > 0.25
        solid[:, middle - 1 : middle + 2] = True
        left, right = (np.cumprod(x, 1) for x in (solid[:, middle::-1], solid[:, middle + 1 :]))
        return np.hstack([left[:, ::-1], right]).astype(np.uint8)
    mask = np.pad(opacity > 0.5, 1).astype(np.uint8)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 5).max()
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * int(0.7 * depth - 0.3) + 1,) * 2)
    _, labels, sizes, centres = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc)[1:-1, 1:-1]
    )
    off_centre = np.linalg.norm(centres - len(opacity) // 2, axis=1) / len(opacity)
    worth = np.nan_to_num(sizes[:, -1] * np.exp(-20 * off_centre**2))
    worth[0] = 0
    return np.asarray((labels == worth.argmax()) & (labels > 0), np.uint8)


def extent(part: Part) -> Floats:
    """A slide's lowest and highest x and y (2, 2), in pixels from its origin."""
    assert part.template
    solid = part.template.points[part.template.opacity > 0.5] * [part.radius, 1]
    return np.array([solid.min(0) - 0.5, solid.max(0) + 0.5])
