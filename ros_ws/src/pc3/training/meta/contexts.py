"""What the task encoder trains on: each variant's rows, as logged and as relabelled."""

import numpy as np
import torch
from torch import Tensor

from pc3.analysis.imagine import Imagination
from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import Manifest
from pc3.control.adaptation import transitions
from pc3.control.adaptation.nudges import PROBE, Nudging
from pc3.control.planner import Planner
from pc3.support.arrays import Floats
from pc3.support.errors import InputError
from pc3.training.data.dataset import Dataset
from pc3.training.dynamics.network import DynamicsNetwork
from pc3.training.meta.gentle.ensembles import Ensembles
from pc3.training.meta.gentle.rows import draw, padded

FEWEST_ROWS = 50
SHARES = 0.3, 0.2, 0.25, 0.25  # of contexts: logged, others' points, the probe's and the planner's
RUNS, SECONDS, SHAKE = 12, 3, 0.2  # imagined
RELABELLED = 256  # of a variant's own points, from each source


class Rows:
    """The informative rows of the clips, or of those that are held out."""

    def __init__(self, codes: Tensor, data: Dataset, manifest: Manifest, held_out: bool) -> None:
        index, latent = data.windows(transitions.FRAMES, held_out), manifest.latent
        seen, actions = codes[index].numpy(), data.actions[index[:, :-1]].numpy()
        points = transitions.points_of(seen, actions, latent.velocity_scale)
        kept = transitions.informative(transitions.TAPER @ points, latent.code_size)
        kept &= transitions.Clearance(manifest.walls, latent.code_size)(seen)
        self._codes, self._points, self.state_size = seen[kept], points[kept], manifest.state_size
        self.x = torch.from_numpy(transitions.TAPER @ self._points)
        self.variants = data.variants[index[kept, 0]]

    @torch.no_grad()
    def errors(self, dynamics: DynamicsNetwork) -> Tensor:
        state, action = torch.from_numpy(self._points).tensor_split([self.state_size], -1)
        predicted = dynamics(state, action).numpy()
        return torch.from_numpy(transitions.mean_error(self._codes, predicted))


class Contexts:
    """y is the task-blind model's error, over `unit`."""

    def __init__(
        self, rows: Rows, blind: Bundle, baseline: DynamicsNetwork, count: int, seed: int
    ) -> None:
        generator, errors = torch.Generator().manual_seed(seed), rows.errors(baseline)
        self.rows, self.baseline = rows, baseline
        self.unit = float(errors.abs().mean())
        x, y = ([t[rows.variants == i] for i in range(count)] for t in (rows.x, errors / self.unit))
        for number, table in enumerate(x, 1):
            if len(table) < FEWEST_ROWS:
                raise InputError(f"variant {number} moves too little, clear of its end stops")
        ensembles = Ensembles(x, y, [32] * 3, generator)
        self._noise = 1.5 * ensembles.misses.abs().flatten(0, 1).median(0).values
        self.logged = padded(x), padded(y)
        self.probes, self.swings = _imagined(blind, seed)
        taper, size = torch.from_numpy(transitions.TAPER), baseline.code_size
        imagined = [
            (taper @ rows_of(runs, size)).expand(count, -1, -1)
            for runs in (self.probes, self.swings)
        ]
        self._relabelled = [
            ensembles.relabel(draw(RELABELLED, generator, points)[0], generator)
            for points in [self.logged[0], *imagined]
        ]

    def draw(self, size: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """x and y (variants, size, ...). Each variant's are from one source."""
        drawn = [draw(size, generator, *table) for table in [self.logged, *self._relabelled]]
        x, y = map(torch.stack, zip(*drawn, strict=True))
        y[1:] += self._noise * torch.randn(y[1:].shape, generator=generator)
        variants = torch.arange(x.shape[1])
        source = torch.multinomial(torch.tensor(SHARES), len(variants), True, generator=generator)
        return x[source, variants], y[source, variants]


def _imagined(blind: Bundle, seed: int) -> tuple[Floats, Floats]:
    """The points (runs, steps, n + m) of the probe; and the planner's, as one run."""
    manifest, rng = blind.manifest, np.random.default_rng(seed)
    model, planner = Imagination(blind), Planner(blind, "cpu", "compiled")
    nudging, times = (
        Nudging(PROBE, *planner.cost.limits),
        np.arange(0, PROBE.seconds - 1e-3, manifest.period),
    )
    probe = np.array([nudging.action(time, manifest.period) for time in times], np.float32)
    starts = model.at_rest(RUNS, rng)
    probes = [list(model.push(start, probe)) for start in starts]
    swings = [p for start in starts for p in model.control(planner, start, SECONDS, rng, SHAKE)]
    return np.array(probes), np.array([swings])


def rows_of(runs: Floats, code_size: int) -> Tensor:
    """Points (runs, steps, n + m) -> those of each informative row in turn (rows, STEPS, n + m)."""
    rows = np.lib.stride_tricks.sliding_window_view(runs, transitions.STEPS, 1)
    kept = transitions.informative(rows @ transitions.TAPER, code_size)
    return torch.from_numpy(rows[kept].swapaxes(1, 2))
