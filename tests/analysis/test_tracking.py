"""`pc3 track`, on drawn rigs whose poses are known."""

import struct
import subprocess
import sys
from itertools import pairwise

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from pc3.bags.types import IMAGES
from pc3.vision.parts.discovery import discover
from pc3.vision.parts.tracker import locate
from pc3.vision.video import Video, inside_bars
from pc3_cli.main import main

SIDE, PIVOT, LENGTH = 200, np.array([100, 100]), 70
FRAMES, BARS = 90, 24


def clutter():
    rng, scene = np.random.default_rng(0), np.full((SIDE, SIDE, 3), 190, np.uint8)
    for x, y, w, h in rng.integers([0, 0, 8, 8], [SIDE, SIDE, 24, 24], (70, 4)).tolist():
        cv2.rectangle(scene, (x, y), (x + w, y + h), rng.integers(110, 250, 3).tolist(), -1)
    return scene


def direction(angles):
    return np.stack([np.sin(angles), -np.cos(angles)], -1)


def drawn(scene, joints, bob):
    """Dark rods between the `joints` (x, y), each with a disc at its end."""
    frame, points = scene.copy(), np.rint(16 * np.array(joints)).astype(int).tolist()
    for start, end in pairwise(points):
        cv2.line(frame, start, end, (50, 50, 60), 3, cv2.LINE_AA, 4)
        cv2.circle(frame, end, 16 * bob, (20, 20, 20), -1, cv2.LINE_AA, 4)
    return frame


def write_video(path, frames, pixel_aspect=1, turned=False):
    """`turned` asks a player for a quarter turn clockwise, as a phone does."""
    size = frames[0].shape[1::-1]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, size)
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()
    data = bytearray(path.read_bytes())
    matrix, one = data.rindex(b"tkhd") + 44, 1 << 16
    if turned:
        struct.pack_into(">5i", data, matrix, 0, one, 0, -one, 0)
    struct.pack_into(">i", data, matrix + 36, round(size[0] * pixel_aspect * one))
    path.write_bytes(data)
    return path


def read_poses(folder):
    return np.genfromtxt(folder / "poses.csv", delimiter=",", names=True)


def without_torch(*arguments):
    script = "import sys; sys.modules['torch'] = None; import pc3_cli.main as m; sys.exit(m.main())"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def degrees_apart(a, b):
    return abs(np.degrees(np.angle(np.exp(1j * (a - b)))))


