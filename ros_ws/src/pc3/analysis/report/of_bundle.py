"""What a report says of a trained model."""

from itertools import combinations, groupby
from typing import Any

import numpy as np

from pc3.analysis.report.page import fastest_axes, line, numbers, picture
from pc3.bundle.bundle import Bundle
from pc3.plan.objective import GoalReader
from pc3.vision.encoder import Encoder
from pc3.vision.overlay import draw_overlay
from pc3.vision.stabiliser import open_stabiliser

STAGES = {
    "encoder": "the code, with the dynamics",
    "tracker": "the parts' looks",
    "polish": "polishing the code",
    "dynamics": "dynamics",
    "family": "the family's dynamics",
    "task": "the task encoder",
}


def describe_bundle(name: str, bundle: Bundle) -> dict[str, Any]:
    manifest, made = bundle.manifest, bundle.manifest.provenance
    view, size = manifest.view, manifest.latent.code_size
    encoder = Encoder(bundle.encoder)
    stabiliser = open_stabiliser(view, bundle.reference)
    encoder.frames[:] = stabiliser(bundle.goal)
    encoder()
    marked = draw_overlay(bundle.goal, view, encoder.centres, stabiliser.warp, "", encoder.pivots)
    drives = ", ".join(f"{a.name} {a.low:g} to {a.high:g} {a.unit}" for a in manifest.actuators)
    facts = {
        "rig": manifest.rig,
        "camera": f"{view.width}x{view.height} at {1 / manifest.period:g} Hz",
        "actuators": drives,
        "code size": size,
        **{check.replace("_", " "): f"{value:.3g}" for check, value in made.checks.items()},
        "made by": made.command,
    }
    missing = "This bundle holds only its last step's prediction error. Train again for the curve."
    return {
        "title": name,
        "kind": "model",
        "facts": list(facts.items()),
        "notes": [] if made.errors else [missing],
        "goal": picture(marked),
        "maps": latent_maps(bundle),
        "charts": [*error_chart(made.errors, manifest.period), *_losses(made.losses)],
    }


def latent_maps(bundle: Bundle) -> list[dict[str, Any]]:
    size = bundle.manifest.latent.code_size
    codes, goal = bundle.samples[:, :size], GoalReader(bundle)()
    axes = fastest_axes(bundle.samples, size)
    away = np.linalg.norm(codes - goal, axis=1)
    shown, target = codes @ axes, goal @ axes
    return [
        {
            "title": f"Latent map, axes {i + 1} and {j + 1}",
            "caption": "Training poses; stronger dots are nearer the goal, which is ringed.",
            "dots": numbers(np.column_stack([shown[:, i], shown[:, j], away / away.max()])),
            "goal": numbers(target[[i, j]]),
        }
        for i, j in combinations(range(min(max(size, 2), 3)), 2)
    ]


def error_chart(errors: dict[str, list[float]], period: float) -> list[dict[str, Any]]:
    lines = [line(k, 1e3 * period * np.arange(1, len(v) + 1), v) for k, v in errors.items()]
    caption = "Median on held-out clips, in the code's standard deviations."
    chart = {"title": "Multi-step error", "caption": caption, "x": "ms ahead", "log": True}
    return [chart | {"lines": lines}] if lines else []


def _losses(losses: dict[str, list[float]]) -> list[dict[str, Any]]:
    return [
        {
            "title": f"Losses: {STAGES.get(stage, stage)}",
            "x": "% of the stage",
            "lines": [
                line(name.partition("/")[2], np.linspace(0, 100, len(curve) + 1)[1:], curve)
                for name, curve in curves
            ],
        }
        for stage, curves in groupby(losses.items(), lambda item: item[0].partition("/")[0])
    ]
