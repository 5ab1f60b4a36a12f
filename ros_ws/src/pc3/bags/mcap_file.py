"""Any valid MCAP file: with or without chunks, a summary or statistics, and of any profile."""

import io
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from mcap.reader import SeekingReader
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from rosbags.typesys.msg import normalize_msgtype

from pc3.bags.salvage import Entry


class McapFile:
    """Notes each type's definition, and whether it is from ROS 1, as it meets them."""

    def __init__(self, path: Path) -> None:
        self._path, self._indexed = path, False
        self.definitions: dict[str, str] = {}
        self.ros1 = False

    def index(self) -> Counter[tuple[str, str]]:
        """Messages by topic and type. Empty if the summary does not have them all."""
        counts = Counter[tuple[str, str]]()
        with _Strict(self._path) as file:
            summary = SeekingReader(file, record_size_limit=file.size).get_summary()
        if summary and summary.statistics and summary.chunk_indexes:
            for number, count in summary.statistics.channel_message_counts.items():
                channel = summary.channels[number]
                schema = summary.schemas[channel.schema_id] if channel.schema_id else None
                counts[channel.topic, self._kind(schema, channel)] += count
            self._indexed = bool(counts)
        return counts

    def entries(self, topics: Collection[str] | None, by_time: bool = False) -> Iterator[Entry]:
        """As they were written; or `by_time` of logging, if there is an index."""
        with _Strict(self._path) as file:
            if self._indexed:
                reader = SeekingReader(file, validate_crcs=True, record_size_limit=file.size)
                found = reader.iter_messages(topics, log_time_order=by_time)
            else:
                found = _scan(file)
            kinds: dict[int, str] = {}
            for schema, channel, message in found:
                if channel.id not in kinds:
                    kinds[channel.id] = self._kind(schema, channel)
                if topics is None or channel.topic in topics:
                    yield channel.topic, kinds[channel.id], message.log_time, message.data

    def _kind(self, schema: Schema | None, channel: Channel) -> str:
        """A ROS type's name. Anything else is described, in words that no type's name has."""
        name, encoding = schema.name if schema else "untyped", channel.message_encoding
        if not schema or encoding not in ("cdr", "ros1") or "/" not in name:
            return f"{name} in {encoding}"
        self.ros1 |= encoding == "ros1"
        self.definitions[kind := normalize_msgtype(name)] = schema.data.decode(errors="replace")
        return kind


class _Strict(io.BufferedReader):
    """Refuses to read past the end, where the library would take half a message for a whole."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self.size = path.stat().st_size

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > self.size - self.tell():
            raise EOFError
        return super().read(size)


def _scan(file: _Strict) -> Iterator[tuple[Schema | None, Channel, Message]]:
    schemas, channels = dict[int, Schema](), dict[int, Channel]()
    for record in StreamReader(file, validate_crcs=True).records:
        if isinstance(record, Message):
            channel = channels[record.channel_id]
            yield schemas.get(channel.schema_id), channel, record
        elif isinstance(record, Channel):
            channels[record.id] = record
        elif isinstance(record, Schema):
            schemas[record.id] = record
