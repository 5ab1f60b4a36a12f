"""A table of times and commands, as loggers write it and spreadsheets save it."""

import csv
import itertools
import logging
import math
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pc3.bags.clocks import SET_BACK
from pc3.bags.roles import role_of
from pc3.bags.timeline import MAX_COMMANDS
from pc3.support.arrays import Floats
from pc3.support.errors import InputError

MAX_BYTES = 4 * 2**30
PREAMBLE = 100  # lines that may come before the columns' names
DELIMITERS = ";\t|,"  # or else spaces
UNITS = {  # in seconds
    **dict.fromkeys(["s", "sec", "secs", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "usec", "micros", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nsec", "nanos", "nanoseconds"], 1e-9),
}
TIME_WORDS = {"t", "time", "times", "timestamp", "stamp", "datetime", "elapsed"}
MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
SLOWEST = 0.5  # seconds between rows, past which bare times are probably not in seconds
TODAY = 1e9, 4e9  # seconds since 1970
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$)")  # and not a spreadsheet's #DIV/0!
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
TIME_OF_DAY = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)", re.ASCII)


class CommandLog(NamedTuple):
    """Times are in seconds from the first row."""

    times: Floats
    actions: Floats  # (rows, columns)
    columns: list[str]
    unconfirmed: bool  # whether neither the user nor its name says that the column is the command


