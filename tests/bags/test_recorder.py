import re
import resource
import signal
import threading
from functools import partial

import pytest
import yaml
from rosbags.highlevel import AnyReader

from pc3 import InputError
from pc3.bags.bag import Bag
from pc3.bags.black_box import BlackBox
from pc3.bags.compression import RunCompressor
from pc3.bags.recorder import Recorder
from pc3.bags.types import IMAGES
from pc3.bags.writer import FILE, BagWriter, Entry
from pc3.testing import assert_replays


def record(writer, entries, **options):
    recorder = Recorder(writer, **options)
    for entry in entries:
        recorder.offer(entry)
    return recorder


def test_compression_loses_nothing_and_the_bag_is_a_standard_one(tmp_path, entries):
    sizes = []
    for compress in False, True:
        path = tmp_path / str(compress)
        record(BagWriter(path, compress), entries).close()
        with AnyReader([path]) as reader:  # which checks the types' definitions and hashes
            assert [
                (c.topic, c.msgtype, time, data) for c, time, data in reader.messages()
            ] == entries
        sizes.append((path / FILE).stat().st_size)
    assert sizes[1] < sizes[0] / 2
    with pytest.raises(InputError, match="never overwritten"):
        BagWriter(path)


def test_a_stalled_disk_drops_and_counts_frames_and_the_rest_still_replays(tmp_path, entries):
    writer, disk = BagWriter(tmp_path / "bag"), threading.Event()
    write = writer.write
    writer.write = lambda entry: disk.wait() and write(entry)
    half = len(entries) * 3 // 4
    recorder = record(writer, entries[:half], backlog=9_000_000)
    disk.set()
    while recorder.written + recorder.dropped < half:
        disk.wait(0.01)
    for entry in entries[half:]:
        recorder.offer(entry)
    recorder.close()
    result = assert_replays(writer.path)
    assert 20 < recorder.dropped == sum(entry.kind in IMAGES for entry in entries) - result.frames
    assert f"dropped: '{recorder.dropped}'" in (writer.path / "metadata.yaml").read_text()
    assert result.checked["encoder"] > result.frames - 5


def test_after_a_full_disk_what_was_written_can_be_read(tmp_path, entries):
    limits, handler = (
        resource.getrlimit(resource.RLIMIT_FSIZE),
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000_000, limits[1]))
    try:
        recorder = record(BagWriter(tmp_path / "bag"), entries)
        recorder.close()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert recorder.failure.endswith("File too large")
    bag = Bag(tmp_path / "bag")
    assert 35 < len(list(bag.read({e.topic for e in entries if e.kind in IMAGES}))) < 44
    assert "cut short" in bag.damage[0]
    bag.close()


def test_the_black_box_keeps_ten_seconds_and_the_settings_that_held_in_them():
    box = BlackBox()
    for second in range(60):
        box.add(Entry("frames", "", second * 10**9, b"x"))
        if second in (1, 20, 55):
            box.add(Entry("settings", "", second * 10**9, bytes([second])), "planner")
    kept = box.contents()
    assert [entry.time // 10**9 for entry in kept if entry.topic == "frames"] == list(range(49, 60))
    assert [entry.data[0] for entry in kept if entry.topic == "settings"] == [20, 55]


def test_a_bag_has_what_rosbag2_needs_to_reindex_and_play_it(entries, write_bag):
    kept = [entry for entry in entries if entry.kind not in IMAGES][:30]
    path = write_bag(kept, "unfinished-x")
    (file,) = path.rename(path := path.with_name("bag1")).glob("*.mcap")
    assert re.fullmatch(r".+_\d+\.mcap", file.name) and "unfinished" not in file.name
    about = yaml.safe_load((path / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert about["relative_file_paths"] == [file.name]
    topics = [topic["topic_metadata"] for topic in about["topics_with_message_count"]]
    assert any(topic["name"].endswith("settings") for topic in topics)
    for topic in topics:
        (offer,) = yaml.safe_load(topic["offered_qos_profiles"])
        durability = 1 if topic["name"].endswith("settings") else 2  # transient-local, or volatile
        assert (offer["reliability"], offer["durability"]) == (1, durability)
        # A killed recorder leaves no metadata, so the channel itself must have it too.
        assert topic["offered_qos_profiles"].encode() in file.read_bytes()[:50_000]


def test_a_frame_that_cannot_be_made_smaller_does_not_end_the_recording(tmp_path, entries):
    frame = next(entry for entry in entries if entry.kind in IMAGES)
    recorder, smaller = Recorder(BagWriter(tmp_path / "bag")), RunCompressor()
    for entry in frame._replace(data=frame.data[:100]), frame:
        recorder.offer(entry, partial(smaller, entry))
    recorder.close()
    assert (recorder.written, bool(recorder.unreadable), recorder.failure) == (1, True, "")
