"""Reference firmware for MicroPython: serial commands -> a motor, with its own watchdog.

Copy this, board.py and ros_ws/src/pc3/hardware/wire.py to the board. Edit only board.py.
"""

import math
import select
import sys
import time

import board
import micropython
import wire

REPORT_MS = 10


def numbers(fields):
    """The command's values, or None if they are not one finite number for each motor."""
    try:
        values = [float(field) for field in fields]
    except ValueError:
        return None
    return values if len(values) == board.MOTORS and all(map(math.isfinite, values)) else None


def send(data, outgoing):
    """Write what fits, and return the rest. A full USB buffer would block for 500 ms."""
    while data and outgoing.poll(0):  # which promises room for one byte only
        sys.stdout.buffer.write(data[:1])
        data = data[1:]
    return data


def run():
    """Starts tripped. Only the safe command clears a trip, and only with every switch clear."""
    parser, incoming, outgoing = wire.Parser(), select.poll(), select.poll()
    incoming.register(sys.stdin, select.POLLIN)
    outgoing.register(sys.stdout, select.POLLOUT)
    guarded, unsent = False, b""
    state, commanded, reported = wire.TRIPPED, None, time.ticks_ms()
    while True:
        data = b""
        while len(data) < wire.LONGEST and incoming.poll(0 if data else 1):
            data += sys.stdin.buffer.read(1)
        board.feed_watchdog()
        now = time.ticks_ms()
        late = commanded is not None and time.ticks_diff(now, commanded) > board.TIMEOUT_MS
        switch = wire.ESTOP if board.estop() else wire.LIMIT if board.limit() else None
        # An emergency stop that is held from power-up leaves the board open for new files.
        if not guarded and switch != wire.ESTOP:
            guarded = True
            micropython.kbd_intr(-1)  # noise on the line must not be taken for Ctrl-C
            board.start_watchdog()
        if switch or late:
            state, commanded = switch or wire.TRIPPED, None
            board.rest()
        for kind, *fields in parser.feed(data):
            if kind == wire.DRIVE and state == wire.READY:
                if values := numbers(fields):
                    commanded = now
                    board.drive(values)
                else:
                    state, commanded = wire.TRIPPED, None
                    board.rest()
            elif kind == wire.SAFE:
                state, commanded = switch or wire.READY, None
                board.rest()
        if not unsent and time.ticks_diff(now, reported) >= REPORT_MS:
            reported, unsent = now, wire.pack(wire.STATUS, state)
        unsent = send(unsent, outgoing)


try:
    run()
finally:
    board.rest()
