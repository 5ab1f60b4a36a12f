"""What any simulated task says about itself."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from pc3.bundle.manifest import MAX_SIDE, Actuator, Box, Limits, Loop, Manifest
from pc3.sim.disturbances import Disturbances
from pc3.sim.plant import Plant
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.support.schema import Schema
from pc3.training.config import Recipe, recipe_for_recordings

GYM = "gym:"  # before the ID of a Gymnasium environment
ANY_CAMERA = "default"  # an MJCF's only one, or a new one if it has none


class Camera(Schema):
    name: str = ANY_CAMERA
    width: int = Field(320, ge=16, le=MAX_SIDE)
    height: int = Field(240, ge=16, le=MAX_SIDE)
    noise: float = Field(0, ge=0, le=64)  # standard deviation, in grey levels of 255
    grey: bool = False
    rate: float | None = Field(None, ge=1, le=1000)  # if not the rig's


class Episode(Schema):
    """It succeeds if it is in the goal from `after` to `until` seconds, and hits no joint limit."""

    after: float = Field(ge=0)
    until: float = Field(le=86_400)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.after >= self.until:
            raise ValueError(f"after ({self.after}) must be less than until ({self.until})")
        return self


class Task(Schema):
    lag: ClassVar[int] = 1  # steps from a frame to the first use of its plan, as on the nodes
    forgiven: ClassVar[tuple[str, ...]] = ()  # stops that are reported, but fail no episode
    names_actuators: ClassVar[bool] = True  # if not, a model need only have as many

    rate: float = Field(ge=1, le=1000)
    camera: Camera
    actuators: dict[str, Limits] = Field(min_length=1, max_length=16)
    success: Episode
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

    @property
    def bytes_a_second(self) -> float:
        """Of a recording: raw frames, and about 5 kB of other messages with each."""
        camera = self.camera
        return (3 * camera.width * camera.height + 5000) * (camera.rate or self.rate)

    @property
    def has_end_stops(self) -> bool:
        """Or may have, so that it must not be driven without a region."""
        return True

    @abstractmethod
    def open(self) -> Plant: ...

    def detach(self) -> bool:
        """Make every plant from now on a new one, in any process. False if that cannot be done."""
        return True

    def goal_picture(self, seed: int) -> Image | None:
        """That episode's, if the episodes have different goals."""
        return None

    def loop(self) -> Loop:
        actuators = [Actuator.of(name, limits) for name, limits in self.actuators.items()]
        return Loop(period=1 / self.rate, actuators=actuators)


class Resettable(Task):
    """A task that can be put into random states."""

    @property
    def fingerprint(self) -> object:
        """All that its clips depend on."""
        return self

    @abstractmethod
    def film(
        self, rng: np.random.Generator, numbers: range, actions: Floats
    ) -> Iterator[tuple[Image, Floats]]:
        """The numbered clips, under `actions` (clips, frames, m) unless the task has its own.

        Yields each frame with the action that follows it.
        """

    def variants(self, seed: int) -> Sequence["Resettable"]:
        """The members of its family that are trained on."""
        raise InputError(f"--family needs ranges, and {self.name} has no `family` key")

    def undisturbed(self) -> Self:
        camera = self.camera.model_copy(update={"rate": None})
        return self.model_copy(update={"camera": camera, "disturbances": Disturbances()})


def check_model_fits(rig: Task, manifest: Manifest) -> None:
    """Refuse a model whose camera, rate or actuators are not this rig's."""
    manifest.view.check_size(rig.camera.width, rig.camera.height)
    if abs(manifest.period * rig.rate - 1) > 0.005:
        rates = f"{1 / manifest.period:g} Hz, but {rig.name} has {rig.rate:g} Hz"
        raise InputError(f"the model has rate {rates}")
    if rig.names_actuators:
        manifest.check_actuators(rig.actuators, rig.name)
    elif len(manifest.actuators) != len(rig.actuators):
        counts = f"{len(manifest.actuators)} actuator(s), but {rig.name} has {len(rig.actuators)}"
        raise InputError(f"the model drives {counts}")
    for wanted, allowed in zip(manifest.actuators, rig.actuators.values(), strict=True):
        if wanted.low < allowed.low or wanted.high > allowed.high:
            raise InputError(
                f"the model drives {wanted.name} from {wanted.low:g} to {wanted.high:g}, "
                f"but {rig.name} allows {allowed.low:g} to {allowed.high:g}"
            )
