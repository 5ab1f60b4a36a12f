"""Film a simulated rig from random states, under random actions. Only pixels and actions leave."""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from pc3.arrays import Image
from pc3.control.state import limits, reach
from pc3.learn.clips import Shard
from pc3.learn.view import Survey
from pc3.manifest import View
from pc3.plants.mujoco_plant import MujocoPlant
from pc3.plants.plant import Plant
from pc3.plants.rig import Rig
from pc3.progress import track
from pc3.vision.preprocess import preprocess

SHARD_CLIPS = 100
SURVEY_CLIPS = 100
HOLD_CHANCE = 0.7


def find_view(plant: Plant, seed: int) -> View:
    rng = np.random.default_rng([seed, 0])
    plant.reset(seed, "goal")
    survey = Survey(plant.render())
    for _ in range(SURVEY_CLIPS):
        for frame, _ in _film(plant, rng, frames=3, steps=5):
            survey.add(frame)
    return survey.view()


def film(rig: Rig, view: View, folder: Path, seed: int, jobs: int) -> None:
    """Fill `folder` with the recipe's clips, keeping the shards that it already has."""
    paths = [folder / f"{i:04}.npz" for i in range(math.ceil(rig.recipe.clips / SHARD_CLIPS))]
    missing = [i for i, path in enumerate(paths) if not path.exists()]
    shards = Parallel(jobs, return_as="generator_unordered")(
        delayed(_film_shard)(rig, view, paths[i], [seed, 1, i]) for i in missing
    )
    for _ in track(shards, "collect", len(paths), len(paths) - len(missing)):
        pass


def _film_shard(rig: Rig, view: View, path: Path, seed: list[int]) -> None:
    rng = np.random.default_rng(seed)
    length = rig.recipe.clip_frames
    frames, actions = [], []
    with closing(MujocoPlant(rig)) as plant:
        for _ in range(SHARD_CLIPS):
            for frame, action in _film(plant, rng, length):
                frames.append(preprocess(frame, view))
                actions.append(action / reach(plant.actuators))
    lengths, variants = np.full(SHARD_CLIPS, length), np.zeros(SHARD_CLIPS, np.int64)
    Shard(np.stack(frames), np.array(actions, np.float32), lengths, variants).save(path)


def _film(
    plant: Plant, rng: np.random.Generator, frames: int, steps: int = 1
) -> Iterator[tuple[Image, np.ndarray]]:
    """One clip: each frame with the action that follows it.

    Actions are held for a few frames and often saturate, as a swing-up's do.
    """
    low, high = limits(plant.actuators)
    plant.reset(int(rng.integers(2**62)), "explore")
    for i in range(frames):
        if i == 0 or rng.random() > HOLD_CHANCE:
            action = np.clip(1.3 * rng.uniform(low, high), low, high)
        yield plant.render(), action
        plant.advance(action, steps * plant.period)
