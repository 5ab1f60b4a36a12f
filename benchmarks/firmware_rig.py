"""The reference firmware under MicroPython, on a pseudo-terminal, with its pins in a file."""

import os
import pty
import select
import shutil
import struct
import subprocess
import tty
from contextlib import suppress
from pathlib import Path

from pc3.hardware import wire

FIRMWARE = Path(__file__).parents[1] / "firmware"
FORWARD, BACKWARD, ESTOP, LIMIT = 16, 17, 13, 14
FEEDS = 60  # where the file has the count of the watchdog's feeds

# Stands in for the chip: each pin is two bytes of a file.
MACHINE = f"""
import struct, sys
pins = open("pins", "r+b")

class Pin:
    IN = PULL_UP = None
    def __init__(self, number, *_):
        self.place = 2 * number
    def value(self):
        pins.seek(self.place)
        return struct.unpack("<H", pins.read(2))[0]

class PWM:
    def __init__(self, pin):
        self.place = pin.place
    def freq(self, _):
        pass
    def duty_u16(self, duty):
        pins.seek(self.place)
        pins.write(struct.pack("<H", duty))

class WDT:
    def __init__(self, timeout):
        self.feeds = 0
    def feed(self):
        self.feeds += 1
        pins.seek({FEEDS})
        pins.write(struct.pack("<I", self.feeds))
"""
BOOT = """
import sys, chip
sys.modules["machine"] = chip
import board
board.TIMEOUT_MS *= {}
import main
"""


class Board:
    """`port` is a link to the terminal, as udev makes one, and outlives a reconnection."""

    def __init__(self, folder: Path, slowed: int = 1) -> None:
        self._boot = BOOT.format(slowed)
        self._folder, self.port = folder / "board", folder / "ttyBoard"
        shutil.copytree(FIRMWARE, self._folder)
        shutil.copy(wire.__file__, self._folder)
        (self._folder / "chip.py").write_text(MACHINE)
        (self._folder / "pins").write_bytes(bytes(64))
        self._pins = os.open(self._folder / "pins", os.O_RDWR)
        self.plug_in()

    def plug_in(self, clogged: bool = False) -> None:
        """With `clogged` the line to the host is full, as when the host has stopped reading."""
        self._far, self._near = pty.openpty()
        tty.setraw(self._near)
        os.set_blocking(self._far, False)
        while clogged and select.select([], [self._far], [], 0.2)[1]:
            with suppress(BlockingIOError):
                os.write(self._far, bytes(64))
        os.set_blocking(self._far, True)
        self.port.symlink_to(os.ttyname(self._near))
        self._process = subprocess.Popen(
            ["micropython", "-c", self._boot], stdin=self._far, stdout=self._far, cwd=self._folder
        )

    def unplug(self) -> None:
        """It loses its power too."""
        self._process.kill()
        self._process.wait()
        self.port.unlink()
        os.close(self._far)
        os.close(self._near)
        for place in 2 * FORWARD, FEEDS:
            os.pwrite(self._pins, bytes(4), place)

    def close(self) -> None:
        if self.port.is_symlink():
            self.unplug()
        os.close(self._pins)

    def garble(self, noise: bytes) -> None:
        """In both directions."""
        os.write(self._near, noise)
        os.write(self._far, noise)

    def tell(self, *fields: str) -> None:
        """Send it a frame, with no driver."""
        os.write(self._near, wire.pack(*fields))

    def press(self, pin: int, pressed: bool = True) -> None:
        os.pwrite(self._pins, struct.pack("<H", pressed), 2 * pin)

    @property
    def duty(self) -> float:
        """From -1 to 1."""
        forward, backward = struct.unpack("<2H", os.pread(self._pins, 4, 2 * FORWARD))
        return (forward - backward) / 65535

    @property
    def feeds(self) -> int:
        """How often the chip's watchdog has been fed since power-up; 0 if it is not running."""
        return struct.unpack("<I", os.pread(self._pins, 4, FEEDS))[0]
