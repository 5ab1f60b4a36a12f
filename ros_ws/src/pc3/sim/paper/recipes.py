"""How the paper trains and plans on each of its domains, and how we do."""

from typing import Literal, NamedTuple

from pc3.bundle.manifest import Gains, Search, Weights
from pc3.training.config import Paper, Recipe


class Published(NamedTuple):
    samples: int
    frames: int
    encoder: Literal["mlp", "cnn"]
    mlp_width: int
    code_size: int
    width: int
    horizon: int
    weight: float  # of the code, against an action in the actuator's units


PUBLISHED = {
    "planar": Published(5000, 1, "mlp", 300, 2, 20, 10, 10),
    "pendulum": Published(20_000, 2, "mlp", 500, 3, 30, 10, 50),
    "cartpole": Published(15_000, 2, "cnn", 500, 8, 40, 5, 1000),
    "threepole": Published(30_000, 2, "cnn", 500, 8, 40, 20, 50),
}
SHAPES: dict[str, tuple[Literal["parts", "chain"], int, int]] = {  # with the parts and code size
    "planar": ("parts", 1, 2),
    "pendulum": ("parts", 1, 2),
    "cartpole": ("parts", 2, 2),
    "threepole": ("chain", 6, 6),
}
CLIP_FRAMES = 6


def paper_recipe(domain: str, reach: float) -> Recipe:
    published = PUBLISHED[domain]
    return Recipe(
        paper=Paper(frames=published.frames),
        clips=published.samples,
        encoder=published.encoder,
        mlp_width=published.mlp_width,
        code_size=published.code_size,
        width=published.width,
        gains=Gains(code_gain=1, velocity_gain=1),
        weights=Weights(code=published.weight, velocity=0, action=reach**2, wall=0),
        terminal="stage",
        search=Search(horizon=published.horizon, starts=6, step_sizes=14, iterations=4),
    )


def our_recipe(domain: str) -> Recipe:
    """The default, with the same changes for every domain. docs/paper.md gives the reasons."""
    encoder, parts, code_size = SHAPES[domain]
    return Recipe(
        encoder=encoder,
        parts=parts,
        code_size=code_size,
        clips=PUBLISHED[domain].samples // (CLIP_FRAMES - 1),
        clip_frames=CLIP_FRAMES,
        in_view=True,
        encoder_steps=1000,
        polish=False,
        dynamics_steps=2000 * code_size,
        width=128,
        max_prediction_error=1,
        max_fold=0.05,
        gains=Gains(code_gain=0.4, velocity_gain=0.12),
        weights=Weights(velocity=0, action=0.02, wall=0),
        caution=10,
        terminal="stage",
        search=Search(starts=6, iterations=4),
    )
