"""Numbers inside any ROS message, named by a path such as `linear.x` or `effort[hinge]`."""

import dataclasses
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pc3.support.arrays import Floats
from pc3.support.errors import InputError

STEP = re.compile(r"([A-Za-z]\w*)(?:\[([^\[\]]+)\])?(?:\.(?=.)|$)", re.ASCII)
JOINT_LISTS = "joint_names", "name"  # the fields in which a message names its joints
NOT_VALUES = "header", "layout", "stamp", "time_from_start"
MOST_ITEMS = 64  # of an array, that a path can name


class Step(NamedTuple):
    """A field, and which item of it: by its place, by its joint's name, or all."""

    field: str
    item: int | str | None


@cache
def parse_path(path: str) -> tuple[Step, ...]:
    """The fields to go through, from the message down."""
    steps, at = list[Step](), 0
    while at < len(path) or not steps:
        if not (match := STEP.match(path, at)):
            raise InputError(f"{path!r:.60} is not a path like data, linear.x or effort[0]")
        field, item = match.groups()
        if item and item.isdecimal() and (len(item) > 3 or (item := int(item)) >= MOST_ITEMS):
            raise InputError(f"{path:.60}: an index must be under {MOST_ITEMS}")
        steps.append(Step(field, item))
        at = match.end()
    return tuple(steps)


def joint_names(message: Any) -> list[str]:
    """The message's own list, or an empty one if it has none."""
    lists = (getattr(message, field, None) for field in JOINT_LISTS)
    return next((names for names in lists if isinstance(names, list)), [])


def read_path(message: Any, path: str) -> Floats | None:
    """The number or the array of numbers there, or None if this message lacks that item."""
    value = message
    try:
        for field, item in parse_path(path):
            value = getattr(value, field)
            if item is not None:
                names = joint_names(message) if isinstance(item, str) else None
                if names is not None and item not in names:
                    return None
                value = value[item if names is None else names.index(str(item))]
        numbers = np.ravel(value)
    except IndexError:
        return None
    except (AttributeError, TypeError):
        numbers = np.array([None])
    if numbers.dtype.kind not in "fiu":
        raise InputError(f"{path} is not a number in that message")
    return numbers.astype(float) if len(numbers) else None


def numeric_paths(message: Any) -> Iterator[str]:
    """The path of every number in a message from a bag, other than its times."""
    names = joint_names(message)

    def walk(value: Any, path: str) -> Iterator[str]:
        if dataclasses.is_dataclass(value):
            for field in dataclasses.fields(value):
                if field.name not in NOT_VALUES:
                    yield from walk(getattr(value, field.name), f"{path}.{field.name}")
        elif isinstance(value, np.ndarray):
            items = names if len(names) == len(value) and all(names) else range(len(value))
            yield from (f"{path}[{item}]" for item in items[:MOST_ITEMS])
        elif isinstance(value, list):
            for index, item in enumerate(value[:MOST_ITEMS]):
                yield from walk(item, f"{path}[{index}]")
        elif type(value) in (int, float):
            yield path

    return (path[1:] for path in walk(message, ""))
