"""An episode as a GIF: the camera's frames over a bar for each action."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image as Picture
from PIL import ImageDraw

from pc3.bundle.manifest import Actuator
from pc3.support.arrays import Floats, Image
from pc3.support.files import atomic

RATE = 25  # frames a second
SECONDS = 6  # from the start of the episode
NOISE = 24  # grey levels
BAR = 18  # pixels


class Animation:
    def __init__(self, actuators: Sequence[Actuator], period: float) -> None:
        self._actuators = actuators
        self._spacing = period * max(1, round(1 / RATE / period))
        self._moments: list[tuple[float, Image, Floats]] = []

    def add(self, seconds: float, frame: Image, action: Floats) -> None:
        """Cheap enough for a live loop: nothing is drawn until `save`."""
        if (len(self._moments) - 0.25) * self._spacing <= seconds <= SECONDS:
            self._moments.append((seconds, frame, action))

    def save(self, path: Path) -> None:
        shown = self._moments[0][1]
        pictures = []
        for seconds, frame, action in self._moments:
            shown = without_flicker(frame, shown)
            pictures.append(self._draw(seconds, shown, action))
        palette = pictures[len(pictures) // 2].quantize(255, Picture.Quantize.MAXCOVERAGE)
        first, *rest = (p.quantize(palette=palette, dither=Picture.Dither.NONE) for p in pictures)
        with atomic(path) as scratch:
            milliseconds = 1000 * self._spacing
            first.save(
                scratch, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0
            )

    def _draw(self, seconds: float, frame: Image, action: Floats) -> Picture.Image:
        height, width, _ = frame.shape
        picture = Picture.new("RGB", (width, height + BAR * len(action)), "#202428")
        picture.paste(Picture.fromarray(frame))
        draw = ImageDraw.Draw(picture)
        draw.text((6, height + 3), f"{seconds:.1f} s", "white")
        for i, (actuator, value) in enumerate(zip(self._actuators, action, strict=True)):
            top, half = height + i * BAR, width / 4
            tip = width / 2 + half * value / actuator.reach
            left, right = sorted([width / 2, tip])
            draw.rectangle((half, top + 5, 3 * half, top + BAR - 5), "#485058")
            draw.rectangle((left, top + 5, right, top + BAR - 5), "#ffb030")
            draw.text((3 * half + 8, top + 3), f"{value:+.2f} {actuator.unit}", "white")
        return picture


def without_flicker(frame: Image, last: Image) -> Image:
    """Pixels that barely changed keep their last value, or sensor noise would fill the file."""
    return np.where(np.abs(frame.astype(int) - last).max(-1, keepdims=True) > NOISE, frame, last)
