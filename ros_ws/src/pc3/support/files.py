"""Finding the shipped data, and writing files whole or not at all."""

import os
from collections.abc import Iterator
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
