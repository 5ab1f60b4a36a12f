"""The rate, the delay and the actions that training finds in what other programs recorded.

Most cases give `align` a perfect encoder's codes, so that they need no pictures.
"""

import logging
import math
from contextlib import ExitStack, chdir
from functools import cache

import cv2
import numpy as np
import pytest

import pc3
from benchmarks.foreign import EPOCH, header, message, write_bag, write_video
from pc3 import InputError
from pc3.bags.timeline import Timeline
from pc3.bags.types import writer
from pc3.bundle.bundle import load_manifest
from pc3.training.data.bags import Bags
from pc3.training.data.clips import Clips
from pc3.training.data.offset import choose_blocks, offset_of
from pc3.training.data.runs import Reading, open_runs
from pc3.training.lesson import Lesson
from pc3.vision.decode import to_png
from pc3_cli.main import main

DELAY, SECONDS = 0.04, 42
FRAMES, SENT = np.arange(0, SECONDS, 1 / 30), np.arange(0, SECONDS, 0.04)
BLANK = np.zeros((8, 8, 3), np.uint8)
WALL = np.random.default_rng(0).integers(140, 220, (9, 12, 3), np.uint8).repeat(18, 0).repeat(18, 1)


@cache
def swing(seconds=SECONDS):
    """A pendulum's angle from upright at each millisecond, and its command in each 40."""
    rng, angle, speed, angles, commands = np.random.default_rng(0), math.pi, 0.0, [], []
    for tick in range(1000 * seconds):
        if tick % 40 == 0:
            pump = math.copysign(0.4, speed * (17 - speed**2 / 2 - 15 * math.cos(angle)))
            fresh = not commands or rng.random() < 0.25
            commands.append(round(pump + rng.uniform(-0.6, 0.6), 3) if fresh else commands[-1])
        push = commands[(tick - 40) // 40] if tick >= 40 else 0
        speed += 1e-3 * (15 * math.sin(angle) - 0.2 * speed + 12 * push)
        angles.append(angle := angle + 1e-3 * speed)
    return np.array(angles), np.array(commands)


def angle_at(times, seconds=SECONDS):
    return np.interp(times, np.arange(1000 * seconds) / 1000, swing(seconds)[0])


def codes_at(times, seconds=SECONDS):
    angles = angle_at(times, seconds) + np.random.default_rng(1).normal(0, 0.002, len(times))
    return np.column_stack([np.sin(angles), np.cos(angles)])


def draw(angle):
    tip = np.round(16 * np.array([108 + 60 * np.sin(angle), 81 - 60 * np.cos(angle)])).astype(int)
    return cv2.line(WALL.copy(), (16 * 108, 16 * 81), tip.tolist(), (20, 30, 150), 7, 16, 4)


def bag(path, log=lambda t: t, stamp=None, lag=(0, 0), frames=FRAMES, topic="/u", more=(), u=None):
    """`log` and `stamp` are clocks, and `lag` is how late frames and commands are logged."""
    entries = [
        (t + lag[0], "/cam", writer.image(BLANK, round(1e9 * (EPOCH + (stamp or log)(t)))))
        for t in frames
    ]
    values = swing()[1] if u is None else u
    entries += [
        (t + lag[1], topic, message("std_msgs/Float64", value))
        for t, value in zip(SENT, values, strict=True)
    ]
    entries = sorted([*entries, *more], key=lambda entry: entry[0])
    return write_bag(path, [(name, EPOCH + log(t), sent) for t, name, sent in entries])


def learned(*sources, frames=FRAMES, **reading):
    """The rate and the delay, once the actions have been checked against the true ones."""
    with ExitStack() as stack:
        lesson = Lesson(sources, BLANK, [1], reading=Reading(**reading))
        source = Bags(open_runs(sources, lesson.reading, stack), lesson)
        source.open(None)
    clips, times = Clips(), frames[source._numbers]
    clips.lengths = source.lengths
    delay, actions = source.align(codes_at(times), clips)
    moments = times[:, None] - DELAY + np.linspace(0, source.loop.period, 20)
    true = swing()[1][(moments // 0.04).astype(int)].mean(1)
    assert abs(actions[:, 0] * source.loop.actuators[0].reach - true).mean() < 0.02
    return round(1 / source.loop.period, 1), pytest.approx(delay, abs=0.004)


TICKS = [(t, "/clock", message("rosgraph_msgs/Clock", header(EPOCH + t).stamp)) for t in SENT]


@pytest.mark.parametrize(
    "faults",
    [
        {"stamp": lambda t: t - 0.4},
        {"stamp": lambda t: t + 0.2},
        {"log": lambda t: t - (EPOCH - 30) * (t < 2)},
        {"log": lambda t: t - 15 * (t > 20)},
        {"log": lambda t: 2 * t, "stamp": lambda t: t, "more": TICKS},
        {"log": lambda t: 2 * t, "stamp": lambda t: -EPOCH, "more": TICKS},
        {"lag": (0.25, 0)},
    ],
    ids=["old", "early", "set from 1970", "set back", "simulated", "and unstamped", "late"],
)
def test_the_rate_and_the_delay_come_out_right(tmp_path, faults):
    assert learned(bag(tmp_path / "bag", **faults)) == (30, DELAY)


def test_commands_logged_after_their_effect_are_refused_unless_the_delay_is_given(tmp_path):
    late = bag(tmp_path / "late", lag=(0, 0.5))
    with pytest.raises(InputError, match=r"the motion comes 0\.46 s before the commands"):
        learned(late)
    assert learned(late, delay=0.02) == (30, 0.02)


def test_a_camera_that_slows_down_gives_a_model_at_the_rate_that_lasted(tmp_path):
    frames = FRAMES[(FRAMES < 12) | (np.arange(len(FRAMES)) % 2 == 0)]
    assert learned(*[bag(tmp_path / "dusk", frames=frames)] * 2, frames=frames) == (15, DELAY)


def test_the_refusal_says_why_so_little_can_be_used(tmp_path):
    uneven = np.sort(np.random.default_rng(0).uniform(0, SECONDS, len(FRAMES)))
    with pytest.raises(InputError, match="frames do not come evenly"):
        learned(bag(tmp_path / "uneven", frames=uneven))
    with pytest.raises(InputError, match="the commands span only 12 s of the 42"):
        learned(bag(tmp_path / "apart", lag=(0, 30)))


def test_a_sensor_is_never_taken_for_the_command(tmp_path, caplog):
    speeds = np.gradient(angle_at(SENT), SENT) / 8
    with pytest.raises(InputError, match="name the drive's with --command-topic, from /pole/speed"):
        learned(bag(tmp_path / "named", topic="/pole/speed", u=speeds))
    with pytest.raises(InputError, match="/data follows the motion as a sensor would"):
        learned(bag(tmp_path / "unnamed", topic="/data", u=speeds))
    with caplog.at_level(logging.INFO, "pc3"):
        assert learned(bag(tmp_path / "true", topic="/data")) == (30, DELAY)
    assert "frames from /cam, commands from /data.data" in caplog.text


def test_arrays_with_times_and_a_scale():
    run = pc3.Arrays([BLANK] * len(FRAMES), -255 * swing()[1], None, FRAMES + 9, SENT + 9)
    assert learned(run, command_scale=[-255]) == (30, DELAY)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"rate": None}, "either the frames' rate or their times"),
        ({"commands": np.ones(7)}, "7 commands for 30 frames need command_times"),
        ({"commands": np.full(30, np.nan)}, "commands must be finite"),
        ({"commands": [["a"]]}, "commands must be an array of numbers"),
        ({"rate": None, "times": -np.arange(30)}, "times must not go back"),
        ({"frames": np.zeros((30, 3, 9, 9), np.uint8)}, r"frame 0 must be.*shape \(3, 9, 9\)"),
        ({"frames": np.zeros((30, 9, 9, 3))}, "not float64"),
        ({"frames": iter([])}, "an array or a list"),
    ],
)
def test_wrong_arrays_are_named(tmp_path, changes, words):
    run = pc3.Arrays(**{"frames": [BLANK] * 30, "commands": np.ones(30), "rate": 30} | changes)
    with pytest.raises(InputError, match=words):
        pc3.train(run, goal=BLANK, out=tmp_path / "model", action_limit=1)


