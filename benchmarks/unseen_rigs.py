"""Learning the zoo's rigs with the defaults, and scoring each model on ten episodes.

Rigs are learned one after another. Compute is the CPU time of this process and of its finished
children, less the simulator's own.
"""

import argparse
import os
import shutil
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pc3
from benchmarks.harness import Figure, Run, at_least, at_most, main
from benchmarks.zoo.machines import KINDS
from benchmarks.zoo.zoo import Rig, score

LOOKS = "plain", "lab", "busy"
REPORTED = "pendulum", "cartpole", "furuta"
NUMBERS = {"lab": range(108, 112), "busy": range(108, 110)}
EPISODES, MASTERED, POOR = 10, 9, 7
SPARED = 1  # rigs of each look that may fall short
RIG_MINUTES, CORE_MINUTES, MEGABYTES = 4, 4, 300


class Choice(NamedTuple):
    look: str
    kind: str
    number: int

    def __str__(self) -> str:
        return f"{self.look} {self.kind} {self.number}"


class TimedRig(Rig):
    busy = 0.0  # seconds of simulating, which are the rig's time and not training's

    def step(self, action):
        began = time.thread_time()
        result = super().step(action)
        self.busy += time.thread_time() - began
        return result


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def attempt(rig: TimedRig, out: Path, sensors: tuple[str, ...]) -> dict[str, Any]:
    shutil.rmtree(out, ignore_errors=True)  # resuming would flatter the time
    options = {"region": rig.region(), "end_stops": rig.stops_hurt}
    options |= {"sensors": sensors} if sensors else {}
    began, model, refusal = cpu_seconds(), None, ""
    try:
        model = pc3.learn(rig, goal=rig.goal_picture(), out=out, **options)
    except pc3.Pc3Error as error:
        refusal = str(error)
    row = {
        "refusal": refusal,
        "rig_minutes": rig.clock / 60,
        "core_minutes": (cpu_seconds() - began - rig.busy) / 60,
        "stops_hit": int(rig.stops_hit),
        "megabytes": sum(p.lstat().st_size for p in out.rglob("*") if p.is_file()) / 1e6,
    }
    share = score(rig, pc3.Controller.load(model), EPISODES, sensors=sensors) if model else 0
    return row | {"successes": round(share * EPISODES)}


def one_rig(run: Run, choice: Choice) -> dict[str, Any]:
    rooms, encoder = run.options.room, run.options.encoder
    key = str(choice).replace(" ", "-") + "-encoder" * encoder
    key += f"-{zlib.crc32(repr(rooms).encode()):x}" if rooms else ""
    rig = TimedRig(choice.kind, choice.number, choice.look, rooms)
    return run.once(key, attempt, rig, run.folder / key, ("motor_position",) * encoder)


def measure(run: Run) -> Iterator[Figure]:
    usual = [Choice(look, k, n) for look in NUMBERS for k in REPORTED for n in NUMBERS[look]]
    chosen = run.options.rigs or ([Choice("lab", "pendulum", 0)] if run.quick else usual)
    rows = {choice: one_rig(run, choice) for choice in chosen}
    for choice, row in rows.items():
        yield Figure(f"{choice}: successes of {EPISODES}", row["successes"])
        costs = [round(row[name], 1) for name in ("rig_minutes", "core_minutes", "megabytes")]
        yield Figure("    rig minutes, core-minutes and MB left", costs)
        if row["refusal"]:
            yield Figure("    refused", row["refusal"])
    for look in LOOKS:
        if scores := [row["successes"] for choice, row in rows.items() if choice.look == look]:
            name = f"{look}: rigs that score {MASTERED} of {EPISODES}, of {len(scores)}"
            needed = len(scores) - SPARED * (chosen == usual)
            yield at_least(name, sum(successes >= MASTERED for successes in scores), needed)
    poor = sum(not row["refusal"] and row["successes"] < POOR for row in rows.values())
    yield at_most(f"models handed over that score under {POOR} of {EPISODES}", poor, 0)
    yield at_most("end stops hit while learning", sum(r["stops_hit"] for r in rows.values()), 0)
    for label, name, target in [
        ("minutes of rig time", "rig_minutes", RIG_MINUTES),
        ("core-minutes of compute", "core_minutes", CORE_MINUTES),
        ("MB left on disk", "megabytes", MEGABYTES),
    ]:
        yield at_most(f"{label}, at most", max(row[name] for row in rows.values()), target)


def parse_choice(text: str) -> Choice:
    match text.split(":"):
        case [look, kind, number] if look in LOOKS and kind in KINDS and number.isdecimal():
            return Choice(look, kind, int(number))
    raise argparse.ArgumentTypeError(
        f"{text!r} is not LOOK:KIND:NUMBER, of {', '.join(LOOKS)} and of {', '.join(KINDS)}"
    )


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rigs", nargs="*", type=parse_choice, metavar="LOOK:KIND:NUMBER", help="only these rigs"
    )
    parser.add_argument("--room", type=Path, action="append", help="a photograph to stand behind")
    parser.add_argument("--encoder", action="store_true", help="give it the motor's position too")


if __name__ == "__main__":
    main("unseen_rigs", measure, add_options)
