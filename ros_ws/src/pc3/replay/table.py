"""A replay's commands as a CSV file."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pc3.control.signals import Command
from pc3.replay.verdict import Listener
from pc3.support.errors import InputError
from pc3.support.files import atomic


@contextmanager
def command_table(path: Path) -> Iterator[Listener]:
    """It holds only numbers, so nothing from a bag can be taken for a formula."""
    if path.exists():
        raise InputError(f"{path} exists; choose another name")
    with atomic(path) as scratch, scratch.open("w", newline="") as file:
        table = csv.writer(file)

        def add(frame: int, recorded: Command | None, computed: Command) -> None:
            now = computed.action.tolist()
            if not file.tell():
                columns = [
                    f"{kind}_{i}" for kind in ("replayed", "recorded") for i in range(len(now))
                ]
                table.writerow(["frame", "stamp_ns", *columns])
            then = [""] * len(now) if recorded is None else recorded.action.tolist()
            table.writerow([frame, computed.stamp, *now, *then])

        yield add
