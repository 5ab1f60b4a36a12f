"""The reference firmware under MicroPython, on a pseudo-terminal, with its pins in a file."""

import os
import pty
import shutil
import struct
import subprocess
import tty
from pathlib import Path

from pc3.hardware import wire

FIRMWARE = Path(__file__).parents[1] / "firmware"
FORWARD, BACKWARD, ESTOP, LIMIT = 16, 17, 13, 14

# Stands in for the chip: each pin is two bytes of a file.
MACHINE = """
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
        pass
    def feed(self):
        pass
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

    def plug_in(self) -> None:
        self._far, self._near = pty.openpty()
        tty.setraw(self._near)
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
        os.pwrite(self._pins, bytes(4), 2 * FORWARD)

    def close(self) -> None:
        if self.port.is_symlink():
            self.unplug()
        os.close(self._pins)

    def garble(self, noise: bytes) -> None:
        """In both directions."""
        os.write(self._near, noise)
        os.write(self._far, noise)

    def press(self, pin: int, pressed: bool = True) -> None:
        os.pwrite(self._pins, struct.pack("<H", pressed), 2 * pin)

    @property
    def duty(self) -> float:
        """From -1 to 1."""
        forward, backward = struct.unpack("<2H", os.pread(self._pins, 4, 2 * FORWARD))
        return (forward - backward) / 65535
