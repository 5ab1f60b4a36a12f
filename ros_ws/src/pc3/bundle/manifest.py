"""The contents of a bundle's manifest.json. docs/bundle.md describes each field."""

import hashlib
import math
import re
from collections.abc import Mapping
from typing import Any, Final, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from pc3.support.choices import Method
from pc3.support.errors import InputError
from pc3.support.schema import Schema

FORMAT: Final = 2
FORMATS = 1, 2  # that can be read
MAX_SIDE = 4096  # pixels
MAX_STEPS = 2**24  # of the dynamics in one iteration of a solver
MAX_DOUBT = 4
MAX_DELAY = 0.5  # seconds from a frame to its command's effect

Box = tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt, NonNegativeInt]  # pixels: x, y, w, h
Terminal = Literal["value", "stage"]  # at a plan's end: a fitted value, or the stage cost once more


class Limits(Schema):
    low: float
    high: float
    unit: str = ""

    @model_validator(mode="after")
    def _check_zero_is_allowed(self) -> Self:
        if not self.low <= 0 <= self.high or self.low == self.high:
            raise ValueError(f"[{self.low}, {self.high}] must be a range that includes 0")
        return self


class Actuator(Limits):
    name: str
    reach: PositiveFloat  # the action that the model knows as 1: the largest that it was trained on

    @classmethod
    def of(cls, name: str, limits: Limits) -> Self:
        low, high = limits.low, limits.high
        return cls(name=name, low=low, high=high, unit=limits.unit, reach=max(-low, high))

    @model_validator(mode="after")
    def _check_reach(self) -> Self:
        if max(-self.low, self.high) > self.reach:
            raise ValueError(f"the limits exceed the {self.reach:g} that the model was trained on")
        return self


class Loop(Schema):
    """All that a command node must know."""

    period: float = Field(ge=0.001, le=1)
    actuators: list[Actuator] = Field(min_length=1, max_length=16)
    delay: float | None = Field(None, ge=0, le=MAX_DELAY)  # as measured in the training bags

    @property
    def digest(self) -> str:
        return ""

    @property
    def state_size(self) -> int:
        return len(self.actuators)

    def check_family(self) -> None:
        if not getattr(self, "family", None):
            raise InputError("the model is of one rig; `pc3 train --family` makes one that adapts")

    def check_actuators(self, others: Mapping[str, Limits], whose: str) -> None:
        """Refuse other names or units. A bag of bare numbers gives neither, only their count."""
        ours = [(a.name, plain_unit(a.unit)) for a in self.actuators]
        theirs = [(name, plain_unit(limits.unit)) for name, limits in others.items()]
        if ours not in (theirs, [(str(i), "") for i in range(len(theirs))]):
            has, wants = (
                ", ".join(f"{name} ({limits.unit or 'no unit'})" for name, limits in x.items())
                for x in (others, {a.name: a for a in self.actuators})
            )
            raise InputError(f"{whose} has {has}, but the model drives {wants}")


def scaled(box: Box, factor: float) -> Box:
    x, y, w, h = (int(factor * number) for number in box)
    return x, y, w, h


def plain_unit(unit: str) -> str:
    return re.sub(r"[\s.*·⋅-]", "", unit)


class View(Schema):
    """How a camera frame becomes the encoder's input."""

    width: int = Field(ge=1, le=MAX_SIDE)
    height: int = Field(ge=1, le=MAX_SIDE)
    crop: Box
    shrink: int = Field(ge=1)
    frames: int = Field(1, ge=1, le=16)  # how many the encoder takes at once, oldest first
    fine: bool = False  # stabilised at full resolution, which needs a shrink of 1

    @model_validator(mode="after")
    def _check_crop(self) -> Self:
        x, y, w, h = self.crop
        if x + w > self.width or y + h > self.height or min(w, h) < self.shrink:
            raise ValueError(f"crop {self.crop} does not fit a {self.width}x{self.height} frame")
        if self.fine and (self.shrink > 1 or min(self.width, self.height) < 32):
            raise ValueError("a fine view needs a shrink of 1, and 32 pixels a side")
        return self

    def check_size(self, width: int, height: int) -> None:
        """Any resolution will do, but another shape cannot be the same view."""
        if max(width, height) > MAX_SIDE:
            raise InputError(f"the frame is {width}x{height}; the limit is {MAX_SIDE} a side")
        if not abs(width * self.height - height * self.width) < 0.01 * height * self.width:
            raise InputError(
                f"the frame is {width}x{height}, "
                f"but the model was trained on {self.width}x{self.height}, which is another shape"
            )

    @property
    def input_shape(self) -> tuple[int, int, int, int]:
        return self.frames, self.crop[3] // self.shrink, self.crop[2] // self.shrink, 3


class Gains(Schema):
    """The filter's. Lower ones are calmer, and slower to believe a push."""

    code_gain: float = Field(0.5, gt=0, le=1)
    velocity_gain: float = Field(0.25, gt=0, le=1)


