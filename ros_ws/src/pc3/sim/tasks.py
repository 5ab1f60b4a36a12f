"""Every simulated task, by its name."""

from pydantic import Field

from pc3.sim.gym_task import GymTask
from pc3.sim.paper.task import TRIALS, PaperTask
from pc3.sim.plant import Plant
from pc3.sim.rig_file import MujocoTask, load_rig
from pc3.sim.task import GYM, Task
from pc3.support.errors import InputError
from pc3.support.files import shipped
from pc3.support.yaml_file import read_yaml
from pc3.training.config import Recipe

DMC, PAPER = "dmc/", "paper/"


class DmcTask(MujocoTask):
    """A task of DeepMind Control. A domain's tasks share its file in sim/dmc, and its model."""

    domain: str
    task: str
    tasks: list[str] = Field(min_length=1)

    @property
    def name(self) -> str:
        return f"dmc-{self.domain}"

    @property
    def own_recipe(self) -> Recipe:
        return self.recipe

    @property
    def has_end_stops(self) -> bool:
        return self.region is not None

    def open(self) -> Plant:
        from pc3.sim.dmc_plant import DmcPlant  # an extra

        return DmcPlant(self)


def load_task(name: str) -> Task:
    """A shipped rig's name, a rig file's path, paper/<task>, dmc/<domain>-<task> or gym:<ID>."""
    if name.startswith(GYM):
        return GymTask.named(name.removeprefix(GYM))
    if not name.startswith((DMC, PAPER)) or name.endswith((".yaml", ".yml")):
        return load_rig(name)
    if name.startswith(PAPER):
        return PaperTask.of(_named(name, {PAPER + task: trial for task, trial in TRIALS.items()}))
    known = {}
    for path in sorted((shipped("sim") / DMC).glob("*.yaml")):
        settings = read_yaml(path)
        assert isinstance(settings, dict)
        for task in settings["tasks"]:
            known[f"{DMC}{path.stem}-{task}"] = settings | {"domain": path.stem, "task": task}
    return DmcTask.parse(_named(name, known), name)


def _named[Known](name: str, known: dict[str, Known]) -> Known:
    if name not in known:
        raise InputError(f"unknown task {name!r}: give {', '.join(known)}")
    return known[name]
