"""The hardware file: what a real rig's drives take, and how far they may be pushed."""

import math
import os
import re
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, field_validator, model_validator

from pc3.bundle.manifest import MAX_DELAY, Actuator, Limits, Loop, plain_unit
from pc3.support.arrays import Floats
from pc3.support.errors import InputError
from pc3.support.field_path import parse_path
from pc3.support.schema import Interval, Schema
from pc3.support.yaml_file import read_yaml

KINDS = {  # by unit, written without spaces or dots
    **dict.fromkeys(["N", "Nm", "mNm", "A"], "force"),
    **dict.fromkeys(["V", "mV"], "voltage"),
    **dict.fromkeys(["m/s", "mm/s", "rad/s", "deg/s", "rpm"], "velocity"),
    **dict.fromkeys(["m", "mm", "rad", "deg"], "position"),
}
NO_POSITIONS = "a position command has no safe value; drive by force, voltage or velocity"


class Drive(Limits):
    kind: Literal["force", "voltage", "velocity"]
    safe: float = 0
    slew: PositiveFloat | None = None  # units a second
    trained_limit: PositiveFloat | None = None  # the model's limit, in this unit
    field: str = ""  # its path in the drive's message; by default its place in `data`
    scale: float = 1  # that field's number for one of this unit

    @field_validator("kind", mode="before")
    @classmethod
    def _refuse_position(cls, kind: Any) -> Any:
        if kind == "position":
            raise ValueError(NO_POSITIONS)
        return "force" if kind in ("torque", "effort") else kind

    @field_validator("field")
    @classmethod
    def _check_field(cls, path: str) -> str:
        if path and any(step.field in ("position", "positions") for step in parse_path(path)):
            raise ValueError(NO_POSITIONS)
        return path

    @field_validator("scale")
    @classmethod
    def _refuse_zero(cls, scale: float) -> float:
        if not 1e-9 <= abs(scale) <= 1e9:
            raise ValueError("its size must be from 1e-9 to 1e9")
        return scale

    @model_validator(mode="after")
    def _check_safe(self) -> Self:
        if not self.low <= self.safe <= self.high:
            raise ValueError(f"safe ({self.safe:g}) is outside [{self.low:g}, {self.high:g}]")
        return self


class Hardware(Schema):
    actuators: dict[str, Drive] = Field(min_length=1, max_length=16)
    rate: float | None = Field(None, ge=1, le=1000)  # commands a second, until there is a model
    delay: float = Field(0, ge=0, le=MAX_DELAY)
    max_saturation: PositiveFloat = 3
    joint_limits: dict[str, Interval] = Field(default_factory=dict)
    message: str = "std_msgs/Float64MultiArray"  # the type that the drive takes
    constants: dict[str, bool | int | float | str] = Field(default_factory=dict)  # by their paths

    @field_validator("message")
    @classmethod
    def _check_message(cls, name: str) -> str:
        if not re.fullmatch(r"[a-z]\w*(/msg)?/[A-Z]\w*", name, re.ASCII):
            raise ValueError("a message's type is needed, such as geometry_msgs/Twist")
        return name

    @property
    def safe(self) -> Floats:
        return np.array([drive.safe for drive in self.actuators.values()])

    @classmethod
    def of(cls, manifest: Loop) -> Self:
        """What is assumed when there is no file: the model's own limits, and zero as safe."""
        drives = {
            a.name: Drive(kind="force", low=a.low, high=a.high, unit=a.unit)
            for a in manifest.actuators
        }
        return cls(actuators=drives, delay=manifest.delay or 0)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        hardware = cls.parse(read_yaml(Path(path).expanduser()), path)
        for name, drive in hardware.actuators.items():
            if (kind := KINDS.get(plain_unit(drive.unit), drive.kind)) != drive.kind:
                raise InputError(f"{path}: {name} is a {drive.kind}, but {drive.unit} is a {kind}")
        return hardware

    def loop(self) -> Loop:
        """What stands in for a model while the first bags are collected."""
        if self.rate is None:
            raise InputError("with no model, the hardware file needs `rate`: the camera's, in Hz")
        actuators = [Actuator.of(name, drive) for name, drive in self.actuators.items()]
        return Loop(period=1 / self.rate, actuators=actuators)

    def limit[AnyLoop: Loop](self, manifest: AnyLoop) -> AnyLoop:
        """The model, with the narrower of its limits and these. Refuses other drives or units."""
        manifest.check_actuators(self.actuators, "the hardware file")
        actuators = [
            a.model_copy(update={"low": max(a.low, d.low), "high": min(a.high, d.high)})
            for a, d in zip(manifest.actuators, self.actuators.values(), strict=True)
        ]
        return manifest.model_copy(update={"actuators": actuators})


def _check_scale(actuator: Actuator, drive: Drive, where: str) -> None:
    """A model from bare numbers has no unit to compare, so only its limit can show a mismatch."""
    if actuator.unit and drive.trained_limit is None:
        return
    trained, stated = max(-actuator.low, actuator.high), drive.trained_limit
    if stated is not None and not math.isclose(stated, trained, rel_tol=0.001):
        raise InputError(f"{where} has trained_limit {stated:g}, but the model's is {trained:g}")
    same = math.isclose(max(-drive.low, drive.high), trained, rel_tol=0.001)
    if actuator.name.isdecimal() and stated is None and not same:
        raise InputError(
            f"{where} takes [{drive.low:g}, {drive.high:g}] {drive.unit}".rstrip()
            + f", but the model learned from bare numbers of up to {trained:g}. If those were in "
            f"the same unit, add `trained_limit: {trained:g}`; if not, record in the drive's unit"
        )


def load_hardware(path: str | os.PathLike[str] | None, manifest: Loop) -> Hardware:
    """The file at `path`, checked against the model, or with no path what the model implies."""
    hardware = Hardware.load(path) if path else Hardware.of(manifest)
    hardware.limit(manifest)
    for actuator, (name, drive) in zip(manifest.actuators, hardware.actuators.items(), strict=True):
        _check_scale(actuator, drive, f"{path}: {name}")
    return hardware.model_copy(update={"delay": hardware.delay or manifest.delay or 0.0})
