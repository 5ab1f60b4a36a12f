"""A V4L2 device or a video file, read on a thread that keeps only the newest frame."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pc3.control.signals import SECOND
from pc3.hardware.camera_mode import Mode, choose_mode, read_mode, set_mode, shortfall
from pc3.hardware.exposure import Exposure, settle_and_lock
from pc3.support.arrays import Image
from pc3.support.errors import InputError

RETRY = 1.0  # seconds between attempts to open a device that has gone
SILENCE = 1.0  # seconds without a frame that are a fault
MOST_BAD = 30  # buffers in a row, after which the device is opened again
BY_ID = Path("/dev/v4l/by-id")


class Request(NamedTuple):
    source: str
    given: Mode = Mode()  # by the user
    needed: Mode = Mode()  # by the model
    exposure: float = 0  # seconds; 0 suits it to the light


class _Stopped(Exception):
    """No more frames will come, unless the device is opened again."""


class Capture:
    """`notify` is called, on the reading thread, whenever there is a new frame to `take`."""

    def __init__(self, request: Request, notify: Callable[[], None]) -> None:
        self._path = _find(request.source)
        if len(request.given.fourcc.encode()) not in (0, 4):
            raise InputError(
                f"fourcc must be four letters, like MJPG, not {request.given.fourcc!r}"
            )
        if not all(0 <= number < 1e5 for number in (*request.given[:3], request.exposure)):
            raise InputError(
                "a camera's width, height, rate and exposure must be from 0 to 100,000"
            )
        self._request, self._notify, self._live = request, notify, not self._path.is_file()
        self._video = self._open()
        if not self._video.isOpened():
            raise InputError(f"cannot read {self._path} as a {self._why_not()}")
        if self._live:
            self.mode = choose_mode(self._video, request.given, request.needed)
        else:
            own = read_mode(self._video)
            self.mode = own._replace(rate=request.given.rate or own.rate or 30)
        self.exposure = Exposure(0, "")
        self.overtaken = self.bad_buffers = 0
        self._trouble, self._heard = "", time.monotonic() + SILENCE  # a stream is slow to start
        self._newest: list[tuple[Image, int]] = []
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(
            target=self._film if self._live else self._play, daemon=True
        )
        self._thread.start()

    @property
    def trouble(self) -> str:
        """Why there are no frames, if there are none."""
        silent = time.monotonic() - self._heard > SILENCE + 2 / (self.mode.rate or 30)
        return self._trouble or f"{self._path} gives no frames" * silent

    @property
    def warning(self) -> str:
        """What is wrong with the frames that there are."""
        given = self._request.given if self._live else Mode()
        problems = shortfall(self.mode, given, self._request.needed), self.exposure.complaint
        return "; ".join(filter(None, problems))

    def take(self) -> tuple[Image, int] | None:
        """The newest BGR frame and the system time of its capture, once."""
        with self._lock:
            return self._newest.pop() if self._newest else None

    def close(self) -> None:
        self._closing.set()
        self._thread.join(RETRY)

    def _open(self) -> cv2.VideoCapture:
        return cv2.VideoCapture(str(self._path), cv2.CAP_V4L2 if self._live else cv2.CAP_FFMPEG)

    def _why_not(self) -> str:
        if not self._live:
            return "video"
        if not os.access(self._path, os.R_OK | os.W_OK):
            return "camera: this user may not; join the group video"
        return "camera: another program has it, or it is not the device that gives the pictures"

    def _film(self) -> None:
        while True:
            with suppress(_Stopped, cv2.error):
                if self.mode.fourcc == "MJPG":  # for a corrupt one, OpenCV repeats the last frame
                    self._video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
                self.exposure = settle_and_lock(
                    self._video, self._watch, self.mode.rate or 30, self._request.exposure
                )
                while True:
                    frame = self._watch(0)
                    # The driver's stamp is on the monotonic clock, if it is anything.
                    age = time.monotonic_ns() - round(1e6 * self._video.get(cv2.CAP_PROP_POS_MSEC))
                    self._trouble = ""
                    self._offer(frame, time.time_ns() - (age if 0 <= age < SECOND else 0))
            self._trouble = f"{self._path} has stopped giving frames"
            self._video.release()
            if not self._reopen():
                return

    def _reopen(self) -> bool:
        """False if it is closed first."""
        while not self._closing.wait(RETRY):
            with suppress(cv2.error):
                if self._path.exists() and (video := self._open()).isOpened():
                    self._video, self.mode = video, set_mode(video, self.mode)
                    return True
        return False

    def _watch(self, skipped: int) -> Image:
        """The first good frame after that many. A USB error leaves a buffer empty or corrupt."""
        for count in range(skipped + MOST_BAD):
            if self._closing.is_set() or not self._video.grab():
                break
            self._heard = time.monotonic()
            if count >= skipped:
                with suppress(cv2.error):
                    got, data = self._video.retrieve()
                    is_jpeg = got and data.ndim < 3
                    frame = cv2.imdecode(data, cv2.IMREAD_COLOR) if is_jpeg else data
                    if got and frame is not None:
                        return np.asarray(frame, np.uint8)
                self.bad_buffers += 1
        raise _Stopped

    def _play(self) -> None:
        due = time.monotonic()
        with suppress(_Stopped):
            while True:
                frame = self._watch(0)
                due += 1 / self.mode.rate
                if not self._closing.wait(due - time.monotonic()):
                    self._offer(frame, time.time_ns() - round((time.monotonic() - due) * SECOND))
        self._trouble = f"{self._path} has ended"
        self._video.release()

    def _offer(self, frame: Image, stamp: int) -> None:
        with self._lock:
            self.overtaken += len(self._newest)
            self._newest = [(frame, stamp)]
        self._notify()


def _find(source: str) -> Path:
    """By its lasting name if it has one, since a replugged camera may get another number."""
    path = Path(f"/dev/video{source}" if source.isdecimal() else source).expanduser()
    if not source or not path.exists():
        named = str(path) if source else ""
        raise InputError(f"no camera {named!r}: give a device like /dev/video0, or a video file")
    lasting = (link for link in BY_ID.glob("*") if link.resolve() == path.absolute())
    return next(lasting, path)
