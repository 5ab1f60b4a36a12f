"""Film a simulated task from random states, under random actions. Only pixels and actions leave."""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from pc3.control.state import limits, reach
from pc3.sim.task import Resettable
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.support.files import atomic
from pc3.support.progress import track
from pc3.training.data.clips import Clips
from pc3.vision.decode import decompress, to_jpeg

SHARD_CLIPS = 100
RAW_PIXELS = 160 * 120  # larger frames wait on disk as JPEG
HOLD_CHANCE = 0.7
EDGE = [0, 1, -2, -1]  # rows and columns
CONTRAST = 40  # grey levels, that are the rig and not noise


class Simulation:
    """A `Source` of the recipe's clips, shared evenly among a `family`'s variants."""

    recorded = False

    def __init__(self, task: Resettable, seed: int, jobs: int = 1, family: bool = False) -> None:
        self._task, self._seed, self._jobs = task.undisturbed(), seed, jobs
        self._variants = list(self._task.variants(seed)) if family else [self._task]
        self.name, self.loop, self.region = task.name, task.loop(), task.region
        self.width = task.camera.width
        with closing(self._task.open()) as plant:
            plant.reset(seed, "goal")
            self.goal = plant.render()

    @property
    def fingerprint(self) -> object:
        return self._task.fingerprint, len(self._variants)

    def open(self, folder: Path) -> None:
        """Keeps the shards that the folder already has."""
        each, shards = math.ceil(self._task.recipe.clips / len(self._variants)), {}
        for number, variant in enumerate(self._variants):
            clips = range(number * each, (number + 1) * each)
            for i in range(0, each, SHARD_CLIPS):
                shards[folder / f"{clips[i]:06}.npz"] = variant, number, clips[i : i + SHARD_CLIPS]
        missing = [path for path in shards if not path.exists()]
        filmed = Parallel(self._jobs, return_as="generator_unordered")(
            delayed(_film_shard)(*shards[path], path, self._seed) for path in missing
        )
        for _ in track(filmed, "collect", len(shards), len(shards) - len(missing)):
            pass
        self._paths = list(shards)
        self.actions, self.lengths, self.variants = (
            np.concatenate([_read(path, field) for path in shards])
            for field in ("actions", "lengths", "variants")
        )

    def pictures(self, index: NDArray[np.int64]) -> Iterator[Image | None]:
        first = 0
        for path in self._paths:
            frames, ends = _read(path, "frames"), _read(path, "ends")
            for i in index[(index >= first) & (index < first + len(ends) - 1)] - first:
                data = frames[ends[i] : ends[i + 1]]
                raw = data.size == self.goal.size
                yield data.reshape(self.goal.shape) if raw else decompress(data.tobytes())
            first += len(ends) - 1

    def align(self, codes: Floats, clips: Clips) -> tuple[float | None, Floats]:
        return None, self.actions


def _read(path: Path, field: str) -> NDArray[Any]:
    with np.load(path) as arrays:
        return np.asarray(arrays[field])


def _film_shard(task: Resettable, variant: int, numbers: range, path: Path, seed: int) -> None:
    rng, recipe = np.random.default_rng([seed, 1, numbers.start]), task.recipe
    length = recipe.paper.frames + 1 if recipe.paper else recipe.clip_frames
    frames, actions, borders = [], [], []
    for frame, action in task.film(rng, numbers, _pushes(task, rng, len(numbers), length)):
        frames.append(frame.tobytes() if frame.size <= 3 * RAW_PIXELS else to_jpeg(frame, 92))
        borders.append(np.concatenate([*frame[EDGE], *frame.swapaxes(0, 1)[EDGE]]))
        actions.append(action)
    kept: NDArray[np.bool_] = np.ones(len(numbers), bool)
    if recipe.in_view:  # at the edge a part may be cut off, and its centroid is no point of the rig
        reached = (abs(np.array(borders) - np.median(borders, 0)) > CONTRAST).any((1, 2))
        kept[reached.nonzero()[0] // length] = False
        if not kept.any() and len(kept) == SHARD_CLIPS:
            raise InputError("the rig always reaches the picture's edge, so in_view leaves no clip")
    chosen, lengths = kept.repeat(length), np.full(kept.sum(), length)
    frames = [frame for frame, keep in zip(frames, chosen, strict=True) if keep]
    with atomic(path) as scratch:
        np.savez(
            scratch,
            frames=np.frombuffer(b"".join(frames), np.uint8),
            ends=np.cumsum([0, *map(len, frames)]),
            actions=(np.array(actions) / reach(task.loop().actuators)).astype(np.float32)[chosen],
            lengths=lengths,
            variants=0 * lengths + variant,
        )


def _pushes(task: Resettable, rng: np.random.Generator, clips: int, frames: int) -> Floats:
    """Actions (clips, frames, m), held for a few frames and often saturated, as a swing-up's are.

    The paper's are uniform, and new at each frame.
    """
    low, high = limits(task.loop().actuators)
    actions = rng.uniform(low, high, (clips, frames, len(low)))
    if task.recipe.paper:
        return actions
    for frame in range(1, frames):
        held = rng.random(clips) < HOLD_CHANCE
        actions[held, frame] = actions[held, frame - 1]
    return np.asarray(np.clip(1.3 * actions, low, high))
