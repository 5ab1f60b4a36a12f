"""Reading a file whose index is missing or damaged: from its start, as far as it goes."""

import io
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag1 import reader as ros1
from rosbags.typesys.msg import normalize_msgtype

Entry = tuple[str, str, int, bytes]  # topic, type, time, data


def scan_sqlite(path: Path) -> Iterator[Entry]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # or a short file is refused whole
        topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        rows = database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id")
        for topic, time, data in rows:
            yield *topics[topic], time, data


def scan_ros1(path: Path) -> Iterator[Entry]:
    with path.open("rb") as file:
        file.readline()
        yield from _ros1_records(file, path.stat().st_size, {})


def _ros1_records(file: BinaryIO, end: int, topics: dict[int, tuple[str, str]]) -> Iterator[Entry]:
    while file.tell() < end:
        header = ros1.Header.read(file)
        kind = header.get_uint8("op")
        if kind == ros1.RecordType.CONNECTION:
            name = normalize_msgtype(ros1.Header.read(file).get_string("type"))
            topics[header.get_uint32("conn")] = ros1.normalize(header.get_string("topic")), name
            continue
        size = ros1.read_uint32(file)
        if kind == ros1.RecordType.CHUNK and header.get_string("compression") == "none":
            continue  # its records follow, however few of them were written
        data = ros1.read_bytes(file, size)
        if kind == ros1.RecordType.CHUNK:
            chunk = ros1.decompressors[header.get_string("compression")](data)
            yield from _ros1_records(io.BytesIO(chunk), len(chunk), topics)
        elif kind == ros1.RecordType.MSGDATA:
            yield *topics[header.get_uint32("conn")], header.get_time("time"), data
