"""One try of a model on the rig, judged from the camera alone."""

from collections.abc import Sequence

from pc3.support.schema import Schema

PASSES = 3  # trials that a model must hold; it is tried until then, or until it has failed two
NEAR = 0.25  # in the code's standard deviations: about 10 degrees of a pole
HOLD = 4  # seconds near the goal without a break, that pass a trial
ARRIVAL = 8  # seconds in which that stretch must begin

NEVER_NEAR = "it never came near the goal"
NOT_HELD = "it reached the goal and did not stay"
FENCED = "it had to be braked at the region's side"


class Trial(Schema):
    """Times are seconds from its recording's first frame."""

    start: float
    end: float
    held: float  # its longest stretch near the goal
    effort: float  # the RMS command in that stretch, as a share of the limit
    failure: str = ""  # one of the above, or a fault that stopped the controller


def convincing(trials: Sequence[Trial]) -> bool:
    """Enough have passed, and none has failed except by being braked."""
    failures = [trial.failure for trial in trials]
    return failures.count("") >= PASSES and set(failures) <= {"", FENCED}
