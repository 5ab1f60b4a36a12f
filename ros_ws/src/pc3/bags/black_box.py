"""The last seconds of a run, kept in memory and saved when it stops."""

import re
import shutil
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from pc3.bags.writer import BagWriter, Entry
from pc3.control.signals import SECOND
from pc3.support.errors import Pc3Error

BEFORE, AFTER = 10, 0.25  # seconds on each side of a stop
MAX_BYTES = 2 * 2**30  # ten seconds of 1080p at 30 frames a second
KEPT_GB = 2.0  # of bags in one folder
SCRATCH, ABANDONED = ".saving-", 3600  # a bag's folder until it is whole; seconds
NAME = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d\.\d{3}_[a-z0-9-]*")


class BlackBox:
    def __init__(self) -> None:
        self._entries: deque[Entry] = deque()
        self._standing: dict[str, Entry] = {}
        self._keyed: deque[tuple[str, Entry]] = deque()
        self._bytes = 0

    def add(self, entry: Entry, key: str = "") -> None:
        """An entry with a `key` holds until the next with that key, so it never gets too old."""
        if key:
            self._keyed.append((key, entry))
        else:
            self._entries.append(entry)
            self._bytes += len(entry.data)
        oldest = entry.time - (BEFORE + 2 * AFTER) * SECOND
        while self._entries and (self._entries[0].time < oldest or self._bytes > MAX_BYTES):
            self._bytes -= len(self._entries.popleft().data)
        while self._keyed and self._keyed[0][1].time < oldest:
            self._standing.update([self._keyed.popleft()])

    def contents(self) -> list[Entry]:
        start = self._entries[0].time
        keyed = [*self._standing.values(), *(entry for _, entry in self._keyed)]
        entries = [
            *(entry._replace(time=max(entry.time, start)) for entry in keyed),
            *self._entries,
        ]
        return sorted(entries, key=lambda entry: entry.time)


def save(
    entries: Iterable[Entry],
    folder: Path,
    cause: str,
    kept_gb: float = KEPT_GB,
    bundle: Mapping[str, bytes] | None = None,
) -> Path:
    """Write a bag named for the time and the cause, whole or not at all.

    The oldest bags so named are then deleted, down to `kept_gb`. The new one always stays.
    """
    entries = list(entries)
    words = "-".join(re.findall(r"[a-z0-9]+", cause.lower().replace("'", ""))[:8])[:60]
    name = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}.{time.time_ns() // 10**6 % 1000:03}_{words}"
    folder.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(folder).free < 2 * sum(len(entry.data) for entry in entries):
        raise Pc3Error(f"the disk of {folder} is nearly full")
    with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=folder) as scratch:
        writer = BagWriter(Path(scratch, name))
        try:
            for entry in entries:
                writer.write(entry)
            if bundle:
                writer.carry(bundle)
            writer.close(cause=cause)
        finally:
            writer.abandon()  # an open file would keep its room on a full disk
        bag = writer.path.rename(folder / name)
    with suppress(FileNotFoundError):  # another recorder is pruning the same folder
        _prune(bag, 1e9 * kept_gb)
    return bag


def _prune(newest: Path, room: float) -> None:
    others = [p for p in newest.parent.iterdir() if p != newest and p.is_dir()]
    room -= _size(newest)
    for path in sorted(others, key=lambda p: (p.stat().st_mtime, p.name), reverse=True):
        if NAME.fullmatch(path.name):
            room -= _size(path)
            unwanted = room < 0
        else:
            age = time.time() - path.stat().st_mtime
            unwanted = path.name.startswith(SCRATCH) and age > ABANDONED
        if unwanted:
            shutil.rmtree(path, ignore_errors=True)


def _size(bag: Path) -> int:
    return sum(file.stat().st_size for file in bag.rglob("*") if file.is_file())
