"""Telling a misspelt name from one that is meant for something else."""

from collections.abc import Iterable
from difflib import get_close_matches


def near_miss(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known name that was probably meant, if any is that alike; 1 is identical."""
    return next(iter(get_close_matches(name, list(known), 1, likeness)), None)
