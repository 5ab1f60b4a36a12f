"""Frames from all over a recording -> the graph that tracks its parts."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import onnx

from pc3.bundle.manifest import Box, View, scaled
from pc3.support.arrays import Image
from pc3.support.errors import InputError
from pc3.vision.fine_stabiliser import FineStabiliser
from pc3.vision.parts import scene
from pc3.vision.parts.discovery import discover
from pc3.vision.parts.graph import Head, build_graph
from pc3.vision.parts.linkage import Part, is_hinge
from pc3.vision.preprocess import in_colour, working_view
from pc3.vision.sequence import as_bytes

FRAMES = 500  # that a survey should be given
BORDER = 16  # pixels round wherever a part can be


class Survey(NamedTuple):
    parts: list[Part]
    view: View  # cropped to where they can be
    scene: Image  # the whole picture without them

    def graph(self, head: Head | None = None) -> onnx.ModelProto:
        x, y, w, h = self.view.crop
        return build_graph(self.parts, self.scene[y : y + h, x : x + w], head, (x, y))


def survey(frames: Iterable[Image], region: Box | None = None, parts: int | None = None) -> Survey:
    """`region` is in the frames' own pixels. `parts` is how many to find, if that is known."""
    frames = iter(frames)
    first = next(frames)
    view = working_view(*first.shape[1::-1])
    sample = np.stack([in_colour(frame, view) for frame in itertools.chain([first], frames)])
    some = sample[:: len(sample) // 150 + 1]
    if _shakes(some[::4], view, _empty(some)):  # the median is blurred, but one frame is not
        some = _stabilised(some, view, _typical(sample))
    steady = _stabilised(sample, view, _empty(some))
    found, background = discover(
        steady, region and scaled(region, view.width / first.shape[1]), parts
    )

    spans = np.where(is_hinge(found), np.pi, 1.15)
    poses = np.random.default_rng(0).uniform(-spans, spans, (2000, len(spans)))
    reached = np.vstack(
        [x for part in found for x in (part.anchor(poses), part.place(poses)[:, :2])]
    )
    border, size = max(BORDER, *(part.radius + 2 for part in found)), (view.width, view.height)
    low, high = np.clip([reached.min(0) - border, reached.max(0) + border], 0, size).astype(int)
    crop = (*low.tolist(), *(high - low).tolist())
    return Survey(found, view.model_copy(update={"crop": crop}), background)


def _empty(frames: Image) -> Image:
    """The scene without the rig, whose own edges must not pass for the background's."""
    return scene.median(frames[scene.varied(frames)[: scene.VARIED]])


def _shakes(frames: Image, view: View, reference: Image) -> bool:
    stabiliser, moved = FineStabiliser(view, reference), 0
    for frame in frames:
        stabiliser.set_warp(None)
        stabiliser(frame)
        moved += stabiliser.lost or stabiliser.warp is not None
    return moved > len(frames) / 4


def _typical(frames: Image) -> Image:
    """The frame most like the others: nobody is passing, and the camera is where it mostly is."""
    small = scene.thumbnails(frames)
    return np.asarray(frames[abs(small - scene.median(small).astype("f")).mean((1, 2, 3)).argmin()])


def _stabilised(frames: Image, view: View, reference: Image) -> Image:
    stabiliser, kept = FineStabiliser(view, reference), []
    for frame in frames:
        steady = stabiliser(frame)
        kept += [] if stabiliser.lost else [as_bytes(steady)]
    if len(kept) < len(frames) / 3:
        raise InputError("the frames share no one view: fix the camera, and keep the light steady")
    return np.stack(kept)
