"""Progress bars on stderr, so that stdout stays free for results."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress, TimeRemainingColumn

T = TypeVar("T")


def track(items: Iterable[T], label: str, total: int, done: int = 0) -> Iterator[T]:
    """Iterate under a bar that starts at `done` of `total`."""
    columns = *Progress.get_default_columns()[:-1], TimeRemainingColumn(elapsed_when_finished=True)
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task(f"{label:<9}", total=total, completed=done)
        try:
            for item in items:
                yield item
                progress.advance(task)
        except Exception:
            progress.remove_task(task)  # leave only the error's own line
            raise
