"""The copy of its model that a recording carries, so that it replays once that is replaced."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pc3.bundle.bundle import load_manifest
from pc3.control.settings import Settings
from pc3.names import CARRIED
from pc3.support.errors import InputError


def carried_model(bag: Path, settings: Iterable[Settings]) -> Path | None:
    """The bundle in a bag's folder or beside its bare file, if it is the one that was recorded."""
    folder = (bag if bag.is_dir() else bag.parent) / CARRIED
    with suppress(InputError):
        if load_manifest(folder).digest in {node.digest for node in settings}:
            return folder
    return None
