"""Training from what other programs record, and the memory that a long video takes.

A zoo rig is learned once. Its recordings are written again in each foreign form, and a model is
trained on each form by `pc3 train`, in a process of its own.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

import pc3
from benchmarks import foreign
from benchmarks.foreign import EPOCH, header, message
from benchmarks.harness import Figure, Run, at_least, at_most, main
from benchmarks.unseen_rigs import EPISODES, MASTERED, Choice, parse_choice
from benchmarks.zoo.zoo import VOLTS, Rig, score
from pc3.bags.recording import Recording
from pc3.bags.timeline import read_timeline
from pc3.bundle.bundle import load_manifest
from pc3.vision.decode import to_png

PWM = 255 / VOLTS
STAMP_ERROR, BUNCH, STEP = 0.63, 4, 5.0  # seconds too old; frames logged together; seconds set back
LOG_LEAD = 7.3  # seconds by which the log was started before the video
GIGABYTES = 4


class Film(NamedTuple):
    """One of PC3's bags. Times are in seconds."""

    bag: Path
    times: np.ndarray
    sent: np.ndarray
    volts: np.ndarray

    @classmethod
    def of(cls, bag: Path) -> "Film":
        with Recording(bag) as recording:
            times, sent, actions, _ = read_timeline(recording, lambda frame: None)
        return cls(bag, times, sent, actions[:, 0])

    def pictures(self) -> Iterator[np.ndarray]:
        with Recording(self.bag) as recording:
            yield from (frame.picture() for frame in recording.only_frames())


