"""A motor board on a serial port. docs/hardware.md gives the protocol."""

import os
from contextlib import suppress

import numpy as np
import serial

from pc3.control.safety import reasons
from pc3.control.signals import SECOND
from pc3.hardware import wire
from pc3.support.arrays import Floats

RETRY = SECOND // 2
SILENT = "the serial board is silent"
UNRESET = "the serial board waits for the safe command"
TROUBLES = {
    wire.READY: "",
    wire.TRIPPED: "the serial board's watchdog has tripped, or it has restarted",
    wire.ESTOP: f"{reasons.EMERGENCY} on the serial board",
    wire.LIMIT: "a limit switch is pressed",
}


class SerialDrive:
    """Never blocks. After any trouble it passes nothing on until it is given the safe value."""

    def __init__(self, port: str, baud: int, safe: Floats, timeout: float) -> None:
        self._name, self._baud, self._safe, self._timeout = port, baud, safe, timeout
        self._port: serial.Serial | None = None
        self._tried = self._heard = -np.inf
        self._state, self._reset = SILENT, False
        self.parser = wire.Parser()
        self.low_latency = False

    @property
    def trouble(self) -> str:
        return self._state or ("" if self._reset else UNRESET)

    def poll(self, now: int) -> None:
        """Call at least once a period: connects, and reads the board's reports."""
        try:
            if self._port is None and now - self._tried > RETRY:
                self._tried = now
                self._open()
            frames = self.parser.feed(self._port.read(4096)) if self._port else []
        except OSError as error:
            self._lose(error)
            return
        for kind, *fields in frames:
            if kind == wire.STATUS and len(fields) == 1 and fields[0] in TROUBLES:
                self._heard, self._state = now, TROUBLES[fields[0]]
                self._reset &= not self._state
        if self._port and now - self._heard > self._timeout:
            self._state, self._reset = SILENT, False

    def send(self, action: Floats) -> None:
        """An action of the wrong size, or one that is not finite, is sent as the safe value."""
        usable = action.shape == self._safe.shape and np.isfinite(action).all()
        if not usable or np.array_equal(action, self._safe):
            self._reset = bool(usable)
            self._write(wire.pack(wire.SAFE))
        elif not self.trouble:
            self._write(wire.pack(wire.DRIVE, *(f"{value:.6g}" for value in action.tolist())))

    def rest(self) -> None:
        """Make the board safe, and pass nothing on until the safe value has been given."""
        self._reset = False
        self._write(b"\n" + wire.pack(wire.SAFE))

    def close(self) -> None:
        self.rest()
        if self._port:
            self._port.close()

    def _open(self) -> None:
        self._port = serial.Serial(self._name, self._baud, timeout=0, exclusive=True)
        self._state, self._reset, self.low_latency = SILENT, False, False
        with suppress(ValueError):  # not every driver has it; an FTDI bridge adds 16 ms without
            self._port.set_low_latency_mode(True)
            self.low_latency = True

    def _write(self, data: bytes) -> None:
        if self._port:
            try:
                os.write(self._port.fileno(), data)  # pyserial would spin while its buffer is full
            except OSError as error:
                self._lose(error)

    def _lose(self, error: OSError) -> None:
        port, self._port, self._reset = self._port, None, False
        reason = os.strerror(error.errno) if error.errno else "it was disconnected"
        self._state = f"cannot use the serial port {self._name}: {reason}"
        if port:
            with suppress(OSError):
                port.close()
