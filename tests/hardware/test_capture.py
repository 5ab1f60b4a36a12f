import math
import os
import threading
import time
from contextlib import closing, contextmanager

import cv2
import numpy as np
import pytest

from pc3 import InputError
from pc3.hardware import capture
from pc3.hardware.camera_mode import Mode, choose_mode, shortfall
from pc3.hardware.capture import Capture, Request

AUTO, EXPOSURE = cv2.CAP_PROP_AUTO_EXPOSURE, cv2.CAP_PROP_EXPOSURE


def test_a_slow_reader_gets_the_newest_frame_of_a_file_once(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "v.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 200, (64, 48))
    for level in range(0, 201, 10):
        video.write(np.full((48, 64, 3), level, np.uint8))
    video.release()
    with closing(Capture(Request(str(tmp_path / "v.avi")), lambda: None)) as camera:
        wait_for(lambda: camera.trouble.endswith("has ended"))
        frame, _ = camera.take()
        assert (frame.mean(), camera.overtaken) == (pytest.approx(200, abs=3), 20)
        assert camera.take() is None


WEBCAM = {
    "YUYV": {(320, 240): [30], (640, 360): [30], (640, 480): [15, 30], (1280, 720): [10]},
    "MJPG": {(320, 240): [30], (640, 360): [30, 60], (640, 480): [30, 60], (1280, 720): [30, 60]},
}
MODEL = Mode(320, 240, 50)


class Device:
    """A UVC camera as OpenCV shows it. Its controls outlast a process, but not unplugging."""

    def __init__(self, light=1.0, modes=WEBCAM, stuck=()):
        self.light, self.modes, self.stuck, self.buffers = light, modes, stuck, []
        self.plug()

    def plug(self):
        self.plugged, self.controls = True, {AUTO: 3, EXPOSURE: 333, cv2.CAP_PROP_AUTOFOCUS: 1}

    def open(self, *_):
        self.wish, self.width = Mode(640, 480, 30, next(iter(self.modes))), 0
        return self

    def isOpened(self):
        return self.plugged

    @property
    def mode(self):
        sizes = self.modes[self.wish.fourcc]
        size = min(sizes, key=lambda size: math.dist(size, self.wish[:2]))
        rate = min(sizes[size], key=lambda rate: abs(1 / rate - 1 / self.wish.rate))
        return Mode(*size, rate, self.wish.fourcc)

    def set(self, setting, value):
        if setting == cv2.CAP_PROP_FOURCC:
            if (fourcc := value.to_bytes(4, "little").decode()) in self.modes:
                self.wish = self.wish._replace(fourcc=fourcc)
        elif setting == cv2.CAP_PROP_FRAME_WIDTH:
            self.width = value  # which does nothing until a height follows
        elif setting == cv2.CAP_PROP_FRAME_HEIGHT:
            self.wish = self.wish._replace(width=self.width, height=value)
        elif setting == cv2.CAP_PROP_FPS:
            self.wish = self.wish._replace(rate=value)
        elif setting in self.stuck or (setting, value) == (AUTO, 0):
            return False
        self.controls[setting] = value
        return True

    def get(self, setting):
        *numbers, fourcc = self.mode
        keys = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS
        readings = dict(zip(keys, numbers, strict=True)) | {
            cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*fourcc),
            cv2.CAP_PROP_POS_MSEC: 1e3 * (time.monotonic() - 0.5),
        }
        return (self.controls | readings).get(setting, -1)

    def grab(self):
        time.sleep(0.0005)
        return self.plugged

    def retrieve(self):
        """At a light of 1, the automatic exposure is 4 ms. It does not say so."""
        fault = self.buffers.pop() if self.buffers else ""
        if fault == "empty":
            raise cv2.error("!buf.empty()")
        lit = self.light * self.controls[EXPOSURE] / 40 if self.controls[AUTO] == 1 else 1
        frame = np.full((4, 4, 3), min(255, 120 * lit**0.5), np.uint8)
        if self.controls.get(cv2.CAP_PROP_CONVERT_RGB, 1):
            return True, frame
        return True, cv2.imencode(".jpg", frame)[1].reshape(1, -1)[:, 9 * bool(fault) :]

    def release(self):
        pass


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return result


@pytest.fixture
def filming(monkeypatch):
    @contextmanager
    def film(device, source=os.devnull, **request):
        monkeypatch.setattr(cv2, "VideoCapture", device.open)
        monkeypatch.setattr(capture, "RETRY", 0.01)
        with closing(Capture(Request(source, **{"needed": MODEL} | request), int)) as camera:
            wait_for(camera.take)
            yield camera

    return film


