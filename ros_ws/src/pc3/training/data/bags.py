"""Bags from any recorder -> clips at one rate, each frame with the action that followed it."""

import math
import shutil
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from pc3.bags.recording import Frame, Recording
from pc3.bags.timeline import MAX_FRAMES, Timeline, read_timeline
from pc3.bundle.manifest import View
from pc3.collect.identification import Commands
from pc3.control.estimator import SEARCH_EVERY
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.support.progress import bar
from pc3.training.data.clips import Shard
from pc3.training.data.view import Survey
from pc3.vision.preprocess import resized
from pc3.vision.stabiliser import Stabiliser

SURVEY = 3000  # frames that are looked at to find what moves
WIDEST = 640  # pixels; wider frames are halved
FASTEST = 62  # frames a second; a faster camera's are thinned
UNEVEN = 0.3  # of a period, by which a frame may be early or late within a clip
SHORTEST, LONGEST = 10, 100  # frames in a clip
SHARD_FRAMES = 1000
BETWEEN = 10  # seconds that are put between one bag and the next
LEAD = 1  # seconds of rest that are kept before the first push


class Footage:
    """Reads the bags once to time them, and once more in `cut`."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self._recordings = recordings
        self._total = sum(recording.frames for recording in recordings)
        if self._total > MAX_FRAMES:
            raise InputError(f"the bags have {self._total:,} frames; the limit is {MAX_FRAMES:,}")
        self._survey: Survey | None = None
        self._early = min(SURVEY // 20, self._total // 2) + 1
        self.scene: Image  # a frame from once the exposure has settled; it may have been halved
        self.width = 0  # before that
        with bar("read", self._total) as self._advance:
            timelines = [read_timeline(recording, self._look) for recording in recordings]
        if len(sizes := {timeline.actions.shape[1] for timeline in timelines}) > 1:
            raise InputError(f"the bags' commands have {sorted(sizes)} numbers: they are two rigs'")
        if not self._survey:
            raise InputError("none of the bags' frames can be decoded")
        self.view: View = self._survey.view()
        self._timelines: list[Timeline] = list(_one_after_another(timelines))
        self.actions: Floats = np.vstack([timeline.actions for timeline in timelines])
        self._given: Floats = np.concatenate([timeline.commands for timeline in self._timelines])
        self.times: Floats = np.zeros(0)  # of the frames in the clips

    def period(self) -> float:
        """The first bag's usual time between frames, or a multiple if the camera is fast."""
        gaps = np.diff(self._timelines[0].frames)
        if not (usual := np.median(gaps)) > 0:
            raise InputError(f"the frames of {self._recordings[0].bag.path} all have one time")
        rate = 1 / gaps[abs(gaps / usual - 1) < 0.5].mean()
        if rate < 1:
            raise InputError(f"the camera gave {rate:.2g} frames a second, which is too few")
        return float(1 / round(rate / math.ceil(rate / FASTEST), 1))

    def cut(
        self,
        view: View,
        scene: Image,
        period: float,
        reach: Floats,
        folder: Path,
        variants: Sequence[int] = (),
    ) -> None:
        """Write the clips, as they would look in the light and from the place of `scene`.

        `variants` has each bag's number in a family.
        """
        shutil.rmtree(folder, ignore_errors=True)
        self.commands, self._period = Commands(self._given, self.actions / reach), period
        times: list[Floats] = []
        pictures: list[Image] = []
        owners: list[int] = []

        def save() -> None:
            lengths = np.array([len(clip) for clip in pictures])
            held = self.held(np.concatenate(times[-len(lengths) :]), 0)
            shard = Shard(
                np.concatenate(pictures), held, lengths, np.array(owners[-len(lengths) :])
            )
            shard.save(folder / f"{len(times):07}.npz")
            pictures.clear()

        with bar("cut", self._total) as self._advance:
            for bag, (recording, timeline) in enumerate(
                zip(self._recordings, self._timelines, strict=True)
            ):
                frames = self._steadied(recording, timeline, Stabiliser(view, scene))
                for when, clip in _clips(frames, period):
                    times.append(when)
                    pictures.append(clip)
                    owners.append(variants[bag] if variants else 0)
                    if sum(map(len, pictures)) >= SHARD_FRAMES:
                        save()
        if pictures:
            save()
        self.times = np.concatenate([[], *times])

    def held(self, times: Floats, delay: float) -> NDArray[np.float32]:
        """The mean action over the period after each time, as a fraction of the reach."""
        return self.commands.mean(times - delay, times - delay + self._period).astype(np.float32)

    def _look(self, frame: Frame) -> None:
        self._advance()
        if frame.number % math.ceil(self._total / SURVEY) or (picture := frame.picture()) is None:
            return
        if not self._survey:
            self.width = picture.shape[1]
            halvings = max(0, math.ceil(math.log2(self.width / WIDEST)))
            height, width = (side >> halvings for side in picture.shape[:2])
            self._whole = View(width=width, height=height, crop=(0, 0, width, height), shrink=1)
        picture = np.atleast_3d(resized(picture, self._whole))
        picture = picture.copy() if picture.shape[2] == 3 else picture.repeat(3, 2)
        if not self._survey:
            self._survey = Survey(picture)
        if self._early:
            self.scene, self._early = picture, self._early - 1
        self._survey.add(picture)

    def _steadied(
        self, recording: Recording, timeline: Timeline, stabiliser: Stabiliser
    ) -> Iterator[tuple[float, Image]]:
        """The frames at the model's rate, while there were commands and the view was right."""
        pushed = timeline.commands[timeline.actions.any(1)]
        start = max(timeline.commands[0], pushed.min(initial=np.inf) - LEAD)
        last, lost, kept = -math.inf, 0, 0
        for _, frame in recording.signals():
            if not isinstance(frame, Frame):
                continue
            self._advance()
            time = timeline.frames[frame.number]
            if not max(start, last + 0.75 * self._period) <= time <= timeline.commands[-1]:
                continue
            if (picture := frame.picture()) is not None:
                small = stabiliser(picture, persist=(lost + kept) % SEARCH_EVERY == 0)
                last, lost, kept = time, lost + stabiliser.lost, kept + (not stabiliser.lost)
                if not stabiliser.lost:
                    yield time, np.asarray(cv2.convertScaleAbs(small), np.uint8)
        if lost > kept:
            raise InputError(
                f"{recording.bag.path} shows another view than the rest: "
                "the camera has moved too far, or it is another rig's"
            )


def _one_after_another(timelines: list[Timeline]) -> Iterator[Timeline]:
    end = 0.0
    for frames, commands, actions in timelines:
        shift = end - min(frames.min(), commands[0])
        yield Timeline(frames + shift, commands + shift, actions)
        end = shift + max(frames.max(), commands[-1]) + BETWEEN


def _clips(frames: Iterator[tuple[float, Image]], period: float) -> Iterator[tuple[Floats, Image]]:
    """Runs of evenly spaced frames, and their times."""
    run: list[tuple[float, Image]] = []
    for time, picture in chain(frames, [(math.inf, np.zeros(0, np.uint8))]):
        if run and (len(run) == LONGEST or abs((time - run[-1][0]) / period - 1) > UNEVEN):
            if len(run) >= SHORTEST:
                times, pictures = zip(*run, strict=True)
                yield np.array(times), np.stack(pictures)
            run = []
        run.append((time, picture))
