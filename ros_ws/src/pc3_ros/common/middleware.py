"""Setting up the middleware for this process, and checking that the settings took."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

from pc3_ros.launch.network import FAST_DDS, is_open, this_host_only
from pc3_ros.launch.shared_memory import remove_abandoned

SOCKET_TABLES = "udp", "udp6", "tcp", "tcp6"
ADVICE = "use Fast DDS, or secure the network yourself and set PC3_NETWORK=open"


def prepare(frames: bool) -> None:
    """Call before `rclpy.init`. `frames` is whether the process sends or takes any."""
    os.environ.update(this_host_only(get_rmw_implementation_identifier(), frames))
    remove_abandoned()


def exposure(middleware: str) -> str:
    """How another host could reach this process against its user's will, or an empty string."""
    if is_open():
        return ""
    if middleware not in FAST_DDS:
        return f"{middleware} cannot be kept from other hosts: {ADVICE}"
    for address in _bound_addresses():
        if not address.is_loopback:
            return f"other hosts can reach the socket on {address}: {ADVICE}"
    return ""


def _bound_addresses() -> Iterator[IPv4Address | IPv6Address]:
    """Of this process's IP sockets."""
    own = set()
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            own.add(str(descriptor.readlink()))
    for table in filter(Path.exists, map(Path("/proc/self/net").joinpath, SOCKET_TABLES)):
        for row in map(str.split, table.read_text().splitlines()[1:]):
            if f"socket:[{row[9]}]" in own:
                digits = row[1].partition(":")[0]  # 32-bit words, in the machine's byte order
                words = (int(digits[i : i + 8], 16) for i in range(0, len(digits), 8))
                yield ip_address(b"".join(word.to_bytes(4, sys.byteorder) for word in words))
