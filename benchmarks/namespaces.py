"""Network namespaces with no link outside, in which ROS may run with any settings."""

import os
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from shutil import which

INSIDE = "PC3_OWN_NETWORK"
ROBOT = "192.0.2.1"


def is_inside() -> bool:
    return INSIDE in os.environ


def isolated(*command: str) -> list[str]:
    """That command with only a loopback interface, and a /dev/shm of its own."""
    script = f'ip link set lo up && mount -t tmpfs none /dev/shm && {INSIDE}=1 exec "$@"'
    as_root = ["--map-root-user"] * bool(os.geteuid())
    return ["unshare", *as_root, "--net", "--mount", "sh", "-c", script, "sh", *command]


@cache
def available() -> bool:
    if not all(map(which, ["unshare", "ip"])):
        return False
    return subprocess.run(isolated("true"), capture_output=True).returncode == 0


def move_inside() -> None:
    """Start this program again in a network of its own, unless it is in one."""
    if not is_inside():
        os.execvp("unshare", isolated(*sys.orig_argv))


def ip(command: str, *prefix: str) -> None:
    assert is_inside(), "this would change the machine's own network"
    subprocess.run([*prefix, "ip", *command.split()], check=True)


@contextmanager
def other_hosts(folder: Path, *addresses: str) -> Iterator[list[list[str]]]:
    """Hosts on one switch with this namespace, which is `ROBOT`. Yields a command prefix for each.

    Each has its own shared memory and identity, or Fast DDS would go round the link.
    """
    for command in "link add name lan type bridge", f"address add {ROBOT}/24 dev lan":
        ip(command)
    ip("link set lan up")
    with ExitStack() as stack:
        prefixes = []
        for number, address in enumerate(addresses):
            (identity := folder / f"machine-id-{number}").write_text(f"{uuid.uuid4().hex}\n")
            script = '[ ! -e /etc/machine-id ] || mount --bind "$0" /etc/machine-id; echo; exec cat'
            command = isolated("sh", "-c", script, str(identity))
            host = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            stack.enter_context(host).stdout.readline()
            prefixes.append(["nsenter", f"--target={host.pid}", "--net", "--mount", "--wd"])
            ip(f"link add name port{number} type veth peer name eth0 netns {host.pid}")
            ip(f"link set port{number} master lan up")
            for command in f"address add {address}/24 dev eth0", "link set eth0 up":
                ip(command, *prefixes[-1])
        yield prefixes
