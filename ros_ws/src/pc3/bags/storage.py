"""One file of a bag, in any of the three formats, whole or broken."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import McapReader, zstd  # type: ignore[attr-defined]
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from pc3.bags import salvage
from pc3.support.errors import InputError

ZSTD = b"\x28\xb5\x2f\xfd"
FORMATS: dict[bytes, tuple[Any, Any]] = {
    b"\x89MCAP0\r\n": (McapReader, salvage.scan_mcap),
    b"SQLite f": (Sqlite3Reader, salvage.scan_sqlite),
    b"#ROSBAG ": (rosbag1.Reader, salvage.scan_ros1),
}


class Storage:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.name = path.name
        self.topics: Counter[tuple[str, str]] = Counter()  # messages, by name and type
        # Under a plain name, because rosbags puts it into a URI unquoted.
        self._path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "bag")
        if _magic(path).startswith(ZSTD):
            broken = suppress(EOFError, zstd.ZstdError)
            with zstd.open(path) as packed, self._path.open("wb") as unpacked, broken:
                shutil.copyfileobj(packed, unpacked)
        else:
            self._path.symlink_to(path.resolve())
        if (magic := _magic(self._path)) not in FORMATS:
            problem = "is not an MCAP, sqlite3 or ROS 1 bag" if magic else "is empty"
            raise InputError(f"{path} {problem}")
        reader, self._scan = FORMATS[magic]
        self.ros1 = reader is rosbag1.Reader
        log = Path(f"{path}-wal")  # what a killed recorder had not yet put in the database
        self._reader = None if log.exists() and log.stat().st_size else _opened(reader(self._path))
        self.broken = self._reader is None
        if self._reader is None:
            with suppress(Exception):
                self.topics.update(entry[:2] for entry in self._scan(self._path))
        else:
            stack.callback(self._reader.close)
            for connection in self._reader.connections:
                self.topics[connection.topic, connection.msgtype] += connection.msgcount

    def entries(self, topics: Collection[str]) -> Iterator[salvage.Entry]:
        """Serialised messages up to any damage, which sets `broken`."""
        try:
            for topic, kind, time, data in self._entries(topics):
                packed = not self.ros1 and data.startswith(ZSTD)  # CDR starts with a zero
                yield topic, kind, time, zstd.decompress(data) if packed else data
        except Exception:  # each format and codec fails in its own way
            self.broken = True

    def _entries(self, topics: Collection[str]) -> Iterator[salvage.Entry]:
        if self._reader is None:
            yield from (entry for entry in self._scan(self._path) if entry[0] in topics)
        elif wanted := [c for c in self._reader.connections if c.topic in topics]:
            for connection, time, data in self._reader.messages(wanted):
                yield connection.topic, connection.msgtype, time, data


def _opened(reader: Any) -> Any:
    with suppress(Exception):
        reader.open()
        return reader
    return None


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)
