"""The rig file: everything about a simulated rig that its MJCF does not say."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from pydantic import Field, PositiveFloat

from pc3.sim.physics import Physics, Ranges
from pc3.sim.plant import Plant
from pc3.sim.task import GYM, Camera, Episode, Resettable, Task
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.support.files import shipped
from pc3.support.schema import Interval, Schema
from pc3.support.yaml_file import read_yaml


class JointRange(Schema):
    position: Interval = (0, 0)
    velocity: Interval = (0, 0)


class StartRegion(Schema):
    share: PositiveFloat = 1
    joints: dict[str, JointRange]


class Success(Episode):
    """The goal region is within `tolerance` of the goal's joints."""

    tolerance: dict[str, PositiveFloat] = Field(min_length=1)


class MujocoTask(Task):
    goal: dict[str, float] = Field(min_length=1)
    success: Success


class Rig(MujocoTask, Resettable):
    model: Path
    camera: Camera = Camera()
    start: dict[str, JointRange]
    explore: list[StartRegion] = Field(min_length=1)
    physics: Physics = Physics()
    family: Ranges | None = None

    @property
    def name(self) -> str:
        return self.model.stem

    @property
    def has_end_stops(self) -> bool:
        from pc3.sim.mjcf import load_model

        return bool(load_model(self).jnt_limited.any())

    def open(self) -> Plant:
        from pc3.sim.mujoco_plant import MujocoPlant  # slow to import

        return MujocoPlant(self)

    @property
    def fingerprint(self) -> object:
        return self, self.model.read_bytes()

    def variants(self, seed: int) -> Sequence[Resettable]:
        if not self.family:
            return super().variants(seed)
        own = self.physics.model_dump()
        drawn = (physics.model_dump() for physics in self.family.draw(seed))
        merged = (Physics(**{kind: own[kind] | one[kind] for kind in own}) for one in drawn)
        return [self.model_copy(update={"physics": physics}) for physics in merged]

    def film(
        self, rng: np.random.Generator, numbers: range, actions: Floats
    ) -> Iterator[tuple[Image, Floats]]:
        with closing(self.open()) as plant:
            for clip in actions:
                plant.reset(int(rng.integers(2**62)), "explore")
                for action in clip:
                    yield plant.render(), action
                    plant.advance(action, plant.period)


def load_rig(task: str) -> Rig:
    """Read a shipped rig by name, or a rig file by path."""
    if task.startswith(GYM):
        raise InputError(
            f"this needs a MuJoCo rig; {task} works with `pc3 learn`, `pc3 collect` and `pc3 eval`"
        )
    known = {path.stem: path for path in sorted(shipped("sim").glob("*.yaml"))}
    path = known.get(task, Path(task).expanduser())
    if not path.is_file():
        raise InputError(f"unknown rig {task!r}: give {', '.join(known)} or a rig file's path")
    rig = Rig.parse(read_yaml(path), path)
    return rig.model_copy(update={"model": path.resolve().parent / rig.model})
