"""What training, evaluation and the simulator node need from a simulated machine."""

from typing import Literal, NamedTuple, Protocol

from pc3.bundle.manifest import Actuator
from pc3.support.arrays import Floats, Image


class Truth(NamedTuple):
    """What the simulator knows and the controller must not: for scoring only."""

    in_goal: bool | None  # None if the simulator does not say
    hit_stop: bool  # at any time since the reset
    reward: float | None = None  # since the reset, where the task has one
    terminated: bool = False  # the episode ended on what happened, and not on a time limit


class Plant(Protocol):
    name: str
    period: float  # seconds in a model's step
    frame_period: float  # seconds between frames
    frame_size: tuple[int, int]  # width, height
    actuators: list[Actuator]
    episode: float  # seconds after which it must be reset; infinite for a rig

    @property
    def ended(self) -> bool:
        """The episode has terminated or been truncated: reset it before the next `advance`."""

    def reset(self, seed: int, to: Literal["start", "explore", "goal"] = "start") -> None:
        """Draw a state from the named set. The seed also fixes the sensor noise."""

    def advance(self, action: Floats, seconds: float) -> None:
        """Hold `action`, in the actuators' units and clipped to their limits."""

    def render(self) -> Image:
        """The camera's view now: (height, width, 3) RGB."""

    def capture(self) -> Image | None:
        """That view as the controller gets it, or None for a frame that was lost."""

    def held_up(self, seed: int) -> Image:
        """The goal picture, as a user would take it. The state stays as it was."""

    def truth(self) -> Truth: ...

    def close(self) -> None: ...
