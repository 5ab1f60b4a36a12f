"""Why a command does not follow the plan. These strings are what users read."""

DISARMED = "disarmed"
STOPPED = "stopped: "  # and then the cause that disarmed it
PULSE = "test pulse"
PROBE = "probe"
NUDGES = PULSE, PROBE
DRIVEN = "", *NUDGES  # the reasons of commands that move the rig

NO_FRAMES = "no fresh frames"
NO_PLAN = "no fresh plan"
CLOCK_JUMP = "the clock jumped"
STAMPS = "the camera's stamps jumped, or its frames are late"
ANOTHER_MODEL = "the latent is from another model"
EMERGENCY = "emergency stop"

UNEXPLAINED = "the model cannot explain the frames"
WRONG_VIEW = "the view is not the model's: the camera is covered, or has moved too far"
FROZEN = "the picture is frozen"
REVERSED = "the rig moves against the commands: a motor is reversed, or the delay is wrong"
OUTSIDE = "the rig has left its region"
NO_ROOM = "the probe has no room; start it at rest, in the middle"
NOT_FINITE = "non-finite input"
SATURATED = "the command has been at its limit for too long"

STRANGER = "the rig is outside the model's family"  # a warning, which stops nothing

FROM_DATA = (UNEXPLAINED, WRONG_VIEW, FROZEN, REVERSED, OUTSIDE, NOT_FINITE, SATURATED)
"""The causes that follow from frames and commands alone, so that a replay must find them too."""
