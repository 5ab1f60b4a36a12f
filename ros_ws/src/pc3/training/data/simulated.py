"""Film a simulated task from random states, under random actions. Only pixels and actions leave."""

import math
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from pc3.bundle.manifest import View
from pc3.control.state import limits, reach
from pc3.sim.task import Resettable
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.support.progress import track, waiting
from pc3.training.data.clips import Shard
from pc3.training.data.view import Survey
from pc3.vision.preprocess import preprocess

SHARD_CLIPS = 100
SURVEY_CLIPS, SURVEY_FRAMES = 100, 11
SCENE_FRAMES = 31
WHOLE_PIXELS = 80 * 80  # the paper's training takes a frame of up to this many as it is
HOLD_CHANCE = 0.7
CONTRAST = 40  # grey levels, that are the rig and not noise


@waiting("finding what moves")
def survey(task: Resettable, goal: Image, seed: int) -> tuple[View, Image]:
    """What the encoder should see, and the scene without the rig."""
    rng, moving = np.random.default_rng([seed, 0]), Survey(goal)
    seen: list[Image] = []
    actions = _pushes(task, rng, SURVEY_CLIPS, SURVEY_FRAMES)
    for frame, _ in islice(task.film(rng, range(SURVEY_CLIPS), actions), 0, None, 5):
        moving.add(frame)
        seen += [frame] * (len(seen) < 3 * SCENE_FRAMES)
    view = moving.view()
    if paper := task.recipe.paper:
        whole = {"crop": (0, 0, view.width, view.height), "shrink": 1}
        small = view.width * view.height <= WHOLE_PIXELS
        view = view.model_copy(update={"frames": paper.frames} | (whole if small else {}))
    return view, np.median(seen[::3], 0).astype(np.uint8)


def film(
    variants: Sequence[Resettable], view: View, scene: Image, folder: Path, seed: int, jobs: int
) -> None:
    """Fill `folder` with the recipe's clips, keeping the shards that it already has.

    They are shared evenly among the variants, of which one rig has one.
    """
    each, shards = math.ceil(variants[0].recipe.clips / len(variants)), {}
    for variant in range(len(variants)):
        clips = range(variant * each, (variant + 1) * each)
        for i in range(0, each, SHARD_CLIPS):
            shards[folder / f"{clips[i]:06}.npz"] = (
                variants[variant],
                variant,
                clips[i : i + SHARD_CLIPS],
            )
    missing = [path for path in shards if not path.exists()]
    filmed = Parallel(jobs, return_as="generator_unordered")(
        delayed(_film_shard)(*shards[path], view, scene, path, seed) for path in missing
    )
    for _ in track(filmed, "collect", len(shards), len(shards) - len(missing)):
        pass


def _film_shard(
    task: Resettable, variant: int, numbers: range, view: View, scene: Image, path: Path, seed: int
) -> None:
    rng, recipe = np.random.default_rng([seed, 1, numbers.start]), task.recipe
    length = recipe.paper.frames + 1 if recipe.paper else recipe.clip_frames
    shots = task.film(rng, numbers, _pushes(task, rng, len(numbers), length))
    frames, actions = zip(*((preprocess(frame, view), u) for frame, u in shots), strict=True)
    fractions = (np.array(actions) / reach(task.loop().actuators)).astype(np.float32)
    pictures = np.stack(frames)
    kept: NDArray[np.bool_] = np.ones(len(numbers), bool)
    if recipe.in_view:
        kept[_at_the_edge(pictures, preprocess(scene, view)).nonzero()[0] // length] = False
        if not kept.any() and len(kept) == SHARD_CLIPS:
            raise InputError("the rig always reaches the picture's edge, so in_view leaves no clip")
    chosen, lengths = kept.repeat(length), np.full(kept.sum(), length)
    Shard(pictures[chosen], fractions[chosen], lengths, 0 * lengths + variant).save(path)


def _at_the_edge(frames: Image, scene: Image) -> NDArray[np.bool_]:
    """There a part may be cut off, and its centroid is then no point of the rig."""
    edge = np.ones(scene.shape[:2], bool)
    edge[1:-1, 1:-1] = False
    return np.asarray((abs(frames[:, edge].astype(int) - scene[edge]) > CONTRAST).any((1, 2)))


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
