import os

from pc3.bags import black_box


def test_the_oldest_bags_of_stops_are_deleted_and_nothing_else(tmp_path, entries):
    def save(cause, kept_gb=1.0):
        return black_box.save(entries[:40], tmp_path, cause, kept_gb, {"x": bytes(10**6)})

    kept = save("renamed").rename(tmp_path / "keep this one")
    abandoned, in_progress = (tmp_path / f"{black_box.SCRATCH}{name}" for name in "ab")
    for folder in abandoned, in_progress:
        folder.mkdir()
    os.utime(abandoned, (0, 0))
    size_gb = sum(file.stat().st_size for file in [*kept.rglob("*.mcap"), kept / "model/x"]) / 1e9
    bags = [save(f"stop {number}", 2.5 * size_gb) for number in range(4)]
    assert set(tmp_path.iterdir()) == {kept, in_progress, *bags[2:]}
    last = save("too large for the cap", 0)
    assert set(tmp_path.iterdir()) == {kept, in_progress, last}
