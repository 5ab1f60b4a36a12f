"""The pins of a Raspberry Pi Pico with one H-bridge. Change this file for your board."""

from machine import PWM, WDT, Pin

MOTORS = 1
TIMEOUT_MS = 90  # without a command while driving: 4.5 of the model's periods
FULL_SCALE = 10.0  # the command, in the hardware file's unit, that takes the whole supply

_forward, _backward = PWM(Pin(16)), PWM(Pin(17))
# Normally closed to ground, so that a broken wire reads as pressed.
_estop = Pin(13, Pin.IN, Pin.PULL_UP)
_limits = Pin(14, Pin.IN, Pin.PULL_UP), Pin(15, Pin.IN, Pin.PULL_UP)
_watchdog = None


def drive(values):
    duty = round(65535 * min(abs(values[0]) / FULL_SCALE, 1))
    off, on = (_backward, _forward) if values[0] > 0 else (_forward, _backward)
    off.duty_u16(0)
    on.duty_u16(duty)


def rest():
    """What the hardware file calls the safe value."""
    drive([0])


def estop():
    return _estop.value()


def limit():
    return any(pin.value() for pin in _limits)


def start_watchdog():
    """The chip's own, which resets it and so frees the motor if the firmware hangs."""
    global _watchdog
    _watchdog = WDT(timeout=100)


def feed_watchdog():
    if _watchdog:
        _watchdog.feed()


for _output in _forward, _backward:
    _output.freq(20_000)
rest()
