"""Removing what killed Fast DDS processes leave in /dev/shm: 34 MB for each of our nodes."""

import fcntl
import os
import re
import time
from contextlib import ExitStack, suppress
from pathlib import Path

# The owner of a segment or a port holds a lock on this file for as long as it lives.
LOCK = re.compile(r"(fast(?:dds|rtps)_(?:[0-9a-f]{16}|port\d+))_[es]l")
SETTLED = 2  # seconds; a younger file's owner may be just about to lock it


def remove_abandoned(folder: Path = Path("/dev/shm")) -> None:
    """By the rule of `fastdds shm clean`, and only among this user's files."""
    with suppress(OSError), ExitStack() as stack:
        # One at a time, so that no node opens a port that another is still removing.
        stack.callback(os.close, turn := os.open(folder, os.O_RDONLY))
        fcntl.flock(turn, fcntl.LOCK_EX)
        for lock in folder.iterdir():
            if match := LOCK.fullmatch(lock.name):
                with suppress(OSError):  # it is in use, or has just gone
                    _remove_if_unlocked(lock, match[1])


def _remove_if_unlocked(lock: Path, name: str) -> None:
    status = lock.lstat()
    if status.st_uid != os.geteuid() or abs(time.time() - status.st_mtime) < SETTLED:
        return
    with lock.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(status, lock.lstat()):  # or a new owner has made it afresh
            for leftover in name, f"sem.{name}_mutex", lock.name:
                lock.with_name(leftover).unlink(missing_ok=True)
