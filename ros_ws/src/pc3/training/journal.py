"""What a run of `pc3 learn` has done so far, kept in its folder as rounds.json."""

import json
from pathlib import Path
from typing import Self

from pc3.collect.trials import Trial, convincing
from pc3.support.errors import InputError
from pc3.support.files import atomic
from pc3.support.schema import Schema

NAME = "rounds.json"


class Round(Schema):
    """Round n records `bag<n>` with `model<n-1>`, and then trains `model<n>` unless that held."""

    seconds: float  # of rig time
    trials: list[Trial] = []  # of the last round's model

    @property
    def held(self) -> int:
        return sum(not trial.failure for trial in self.trials)

    @property
    def mastered(self) -> bool:
        return convincing(self.trials)


class Journal(Schema):
    rounds: dict[int, Round] = {}  # by number, from 1
    best: str = ""  # the model that was handed over
    verdict: str = ""  # or why there is none, with what to change

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (path := folder / NAME).exists():
            return cls()
        try:
            return cls.parse(json.loads(path.read_bytes()), path)
        except json.JSONDecodeError as error:
            raise InputError(f"{path} is not valid JSON: {error}") from None

    def write(self, folder: Path) -> None:
        with atomic(folder / NAME) as scratch:
            scratch.write_text(self.model_dump_json(indent=1), "utf-8")
