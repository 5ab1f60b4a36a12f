import shutil
import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags import rosbag1, rosbag2
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin

from pc3 import InputError
from pc3.bags.recording import Frame, Recording
from pc3.bags.types import serialise, typestore, writer
from pc3.bags.writer import Entry
from pc3.control.signals import Command
from pc3.vision.decode import to_jpeg

T, IMAGE, NUMBER = 20_000_000, "sensor_msgs/msg/Image", "std_msgs/msg/Float64"
PICTURES = np.random.default_rng(0).integers(256, size=(60, 120, 160, 3), dtype=np.uint8)


def film(numbers=range(60), topic="/cam"):
    for i in numbers:
        yield Entry(
            topic, IMAGE, (i + 1) * T, serialise(writer.image(PICTURES[i % 60], (i + 1) * T))
        )
        yield Entry(
            "/u", NUMBER, (i + 1) * T + 1000, serialise(typestore().types[NUMBER](float(i)))
        )


def write(path, entries, storage="MCAP", compression="NONE"):
    if storage == "ROS1":
        bag = rosbag1.Writer(path := path.with_name(path.name + ".bag"))
        if compression != "NONE":
            bag.set_compression(bag.CompressionFormat[compression])
    else:
        bag = rosbag2.Writer(path, version=9, storage_plugin=StoragePlugin[storage])
        bag.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with bag:
        connections, store = {}, typestore(storage == "ROS1")
        for topic, kind, time, data in entries:
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, kind, typestore=store)
            bag.write(
                connections[topic],
                time,
                typestore().cdr_to_ros1(data, kind) if storage == "ROS1" else data,
            )
    return path


def only_file(path):
    return next(f for f in path.iterdir() if f.name != "metadata.yaml") if path.is_dir() else path


def read(path, **topics):
    """How many frames and commands there are, all checked; and the damage."""
    frames = commands = 0
    with Recording(path, **topics) as recording:
        for _, signal in recording.signals():
            if isinstance(signal, Frame):
                assert (signal.picture() == PICTURES[frames % 60]).all()
                frames += 1
            else:
                assert (signal.action, signal.latent) == (commands, (commands + 1) * T)
                commands += 1
    return frames, commands, recording.bag.damage


FORMATS = [
    *(("MCAP", mode) for mode in ("NONE", "STORAGE", "MESSAGE", "FILE")),
    *(("SQLITE3", mode) for mode in ("NONE", "MESSAGE", "FILE")),
    *(("ROS1", mode) for mode in ("NONE", "LZ4", "BZ2")),
]


