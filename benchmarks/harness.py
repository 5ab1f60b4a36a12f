"""What every benchmark shares: its options, resuming, and the table of figures."""

import argparse
import json
import shutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from pc3.support.files import atomic, shipped

RIGS = ("pendulum", "cartpole")
UNSEEN = 20_000  # episode seeds from here up are never used for tuning


class Figure(NamedTuple):
    name: str
    value: Any
    target: str = ""
    met: bool | None = None


def at_least(name: str, value: float, target: float) -> Figure:
    return Figure(name, float(f"{value:.4g}"), f">= {target:g}", bool(value >= target))


def at_most(name: str, value: float, target: float) -> Figure:
    return Figure(name, float(f"{value:.4g}"), f"<= {target:g}", bool(value <= target))


def lasting(rig: str, seconds: float, folder: Path) -> str:
    """A copy of a shipped rig's file, with episodes of that length."""
    settings = yaml.safe_load((shipped("sim") / f"{rig}.yaml").read_text())
    settings["model"] = str(shipped("sim") / settings["model"])
    settings["success"] |= {"after": min(5, seconds / 2), "until": seconds}
    (folder / f"{rig}.yaml").write_text(yaml.safe_dump(settings))
    return str(folder / f"{rig}.yaml")


@dataclass(frozen=True)
class Run:
    quick: bool
    folder: Path  # for what the benchmark makes
    options: argparse.Namespace = field(default_factory=argparse.Namespace)

    def once(self, key: str, measure: Callable[..., Any], *arguments: Any) -> Any:
        """`measure(*arguments)`, unless an interrupted run of this benchmark already has it."""
        path = self.folder / "unfinished" / f"{key}.json"
        if not path.exists():
            with atomic(path) as scratch:
                scratch.write_text(json.dumps(measure(*arguments)))
            print(f"measured {key}", file=sys.stderr)
        return json.loads(path.read_text())


def main(
    name: str,
    measure: Callable[[Run], Iterable[Figure]],
    add_options: Callable[[argparse.ArgumentParser], None] | None = None,
) -> None:
    """Print each figure beside its target, and exit with 1 if one is missed."""
    parser = argparse.ArgumentParser(description=sys.modules[measure.__module__].__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="a small sample, to check that it runs"
    )
    parser.add_argument("--json", action="store_true", help="print a JSON list instead of a table")
    if add_options:
        add_options(parser)
    options = parser.parse_args()
    run = Run(options.quick, Path("out/benchmarks", name + "-quick" * options.quick), options)
    run.folder.mkdir(parents=True, exist_ok=True)
    figures = list(measure(run))
    shutil.rmtree(run.folder / "unfinished", ignore_errors=True)
    if options.json:
        print(json.dumps([figure._asdict() for figure in figures]))
    else:
        width = max(len(figure.name) for figure in figures)
        for label, value, target, met in figures:
            verdict = {True: "met", False: "MISSED", None: ""}[met]
            print(f"{label:<{width}}  {value!s:>9}  {target:<8}  {verdict}".rstrip())
    sys.exit(any(figure.met is False for figure in figures))
