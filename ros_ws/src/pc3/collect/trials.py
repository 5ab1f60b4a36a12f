"""One try of a model on the rig, judged from the camera alone."""

from pc3.support.schema import Schema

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
