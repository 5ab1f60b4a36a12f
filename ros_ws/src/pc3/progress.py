"""Progress bars on stderr, so that stdout stays free for results."""

from collections.abc import Iterable
from typing import TypeVar

import rich.progress
from rich.console import Console

T = TypeVar("T")


def track(items: Iterable[T], label: str, total: int, done: int = 0) -> Iterable[T]:
    """Iterate under a bar that starts at `done` of `total`."""
    console = Console(stderr=True)
    return rich.progress.track(items, f"{label:<11}", total, completed=done, console=console)
