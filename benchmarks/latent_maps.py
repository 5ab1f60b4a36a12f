"""Pictures of where models of the paper's pendulum put its states."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pc3.bundle.bundle import Bundle
from pc3.sim.tasks import load_task
from pc3.vision.encoder import Encoder
from pc3.vision.preprocess import preprocess

ANGLES = np.linspace(-np.pi, np.pi, 120, endpoint=False)
SPEEDS = np.linspace(-3 * np.pi, 3 * np.pi, 7)


def latent_map(model: Path) -> np.ndarray:
    """The codes (speeds, angles, 2), along their two principal axes."""
    task, bundle = load_task("paper/swing"), Bundle.load(model)
    view, codes = bundle.manifest.view, []
    encoder = Encoder(bundle.encoder)
    ago = bundle.manifest.period * np.arange(view.frames)[::-1]
    for speed in SPEEDS:
        for angle in ANGLES:
            pictures = (task.picture(np.array([past, 0])) for past in angle - speed * ago)
            encoder.frames[:] = [preprocess(picture, view) for picture in pictures]
            codes.append(encoder()[0])
    centred = codes - np.mean(codes, 0)
    axes = np.linalg.svd(centred, full_matrices=False)[2][:2]
    return (centred @ axes.T).reshape(len(SPEEDS), len(ANGLES), 2)


def draw(models: dict[str, list[Path]], path: Path) -> Path:
    """A column for each label, and a row for each of its models."""
    rows = len(next(iter(models.values())))
    figure = Figure((2.1 * len(models), 1.9 * rows + 0.3), layout="constrained")
    grid = figure.subplots(rows, len(models), squeeze=False)
    colours = np.tile(np.degrees(ANGLES), len(SPEEDS))
    for column, (label, folders) in zip(grid.T, models.items(), strict=True):
        column[0].set_title(label)
        for axes, folder in zip(column, folders, strict=True):
            dots = axes.scatter(*latent_map(folder).reshape(-1, 2).T, 4, colours, cmap="hsv")
            axes.set_aspect("equal", "datalim")
            axes.tick_params(labelsize=7)
    figure.colorbar(dots, ax=grid, label="degrees from upright", aspect=40, pad=0.01)
    figure.savefig(path, dpi=80)
    return path