def read_command_log(
    path: Path, columns: Sequence[str] = (), time_column: str | None = None
) -> CommandLog:
    """Columns go by their names, in any case. Left out, they are found by what those say."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is not a file of at most {MAX_BYTES // 2**30} GB")
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return _read(file, columns, time_column)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _read(lines: Iterator[str], wanted: Sequence[str], time_column: str | None) -> CommandLog:
    top, marks = list(itertools.islice(lines, PREAMBLE)), dict[str, str]()
    start, delimiter, header, clock = _find_header(top, time_column)
    chosen = [_find(name, header) for name in wanted] or _likely_commands(header, clock)
    columns = [_Column(header[i], i == clock, marks) for i in (clock, *chosen)]
    unit, places = _unit(header[clock]), array("q")
    skipped = first_skipped = 0
    for line, row in _rows(itertools.chain(top[start:], lines), delimiter, start):
        if any(row[len(header) :]):
            raise InputError(f"line {line} has {len(row)} cells, but there are {len(header)} names")
        cells = [row[i] if i < len(row) else "" for i in (clock, *chosen)]
        if cells[0] == header[clock] or not any(row):
            continue
        if any(cell.lower() in MISSING for cell in cells):
            skipped, first_skipped = skipped + 1, first_skipped or line
            continue
        if not places and not any(map(str.isdigit, "".join(cells))):
            unit = unit or _unit(cells[0])  # a row of units
            continue
        for column, cell in zip(columns, cells, strict=True):
            column.add(cell, line)
        places.append(line)
        if len(places) > MAX_COMMANDS:
            raise InputError(f"it has over {MAX_COMMANDS:,} rows, which is the limit")
    if len(places) < 2:
        raise InputError(f"it has {len(places)} row(s) with both a time and a command")
    if skipped:
        lacking = "%d row(s) with no time or no command are skipped, from line %d on"
        logging.getLogger("pc3").warning(lacking, skipped, first_skipped)
    times, *values = (column.numbers() for column in columns)
    order = slice(None, None, -1 if (np.diff(times) <= 0).all() else 1)  # newest first
    seconds = _seconds(times[order], 1 if columns[0].dated else unit, places[order], header[clock])
    names = [header[i] for i in chosen]
    unconfirmed = not wanted and role_of(names[0]) != "command"
    return CommandLog(seconds, np.column_stack(values)[order], names, unconfirmed)


def _rows(lines: Iterable[str], delimiter: str, before: int) -> Iterator[tuple[int, list[str]]]:
    """Each with the number of its line, and without comments."""
    lines = (line.strip() + "\n" for line in lines) if delimiter == " " else lines
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if row and not COMMENT.match(row[0]):
            yield before + reader.line_num, [cell.strip() for cell in row]


def _find_header(top: list[str], time_column: str | None) -> tuple[int, str, list[str], int]:
    """The line that names the columns, its delimiter, the names, and which is the time.

    It is the last before the numbers that names a time, since a title may do so too.
    """
    found, widest = None, list[str]()
    for number, line in enumerate(top, 1):
        if "\0" in line:
            raise InputError("it is not text in UTF-8; save it as CSV")
        delimiter = max(" " + DELIMITERS, key=line.replace(" ", "").count)
        _, cells = next(_rows([line.lstrip("#% ")], delimiter, 0), (0, []))
        named = [cell for cell in cells if cell]
        if any(re.match(r"[+-]?\.?\d", cell) for cell in named):
            if found and delimiter == found[1] and not COMMENT.match(line):
                break
        elif len(named) > 1 and not (found and any(cell.strip("[]()") in UNITS for cell in named)):
            widest = max(widest, named, key=len) if delimiter != " " else widest or named
            if time_column:
                clocks = [i for i, cell in enumerate(cells) if _plain(cell) == _plain(time_column)]
            else:
                clocks = [i for i, cell in enumerate(cells) if _is_time(cell)]
            if clocks and not (found and COMMENT.match(line) and delimiter != found[1]):
                found = number, delimiter, cells, clocks
    if not widest:
        raise InputError("no line names its columns: put one such as `time,command` at its top")
    if not found:
        problem = f"it has no column {time_column!r}" if time_column else "no column is a time"
        raise InputError(f"{problem}: choose with --time-column from {_listed(widest)}")
    number, delimiter, cells, clocks = found
    if len(clocks) > 1:
        times = _listed([cells[i] for i in clocks])
        raise InputError(f"it has several times: choose with --time-column from {times}")
    return number, delimiter, cells, clocks[0]


def _find(name: str, header: list[str]) -> int:
    found = [i for i, cell in enumerate(header) if _plain(cell) == _plain(name)]
    if len(found) != 1:
        raise InputError(f"it has {len(found) or 'no'} columns {name!r}, among {_listed(header)}")
    return found[0]


def _likely_commands(header: list[str], clock: int) -> list[int]:
    others = [i for i, cell in enumerate(header) if cell and i != clock]
    named = [i for i in others if role_of(header[i]) == "command"]
    likely = named or [i for i in others if role_of(header[i]) != "sensor"]
    if len(likely) != 1:
        choices = _listed([header[i] for i in others])
        raise InputError(f"name the commands with --command-column, from {choices}")
    return likely


class _Column:
    """Numbers with a decimal point or a decimal comma; or for a `clock`, dates and times."""

    def __init__(self, name: str, clock: bool, marks: dict[str, str]) -> None:
        self._name, self._clock, self._values = name, clock, array("d")
        self.dated = False
        self._seen = marks  # the file's first place with each decimal mark

    def add(self, cell: str, line: int) -> None:
        place, text = f"line {line}: {self._name} is {cell!r:.40}", cell.replace("\u2212", "-")
        try:
            if self._clock and ":" in text:
                value, self.dated = _moment(text), True
            else:
                value = float(text.replace(",", "."))
                way = "either" if GROUPED.fullmatch(text) else "," if "," in text else "."
                if way != "." or "." in text:
                    self._seen.setdefault(way, place)
        except (ValueError, OverflowError):
            value = math.nan
        if not math.isfinite(value):
            kinds = "a number or a time like 2024-12-31 23:59:59.9" if self._clock else "a number"
            raise InputError(f"{place}, which is not {kinds}")
        self._values.append(value)

    def numbers(self) -> Floats:
        if "either" in self._seen and "," not in self._seen:
            fix = "save numbers with a decimal point and no separator of thousands"
            raise InputError(f"{self._seen['either']}, which may be either of two numbers: {fix}")
        if self._seen.keys() >= {",", "."}:
            raise InputError(f"{self._seen[',']}, but {self._seen['.']}: use one decimal mark")
        return np.array(self._values)


def _moment(text: str) -> float:
    if match := TIME_OF_DAY.fullmatch(text):
        hours, minutes, seconds = (float(x.replace(",", ".")) for x in match.groups("0"))
        return 3600 * hours + 60 * minutes + seconds
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _seconds(times: Floats, unit: float | None, lines: Sequence[int], name: str) -> Floats:
    unit = unit or next((u for u in UNITS.values() if TODAY[0] < u * times[0] < TODAY[1]), None)
    gaps = np.diff(times) * (unit or 1)
    if len(back := np.flatnonzero(gaps < -SET_BACK)):
        raise InputError(f"line {lines[back[0] + 1]}: the time goes back; give one run, in order")
    if not (usual := np.median(gaps)) > 0:
        raise InputError(f"most rows have the {name} of the row before: save it with more digits")
    if not unit and usual > SLOWEST:
        raise InputError(
            f"{name} rises by {usual:g} a row: put its unit in its name, as in time_s or time_ms"
        )
    return np.asarray((times - times[0]) * (unit or 1))


def _is_time(name: str) -> bool:
    words = _words(name)
    return bool(set(words) & (TIME_WORDS - {"t"})) or (
        bool(words) and words != ["s"] and set(words) <= {"t", *UNITS}
    )


def _unit(name: str) -> float | None:
    return next((UNITS[word] for word in _words(name) if word in UNITS), None)


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub("[\u00b5\u03bc\ufffd]", "u", name))
    return re.findall(r"[a-z]+", spaced.lower())


def _plain(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())


def _listed(names: list[str]) -> str:
    return ", ".join(f"{name:.40}" for name in names[:30] if name)
