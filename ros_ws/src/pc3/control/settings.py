"""What a node was started with: all that a replay needs besides the bundle and the signals."""

from typing import Literal

from pydantic import Field

from pc3.bundle.manifest import Actuator, Box, Weights
from pc3.control.safety.limits import Hardware
from pc3.support.schema import Schema

Role = Literal["encoder", "planner", "command"]


class PackedAim(Schema):
    """An aim that is not the bundle's. Fitting its value again elsewhere would give another."""

    code: list[float]
    weights: Weights
    value: str  # an ONNX graph, in base 64


class Settings(Schema):
    role: Role
    model: str  # a shipped name or an absolute path; empty while collecting
    digest: str
    actuators: list[Actuator]  # with the limits in force
    hardware: Hardware | None = None  # if there is a hardware file
    delay: float = 0
    adapt: bool = True
    search: dict[str, int | float | str] = Field(
        default_factory=dict
    )  # where it is not the bundle's
    lag: int = 1  # steps from a frame to the first use of its plan
    aim_number: int = 0
    aim: PackedAim | None = None
    region: Box | None = None  # in which `pc3 collect` kept the rig
