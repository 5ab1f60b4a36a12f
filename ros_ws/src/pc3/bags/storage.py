"""One file of a bag, in any of the three formats, whole or broken."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import zstd  # type: ignore[attr-defined]
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from pc3.bags import salvage
from pc3.bags.mcap_file import McapFile
from pc3.bags.types import define
from pc3.support.errors import InputError

ZSTD = b"\x28\xb5\x2f\xfd"
MCAP, SQLITE, ROS1 = b"\x89MCAP0\r\n", b"SQLite f", b"#ROSBAG "


class Storage:
    """`topics` counts its messages, by topic and type."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.name = path.name
        # Under a plain name, because rosbags puts it into a URI unquoted.
        link = Path(stack.enter_context(tempfile.TemporaryDirectory()), "bag")
        if _magic(path).startswith(ZSTD):
            broken = suppress(EOFError, zstd.ZstdError)
            with zstd.open(path) as packed, link.open("wb") as unpacked, broken:
                shutil.copyfileobj(packed, unpacked)
        else:
            link.symlink_to(path.resolve())
        if (magic := _magic(link)) not in (MCAP, SQLITE, ROS1):
            problem = "is not an MCAP, sqlite3 or ROS 1 bag" if magic else "is empty"
            raise InputError(f"{path} {problem}")
        self._file = McapFile(link) if magic == MCAP else _RosFile(link, magic == ROS1, stack)
        self.topics, self.broken = Counter[tuple[str, str]](), True
        with suppress(Exception):  # each format and codec fails in its own way
            self.topics, self.broken = self._file.index(), False
        if not self.topics:
            try:
                self.topics.update(entry[:2] for entry in self._file.entries(None))
                self.broken &= magic != MCAP  # whose end is marked, and whose summary is optional
            except Exception:
                self.broken = True
        self.ros1 = self._file.ros1

    def entries(self, topics: Collection[str]) -> Iterator[salvage.Entry]:
        """Serialised messages up to any damage, which sets `broken`.

        Several topics are merged by their times of logging. A single one comes as it was written,
        which is the true order even if the clock was set back meanwhile.
        """
        if not (kinds := {kind for topic, kind in self.topics if topic in topics}):
            return
        for kind in kinds:
            define(kind, self._file.definitions.get(kind, ""), self.ros1)
        try:
            for topic, kind, time, data in self._file.entries(topics, by_time=len(topics) > 1):
                packed = not self.ros1 and data.startswith(ZSTD)  # CDR starts with a zero
                yield topic, kind, time, zstd.decompress(data) if packed else data
        except Exception:
            self.broken = True


class _RosFile:
    """A sqlite3 or ROS 1 file, read in the way that a `McapFile` is."""

    def __init__(self, path: Path, ros1: bool, stack: ExitStack) -> None:
        self._path, self._stack, self.ros1 = path, stack, ros1
        self._reader: Any = None
        self.definitions: dict[str, str] = {}

    def index(self) -> Counter[tuple[str, str]]:
        log = Path(f"{self._path.resolve()}-wal")
        if log.exists() and log.stat().st_size:
            raise EOFError("a killed recorder had not yet put everything in the database")
        reader: Any = (rosbag1.Reader if self.ros1 else Sqlite3Reader)(self._path)
        reader.open()
        self._stack.callback(reader.close)
        self._reader, counts = reader, Counter[tuple[str, str]]()
        for connection in reader.connections:
            counts[connection.topic, connection.msgtype] += connection.msgcount
            self.definitions[connection.msgtype] = connection.msgdef.data
        return counts

    def entries(
        self, topics: Collection[str] | None, by_time: bool = False
    ) -> Iterator[salvage.Entry]:
        if not (self._reader and by_time and topics):
            scan = salvage.scan_ros1 if self.ros1 else salvage.scan_sqlite
            yield from (entry for entry in scan(self._path) if topics is None or entry[0] in topics)
        elif wanted := [c for c in self._reader.connections if c.topic in topics]:
            for connection, time, data in self._reader.messages(wanted):
                yield connection.topic, connection.msgtype, time, data


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)
