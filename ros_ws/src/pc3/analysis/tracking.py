"""A rig's parts followed through a video or a bag, with a model's encoder or with none."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from pc3.bags.bag import PART
from pc3.bags.recording import Frame, Recording
from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import Box, LatentSettings, View
from pc3.control.signals import SECOND
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.support.files import atomic
from pc3.vision import survey
from pc3.vision.preprocess import working_view
from pc3.vision.sequence import Sequence, explained
from pc3.vision.video import Footage, Video, VideoFrame, inside_bars

FEWEST = 30  # frames, to find parts in
NARROWEST = 12  # a picture's long side over its short one
GOOD = 0.98  # the share of frames explained, from which a view will do
WEAK = 0.2  # a part's usual evidence, below which it is hard to tell from its background
FULL_SWING = 5.0  # radians
CORRUPT = np.zeros((0, 0, 3), np.uint8)


@dataclass(frozen=True)
class Framing:
    """The `box` of a stored frame, resized to `size`, at which its pixels are square."""

    box: Box
    size: tuple[int, int]

    def __call__(self, frame: Image) -> Image:
        x, y, w, h = self.box
        cut = frame[y : y + h, x : x + w]
        if (w, h) == self.size:
            return cut
        while cut.shape[0] >= 2 * self.size[1] and cut.shape[1] >= 2 * self.size[0]:
            cut = np.asarray(cv2.resize(cut, (cut.shape[1] // 2, cut.shape[0] // 2)))  # is quick
        method = cv2.INTER_AREA if self.size[1] <= len(cut) else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(cut, self.size, interpolation=method), np.uint8)


class Poses(NamedTuple):
    """By frame, and then by part. Places are (x, y) in the stored frame's pixels."""

    numbers: NDArray[np.int64]
    stamps: NDArray[np.int64]
    centres: Floats  # a slide's middle, or a hinged part's tip
    pivots: Floats
    angles: Floats  # radians clockwise from up, as if the camera had not moved; NaN with no hinge
    evidence: Floats
    code: Floats
    steady: NDArray[np.bool_]  # whether the view was found
    explained: NDArray[np.bool_]

    @property
    def times(self) -> Floats:
        """Seconds from the first of these frames."""
        return np.asarray((self.stamps - self.stamps[0]) / SECOND)


class Tracker(NamedTuple):
    sequence: Sequence
    view: View
    framing: Framing
    shape: tuple[int, ...]  # of the stored frames: height and width
    latent: LatentSettings | None = None  # a model's limits on the evidence

    @classmethod
    def of_model(cls, bundle: Bundle, footage: Footage) -> Self:
        view, (height, width) = bundle.manifest.view, _shape(footage)
        size = round(width * pixel_aspect(footage)), height
        view.check_size(*size)
        sequence = Sequence(bundle.encoder, view, bundle.reference)
        framing = Framing((0, 0, width, height), size)
        return cls(sequence, view, framing, (height, width), bundle.manifest.latent)

    @classmethod
    def surveyed(cls, footage: Footage, region: Box | None, frames: int = survey.FRAMES) -> Self:
        """Finds the parts in so many `frames`. A sliding one stays in `region`."""
        if footage.frames < FEWEST:
            raise InputError(f"{footage.frames} frames are too few: finding parts takes {FEWEST}")
        height, width = shape = _shape(footage)
        x, y, w, h = box = inside_bars(list(_pictures(spread(footage, 9), shape)))
        if not 1 / NARROWEST < w * pixel_aspect(footage) / h < NARROWEST:
            raise InputError(f"a {w}x{h} picture is too narrow to find parts in")
        view = working_view(max(1, round(w * pixel_aspect(footage))), h)
        framing = Framing(box, (view.width, view.height))
        if region:
            corners = np.cumsum(np.reshape(region, (2, 2)), 0)
            if min(region) < 0 or (corners[1] > (width, height)).any():
                raise InputError(f"the region {region} is not inside the {width}x{height} frame")
            low, high = (np.clip((corners - (x, y)) / (w, h), 0, 1) * framing.size).astype(int)
            if (high - low).min() < 4:
                raise InputError(f"the region {region} holds too little of the picture")
            region = (*low.tolist(), *(high - low).tolist())
        found = survey.survey(map(framing, _pictures(spread(footage, frames), shape)), region)
        return cls(Sequence(found.graph(), found.view, found.scene), found.view, framing, shape)

    def follow(
        self,
        frames: Iterable[Frame | VideoFrame],
        each: Callable[[int, Image], object] = lambda index, picture: None,
    ) -> Poses:
        """One pass, which shows `each` picture that can be decoded, with its row in the result."""
        numbers, stamps = list[int](), list[int]()

        def pictures() -> Iterator[Image]:
            for frame in frames:
                picture = next(_pictures([frame], self.shape), CORRUPT)
                if len(picture):
                    each(len(numbers), picture)
                numbers.append(frame.number)
                stamps.append(frame.stamp)
                yield self.framing(picture) if len(picture) else picture

        track = self.sequence(pictures())
        if self.latent:
            believed = np.array([self.latent.believes(row.tolist()) for row in track.evidence])
        else:
            believed = explained(track.code, track.evidence)
        right, down = np.moveaxis(track.centres - track.pivots, -1, 0)
        return Poses(
            np.array(numbers),
            np.array(stamps),
            self._in_frame(track.centres, track.warps),
            self._in_frame(track.pivots, track.warps),
            np.where(np.hypot(right, down) > 0.5, np.arctan2(right, -down), np.nan),
            track.evidence,
            track.code,
            track.steady,
            believed & track.steady,
        )

    def _in_frame(self, places: Floats, warps: Floats) -> Floats:
        """A track measures from a picture's corner; a warp, from its first pixel's middle."""
        moved = np.insert(places - 0.5, 2, 1, -1) @ warps.swapaxes(1, 2)
        shares = (moved[..., :2] / moved[..., 2:] + 0.5) / (self.view.width, self.view.height)
        return np.asarray(self.framing.box[:2] + shares * self.framing.box[2:] - 0.5)


