"""Where a training run keeps its clips and checkpoints, so that it can resume."""

import fcntl
import hashlib
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from pc3.support.errors import InputError
from pc3.support.workers import tied_workers
from pc3.training.flaws import GoalUnseen


@contextmanager
def workspace(out: Path, *settings: object) -> Iterator[Path]:
    """The folder for clips and checkpoints, removed on success.

    Each choice of `settings` gets its own part of it, so that a resumed run never mixes two.
    No worker that is started meanwhile outlives this process, to go on writing there.
    """
    root = out.resolve().with_name(f"{out.resolve().name}.partial")
    work = root / hashlib.sha256(repr((version("pc3_ros"), settings)).encode()).hexdigest()[:16]
    if work.exists():
        logging.getLogger("pc3").warning("resuming from %s", root)
    with reserved(work, out), tied_workers():
        try:
            yield work
        except InputError as error:
            if isinstance(error, GoalUnseen) or not any(work.rglob("*.pt")):  # nothing to resume
                _remove(work)
            raise
    _remove(work)


@contextmanager
def reserved(folder: Path, out: Path) -> Iterator[None]:
    """Make the folder, and keep other runs out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another run is already making {out}") from None
        yield
    finally:
        os.close(handle)


def _remove(work: Path) -> None:
    shutil.rmtree(work)
    if not any(work.parent.iterdir()):
        work.parent.rmdir()
