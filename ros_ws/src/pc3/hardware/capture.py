"""A V4L2 device or a video file, read on a thread that keeps only the newest frame."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pc3.control.signals import SECOND
from pc3.support.arrays import Image
from pc3.support.errors import InputError

SETTLE = 1.0  # seconds that automatic exposure, focus and white balance get before they are locked
RETRY = 1.0
MANUAL_EXPOSURE = 1  # V4L2_EXPOSURE_MANUAL


class Request(NamedTuple):
    """Zero leaves a setting to the device."""

    source: str
    width: int = 0
    height: int = 0
    rate: float = 0
    fourcc: str = ""
    exposure: float = 0  # seconds


class Capture:
    """`notify` is called, on the reading thread, whenever there is a new frame to `take`."""

    def __init__(self, request: Request, notify: Callable[[], None]) -> None:
        source = request.source
        self._path = Path(f"/dev/video{source}" if source.isdecimal() else source).expanduser()
        if not source or not self._path.exists():
            raise InputError(
                f"no camera {source!r}: give a device like /dev/video0, or a video file"
            )
        if len(request.fourcc) not in (0, 4):
            raise InputError(f"fourcc must be four letters, like MJPG, not {request.fourcc!r}")
        self._request, self._notify, self._live = request, notify, not self._path.is_file()
        self._video = self._open()
        if not self._video.isOpened():
            raise InputError(f"cannot read {self._path} as a {'camera' if self._live else 'video'}")
        self.trouble = ""
        self.unlocked: list[str] = []  # the controls that the device would not fix
        self.overtaken = 0
        self._newest: list[tuple[Image, int]] = []
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(
            target=self._film if self._live else self._play, daemon=True
        )
        self._thread.start()

    def take(self) -> tuple[Image, int] | None:
        """The newest BGR frame and the system time of its capture, once."""
        with self._lock:
            return self._newest.pop() if self._newest else None

    def close(self) -> None:
        self._closing.set()
        self._thread.join(RETRY)

    def _open(self) -> cv2.VideoCapture:
        video = cv2.VideoCapture(str(self._path), cv2.CAP_V4L2 if self._live else cv2.CAP_FFMPEG)
        request = self._request
        wanted = {
            cv2.CAP_PROP_FOURCC: int.from_bytes(request.fourcc.encode(), "little"),
            cv2.CAP_PROP_FRAME_WIDTH: request.width,
            cv2.CAP_PROP_FRAME_HEIGHT: request.height,
            cv2.CAP_PROP_FPS: request.rate,
        }
        for setting, value in wanted.items():
            if value and self._live:
                video.set(setting, value)
        return video

    def _film(self) -> None:
        while not self._closing.is_set():
            settled = time.monotonic() + SETTLE
            while time.monotonic() < settled and self._video.grab():
                pass
            self._lock_controls()
            while not self._closing.is_set() and (frame := self._read()) is not None:
                # The driver's stamp is on the monotonic clock, if it is anything.
                age = time.monotonic_ns() - round(1e6 * self._video.get(cv2.CAP_PROP_POS_MSEC))
                self.trouble = ""
                self._offer(frame, time.time_ns() - (age if 0 <= age < SECOND else 0))
            self.trouble = f"{self._path} has stopped giving frames"
            self._video.release()
            if not self._closing.wait(RETRY):
                self._video = self._open()

    def _lock_controls(self) -> None:
        video = self._video
        exposure = 1e4 * self._request.exposure or video.get(cv2.CAP_PROP_EXPOSURE)  # in 100 µs
        locked = {
            "exposure": video.set(cv2.CAP_PROP_AUTO_EXPOSURE, MANUAL_EXPOSURE)
            and video.set(cv2.CAP_PROP_EXPOSURE, exposure),
            "focus": video.set(cv2.CAP_PROP_AUTOFOCUS, 0) or video.get(cv2.CAP_PROP_AUTOFOCUS) < 0,
            "white balance": video.set(cv2.CAP_PROP_AUTO_WB, 0),
        }
        self.unlocked = [name for name, done in locked.items() if not done]

    def _play(self) -> None:
        period = 1 / (self._request.rate or self._video.get(cv2.CAP_PROP_FPS) or 30)
        due = time.monotonic()
        while (frame := self._read()) is not None:
            due += period
            if self._closing.wait(due - time.monotonic()):
                break
            self._offer(frame, time.time_ns() - round((time.monotonic() - due) * SECOND))
        self.trouble = f"{self._path} has ended"
        self._video.release()

    def _read(self) -> Image | None:
        got, frame = self._video.read()
        return np.asarray(frame, np.uint8) if got else None

    def _offer(self, frame: Image, stamp: int) -> None:
        with self._lock:
            self.overtaken += len(self._newest)
            self._newest = [(frame, stamp)]
        self._notify()
