"""Changes to a rig that the camera cannot see: the rig file's `physics` and `family`."""

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from pc3.support.schema import Interval, Schema

FACTORS = "gain", "mass"


class Physics(Schema):
    gain: dict[str, PositiveFloat] = Field({})  # by actuator: times the MJCF's
    mass: dict[str, PositiveFloat] = Field({})  # by body: likewise
    damping: dict[str, NonNegativeFloat] = Field({})  # by joint, over its inertia: 1/s
    friction: dict[str, NonNegativeFloat] = Field({})  # by joint: N or N m


class Ranges(Schema):
    """A range for any of `Physics`. Factors are drawn evenly in their logarithm."""

    variants: int = Field(24, ge=2, le=100)
    gain: dict[str, Interval] = Field({})
    mass: dict[str, Interval] = Field({})
    damping: dict[str, Interval] = Field({})
    friction: dict[str, Interval] = Field({})

    @model_validator(mode="after")
    def _check_ranges(self) -> "Ranges":
        ranges = [(k, n, r) for k in Physics.model_fields for n, r in getattr(self, k).items()]
        for kind, name, (low, _) in ranges:
            if low < 0 or (low == 0 and kind in FACTORS):
                raise ValueError(f"{kind}: the range of {name} cannot start at {low:g}")
        if not any(low < high for *_, (low, high) in ranges):
            raise ValueError("give a range for at least one gain, mass, damping or friction")
        return self

    def draw(self, seed: int) -> list[Physics]:
        """A Latin hypercube: each range is covered evenly, from end to end."""
        rng, evenly = np.random.default_rng(seed), np.linspace(0, 1, self.variants)

        def spread(kind: str, low: float, high: float) -> list[float]:
            shares = rng.permutation(evenly)
            values = (
                low * (high / low) ** shares if kind in FACTORS else low + (high - low) * shares
            )
            return list(map(float, values))

        drawn = {
            kind: {name: spread(kind, *ends) for name, ends in getattr(self, kind).items()}
            for kind in Physics.model_fields
        }
        return [
            Physics(**{kind: {k: v[i] for k, v in named.items()} for kind, named in drawn.items()})
            for i in range(self.variants)
        ]
