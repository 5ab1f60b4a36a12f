"""Progress bars on stderr, so that stdout stays free for results."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import Progress, TimeRemainingColumn


@contextmanager
def bar(label: str, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """A bar that starts at `done` of `total`, and the function that advances it."""
    columns = *Progress.get_default_columns()[:-1], TimeRemainingColumn(elapsed_when_finished=True)
    console = Console(stderr=True)
    with Progress(*columns, console=console, redirect_stdout=False) as progress:
        task = progress.add_task(f"{label:<9}", total=total, completed=done)
        try:
            yield partial(progress.advance, task)
        except Exception:
            progress.remove_task(task)  # leave only the error's own line
            progress.disable = not console.is_terminal
            progress.live.stop()
            raise


def track[T](items: Iterable[T], label: str, total: int, done: int = 0) -> Iterator[T]:
    with bar(label, total, done) as advance:
        for item in items:
            yield item
            advance()


@contextmanager
def waiting(label: str) -> Iterator[None]:
    """A spinner on a terminal, for work whose length is not known. Also a decorator."""
    with Console(stderr=True).status(label, refresh_per_second=2):
        yield
