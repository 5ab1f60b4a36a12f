"""What a user asks training on bags for, merged with what the bags and an earlier model say."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import Actuator, Box, scaled
from pc3.control.settings import Settings
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.training.config import Recipe, recipe_for_recordings
from pc3.training.data.runs import Given, Reading
from pc3.training.optimise import check_device

USED = 0.5  # of each limit, that the recorded commands must reach


@dataclass(frozen=True)
class Lesson:
    """What to learn from. Whatever is left out comes from the bags, or else from `start`."""

    bags: Sequence[Given]
    goal: Image | None = None
    limits: Sequence[float] = ()  # one for all actuators, or one each
    region: Box | None = None
    start: Bundle | None = None  # a model to train on from
    recipe: Recipe = field(default_factory=recipe_for_recordings)
    reading: Reading = field(default_factory=Reading)
    name: str = ""  # the rig's
    variants: Sequence[int] = ()  # for a family: each bag's, counted from 0
    patient: bool = False  # whether to write a model for exploring, if the goal was never seen
    new_encoder: bool = False  # whether to find the parts again, although those of `start` will do

    def __post_init__(self) -> None:
        if self.recipe.paper:
            raise InputError("the paper's training needs random states, which recordings lack")
        if wrong := [limit for limit in self.limits if not 0 < limit < math.inf]:
            raise InputError(f"--action-limit must be above 0, not {wrong[0]:g}")
        self.check_region(self.region)
        check_device(self.recipe.device)

    def picture(self) -> Image:
        """Of the goal."""
        if (goal := self.start.goal if self.start and self.goal is None else self.goal) is None:
            raise InputError("training on recordings needs --goal: a picture of the pose to hold")
        return goal

    def check_region(self, box: Box | None) -> None:
        if box and self.recipe.generic:
            raise InputError(f"the encoder {self.recipe.encoder} has no parts to keep in a region")

    def actuators(self, noted: Settings | None, actions: Floats) -> list[Actuator]:
        count, known = actions.shape[1], self.start.manifest if self.start else noted
        if known and len(known.actuators) != count:
            raise InputError(f"the commands have {count} number(s), not {len(known.actuators)}")
        if len(self.limits) not in (0, 1, count):
            raise InputError(f"give one --action-limit, or one for each of the {count} actuators")
        actuators = []
        for i, largest in enumerate(abs(actions).max(0).tolist()):
            settings: dict[str, Any] = (
                known.actuators[i].model_dump() if known else {"name": str(i)}
            )
            if self.limits:
                limit = self.limits[i % len(self.limits)]
                low, high = settings.get("low", -limit), settings.get("high", limit)
                settings |= {"low": max(low, -limit), "high": min(high, limit)}
            limit = max(-settings["low"], settings["high"])
            if largest < USED * limit:
                raise InputError(
                    f"actuator {settings['name']}'s commands reach only {largest:g} of its limit "
                    f"of {limit:g}: record with stronger ones, or lower --action-limit"
                )
            if not self.start:
                settings["reach"] = max(limit, largest)
            actuators.append(Actuator.parse(settings, "the action limit"))
        return actuators

    def box(self, noted: Settings | None, width: int, height: int) -> Box | None:
        """The region, in the pixels of the bags' frames."""
        if box := self.region or (noted and noted.region):
            x, y, w, h = box
            if x + w > width or y + h > height or min(x, y, w - 1, h - 1) < 0:
                raise InputError(f"the region {list(box)} does not fit the bags' frames")
            return box
        if not self.start or not (region := self.start.manifest.region):
            return None
        return scaled(region.box, width / self.start.manifest.view.width)
