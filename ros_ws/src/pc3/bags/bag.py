"""A bag as users have it: a folder or a bare file, split or compressed, from ROS 2 or ROS 1."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import yaml
from rosbags.serde import SerdeError

from pc3.bags.storage import Storage
from pc3.bags.types import typestore
from pc3.support.errors import InputError

PART = re.compile(r"(.*?)(?:_(\d+))?\.(?:mcap|db3|bag)(?:\.zstd|\.active)?")


class Bag:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self.damage: list[str] = []  # each place where it broke, once reading has got there
        self._parts: list[Storage] = []
        self._located: set[Storage] = set()  # the broken parts that are in `damage`
        with ExitStack() as stack:
            files = _files(self.path)
            for file in files:
                try:
                    self._parts.append(Storage(file, stack))
                except (InputError, FileNotFoundError) as error:
                    problem = str(error) if file.exists() else f"{file} does not exist"
                    if file == files[-1] and not self._parts:
                        raise InputError(problem) from None
                    self.damage.append(problem)
            counts = sum((part.topics for part in self._parts), Counter[tuple[str, str]]())
            if not counts:
                broken = any(part.broken for part in self._parts)
                why = "is cut short or damaged before its first message" if broken else "is empty"
                raise InputError(f"{self.path} {why}")
            self.close = stack.pop_all().close
        self.types = dict(counts.keys())
        self.counts = {topic: count for (topic, _), count in counts.items()}

    def read(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Topic, time of logging and message, one at a time."""
        for part in self._parts:
            store = typestore(part.ros1)
            parse = store.deserialize_ros1 if part.ros1 else store.deserialize_cdr
            for topic, kind, time, data in part.entries(topics):
                try:
                    message = parse(data, kind)
                except (SerdeError, ValueError):
                    self.note(f"{topic} has messages that are not a {kind}")
                else:
                    yield topic, time, message
            if part.broken and part not in self._located:
                self._located.add(part)
                self.note(
                    f"{part.name} is cut short or damaged {self._reach(part):.2f} s into the bag"
                )

    def _reach(self, broken: Storage) -> float:
        """Seconds from the bag's first message to that part's last, whichever topics are read."""

        def times(parts: Iterable[Storage]) -> Iterator[int]:
            return (entry[2] for part in parts for entry in part.entries(self.types))

        first = next(times(self._parts), 0)
        for part in reversed(self._parts[: self._parts.index(broken) + 1]):
            if (last := max(times([part]), default=None)) is not None:
                return (last - first) / 1e9
        return 0

    def note(self, problem: str) -> None:
        if problem not in self.damage and len(self.damage) < 20:
            self.damage.append(problem)


def _files(path: Path) -> list[Path]:
    if path.name == "metadata.yaml":
        path = path.parent
    if not path.is_dir():
        return [path]
    # A killed recorder leaves no metadata, or some that lacks its last file.
    names = {file.name for file in path.iterdir() if not file.name.startswith(".")}
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError):
        metadata = yaml.safe_load((path / "metadata.yaml").read_bytes())
        names |= {
            Path(n).name for n in metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        }
    parts = [
        match for name in names if f"{name}.zstd" not in names and (match := PART.fullmatch(name))
    ]
    if not parts:
        raise InputError(f"{path} is not a bag: it has no .mcap, .db3 or .bag file")
    # ROS 1 puts the time at which each part began into its name.
    if len({re.sub(r"\d{4}(-\d\d){5}$", "", match[1]) for match in parts}) > 1:
        listed = ", ".join(sorted(match[0] for match in parts)[:10])
        raise InputError(f"{path} holds several bags; give one of {listed}")
    return [path / match[0] for match in sorted(parts, key=lambda m: (m[1], int(m[2] or 0)))]