@pytest.mark.parametrize(
    ("given", "needed", "chosen", "warning"),
    [
        (Mode(), MODEL, (640, 480, 60, "MJPG"), ""),
        (Mode(), Mode(320, 240, 30), (320, 240, 30, "YUYV"), ""),
        (Mode(), Mode(320, 180, 40), (640, 360, 60, "MJPG"), ""),
        (Mode(), Mode(rate=60), (640, 480, 60, "MJPG"), ""),
        (Mode(), Mode(), (640, 480, 30, "YUYV"), ""),
        (Mode(width=1280), Mode(), (1280, 720, 30, "MJPG"), ""),
        (Mode(height=360), Mode(320, 180, 30), (640, 360, 30, "YUYV"), ""),
        (Mode(), Mode(320, 240, 100), (640, 480, 60, "MJPG"), "100 frames a second are needed"),
        (Mode(fourcc="YUYV"), MODEL, (320, 240, 30, "YUYV"), "50 frames a second are needed"),
        (Mode(), Mode(240, 240, 30), (320, 240, 30, "YUYV"), "needs the shape of 240x240"),
        (Mode(640, 480, 90), Mode(), (640, 480, 60, "MJPG"), "its rate was set to 90"),
    ],
)
def test_the_mode_suits_the_model_or_the_shortfall_is_named(given, needed, chosen, warning):
    device = Device().open()
    mode = choose_mode(device, given, needed)
    assert mode == device.mode == chosen
    said = shortfall(mode, given, needed)
    assert said.endswith(warning) and bool(said) == bool(warning)


def test_a_camera_with_a_format_of_its_own_keeps_it():
    device = Device(modes={"GREY": {(640, 480): [50, 100]}}).open()
    assert choose_mode(device, Mode(), MODEL) == (640, 480, 50, "GREY")


def test_the_exposure_settles_at_every_launch_and_is_capped(filming):
    device = Device()
    for device.light, milliseconds, dim in (1, 4, False), (4, 1, False), (0.1, 8.3, True):
        with filming(device) as camera:
            assert 1e3 * camera.exposure.seconds == pytest.approx(milliseconds, rel=0.12)
            assert ("add light" in camera.warning) == dim
            assert (device.controls[AUTO], device.controls[cv2.CAP_PROP_AUTOFOCUS]) == (1, 0)
    with filming(Device(stuck=[cv2.CAP_PROP_AUTO_WB]), exposure=0.012) as camera:
        assert camera.exposure == (pytest.approx(0.012), camera.warning)
        assert camera.warning == "the device would not lock its white balance"


def test_bad_buffers_are_skipped_and_counted(filming):
    with filming(device := Device()) as camera:
        device.buffers = ["empty", "corrupt", "empty"]
        wait_for(lambda: camera.bad_buffers == 3)
        camera.take()
        assert wait_for(camera.take)[1] < time.time_ns() - 0.499e9  # the driver's stamp


def test_an_unplugged_camera_comes_back_as_it_was_under_another_number(
    filming, tmp_path, monkeypatch
):
    monkeypatch.setattr(capture, "BY_ID", tmp_path)
    (link := tmp_path / "usb-webcam").symlink_to(os.devnull)
    with filming(device := Device()) as camera:
        link.unlink()
        device.plugged = False
        wait_for(lambda: camera.trouble == f"{link} has stopped giving frames")
        device.plug()
        link.symlink_to("/dev/zero")
        wait_for(lambda: not camera.trouble)
        assert (device.mode, device.controls[AUTO]) == ((640, 480, 60, "MJPG"), 1)


def test_a_camera_that_hangs_is_not_said_to_be_filming(filming, monkeypatch):
    with filming(device := Device()) as camera:
        monkeypatch.setattr(capture, "SILENCE", 0)
        device.grab = (hung := threading.Event()).wait
        wait_for(lambda: camera.trouble.endswith("gives no frames"))
        hung.set()


def test_a_missing_or_wrong_source_is_named(tmp_path):
    with pytest.raises(InputError, match="no camera"):
        Capture(Request(str(tmp_path / "x")), print)
    (tmp_path / "x").write_text("hello")
    with pytest.raises(InputError, match="as a video"):
        Capture(Request(str(tmp_path / "x")), print)