@contextmanager
def open_footage(path: Path, image_topic: str | None = None) -> Iterator[Footage]:
    path = path.expanduser()
    if path.is_dir() or path.name == "metadata.yaml" or PART.fullmatch(path.name):
        with Recording(path, image_topic) as recording:
            yield recording
    else:
        yield Video(path)


def pixel_aspect(footage: Footage) -> float:
    return footage.pixel_aspect if isinstance(footage, Video) else 1


def spread(footage: Footage, count: int) -> Iterator[Frame | VideoFrame]:
    """At most `count` frames, from all over it."""
    wanted = set(np.linspace(0, footage.frames - 1, count).round().astype(int).tolist())
    return (frame for frame in footage.only_frames() if frame.number in wanted)


def write_poses(path: Path, poses: Poses) -> None:
    with atomic(path) as scratch, scratch.open("w") as file:
        file.write("frame,time,part,x,y,angle,explained\n")
        for i, (number, time) in enumerate(zip(poses.numbers, poses.times, strict=True)):
            for part, (x, y) in enumerate(poses.centres[i]):
                angle, known = poses.angles[i, part], int(poses.explained[i])
                file.write(f"{number},{time:.6f},{part},{x:.2f},{y:.2f},{angle:.5f},{known}\n")


def summary(poses: Poses) -> str:
    kinds = ", ".join("hinged" if hinged else "a point" for hinged in _hinged(poses))
    share = np.floor(1000 * poses.explained.mean()) / 10
    return f"{share:g}% of {len(poses.times)} frames explained; parts: {kinds}"


def advice(poses: Poses, by_model: bool) -> list[str]:
    """What to change about the view, or that nothing needs it."""
    found, lost = [], 1 - poses.steady.mean()
    missed = (poses.steady & ~poses.explained).mean()
    if lost > (1 - GOOD) / 2:
        cure = "put the camera and the light back as they were" if by_model else "fix the camera"
        found.append(
            f"The view was lost in {lost:.0%} of the frames: {cure}, and keep clear of it."
        )
    if missed > (1 - GOOD) / 2:
        found.append(
            f"A part was hidden, blurred or out of the picture in {missed:.0%} of the frames: give "
            "it more light and a shorter exposure, and keep its whole swing in view."
        )
    if poses.explained.mean() >= GOOD:
        found = ["This view will do, if the page shows every moving part marked in its place."]
    if by_model or not poses.explained.any():
        return found
    for part, hinged in enumerate(_hinged(poses)):
        if np.median(poses.evidence[:, part]) < WEAK:
            found.append(
                f"Part {part} is faint: put a plain background of another shade behind it."
            )
        if hinged and (swing := _swing(poses.angles[poses.explained, part])) < FULL_SWING:
            found.append(
                f"Part {part} covered only {np.degrees(swing):.0f} degrees: swing it all the way "
                "round to check the rest of the view."
            )
    return found


def _hinged(poses: Poses) -> list[bool]:
    return [bool(np.isfinite(angles).any()) for angles in poses.angles.T]


def _swing(angles: Floats) -> float:
    """The circle, less its widest stretch with none of these angles."""
    ordered = np.sort(angles)
    return float(2 * np.pi - np.diff(ordered, append=ordered[0] + 2 * np.pi).max())


def _shape(footage: Footage) -> tuple[int, ...]:
    for frame in footage.only_frames():
        if (picture := frame.picture()) is not None:
            return tuple(picture.shape[:2])
    raise InputError("none of the frames can be decoded")


def _pictures(frames: Iterable[Frame | VideoFrame], shape: tuple[int, ...]) -> Iterator[Image]:
    for frame in frames:
        if (picture := frame.picture()) is None:
            continue
        if picture.shape[:2] != shape:
            sizes = (f"{w}x{h}" for h, w in (picture.shape[:2], shape))
            raise InputError("frame {} is {}, but the first is {}".format(frame.number, *sizes))
        yield picture
