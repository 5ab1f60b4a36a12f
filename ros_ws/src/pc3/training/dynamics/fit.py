"""The training stages that involve the dynamics: with the encoder, with the polish, and alone."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from pc3.control.state import assemble
from pc3.training import losses
from pc3.training.data.dataset import Dataset
from pc3.training.dynamics.network import DynamicsNetwork
from pc3.training.dynamics.surface import normals
from pc3.training.encoders.learner import Learner
from pc3.training.encoders.polish import Polish
from pc3.training.export.calibrate import spread_out
from pc3.training.optimise import Adam, optimise

LATENT_NOISE = 0.02
CURVATURE_STEP = 0.1
CURVATURE_WEIGHT = 7.0
WHITENING_WEIGHT = 3.0
JOINT_WINDOW = 6  # frames: two make the first state, and the rest are predicted
REFIT_WINDOW, REFIT_SECONDS = 10, 0.12  # at least
BATCH = 128
OFF_SURFACE = 0.1
KNOCKED, RETURN_WEIGHT = 32, 2.0  # of each batch
PRECISE = Adam(1.5e-2, soap=True)
GUESSED = 0.25  # windows, for each recorded one
POLISH_WEIGHT = 3.0
POSES, POSE_CELL = 500, 0.3
OUTLIER = 0.02  # code error past which the refit stops caring, as when a cart hits its stop


def fit_jointly(
    learner: Learner, dynamics: DynamicsNetwork, steps: int, seed: int, folder: Path
) -> dict[str, list[float]]:
    """PC3 on predictions one to four steps ahead; one step is too easy at camera rates."""
    data = learner.clips
    windows = data.windows(JOINT_WINDOW)
    spread = nn.Linear(dynamics.first.in_features, (JOINT_WINDOW - 2) * dynamics.code_size)
    nn.init.zeros_(spread.weight)
    nn.init.constant_(spread.bias, -1.5)

    def terms(generator: torch.Generator, _: int) -> dict[str, Tensor]:
        index = windows[torch.randint(len(windows), (learner.batch,), generator=generator)]
        (codes, own), actions = learner.see(index), data.actions[index]
        state = dynamics.first_state(codes, actions)
        predictions = dynamics.predict(state, actions[:, 1:-1])
        log_std = spread(torch.cat([state, actions[:, 1]], -1)).view_as(predictions)
        targets = codes[:, 2:] + LATENT_NOISE * torch.randn(predictions.shape, generator=generator)
        by_step = [x.transpose(0, 1) for x in (targets, predictions, log_std)]
        return {
            "cpc": losses.cpc(*by_step),
            "consistency": losses.consistency(*by_step),
            "curvature": _curvature(dynamics, state.detach(), actions[:, 1], generator),
            "whitening": WHITENING_WEIGHT * losses.whitening(learner.whitened(codes)),
            **own,
        }

    model = nn.ModuleList([learner.encoder, dynamics, spread])
    return optimise(model, terms, steps, Adam(learner.rate), seed, folder / "encoder.pt")


def refit_windows(data: Dataset, held_out: bool = False) -> Tensor:
    size = max(REFIT_WINDOW, round(REFIT_SECONDS / data.source.loop.period))
    return data.windows(min(size, int(data.lengths.max())), held_out)


def fit_polish(
    dynamics: DynamicsNetwork,
    polish: Polish,
    raw: Tensor,
    data: Dataset,
    steps: int,
    seed: int,
    folder: Path,
) -> dict[str, list[float]]:
    """Multi-step prediction on the tracker's codes, which is cheap enough to do precisely."""
    windows = refit_windows(data)
    poses = raw[spread_out(raw, POSE_CELL)]  # so that the code's scale does not depend on the runs
    poses = poses[:: len(poses) // POSES + 1]

    def terms(generator: torch.Generator, _: int) -> dict[str, Tensor]:
        index = windows[torch.randint(len(windows), (BATCH,), generator=generator)]
        codes, bent = polish(raw[index])
        return _prediction(dynamics, codes, data.actions[index], generator) | {
            "whitening": WHITENING_WEIGHT * losses.whitening(polish(poses)[0]),
            "bend": POLISH_WEIGHT * bent.square().sum(-1).mean(),
        }

    model = nn.ModuleList([dynamics, polish])
    return optimise(model, terms, steps, Adam(5e-3), seed, folder / "polish.pt")


def refit_dynamics(
    dynamics: DynamicsNetwork,
    codes: Tensor,
    data: Dataset,
    steps: int,
    seed: int,
    checkpoint: Path,
    family: tuple[nn.Module, Callable[[torch.Generator, int], Tensor]] | None = None,
    guessed: tuple[Tensor, Tensor] | None = None,
    device: str = "cpu",
) -> dict[str, list[float]]:
    """The same on frozen codes, with some starts knocked off the surface of poses.

    No recording leaves that surface, so the model might otherwise run away from it. No action
    could stop that, and the planner would spend them all trying.

    `family` is all that is trained, and a function that gives each variant's task code.
    `guessed` has the codes and actions of more windows, for where the recordings did not go.
    """
    windows, actions = refit_windows(data), data.actions
    if guessed:
        more = len(codes) + torch.arange(guessed[0][..., 0].numel()).view(len(guessed[0]), -1)
        more = more[torch.arange(round(GUESSED * len(windows))) % len(more)]
        codes, actions = (
            torch.cat([x, y.flatten(0, 1)]) for x, y in zip((codes, actions), guessed, strict=True)
        )
        windows = torch.cat([windows, more])
    projections, anchors = normals(codes)
    model, infer = family or (dynamics, None)
    tables = windows, codes, actions, projections, anchors
    windows, codes, actions, projections, anchors = (table.to(device) for table in tables)

    def terms(generator: torch.Generator, step: int) -> dict[str, Tensor]:
        index = windows[torch.randint(len(windows), (BATCH,), generator=generator)]
        noise = OFF_SURFACE * torch.randn(BATCH, 2, codes.shape[1], generator=generator)
        noise[KNOCKED:] = 0

        def knock(frame: int) -> Tensor:
            return (noise.to(device) @ projections[anchors[index[:, frame]]]).flatten(1)

        own = dynamics
        if infer:
            own = dynamics.given(infer(generator, step)[data.variants[index[:, 0]]])
        return _prediction(own, codes[index], actions[index], generator, knock)

    curves = optimise(model.to(device), terms, steps, PRECISE, seed, checkpoint)
    model.cpu()
    return curves


def _prediction(
    dynamics: DynamicsNetwork,
    truth: Tensor,
    actions: Tensor,
    generator: torch.Generator,
    knock: Callable[[int], Tensor] | None = None,
) -> dict[str, Tensor]:
    """It starts from a filtered state, as the planner does.

    From the difference of two noisy codes, the network would learn to distrust the velocity.
    """
    counts = range(3, min(truth.shape[1] - 3, truth.shape[1] // 2) + 1)
    gains = [((4 * k - 2) / (k * k + k), 6 / (k * k + k)) for k in counts]  # a least-squares line's
    still = 0 * actions[:, 0]
    first = 2 + len(gains)  # the first frame that is predicted
    settled = state = dynamics.first_state(truth, actions)
    for frame, (alpha, beta) in enumerate(gains, 2):
        settled = dynamics(settled, actions[:, frame - 1])
        miss = truth[:, frame] - settled[:, : dynamics.code_size]
        settled = settled + assemble(
            alpha * miss, beta * miss, still, dynamics.velocity_scale, torch.cat
        )
    if knock:
        settled = settled + torch.cat([knock(first - 1), still], 1)
    errors = dynamics.predict(settled, actions[:, first - 1 : -1]) - truth[:, first:]
    knocked, plain = errors.square().sum(-1).tensor_split([KNOCKED if knock else 0])
    terms = {
        "prediction": torch.log1p(plain / OUTLIER**2).mean(),
        "curvature": _curvature(dynamics, state.detach(), actions[:, 1], generator),
    }
    if knock:
        terms["return"] = RETURN_WEIGHT * torch.log1p(knocked[:, -1] / OFF_SURFACE**2).mean()
    return terms


def _curvature(
    dynamics: DynamicsNetwork, state: Tensor, action: Tensor, generator: torch.Generator
) -> Tensor:
    steps = [
        CURVATURE_STEP * torch.randn(x.shape, generator=generator).to(x) for x in (state, action)
    ]
    return CURVATURE_WEIGHT * losses.curvature(dynamics, state, action, *steps)
