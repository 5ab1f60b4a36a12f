"""A short swing-up of each rig, stored so that a benchmark can run without MuJoCo.

`python -m benchmarks.stored_frames` films them again.
"""

from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.harness import RIGS
from pc3 import Controller
from pc3.analysis.animation import without_flicker
from pc3.support.arrays import Floats, Image

FOLDER = Path(__file__).parent / "data"
STEPS = 150


def load(rig: str) -> tuple[Image, Floats]:
    """Frames, and the action that followed each."""
    with np.load(FOLDER / f"{rig}.npz") as stored:
        return stored["changes"].cumsum(0, dtype=np.uint8), stored["actions"]


def film(rig: str) -> None:
    from pc3.sim.mujoco_plant import MujocoPlant
    from pc3.sim.rig_file import load_rig

    controller, frames, actions = Controller.load(rig), [], []
    with closing(MujocoPlant(load_rig(rig))) as plant:
        for step in range(STEPS):
            frame = plant.render()
            frames.append(without_flicker(frame, frames[-1]) if frames else frame)
            actions.append(controller.step(frames[-1], step * plant.period))
            plant.advance(actions[-1], plant.period)
    changes = np.diff(frames, axis=0, prepend=np.uint8(0))
    np.savez_compressed(FOLDER / f"{rig}.npz", changes=changes, actions=actions)


if __name__ == "__main__":
    for name in RIGS:
        film(name)