class LatentSettings(Gains):
    """The state's layout, and how the Estimator weighs a frame against its prediction."""

    code_size: int = Field(ge=1, le=64)
    velocity_scale: PositiveFloat
    max_jump: PositiveFloat  # a code further than this from its prediction is unexplained
    evidence: list[tuple[float, float]]  # so is one whose encoder's evidence leaves these ranges
    noise: list[PositiveFloat] = []  # the encoder's, up to which a frame gets the full gains

    def believes(self, evidence: list[float]) -> bool:
        return all(low <= x <= high for x, (low, high) in zip(evidence, self.evidence, strict=True))

    def doubt(self, noise: list[float]) -> float:
        """How many times noisier a frame is than those that the gains are for; at least 1.

        It is a ratio of deviations, and bounded, because an odd frame is often of an odd pose,
        where the dynamics are less sure too.
        """
        ratios = (now / usual for now, usual in zip(noise, self.noise, strict=False))
        return min(math.sqrt(max([1, *ratios])), MAX_DOUBT)


class Weights(Schema):
    """The stage cost's weights."""

    code: PositiveFloat = 1
    velocity: NonNegativeFloat = 0.1
    action: PositiveFloat = 0.3
    wall: NonNegativeFloat = 100
    change: NonNegativeFloat = 0  # of the action, from one step to the next


class Walls(Schema):
    """The planner pays for `normals @ code` above `offsets`: for leaving what training saw."""

    normals: list[list[float]] = Field([], max_length=256)
    offsets: list[float] = []


class Region(Walls):
    """The guard stops a rig past these walls: its driven part has left `box`."""

    box: Box


class Search(Schema):
    """How hard the planner works on each frame."""

    planner: Method = "ilqr"
    horizon: int = Field(20, ge=2, le=1000)
    starts: int = Field(2, ge=1, le=1024)
    step_sizes: int = Field(4, ge=1, le=16)
    iterations: int = Field(2, ge=1, le=1000)
    samples: int = Field(128, ge=2, le=2**18)
    noise: float = Field(0.25, gt=0, le=100)
    temperature: PositiveFloat = 2

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        runs = self.samples if self.planner == "mppi" else self.starts * self.step_sizes
        if (steps := runs * self.horizon) > MAX_STEPS:
            raise ValueError(f"an iteration would take {steps:,} steps; the limit is {MAX_STEPS:,}")
        return self


class Family(Schema):
    """What inferring a task code needs besides its graphs."""

    codes: list[list[float]] = Field(min_length=1, max_length=1000)  # of the training variants
    weights: list[NonNegativeFloat]  # of an average row, for each number of the code
    max_misfit: PositiveFloat  # a rig whose mean error in a step stays above this is not one of it


class Provenance(Schema):
    """What made the bundle. Running needs none of it."""

    command: str
    seed: int
    version: str
    recipe: dict[str, Any]
    checks: dict[str, float]
    losses: dict[str, list[float]]
    errors: dict[str, list[float]] = {}  # held-out, in the code's units, by steps ahead


class Manifest(Loop):
    format: Literal[1, 2]
    rig: str
    view: View
    latent: LatentSettings
    task_code: list[float] = Field([], max_length=64)
    family: Family | None = None
    weights: Weights
    walls: Walls
    region: Region | None = None
    goal_code: list[float] | None = None  # if not the goal picture's own
    terminal: Terminal = "value"
    search: Search
    files: dict[str, str] = {}  # name -> SHA-256; optional graphs are listed like the others
    provenance: Provenance

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        size = self.latent.code_size
        for walls in self.walls, self.region or Walls():
            if [len(normal) for normal in walls.normals] != [size] * len(walls.offsets):
                raise ValueError("each wall needs one offset and a normal as long as the code")
        if self.goal_code is not None and len(self.goal_code) != size:
            raise ValueError(f"goal_code must have {size} numbers")
        rows = [*self.family.codes, self.family.weights] if self.family else []
        if any(len(row) != len(self.task_code) for row in rows):
            raise ValueError("task_code and the family's codes and weights must be equally long")
        return self

    def summary(self, folder: object) -> str:
        """One line on what training has written to `folder`."""
        checks = self.provenance.checks
        line = f"wrote {folder}: prediction error {checks['prediction_error']:.3f}"
        line += "".join(f", {k} {checks[k]:.1%}" for k in ("fold", "explained") if k in checks)
        if self.family:
            blind = checks["blind_prediction_error"]
            line += (
                f", {checks['variants']:.0f} variants (a task-blind model's error is {blind:.3f})"
            )
        if self.delay is None:
            return line
        return (
            f"{line}, a code of {self.latent.code_size}, delay {1e3 * self.delay:.0f} ms; "
            f"{checks['seconds_near_goal']:.1f} s of {checks['seconds']:.0f} are near the goal"
        )

    @property
    def digest(self) -> str:
        """Names the bundle by its files, whatever has been edited in the manifest."""
        return hashlib.sha256(repr(sorted(self.files.items())).encode()).hexdigest()[:12]

    @property
    def state_size(self) -> int:
        return 2 * self.latent.code_size + len(self.actuators)
