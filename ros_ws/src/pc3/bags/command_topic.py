"""Which topic of a bag has the commands, and which numbers in its messages."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pc3 import names
from pc3.bags.roles import role_of
from pc3.bags.types import NUMBERS
from pc3.support.arrays import Floats
from pc3.support.errors import InputError
from pc3.support.field_path import numeric_paths, parse_path, read_path

WORDS = tuple(f"std_msgs/msg/{kind}" for kind in ("String", "Bool", "Empty"))


def split_fields(given: str) -> tuple[str, list[str]]:
    """`/cmd_vel.linear.x,angular.z` as its topic and its paths. No topic's name has a dot."""
    topic, dot, rest = given.partition(".")
    paths = [path.strip() for path in rest.split(",")] if dot else []
    for path in paths:
        parse_path(path)
    return topic, paths


def likely_commands(types: Mapping[str, str]) -> list[str]:
    """PC3's own, or else those named as commands, or else bare numbers not named as sensors."""
    if applied := [topic for topic in types if topic.endswith(f"/{names.APPLIED}")]:
        return applied
    plain = [t for t, kind in types.items() if kind in NUMBERS and role_of(t) != "sensor"]
    named = [t for t, kind in types.items() if kind not in WORDS and role_of(t) == "command"]
    if both := [topic for topic in plain if topic in named]:
        return both
    # Where it is a matter of choice among other types, only training needs it made.
    return plain + named if plain or len(named) == 1 else []


def find_fields(topic: str, messages: Iterable[Any]) -> list[str]:
    """`data`, or else the one number, or the items of the one array, that ever change."""
    first, changing = dict[str, Any](), dict[str, None]()
    for count, message in enumerate(messages):
        if count > 1000 and count % 37:  # of a long topic, a sample
            continue
        paths = list(numeric_paths(message))
        if paths and all(re.fullmatch(r"data(\[\d+\])?", path) for path in paths):
            return ["data"]
        for path in paths:
            value = read_path(message, path)
            if value is not None and np.isfinite(value) and first.setdefault(path, value) != value:
                changing[path] = None
    if not changing:
        raise InputError(f"{topic} has no number that changes, so it is not the drive's command")
    if len({re.sub(r"\[[^\[]*\]$", "", path) for path in changing}) > 1:
        listed = list(changing)[:12]
        raise InputError(
            f"{topic} has several numbers that change: {', '.join(listed)}. Name the command's, "
            f"as in --command-topic '{topic}.{listed[-1]}', with commas between several"
        )
    return list(changing)


def read_action(topic: str, message: Any, paths: list[str]) -> Floats | None:
    """The numbers at `paths`, or None if this message lacks one, as one for another joint does."""
    try:
        values = [value for path in paths if (value := read_path(message, path)) is not None]
    except InputError as error:
        valid = ", ".join(list(numeric_paths(message))[:12]) or "none"
        raise InputError(f"{topic}: {error}; it has {valid}") from None
    return np.concatenate(values) if len(values) == len(paths) else None
