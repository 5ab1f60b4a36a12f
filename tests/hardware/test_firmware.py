"""The driver against the reference firmware, under MicroPython."""

import os
import shutil
import time
from contextlib import closing

import numpy as np
import pytest

from benchmarks.firmware_rig import ESTOP, LIMIT, Board
from pc3.hardware import wire
from pc3.hardware.serial_drive import TROUBLES, SerialDrive

pytestmark = pytest.mark.skipif(not shutil.which("micropython"), reason="needs micropython")


class Link:
    def __init__(self, board):
        self.board, self.drive = board, SerialDrive(str(board.port), 115_200, np.zeros(1), 5e8)

    def until(self, condition, action=None):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, self.drive.trouble
            self.drive.poll(time.monotonic_ns())
            if action is not None:
                self.drive.send(np.array(action, float, ndmin=1))
            time.sleep(0.005)

    def never_drives(self):
        end = time.monotonic() + 0.2
        self.until(lambda: self.board.duty or time.monotonic() > end, 5)
        assert self.board.duty == 0

    def start(self):
        self.until(lambda: not self.drive.trouble, 0)
        self.until(lambda: self.board.duty == pytest.approx(-0.25, abs=1e-4), -2.5)


@pytest.fixture
def link(tmp_path):
    with closing(Board(tmp_path, slowed=4)) as board, closing((link := Link(board)).drive):
        yield link


def test_it_drives_only_after_the_safe_value_and_stops_by_itself(link):
    link.until(lambda: link.drive.trouble == TROUBLES[wire.TRIPPED], 5)
    link.never_drives()
    link.start()
    link.until(lambda: link.drive.trouble == TROUBLES[wire.TRIPPED])  # no command comes
    assert link.board.duty == 0
    os.write(link.drive._port.fileno(), wire.pack(wire.DRIVE, "5"))  # past the driver's own rule
    link.never_drives()


@pytest.mark.parametrize(("pin", "state"), [(ESTOP, wire.ESTOP), (LIMIT, wire.LIMIT)])
def test_a_switch_stops_it_and_latches(link, pin, state):
    link.start()
    link.board.press(pin)
    link.until(lambda: link.drive.trouble == TROUBLES[state], -2.5)
    link.drive.send(np.zeros(1))
    link.never_drives()
    link.board.press(pin, False)
    link.never_drives()
    link.start()


@pytest.mark.parametrize("bad", [[np.nan], [np.inf], [1, 2], []], ids=str)
def test_a_bad_command_is_the_safe_one_at_either_end(link, bad):
    link.start()
    link.drive.send(np.array(bad))
    link.until(lambda: link.board.duty == 0)
    link.never_drives()
    link.start()
    os.write(link.drive._port.fileno(), wire.pack(wire.DRIVE, *map(str, bad)))
    link.until(lambda: link.drive.trouble == TROUBLES[wire.TRIPPED], -2.5)


def test_it_rides_out_garbage_and_reconnects_disarmed(link):
    link.start()
    link.board.garble(np.random.default_rng(0).bytes(600))
    link.until(lambda: link.board.duty == 1 and link.drive.parser.rejected, 20)
    link.board.unplug()
    link.until(lambda: "No such file" in link.drive.trouble, 5)
    link.board.plug_in()
    link.until(lambda: link.drive.trouble == TROUBLES[wire.TRIPPED], 5)
    link.never_drives()
    link.start()


def test_the_port_is_asked_for_low_latency(link, monkeypatch):
    asked = []
    monkeypatch.setattr("serial.Serial.set_low_latency_mode", lambda _, mode: asked.append(mode))
    link.start()
    assert asked == [True]
    assert link.drive.low_latency


def test_the_chips_watchdog_runs_before_any_drive_after_a_power_up_with_the_stop_held(link):
    link.board.unplug()
    link.board.press(ESTOP)
    link.board.plug_in()
    link.until(lambda: link.drive.trouble == TROUBLES[wire.ESTOP], 0)
    assert link.board.feeds == 0  # so that files can be copied
    link.board.press(ESTOP, False)
    link.start()
    assert link.board.feeds > 0


def test_a_host_that_stops_reading_does_not_hang_it(link):
    def until(condition, *frames):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline
            for frame in frames:
                link.board.tell(*frame)
            time.sleep(0.02)

    link.board.unplug()
    link.board.plug_in(clogged=True)
    until(lambda: link.board.feeds > 200)
    until(lambda: link.board.duty == 1, [wire.SAFE], [wire.DRIVE, "10"])
    until(lambda: link.board.duty == 0)  # no command comes


def test_after_a_rest_commands_that_were_waiting_are_not_passed_on(link):
    link.start()
    link.drive.rest()
    link.until(lambda: link.board.duty == 0)
    link.never_drives()
    link.start()
