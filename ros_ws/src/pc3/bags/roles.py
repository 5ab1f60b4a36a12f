"""What the name of a topic or a column says that it is."""

import re
from typing import Literal

ORDERS = {"cmd", "command", "commands", "commanded"}
INPUTS = {"u", "action", "actions", "ctrl", "pwm", "duty", "throttle"}
FEEDBACK = {
    *("state", "states", "status", "sensor", "sensors", "feedback", "fb", "error"),
    *("meas", "measured", "measurement", "actual", "estimate", "estimated", "reading"),
}
READINGS = {
    *("angle", "theta", "pos", "position", "encoder", "ticks", "odom", "distance", "range"),
    *("vel", "velocity", "speed", "omega", "rpm", "imu", "gyro", "accel", "acceleration"),
    *("current", "load", "battery", "temp", "temperature", "pressure", "reward"),
}


def role_of(name: str) -> Literal["command", "sensor", "unknown"]:
    """By its words: `cmd_vel` is a command, and `motor/speed` and `cmd_feedback` are sensors."""
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    if words & FEEDBACK or (words & READINGS and not words & ORDERS):
        return "sensor"
    return "command" if words & (ORDERS | INPUTS) else "unknown"
