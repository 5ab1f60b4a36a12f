"""The rig file: everything about a simulated rig that its MJCF does not say."""

from abc import abstractmethod
from pathlib import Path
from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from pc3.errors import InputError
from pc3.files import shipped
from pc3.manifest import (
    MAX_SIDE,
    Actuator,
    Box,
    Limits,
    Loop,
    Manifest,
    Recipe,
    recipe_for_recordings,
)
from pc3.plants.disturbances import Disturbances
from pc3.plants.plant import Plant
from pc3.schema import Interval, Schema
from pc3.yaml_file import read_yaml


class Camera(Schema):
    name: str
    width: int = Field(320, ge=16, le=MAX_SIDE)
    height: int = Field(240, ge=16, le=MAX_SIDE)
    noise: float = Field(0, ge=0, le=64)  # standard deviation, in grey levels of 255
    grey: bool = False
    rate: float | None = Field(None, ge=1, le=1000)  # if not the rig's


class JointRange(Schema):
    position: Interval = (0, 0)
    velocity: Interval = (0, 0)


class Region(Schema):
    share: PositiveFloat = 1
    joints: dict[str, JointRange]


class Success(Schema):
    """Within `tolerance` of the goal from `after` to `until` seconds, and no joint limit hit."""

    tolerance: dict[str, PositiveFloat] = Field(min_length=1)
    after: float = Field(ge=0)
    until: float = Field(le=86_400)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.after >= self.until:
            raise ValueError(f"after ({self.after}) must be less than until ({self.until})")
        return self


class Task(Schema):
    """What any simulated task says about itself."""

    rate: float = Field(ge=1, le=1000)
    camera: Camera
    actuators: dict[str, Limits] = Field(min_length=1, max_length=16)
    goal: dict[str, float] = Field(min_length=1)
    success: Success
    region: Box | None = None
    recipe: Recipe = Recipe()
    disturbances: Disturbances = Disturbances()

    @property
    @abstractmethod
    def name(self) -> str:
        """Also its shipped model's."""

    @property
    def own_recipe(self) -> Recipe:
        """For learning it from its recordings: nothing that a real rig's user would not know."""
        return recipe_for_recordings()

    @abstractmethod
    def open(self) -> Plant: ...

    def loop(self) -> Loop:
        actuators = [Actuator.of(name, limits) for name, limits in self.actuators.items()]
        return Loop(period=1 / self.rate, actuators=actuators)


class Rig(Task):
    model: Path
    start: dict[str, JointRange]
    explore: list[Region] = Field(min_length=1)

    @property
    def name(self) -> str:
        return self.model.stem

    def open(self) -> Plant:
        from pc3.plants.mujoco_plant import MujocoPlant  # slow to import

        return MujocoPlant(self)

    def undisturbed(self) -> Self:
        camera = self.camera.model_copy(update={"rate": None})
        return self.model_copy(update={"camera": camera, "disturbances": Disturbances()})


def load_rig(task: str) -> Rig:
    """Read a shipped rig by name, or a rig file by path."""
    known = {path.stem: path for path in sorted(shipped("sim").glob("*.yaml"))}
    path = known.get(task, Path(task).expanduser())
    if not path.is_file():
        raise InputError(f"unknown rig {task!r}: give {', '.join(known)} or a rig file's path")
    rig = Rig.parse(read_yaml(path), path)
    return rig.model_copy(update={"model": path.resolve().parent / rig.model})


def check_model_fits(rig: Task, manifest: Manifest) -> None:
    """Refuse a model whose camera, rate or actuators are not this rig's."""
    manifest.view.check_size(rig.camera.width, rig.camera.height)
    if abs(manifest.period * rig.rate - 1) > 0.005:
        rates = f"{1 / manifest.period:g} Hz, but {rig.name} has {rig.rate:g} Hz"
        raise InputError(f"the model has rate {rates}")
    manifest.check_actuators(rig.actuators, rig.name)
    for wanted, allowed in zip(manifest.actuators, rig.actuators.values(), strict=True):
        if wanted.low < allowed.low or wanted.high > allowed.high:
            raise InputError(
                f"the model drives {wanted.name} from {wanted.low:g} to {wanted.high:g}, "
                f"but {rig.name} allows {allowed.low:g} to {allowed.high:g}"
            )
