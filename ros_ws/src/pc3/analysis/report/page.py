"""The page: data, style and script in one file that can load nothing else."""

import base64
import hashlib
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.support.files import atomic
from pc3.vision.decode import to_jpeg

OPENING = '<!doctype html>\n<meta name="generator" content="pc3 report">\n'
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
POINTS = 4000  # in one line
PICTURE_WIDTH = 480


def check_page(path: Path) -> None:
    """An earlier report may be replaced, and nothing else."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report must be an .html file, not {path}")
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(OPENING)) != OPENING.encode():
                raise InputError(f"{path} exists and is not a report; choose another name")


def write_page(path: Path, data: dict[str, Any]) -> None:
    """Text from a bag reaches the page only as JSON, and the script only ever sets it as text."""
    style, script = ((files(__package__) / f"report.{x}").read_text("utf-8") for x in ("css", "js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{POLICY}; script-src 'sha256-{digest}'"
    payload = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    with atomic(path) as scratch:
        scratch.write_text(
            f'{OPENING}<meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
            f"<title>PC3 report</title>\n<style>{style}</style>\n<main></main>\n"
            f'<script type="application/json" id="data">{payload}</script>\n'
            f"<script>{script}</script>\n",
            "utf-8",
        )


def numbers(values: Any) -> Any:
    """Nested lists of rounded numbers, with null for what is not finite."""
    array = np.asarray(values, float).round(4)
    return np.where(np.isfinite(array), array, None).tolist()  # type: ignore[call-overload]


def line(name: str, x: Any, y: Any, **style: Any) -> dict[str, Any]:
    """A long line keeps the least and the greatest point of each stretch, so no spike is lost."""
    points = np.column_stack([x, y])
    if len(points) > POINTS:
        stretches = np.array_split(points, POINTS // 2)
        points = np.concatenate([s[_extremes(s[:, 1])] for s in stretches])
    return {"name": name, "points": numbers(points), **style}


def _extremes(values: Floats) -> list[int]:
    """The places of the least and the greatest that are numbers, in order."""
    return sorted(int(np.nan_to_num(sign * values, nan=np.inf).argmin()) for sign in (1, -1))


def picture(frame: Image) -> str:
    if (scale := PICTURE_WIDTH / frame.shape[1]) < 1:
        frame = np.asarray(cv2.resize(frame, None, None, scale, scale, cv2.INTER_AREA), np.uint8)
    return "data:image/jpeg;base64," + base64.b64encode(to_jpeg(frame, 65)).decode()


def fastest_axes(states: Floats, size: int) -> Floats:
    """The (size, 3) directions in which the code moves most, so that a swing shows as a circle."""
    velocities = np.nan_to_num(states[:, size : 2 * size], posinf=0, neginf=0)
    axes = np.linalg.eigh(velocities.T @ velocities)[1][:, :-4:-1]
    return np.pad(axes, ((0, 0), (0, 3 - axes.shape[1])))
