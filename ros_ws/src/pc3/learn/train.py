"""A simulated rig, put into random states -> a bundle."""

from contextlib import closing
from pathlib import Path

import torch

from pc3.bundle import Bundle, check_destination
from pc3.learn import calibrate
from pc3.learn.dataset import Dataset
from pc3.learn.film import film, find_view
from pc3.learn.model import fit_model
from pc3.learn.packing import describe, pack
from pc3.learn.workspace import workspace
from pc3.plants.rig import Rig


def train(
    rig: Rig, out: Path, seed: int = 0, jobs: int = 1, overwrite: bool = False, command: str = ""
) -> Bundle:
    """Write a bundle to `out`. After an interrupt, the same call resumes from `<out>.partial`."""
    check_destination(out, overwrite)
    rig = rig.undisturbed()
    with closing(rig.open()) as plant, workspace(out, seed, rig, rig.model.read_bytes()) as work:
        view = find_view(plant, seed)
        plant.reset(seed, "goal")
        goal = plant.render()
        film(rig, view, work / "clips", seed, jobs)
        data = Dataset(work / "clips", view)
        model = fit_model(data, rig.recipe, plant.period, seed, work)
        starts = torch.from_numpy(data.lengths.cumsum() - data.lengths)
        walls = calibrate.walls(model.seen.code[starts], model.seen.centres[starts])
        manifest = describe(model, data, rig.name, rig.loop(), walls, rig.recipe, command, seed)
        bundle = pack(model, data, manifest, goal)
        bundle.save(out, overwrite)
    return bundle
