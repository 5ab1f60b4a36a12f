import threading
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from pc3 import InputError
from pc3.hardware import capture
from pc3.hardware.capture import Capture, Request


def test_a_slow_reader_gets_the_newest_frame_of_a_file_once(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "v.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 200, (64, 48))
    for level in range(0, 201, 10):
        video.write(np.full((48, 64, 3), level, np.uint8))
    video.release()
    with closing(Capture(Request(str(tmp_path / "v.avi")), lambda: None)) as camera:
        while not camera.trouble:
            time.sleep(0.01)
        frame, _ = camera.take()
        assert (frame.mean(), camera.overtaken) == (pytest.approx(200, abs=3), 20)
        assert camera.take() is None
        assert camera.trouble.endswith("has ended")


class Device:
    """A V4L2 camera as OpenCV shows it, whose white balance cannot be locked."""

    def __init__(self):
        self.settings, self.plugged = {cv2.CAP_PROP_EXPOSURE: 40}, True

    def isOpened(self):
        return True

    def set(self, setting, value):
        self.settings[setting] = value
        return setting != cv2.CAP_PROP_AUTO_WB

    def get(self, setting):
        return (
            1e3 * (time.monotonic() - 0.5)
            if setting == cv2.CAP_PROP_POS_MSEC
            else self.settings[setting]
        )

    def read(self):
        time.sleep(0.002)
        return self.plugged, np.zeros((4, 4, 3), np.uint8)

    def release(self):
        self.settings, self.plugged = {cv2.CAP_PROP_EXPOSURE: 70}, True


def test_a_device_is_locked_and_locked_again_after_it_comes_back(monkeypatch):
    device, fresh = Device(), threading.Event()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: device)
    monkeypatch.setattr(capture, "SETTLE", 0)
    monkeypatch.setattr(capture, "RETRY", 0.01)
    with closing(Capture(Request("/dev/null", 640, 480, 60, "MJPG"), fresh.set)) as camera:
        assert fresh.wait(10)
        assert camera.take()[1] < time.time_ns() - 0.499e9  # the driver's stamp
        assert camera.unlocked == ["white balance"]
        assert device.settings[cv2.CAP_PROP_FOURCC] == cv2.VideoWriter.fourcc(*"MJPG")
        locks = (
            cv2.CAP_PROP_AUTO_EXPOSURE,
            cv2.CAP_PROP_EXPOSURE,
            cv2.CAP_PROP_AUTOFOCUS,
            cv2.CAP_PROP_FPS,
        )
        assert [device.settings[setting] for setting in locks] == [1, 40, 0, 60]
        device.plugged = False
        while device.settings.get(cv2.CAP_PROP_EXPOSURE) != 70:
            time.sleep(0.01)
        fresh.clear()
        assert fresh.wait(10)
        assert [device.settings[setting] for setting in locks] == [1, 70, 0, 60]


def test_a_missing_or_wrong_source_is_named(tmp_path):
    with pytest.raises(InputError, match="no camera"):
        Capture(Request(str(tmp_path / "x")), print)
    (tmp_path / "x").write_text("hello")
    with pytest.raises(InputError, match="as a video"):
        Capture(Request(str(tmp_path / "x")), print)
