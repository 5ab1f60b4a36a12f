"""Finding the shipped data, and writing files whole or not at all."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Literal


def shipped(kind: Literal["models", "sim", "config"]) -> Path:
    """The installed copy of one of the repository's data folders."""
    return Path(str(files(f"pc3_{kind}")))


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch file that replaces `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_folder(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Put these files in place of the folder. A failure leaves it as it was, and nothing else."""
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        try:
            for name, data in contents.items():
                (new / name).write_bytes(data)
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
        except OSError as error:  # which would name the scratch folder, or nothing
            raise OSError(error.errno, error.strerror, str(folder)) from None
        finally:
            if old.exists() and new.exists():
                old.rename(folder)
