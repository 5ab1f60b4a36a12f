"""Every simulated task, by its name."""

from pydantic import Field

from pc3.errors import InputError
from pc3.files import shipped
from pc3.manifest import Recipe
from pc3.plants.plant import Plant
from pc3.plants.rig import Task, load_rig
from pc3.yaml_file import read_yaml

DMC = "dmc/"


class DmcTask(Task):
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

    def open(self) -> Plant:
        from pc3.plants.dmc_plant import DmcPlant  # an extra

        return DmcPlant(self)


def load_task(name: str) -> Task:
    """A shipped rig's name, a rig file's path, or dmc/<domain>-<task>."""
    if not name.startswith(DMC) or name.endswith((".yaml", ".yml")):
        return load_rig(name)
    known = {}
    for path in sorted((shipped("sim") / DMC).glob("*.yaml")):
        settings = read_yaml(path)
        assert isinstance(settings, dict)
        for task in settings["tasks"]:
            known[f"{DMC}{path.stem}-{task}"] = settings | {"domain": path.stem, "task": task}
    if name not in known:
        raise InputError(f"unknown task {name!r}: give {', '.join(known)}")
    return DmcTask.parse(known[name], name)
