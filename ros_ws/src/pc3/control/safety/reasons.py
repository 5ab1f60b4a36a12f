"""Why a command does not follow the plan. These strings are what users read."""

DISARMED = "disarmed"
STOPPED = "stopped: "  # and then the cause that disarmed it
PULSE = "test pulse"
PROBE = "probe"
GENTLE = "starting gently"
BRAKING = "braking"
NUDGES = PULSE, PROBE
PLANNED = "", GENTLE  # the reasons of commands that follow a plan
DRIVEN = *PLANNED, BRAKING, *NUDGES  # the reasons of commands that move the rig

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
NO_ANSWER = "the rig does not answer the commands: the drive is off, dead or jammed"
OUTSIDE = "the rig has left its region"
NO_ROOM = "the probe has no room; start it at rest, in the middle"
NOT_FINITE = "non-finite input"
SATURATED = "the command has been at its limit for too long"

STRANGER = "the rig is outside the model's family"  # a warning, which stops nothing

MOTOR = REVERSED, NO_ANSWER
ALARMS = *MOTOR, OUTSIDE
"""What a frame may show although it is explained. One such frame is enough to stop."""

BRAKED = NO_FRAMES, NO_PLAN, UNEXPLAINED, WRONG_VIEW, FROZEN, OUTSIDE
"""The causes after which the drive and the clocks can still be trusted."""

FROM_DATA = UNEXPLAINED, WRONG_VIEW, FROZEN, *ALARMS, NOT_FINITE, SATURATED
"""The causes that follow from frames and commands alone, so that a replay must find them too."""
