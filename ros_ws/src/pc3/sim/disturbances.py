"""What makes a simulated rig as awkward as a real one: the rig file's `disturbances`."""

from pydantic import Field, NonNegativeFloat

from pc3.bundle.manifest import MAX_DELAY
from pc3.support.schema import Schema


class Disturbances(Schema):
    """Times are in seconds. docs/rigs.md describes each key."""

    delay: float = Field(0, ge=0, le=MAX_DELAY)
    jitter: float = Field(0, ge=0, le=0.1)
    friction: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    dead_band: float = Field(0, ge=0, lt=1)
    gain_error: float = Field(0, ge=0, lt=1)
    reversed: bool = False

    lost_frames: float = Field(0, ge=0, le=0.5)
    burst: int = Field(3, ge=1, le=100)
    brightness: float = Field(0, ge=0, lt=1)
    flicker: float = Field(0, ge=0, lt=1)
    mains: float = Field(50, gt=0, le=1000)
    exposure: float = Field(0, ge=0, le=0.1)
    readout: float = Field(0, ge=0, le=0.1)
    jpeg: int | None = Field(None, ge=1, le=100)
    camera_knock: float = Field(0, ge=0, le=0.5)
    passer_by: float = Field(0, ge=0, le=1)
