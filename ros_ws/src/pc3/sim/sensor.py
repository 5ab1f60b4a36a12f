"""What a camera does to a rendered picture: light, noise, compression, and losing it."""

import math
from typing import Any

import cv2
import numpy as np

from pc3.sim.disturbances import Disturbances
from pc3.sim.task import Camera
from pc3.support.arrays import Image

DRIFT_PERIOD = 10  # seconds for the light to brighten, dim and come back
MAINS_ERROR = 1.002  # no camera's clock is locked to the mains, so the bands crawl


class Sensor:
    def __init__(self, settings: Camera, faults: Disturbances) -> None:
        self._grey, self._faults = settings.grey, faults
        self.row_times = faults.readout * np.linspace(-0.5, 0.5, settings.height)
        # Drawing noise for each frame would cost more than rendering it, so each frame
        # takes a randomly placed window of one long draw.
        size = 3 * settings.width * settings.height
        draw = np.random.default_rng(0).standard_normal(size + 2**20, np.float32)
        self._noise = np.rint(settings.noise * draw).astype(np.int16)

    def reset(self, rng: np.random.Generator) -> None:
        self._rng, self._phase, self._burst = rng, rng.uniform(0, math.tau), 0

    def loses_frame(self) -> bool:
        """Ask once a frame. Bursts are of every length up to the limit, and never touch."""
        share, longest = self._faults.lost_frames, self._faults.burst
        if self._burst:
            self._burst -= 1
            return self._burst > 0
        if self._rng.random() < share / (1 - share) / ((longest + 1) / 2):
            self._burst = int(self._rng.integers(longest)) + 1
        return self._burst > 0

    def develop(self, picture: Image, seconds: float, rng: np.random.Generator) -> Image:
        faults = self._faults
        frame: Any = picture
        if faults.brightness or faults.flicker:
            drift = faults.brightness * math.sin(math.tau * seconds / DRIFT_PERIOD + self._phase)
            cycles = 2 * faults.mains * MAINS_ERROR * (seconds + self.row_times)
            light = (1 + drift) * (1 + faults.flicker * np.sin(math.tau * cycles + self._phase))
            rows = picture.reshape(len(light), -1) * light.astype(np.float32)[:, None]
            frame = np.asarray(cv2.convertScaleAbs(rows)).reshape(picture.shape)
        offset = rng.integers(len(self._noise) - frame.size)
        noise = self._noise[offset : offset + frame.size].reshape(frame.shape)
        frame = cv2.add(frame, noise, dtype=cv2.CV_8U)
        if self._grey:
            frame = cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        return np.asarray(frame, np.uint8)