def test_a_bare_stream_is_not_given_a_rate_by_guessing(tmp_path):
    with pytest.raises(InputError, match="a bare stream, with no times"):
        pc3.train("run.h264", commands="run.csv", goal=BLANK, out=tmp_path / "model")


def offset_in(video_times, seconds=100, commands=None):
    """`video_times` gives the true times of the video's frames, on the log's clock."""
    times, commands = np.arange(0, 80, 1 / 30), swing(seconds)[1] if commands is None else commands
    timeline = Timeline(times, np.arange(len(commands)) * 0.04, commands[:, None])
    return offset_of(codes_at(video_times(times), seconds), timeline, choose_blocks(times))


@pytest.mark.parametrize(("start", "speed"), [(13.37, 1), (-25.2, 1), (2.5, 1.001)])
def test_the_offset_and_the_drift_are_found_from_the_motion(start, speed):
    ends = np.array([30.0, 80])
    found = offset_in(lambda t: start + speed * t).on_the_log(ends)
    assert found == pytest.approx(start + speed * ends - DELAY, abs=0.004)


def test_no_offset_is_made_up():
    with pytest.raises(InputError, match="do not keep in step"):
        offset_in(lambda t: t + 0.2 * (t > 55))
    with pytest.raises(InputError, match="at no one offset"):
        offset_in(lambda t: t, commands=swing(100)[1][::-1])
    with pytest.raises(InputError, match="if they repeat"):
        offset_in(lambda t: t, commands=np.tile(swing(100)[1], 2))


def test_an_h264_video_and_a_csv_file_become_a_model(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("pc3.vision.survey.FRAMES", 100)  # for speed
    write_video(tmp_path / "run.mp4", map(draw, angle_at(FRAMES[75:])), 30, preset="superfast")
    rows = [f"{1000 * t:.0f},{255 * u:.0f},12.1" for t, u in zip(SENT, swing()[1], strict=True)]
    (tmp_path / "run.csv").write_text("\n".join(["millis,PWM,battery", *rows]))
    (tmp_path / "goal.png").write_bytes(to_png(draw(0)))
    steps = "encoder_steps: 10, dynamics_steps: 10, max_prediction_error: 1000, terminal: stage"
    (tmp_path / "brief.yaml").write_text(f"{{{steps}}}")
    command = "train run.mp4 --goal goal.png --action-limit 255 --recipe brief.yaml --out model"
    with chdir(tmp_path), caplog.at_level(logging.INFO, "pc3"):
        assert main(command.split()) == 2
        assert main([*command.split(), "--commands", "run.csv"]) == 0
    manifest = load_manifest(tmp_path / "model")
    assert (manifest.period, manifest.delay) == (1 / 30, 0.03)
    start = float(caplog.text.partition("the commands act from ")[2].split()[0])
    assert start == pytest.approx(DELAY - 2.5, abs=0.005)
    assert "commands from PWM in run.csv" in caplog.text and "30 ms is assumed" in caplog.text
