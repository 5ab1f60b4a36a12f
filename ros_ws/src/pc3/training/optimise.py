"""One Adam loop for every stage, which picks up exactly where an interrupt left it."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pc3.support.errors import InputError
from pc3.support.files import atomic
from pc3.support.progress import track
from pc3.training.dynamics.soap import Soap
from pc3.training.own_llvm import load_triton

load_triton()

CHECKPOINTS = 40

Losses = Callable[[torch.Generator, int], dict[str, Tensor]]  # given the step's number


class Adam(NamedTuple):
    rate: float
    beta: float = 0.99
    decay: float = 0  # times each parameter, added to its gradient
    steady: bool = False  # no warm-up of the rate or the decay, and no cooling
    clip: bool = True  # the whole gradient, which couples losses that share no weights
    soap: bool = False  # in the gradients' eigenbasis, with no decay


def check_device(device: str) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        why = "finds no GPU" if torch.version.cuda else "is a build with no CUDA"
        raise InputError(f"cannot train on cuda: torch {torch.__version__} {why}")


def optimise(
    model: nn.Module, losses: Losses, steps: int, settings: Adam, seed: int, checkpoint: Path
) -> dict[str, list[float]]:
    """Minimise the sum of `losses`; returns each one's mean between checkpoints."""
    rate, beta, decay, steady, clip, soap = settings
    adam = (
        Soap(model.parameters(), rate)
        if soap
        else torch.optim.Adam(model.parameters(), rate, (0.9, beta), weight_decay=decay, fused=True)
    )
    generator = torch.Generator().manual_seed(seed)
    done = 0
    curves: dict[str, list[float]] = {}
    if checkpoint.exists():
        weights, moments, randomness, done, curves = torch.load(checkpoint, weights_only=True)
        model.load_state_dict(weights)
        adam.load_state_dict(moments)
        generator.set_state(randomness)
    recent = []
    for step in track(range(done, steps), checkpoint.stem, steps, done):
        terms = losses(generator, step)
        values = torch.stack(list(terms.values()))
        adam.zero_grad()
        torch.autograd.backward(values.sum())
        if not steady:
            # From the start, it would silence an input whose use has not been found yet.
            adam.param_groups[0]["weight_decay"] = decay * min(1, 3 * step / steps) ** 2
            warm_up = min(1, (step + 1) / 30)
            adam.param_groups[0]["lr"] = rate * warm_up * (1 + math.cos(math.pi * step / steps)) / 2
        if clip:
            nn.utils.clip_grad_norm_(model.parameters(), 10)
        adam.step()
        recent.append(values.detach())
        if len(recent) >= steps / CHECKPOINTS or step + 1 == steps:
            for name, mean in zip(terms, torch.stack(recent).mean(0).tolist(), strict=True):
                curves.setdefault(f"{checkpoint.stem}/{name}", []).append(round(mean, 5))
            recent.clear()
            saved = model.state_dict(), adam.state_dict(), generator.get_state(), step + 1, curves
            with atomic(checkpoint) as scratch:
                torch.save(saved, scratch)
    return curves
