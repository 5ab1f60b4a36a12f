"""Writing a rosbag2 folder with MCAP storage, readable however the writing ends."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Final, NamedTuple

from rosbags import interfaces
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from pc3 import names
from pc3.bags.types import typestore
from pc3.support.errors import InputError
from pc3.support.files import write_folder

VERSION: Final = 8  # of rosbag2's metadata, which Iron and later read
FILE = "pc3_0.mcap"  # `ros2 bag reindex` needs the number, and the folder may be renamed


class Entry(NamedTuple):
    topic: str
    kind: str
    time: int
    data: bytes  # serialised


class BagWriter:
    """`close` finishes the bag. Without that it has no index, and can still be read."""

    def __init__(self, path: Path, compress: bool = False) -> None:
        check_destination(path)
        if path.exists():
            path.rmdir()
        self.path = path
        self._writer = Writer(path, version=VERSION, storage_plugin=StoragePlugin.MCAP)
        if compress:
            self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._connections: dict[tuple[str, str], Any] = {}
        self._writer.open()
        storage: Any = self._writer.storage
        try:
            storage.path = storage.path.rename(path / FILE)
            self.flush()
        except OSError:  # or the name would be taken by a bag with nothing in it
            self.abandon()
            shutil.rmtree(path)
            raise

    def carry(self, bundle: Mapping[str, bytes]) -> None:
        """Keep a copy of the model's files in the bag's folder."""
        write_folder(self.path / names.CARRIED, bundle)

    def write(self, entry: Entry) -> None:
        if (key := entry[:2]) not in self._connections:
            self._connections[key] = self._writer.add_connection(
                *key, typestore=typestore(), offered_qos_profiles=[_offer(entry.topic)]
            )
        self._writer.write(self._connections[key], entry.time, entry.data)

    def flush(self) -> None:
        """Hand everything to the operating system. rosbags alone waits for a megabyte."""
        storage: Any = self._writer.storage
        if storage.chunk.bio.tell():
            storage.close_chunk()
        storage.bio.flush()

    def close(self, **notes: object) -> None:
        for key, value in notes.items():
            self._writer.set_custom_data(key, str(value))
        self._writer.close()

    def abandon(self) -> None:
        """After a failed write: keep what is there."""
        with suppress(OSError):
            self._writer.abort()


def _offer(topic: str) -> interfaces.Qos:
    """How a player is to publish it: reliably, which suits any subscriber; settings latched."""
    durability, never = interfaces.QosDurability, interfaces.QosTime(0, 0)
    return interfaces.Qos(
        interfaces.QosHistory.KEEP_LAST,
        16,
        interfaces.QosReliability.RELIABLE,
        durability.TRANSIENT_LOCAL if topic.endswith(names.SETTINGS) else durability.VOLATILE,
        deadline=never,
        lifespan=never,
        liveliness=interfaces.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=never,
        avoid_ros_namespace_conventions=False,
    )


def check_destination(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} exists, and a bag is never overwritten; choose another name")


def describe_rate(path: Path, bytes_a_second: float, compress: bool, jpeg: bool = False) -> str:
    """`bytes_a_second` is with raw frames."""
    bytes_a_second /= 10 if jpeg else 1
    free = shutil.disk_usage(next(p for p in [path, *path.absolute().parents] if p.exists())).free
    most, least = ("about ", "") if jpeg else ("at most ", " or more") if compress else ("", "")
    return (
        f"recording {most}{60e-6 * bytes_a_second:,.0f} MB a minute to {path}; "
        f"the disk's free {free / 1e9:.1f} GB last {free / bytes_a_second / 60:,.0f} minutes{least}"
    )
