"""What a report says of the parts that were followed through a video."""

import math
from typing import Any

import cv2
import numpy as np

from pc3.analysis.report.page import PICTURE_WIDTH, line, numbers, picture
from pc3.analysis.tracking import Poses, advice, summary
from pc3.support.arrays import Floats, Image

SHOTS = 600


class Shots:
    """Call with each of so many `frames`; it keeps `most` of them, evenly spaced and small."""

    def __init__(self, frames: int, pixel_aspect: float = 1, most: int = SHOTS) -> None:
        self._stride, self._aspect = math.ceil(frames / most), pixel_aspect
        self.pictures: dict[int, str] = {}
        self._size = 1, 1

    def __call__(self, index: int, frame: Image) -> None:
        if index % self._stride:
            return
        self._size = width, height = frame.shape[1], frame.shape[0]
        scale = min(1, 1.25 * PICTURE_WIDTH / max(width * self._aspect, height))
        size = max(1, round(scale * width * self._aspect)), max(1, round(scale * height))
        small = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
        self.pictures[index] = picture(np.asarray(small, np.uint8))

    def marked(self, poses: Poses) -> list[dict[str, Any]]:
        """With each part's pivot and centre, in shares of the picture's width and height."""
        ends = (np.concatenate([poses.pivots, poses.centres], -1) + 0.5) / (2 * self._size)
        times = poses.times
        return [
            {
                "time": round(float(times[i]), 4),
                "frame": int(poses.numbers[i]),
                "jpeg": jpeg,
                "parts": numbers(ends[i]),
                "unexplained": not poses.explained[i],
            }
            for i, jpeg in self.pictures.items()
        ]


def describe_tracking(title: str, poses: Poses, shots: Shots, model: str | None) -> dict[str, Any]:
    facts = [
        ("length", f"{poses.times.max():.1f} s"),
        ("encoder", model or "from this video alone"),
        ("result", summary(poses)),
    ]
    notes = advice(poses, model is not None)
    return {"title": title, "kind": "track", "facts": facts, "notes": notes} | followed(
        poses, shots
    )


def followed(poses: Poses, shots: Shots) -> dict[str, Any]:
    """The video with its parts, and the charts that move with it."""
    times, parts = poses.times, list(enumerate(poses.angles.T))
    known = np.where(poses.explained, 1, np.nan)
    angles = [_angle(k, times, known * angle) for k, angle in parts if np.isfinite(angle).any()]
    places = [
        line(f"part {k}, {name}", times, known * poses.centres[:, k, axis])
        for k, angle in parts
        if not np.isfinite(angle).any()
        for axis, name in enumerate("xy")
    ]
    evidence = [
        line(f"part {k}" if poses.evidence.shape[1] == len(parts) else str(k), times, scores)
        for k, scores in enumerate(poses.evidence.T)
    ]
    charts = [
        {"title": "Angle, degrees", "caption": "Clockwise from straight up.", "lines": angles},
        {"title": "Position, pixels", "lines": places},
        {
            "title": "Evidence",
            "caption": "How clearly each part is seen. Frames that are not explained are shaded.",
            "lines": evidence,
        },
    ]
    edges = np.flatnonzero(np.diff(~poses.explained, prepend=False, append=False))
    firsts, lasts = edges[::2], edges[1::2] - 1
    gaps = np.column_stack([times[firsts], times[lasts]])
    gaps = gaps[np.argsort(firsts - lasts)[:SHOTS]]  # the longest
    return {
        "end": float(times.max()),
        "shots": shots.marked(poses),
        "gaps": numbers(gaps),
        "charts": [chart for chart in charts if chart["lines"]],
    }


def _angle(part: int, times: Floats, angles: Floats) -> dict[str, Any]:
    """From -90 to 270 degrees, so that neither hanging nor upright is at the seam."""
    degrees = (np.degrees(angles) + 90) % 360 - 90
    degrees[1:][abs(np.diff(degrees)) > 180] = np.nan
    return line(f"part {part}", times, degrees, colour=part)