@pytest.fixture(scope="module")
def handheld(tmp_path_factory):
    """A large bob from a rolling camera, with black bars, wide pixels and two black frames."""
    folder, scene, steps = tmp_path_factory.mktemp("track"), clutter(), np.arange(FRAMES)
    angles, frames, bobs = 0.13 * steps + 0.5 * np.sin(steps / 9), [], []
    for step, bob in enumerate(PIVOT + LENGTH * direction(angles)):
        move = cv2.getRotationMatrix2D((100, 100), 2 * np.sin(step / 5), 1)
        move[:, 2] += 4 * np.sin(step / 4), 3 * np.cos(step / 6)
        frame = drawn(scene, [PIVOT, bob], 12)
        frame = cv2.warpAffine(frame, move, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
        frame = cv2.resize(frame * (step > 1), (160, SIDE), interpolation=cv2.INTER_AREA)
        frames.append(np.pad(frame, ((0, 0), (BARS, BARS), (0, 0))))
        bobs.append((move @ [*bob, 1] + 0.5) * [0.8, 1] - 0.5 + [BARS, 0])
    video = write_video(folder / "<b>rig é.mp4", frames, pixel_aspect=1.25)
    assert main(["track", str(video), "--out", str(folder / "out")]) == 0
    return folder / "out", angles, np.array(bobs)


def test_angles_are_free_of_camera_motion_and_places_are_in_the_stored_frame(handheld):
    folder, angles, bobs = handheld
    poses = read_poses(folder)
    assert poses.dtype.names == ("frame", "time", "part", "x", "y", "angle", "explained")
    np.testing.assert_allclose(poses["time"], np.arange(FRAMES) / 25, atol=1e-5)
    assert poses["explained"].tolist() == [0, 0] + [1] * (FRAMES - 2)
    errors = np.angle(np.exp(1j * (poses["angle"] - angles)))[2:]
    assert abs(np.degrees(errors.mean())) < 2.1  # the roll of the frame that became the reference
    assert np.degrees(errors.std()) < 0.4
    misses = np.hypot(*((np.column_stack([poses["x"], poses["y"]]) - bobs) / [0.8, 1]).T)[2:]
    assert misses.max() < 15 and misses.std() < 1.2  # the tip is on the bob's rim


def test_the_page_marks_the_parts_and_the_frames_that_are_not_explained(handheld, open_page):
    page = open_page(handheld[0] / "index.html")
    expect(page.locator("h1")).to_have_text("<b>rig é.mp4")
    expect(page.locator("h2")).to_have_text(["Camera", "Angle, degrees", "Evidence"])
    expect(page.locator(".note").first).to_contain_text("The view was lost in 2%")
    assert page.locator(".gap").count() == 2
    page.get_by_role("slider").fill("40")
    expect(page.locator(".frame text")).to_have_count(0)
    tip, poses = page.locator(".frame circle").first, read_poses(handheld[0])[40]
    shown = [float(tip.get_attribute(name).rstrip("%")) / 100 for name in ("cx", "cy")]
    size = 160 + 2 * BARS, SIDE
    np.testing.assert_allclose(np.multiply(shown, size) - 0.5, [poses["x"], poses["y"]], atol=0.1)


def test_two_links_that_are_mostly_in_line_are_found_as_two():
    rng, scene = np.random.default_rng(1), clutter()
    inner = rng.uniform(-np.pi, np.pi, 120)
    outer = inner + np.where(np.arange(120) % 3, 0.03, 1.2) * rng.uniform(-2, 2, 120)
    elbows = PIVOT + 48 * direction(inner)
    tips = elbows + 38 * direction(outer)
    frames = np.stack([drawn(scene, [PIVOT, *ends], 7) for ends in zip(elbows, tips, strict=True)])
    parts, background = discover(frames)
    joints = locate(parts, background, frames).joints
    for part, truth in zip(parts, (inner, outer), strict=True):
        right, down = part.place(joints)[:, 2:].T
        assert np.quantile(degrees_apart(np.arctan2(right, -down), truth), 0.9) < 2


def test_a_model_tracks_a_bag_with_no_commands_and_no_torch(entries, write_bag, tmp_path):
    bag = write_bag([entry for entry in entries if entry.kind in IMAGES])
    done = without_torch("track", bag, "--out", tmp_path / "out", "--model", "cartpole")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("100% of 151 frames explained")
    parts = read_poses(tmp_path / "out").reshape(-1, 2)
    assert sorted(np.ptp(parts["y"], axis=0) > 50) == [False, True]  # a cart, and a pole that rises
    assert np.isnan(parts["angle"][:, np.ptp(parts["y"], axis=0).argmin()]).all()


def test_an_encoder_that_gives_no_centres_is_refused(stored_bag, first_release, tmp_path, capsys):
    bag, model = str(stored_bag("cartpole")), str(first_release)
    assert main(["track", bag, "--out", str(tmp_path), "--model", model]) == 2
    assert "does not say where the parts are" in capsys.readouterr().err


def test_the_decoder_adds_nothing_to_the_line_about_a_broken_video(tmp_path):
    (tmp_path / "junk.mp4").write_bytes(b"junk" * 100)
    done = without_torch("track", tmp_path / "junk.mp4", "--out", tmp_path / "out")
    (said,) = done.stderr.splitlines()
    assert done.returncode == 2 and "nor a video" in said


def test_a_turned_video_is_read_upright(tmp_path):
    frame = np.zeros((48, 96, 3), np.uint8)
    frame[:, :32, 0] = 255
    video = Video(write_video(tmp_path / "v.mp4", [frame] * 3, pixel_aspect=2, turned=True))
    frames = video.only_frames()
    seen = next(frames).picture()
    assert (video.frames, seen.shape, video.pixel_aspect) == (3, (96, 48, 3), 0.5)
    assert seen[:28, :, 0].min() > 200 and seen[36:].max() < 30


def test_a_black_backdrop_is_not_taken_for_bars():
    frame = np.zeros((SIDE, SIDE, 3), np.uint8)
    cv2.circle(frame, (100, 100), 60, (200, 200, 200), 6)
    assert inside_bars([frame]) == (0, 0, SIDE, SIDE)
    frame[30:170] = 90
    assert inside_bars([frame]) == (0, 32, SIDE, 136)


@pytest.mark.parametrize(
    ("source", "options", "problem"),
    [
        ("missing.mp4", [], "does not exist"),
        ("short.mp4", [], "5 frames are too few"),
        ("still.mp4", [], "nothing that moves"),
        ("still.mp4", ["--region", "150", "0", "60", "20"], "not inside the 200x200 frame"),
        ("still.mp4", ["--model", "cartpole"], "another shape"),
        ("still.mp4", ["--model", "cartpole", "--region", "0", "0", "9", "9"], "only one"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(tmp_path, capsys, source, options, problem):
    for name, count in ("short.mp4", 5), ("still.mp4", 30):
        write_video(tmp_path / name, [clutter()] * count)
    assert main(["track", str(tmp_path / source), "--out", str(tmp_path / "out"), *options]) == 2
    (said,) = capsys.readouterr().err.strip().splitlines()
    assert problem in said and not (tmp_path / "out").exists()


def test_nothing_is_overwritten(tmp_path, stored_bag, capsys):
    (tmp_path / "poses.csv").write_text("mine")
    for out, problem in (tmp_path, "never overwritten"), (tmp_path / "poses.csv", "in its way"):
        assert main(["track", str(stored_bag("cartpole")), "--out", str(out)]) == 2
        assert problem in capsys.readouterr().err
    assert (tmp_path / "poses.csv").read_text() == "mine"