def as_foreign_bag(film: Film, path: Path) -> Path:
    """H.265 with wrong stamps, logged in bunches; PWM beside a sensor; and a clock set back."""
    rng, entries = np.random.default_rng(0), []
    for number, data in foreign.packets(film.pictures(), "libx265", tune="zerolatency", crf="20"):
        taken = film.times[number]
        logged = film.times[min(number // BUNCH * BUNCH + BUNCH - 1, len(film.times) - 1)]
        entries.append((logged + 2e-4 * (number % BUNCH), taken, data))
    entries += [(t + rng.uniform(0, 1e-3), None, u) for t, u in zip(*film[2:], strict=True)]

    def logged() -> Iterator[tuple[str, float, Any]]:
        for time, taken, value in sorted(entries, key=lambda entry: entry[0]):
            clock = EPOCH - STEP * (time > film.times[-1] / 2)
            if taken is None:
                yield "/motor/pwm", clock + time, message("std_msgs/Int16", round(PWM * value))
                yield "/motor/current", clock + time, message("std_msgs/Float64", rng.normal())
            else:
                fields = header(clock + taken - STAMP_ERROR), 0, 0, "hevc", 0, 0, False, value
                packet = message("ffmpeg_image_transport_msgs/FFMPEGPacket", *fields)
                yield "/camera/image_raw/ffmpeg", clock + time, packet

    return foreign.write_bag(path, logged(), "SQLITE3")


def as_log(sent: np.ndarray, volts: np.ndarray, path: Path) -> Path:
    """As a European spreadsheet saves a microcontroller's log, which began before the video."""
    rows = zip(np.append(0, sent + LOG_LEAD), np.append(0, volts), strict=True)
    lines = [f"{1e3 * time + 8250:.0f};{value:.3f};12,1".replace(".", ",") for time, value in rows]
    path.write_text("\n".join(["Pendulum log", "Time (ms);Command (V);Battery (V)", *lines]))
    return path


def train(folder: Path, name: str, *arguments: object) -> dict[str, Any]:
    """What `pc3 train` found, and what it took."""
    out = folder / f"{name}_model"
    given = *arguments, "--goal", folder / "goal.png", "--action-limit", VOLTS, "--out", out
    command = [sys.executable, "-m", "pc3_cli", "train", *map(str, given), "--overwrite"]
    with subprocess.Popen(command, stdout=sys.stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    manifest = None if status else load_manifest(out)
    return {
        "model": manifest and str(out),
        "found": manifest and [round(1 / manifest.period, 2), round(1e3 * manifest.delay)],
        "gigabytes": usage.ru_maxrss * 1024 / 1e9,
        "core_minutes": round((usage.ru_utime + usage.ru_stime) / 60, 1),
    }


def from_bags(films: list[Film], folder: Path, rig: Rig) -> dict[str, Any]:
    shutil.rmtree(folder / "bags", ignore_errors=True)
    bags = [as_foreign_bag(film, folder / "bags" / film.bag.name) for film in films]
    return train(folder, "bags", *bags, "--command-scale", PWM, *region(rig))


def from_videos(films: list[Film], folder: Path, rig: Rig) -> dict[str, Any]:
    videos, logs = [], []
    for film in films:
        path = folder / f"{film.bag.name}.mp4"
        videos.append(foreign.write_video(path, film.pictures(), rig.machine.rate))
        logs += ["--commands", as_log(film.sent, film.volts, path.with_suffix(".csv"))]
    return train(folder, "videos", *videos, *logs, *region(rig))


def from_long_video(
    film: Film, folder: Path, rig: Rig, minutes: float, height: int
) -> dict[str, Any]:
    """One recording again and again, enlarged and widened to 16:9."""

    def enlarged(frame: np.ndarray) -> np.ndarray:
        frame = cv2.resize(frame, (4 * height // 3, height))
        return cv2.copyMakeBorder(frame, 0, 0, 0, height * 4 // 9 // 2 * 2, cv2.BORDER_REPLICATE)

    (folder := folder / "long").mkdir(exist_ok=True)
    (folder / "goal.png").write_bytes(to_png(enlarged(rig.goal_picture())))
    rate = rig.machine.rate
    seconds = len(film.times) / rate
    once, copies = folder / "once.mp4", round(60 * minutes / seconds)
    foreign.write_video(once, map(enlarged, film.pictures()), rate, preset="ultrafast", crf="26")
    video = foreign.repeat_video(once, folder / "long.mp4", copies)
    sent = (film.sent + seconds * np.arange(copies)[:, None]).ravel()
    log = as_log(sent, np.tile(film.volts, copies), folder / "long.csv")
    box = region(rig, height / rig.observation_space.shape[0])
    # Commands that repeat match at many offsets.
    row = train(folder, "long", video, "--commands", log, f"--offset={-LOG_LEAD}", *box)
    video.unlink()
    return row | {"minutes": round(copies * seconds / 60, 1)}


def region(rig: Rig, scale: float = 1) -> list[object]:
    return ["--region", *(round(scale * x) for x in box)] if (box := rig.region()) else []


def successes(rig: Rig, model: str | None, episodes: int) -> int:
    return round(episodes * score(rig, pc3.Controller.load(model), episodes)) if model else 0


def measure(run: Run) -> Iterator[Figure]:
    choice, episodes = run.options.rig, 1 if run.quick else EPISODES
    rig = Rig(choice.kind, choice.number, choice.look)
    folder = run.folder / str(choice).replace(" ", "-")
    if not (folder / "learned" / "model").exists():
        options = {"region": rig.region(), "end_stops": rig.stops_hurt}
        pc3.learn(rig, goal=rig.goal_picture(), out=folder / "learned", **options)
    (folder / "goal.png").write_bytes(to_png(rig.goal_picture()))
    own = load_manifest(folder / "learned" / "model")
    yield Figure(
        f"{choice}, as learned: Hz and ms", [round(1 / own.period), round(1e3 * own.delay)]
    )
    films = [Film.of(bag) for bag in sorted((folder / "learned").glob("bag*"))]
    forms = {"bags": from_bags, "videos": from_videos}
    for name in (name for name in forms if run.options.only in (None, name)):
        row = run.once(f"{folder.name}-{name}", forms[name], films, folder, rig)
        held = run.once(f"{folder.name}-{name}-score", successes, rig, row["model"], episodes)
        yield at_least(f"{name}: successes of {episodes}", held, MASTERED * episodes / EPISODES)
        yield Figure("    Hz and ms", row["found"])
        yield Figure("    core-minutes", row["core_minutes"])
    if run.options.only in (None, "long"):
        minutes, height = 2 if run.quick else run.options.minutes, run.options.height
        key = f"{folder.name}-{minutes}-{height}"
        row = run.once(key, from_long_video, films[1], folder, rig, minutes, height)
        name = f"{row['minutes']} minutes of {height}p: peak GB"
        yield at_most(name, row["gigabytes"] if row["model"] else np.inf, GIGABYTES)
        yield Figure("    Hz and ms", row["found"])
        yield Figure("    core-minutes", row["core_minutes"])


def add_options(parser: argparse.ArgumentParser) -> None:
    usual = Choice("lab", "pendulum", 110)
    parser.add_argument("--rig", type=parse_choice, default=usual, metavar="LOOK:KIND:NUMBER")
    parser.add_argument("--only", choices=["bags", "videos", "long"])
    parser.add_argument("--minutes", type=float, default=60, help="of the long video")
    parser.add_argument("--height", type=int, default=720, help="of its frames")


if __name__ == "__main__":
    main("recordings", measure, add_options)
