"""How each solver's time grows with each size of the problem, the others at the cart-pole's."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure as Plot

from benchmarks.harness import Figure, Run
from benchmarks.peers.casadi_fatrop import fatrop
from benchmarks.peers.crocoddyl_box import box_solver
from benchmarks.peers.jax_ilqr import jax_ilqr
from benchmarks.problems import dynamics_on, ours, race, synthetic

AXES = {
    "latent": [3, 8, 16, 32],
    "width": [32, 64, 128, 256, 512],
    "horizon": [10, 50, 100, 200],
    "actuators": [1, 2, 3],
    "starts": [1, 4, 32, 256],
}
OURS = "PC3, compiled", "PC3, ONNX Runtime"


def times(axis: str, size: int, count: int) -> dict[str, float]:
    """Median seconds to come within 1% of the best cost."""
    model, problems = synthetic(count, **{axis: size})
    solvers = {
        OURS[0]: ours(model, dynamics_on(model.dynamics, "compiled")),
        OURS[1]: ours(model, dynamics_on(model.dynamics, "cpu")),
        "JAX": jax_ilqr(model, unroll=4),
        "Crocoddyl": box_solver(model, "BoxFDDP", feasible=False),
        "Fatrop": fatrop(model),
    }
    races = [race(model, problem, solvers) for problem in problems]
    return {name: float(np.median([result[name] for result in races])) for name in solvers}


def measure(run: Run) -> Iterator[Figure]:
    axes, count = ({"horizon": [10, 20]}, 1) if run.quick else (AXES, 3)
    table = {
        axis: {size: run.once(f"{axis}-{size}", times, axis, size, count) for size in sizes}
        for axis, sizes in axes.items()
    }
    for axis, rows in table.items():
        for size, row in rows.items():
            peer = min(row.keys() - set(OURS), key=row.get)
            ratio = round(row[peer] / row[OURS[0]], 1)
            yield Figure(
                f"{axis} {size}: {1e3 * row[OURS[0]]:.3g} ms; times faster than {peer}", ratio
            )
    draw(table, run.folder / "scaling.png")


def draw(table: dict[str, dict[int, dict[str, float]]], path: Path) -> None:
    plot = Plot((1 + 2.4 * len(table), 3.6), layout="constrained")
    panels = plot.subplots(1, len(table), sharey=True, squeeze=False)[0]
    for panel, (axis, rows) in zip(panels, table.items(), strict=True):
        for name in next(iter(rows.values())):
            milliseconds = [1e3 * row[name] for row in rows.values()]
            panel.loglog(list(rows), milliseconds, "o-" if name in OURS else ".--", label=name)
        panel.set_xticks(list(rows), list(rows))
        panel.set_xticks([], minor=True)
        panel.set_xlabel(axis)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("ms to within 1% of the best cost")
    plot.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    plot.savefig(path, dpi=90)
