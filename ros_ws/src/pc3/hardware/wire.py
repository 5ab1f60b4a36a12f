"""The serial protocol's framing. It runs under MicroPython too, so the firmware uses this file.

A frame is `$`, fields joined by commas, `*`, the fields' CRC-32 in hexadecimal, and a newline.
"""

import binascii

LONGEST = 256  # bytes in a frame

DRIVE, SAFE, STATUS = "D", "S", "R"
READY, TRIPPED, ESTOP, LIMIT = "ready", "tripped", "estop", "limit"


def pack(*fields: str) -> bytes:
    return _frame(",".join(fields).encode())


def _frame(body: bytes) -> bytes:
    return b"$" + body + f"*{binascii.crc32(body):08x}\n".encode()


class Parser:
    """Finds whole frames in a stream. A `$` always starts afresh, whatever came before."""

    def __init__(self) -> None:
        self.rejected = 0
        self._pending = b""

    def feed(self, data: bytes) -> list[list[str]]:
        lines = (self._pending + data).split(b"\n")
        self._pending = lines.pop()[-LONGEST:]
        frames = []
        for whole in lines:
            line = whole[-LONGEST:].rstrip(b"\r")
            line = line[max(0, line.rfind(b"$")) :] + b"\n"
            body = line[1:-10]
            if body and line == _frame(body) and max(body) < 128:
                frames.append(body.decode().split(","))
            else:
                self.rejected += 1
        return frames
