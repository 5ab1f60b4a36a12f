"""Two network namespaces, joined only by a slow and lossy link, with the planner in the second.

It needs root, iproute2 and faketime. Run as a module, it starts a node on its host.
"""

import fcntl
import os
import random
import select
import struct
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from shutil import which
from unittest import mock

from pc3_ros.launch.graph import Simulation
from pc3_ros.launch.network import RANGE
from pc3_ros.launch.runner import run_episode

ROUND_TRIP, LOSS, CLOCK_ERROR = 0.02, 0.02, 0.2
ADDRESSES = "192.0.2.1", "192.0.2.2"
TUNSETIFF, IFF_TUN_NO_PI = 0x400454CA, 0x1001


def available() -> bool:
    return (
        os.geteuid() == 0 and all(map(which, ["ip", "faketime"])) and Path("/dev/net/tun").exists()
    )


def episode(rig: str, seed: int) -> dict:
    """A live episode's result, with the packets that the link carried and lost."""
    names = [f"pc3-{os.getpid()}-{side}" for side in "ab"]

    def module(executable: str) -> list[str]:
        side = int(executable == "planner_node")
        return [__spec__.name, names[side], str(side), executable]

    with (
        _link(names, seed) as packets,
        mock.patch.dict(os.environ, {RANGE: "LOCALHOST"}, PC3_NETWORK="open"),
    ):
        return run_episode(Simulation(rig, seed=seed, episode=True).nodes(), module) | packets


@contextmanager
def _link(names: list[str], seed: int) -> Iterator[Counter]:
    def ip(*arguments: str) -> None:
        subprocess.run(["ip", *arguments], check=True)

    with ExitStack() as stack:
        ends = []
        for name, address in zip(names, ADDRESSES, strict=True):
            ip("netns", "add", name)
            stack.callback(ip, "netns", "delete", name)
            ends.append(os.open("/dev/net/tun", os.O_RDWR))
            stack.callback(os.close, ends[-1])
            fcntl.ioctl(ends[-1], TUNSETIFF, struct.pack("16sH", name.encode(), IFF_TUN_NO_PI))
            ip("link", "set", name, "netns", name)
            ip("-n", name, "address", "add", f"{address}/30", "dev", name)
            for device in "lo", name:
                ip("-n", name, "link", "set", device, "up")
        packets, closing = Counter(), threading.Event()
        relay = threading.Thread(target=_relay, args=(ends, random.Random(seed), packets, closing))
        relay.start()
        stack.callback(relay.join)
        stack.callback(closing.set)
        yield packets


def _relay(ends: list[int], rng: random.Random, packets: Counter, closing: threading.Event) -> None:
    """Each IP packet, in either direction, is lost or delayed."""
    on_the_way = deque()
    while not closing.is_set():
        wait = max(0, on_the_way[0][0] - time.monotonic()) if on_the_way else 0.05
        for end in select.select(ends, [], [], wait)[0]:
            packet, lost = os.read(end, 65536), rng.random() < LOSS
            packets["packets_lost" if lost else "packets_carried"] += 1
            if not lost:
                on_the_way.append((time.monotonic() + ROUND_TRIP / 2, sum(ends) - end, packet))
        while on_the_way and on_the_way[0][0] <= time.monotonic():
            os.write(*on_the_way.popleft()[1:])


def _start_node(namespace: str, side: str, executable: str, *arguments: str) -> None:
    command = [sys.executable, "-m", f"pc3_ros.nodes.{executable}", *arguments]
    os.environ["ROS_STATIC_PEERS"] = ADDRESSES[side == "0"]
    if side == "1":
        # Its own shared memory and identity, or Fast DDS would go round the link.
        with tempfile.NamedTemporaryFile(
            "w", dir=os.environ["ROS_LOG_DIR"], delete=False
        ) as identity:
            print(uuid.uuid4().hex, file=identity)
        library = subprocess.check_output(["faketime", "now", "printenv", "LD_PRELOAD"], text=True)
        clock = [
            f"LD_PRELOAD={library.strip()}",
            f"FAKETIME=+{CLOCK_ERROR}",
            "DONT_FAKE_MONOTONIC=1",
        ]
        script = 'mount -t tmpfs none /dev/shm; mount --bind "$0" /etc/machine-id; exec env "$@"'
        command = ["sh", "-c", script, identity.name, *clock, *command]
    os.execvp("ip", ["ip", "netns", "exec", namespace, *command])  # which unshares the mounts


if __name__ == "__main__":
    _start_node(*sys.argv[1:])