@pytest.mark.parametrize("form", FORMATS, ids="-".join)
def test_every_format_reads_whole_or_bare_or_cut_short(tmp_path, form):
    path = write(tmp_path / "run é", film(), *form)
    bare = shutil.copy(only_file(path), tmp_path / "50% #1?.dat")
    assert read(path) == read(bare) == (60, 60, [])
    data = bare.read_bytes()
    only_file(path).write_bytes(data[: len(data) * 7 // 10])
    frames, _, (damage,) = read(path)
    assert 15 <= frames < 60
    assert damage.startswith(only_file(path).name + " is cut short or damaged 0.")


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3", "ROS1"])
def test_a_split_bag_reads_in_order_and_a_lost_part_is_named(tmp_path, storage):
    (tmp_path / "run").mkdir()
    for i in range(12):
        part = only_file(write(tmp_path / f"run_{i}", film(range(5 * i, 5 * i + 5)), storage))
        last = part.rename(tmp_path / "run" / part.name)
    assert read(tmp_path / "run") == (60, 60, [])
    last.unlink()
    (tmp_path / "run/metadata.yaml").write_text(
        f"rosbag2_bagfile_information: {{relative_file_paths: [run/{last.name}]}}"
    )
    assert read(tmp_path / "run") == (55, 55, [f"{last} does not exist"])


def test_a_bag_without_type_definitions(tmp_path):
    path = write(tmp_path / "old", film(), "SQLITE3")
    with closing(sqlite3.connect(only_file(path))) as database:
        database.executescript("DROP TABLE message_definitions; DROP TABLE schema;")
    assert read(path) == (60, 60, [])


def test_what_a_killed_recorder_left_in_the_write_ahead_log(tmp_path):
    path = write(tmp_path / "run", film(range(59)), "SQLITE3")
    with closing(sqlite3.connect(only_file(path))) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages VALUES (NULL, 1, ?, ?)", next(film([59]))[2:])
        database.commit()
        assert read(shutil.copytree(path, tmp_path / "left"))[:2] == (60, 59)


@pytest.fixture(scope="module", params=["MCAP", "SQLITE3", "ROS1"])
def small(request, tmp_path_factory):
    return only_file(write(tmp_path_factory.mktemp("small") / "run", film(range(2)), request.param))


@given(st.floats(0, 1), st.binary(max_size=8), st.booleans())
def test_any_damage_gives_signals_or_a_message(small, place, noise, near_start):
    data = small.read_bytes()
    cut = int(place * (2000 if near_start else len(data)))
    damaged = small.with_name("damaged")
    damaged.write_bytes(data[:cut] + noise + (data[cut + len(noise) :] if noise else b""))
    try:
        with Recording(damaged) as recording:
            assert all(isinstance(s, Frame | Command) for _, s in recording.signals())
    except InputError as error:
        assert "damaged" in str(error)


def test_topics_are_found_or_listed(tmp_path):
    other = [entry._replace(topic="/rear") for entry in film(range(1)) if entry.kind == IMAGE]
    path = write(tmp_path / "two", [*other, *film()])
    with pytest.raises(InputError, match="choose with --image-topic from /cam, /rear"):
        read(path)
    with pytest.raises(InputError, match="no command topic /cam; it has /u"):
        read(path, image_topic="/cam", command_topic="/cam")
    assert read(path, image_topic="cam") == (60, 60, [])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.mkdir(), "is not a bag"),
        (lambda path: path.write_text("a,b\n1,2"), "is not an MCAP, sqlite3 or ROS 1 bag"),
        (lambda path: write(path, []), "is empty"),
        (lambda path: write(path, list(film())[1::2]), "no image topic, only /u"),
        (lambda path: (write(path, film()) / "b.mcap").touch(), "several bags; give one of b.mcap"),
    ],
)
def test_an_empty_or_wrong_bag_is_named(tmp_path, make, message):
    make(tmp_path / "x")
    with pytest.raises(InputError, match=message):
        read(tmp_path / "x")


def test_compressed_and_large_frames_and_zero_stamps(tmp_path):
    flat = np.full((1080, 1920, 3), (200, 100, 50), np.uint8)
    for i, message in enumerate([writer.image(flat, 0), writer.image(to_jpeg(flat, 90), 0)]):
        path = write(tmp_path / str(i), [Entry("/cam", message.__msgtype__, 7, serialise(message))])
        with Recording(path) as recording:
            ((_, frame),) = recording.signals()
        assert frame.stamp == 7
        assert abs(frame.picture().astype(int) - flat).max() <= 2


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3", "ROS1"])
def test_memory_stays_flat_on_a_bag_ten_times_as_long(tmp_path, storage):
    peaks = []
    for count in 60, 600:
        path = write(tmp_path / str(count), film(range(count)), storage)
        tracemalloc.start()
        assert read(path)[0] == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 2e6  # the longer one holds 35 MB


def test_a_corrupt_frame_is_skipped_but_a_topic_of_them_is_refused(tmp_path):
    good, bad = (writer.image(data, 1) for data in (to_jpeg(PICTURES[0], 50), b"oops"))

    def decoded(name, messages):
        path = write(
            tmp_path / name, [Entry("/cam", m.__msgtype__, 7, serialise(m)) for m in messages]
        )
        with Recording(path) as recording:
            return [f.picture() is not None for _, f in recording.signals()], recording.bag.damage

    assert decoded("one", [bad, good]) == (
        [False, True],
        ["frame 0 is skipped: 4 bytes are not a JPEG or PNG picture"],
    )
    with pytest.raises(InputError, match="/cam: 4 bytes are not"):
        decoded("all", [bad] * 9)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3", "ROS1"])
def test_a_break_is_reported_once_and_where_it_is_whatever_is_read(tmp_path, storage):
    late = [entry._replace(topic="/late") for entry in film([8]) if entry.kind == NUMBER]
    file = only_file(
        write(tmp_path / "run", [*film(range(9)), *late, *film(range(9, 60))], storage)
    )
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with Recording(file, command_topic="/u") as recording:
        assert len(list(recording.bag.read(["/late"]))) == 1
        times = [time for time, _ in recording.signals()]
    seconds = (times[-1] - times[0]) / 1e9
    assert recording.bag.damage == [
        f"{file.name} is cut short or damaged {seconds:.2f} s into the bag"
    ]
