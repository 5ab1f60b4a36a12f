"""A bag's frames as a model's latents, each with the action that answered it."""

from pathlib import Path

import numpy as np

from pc3.bags.recording import Frame, Recording
from pc3.bundle.bundle import Bundle
from pc3.control.estimator import Estimator
from pc3.control.signals import Command, Latent
from pc3.control.state import reach
from pc3.support.arrays import Floats
from pc3.support.errors import InputError
from pc3.support.progress import bar

FEWEST = 50


def read_latents(
    bundle: Bundle, bag: Path, image_topic: str | None, command_topic: str | None
) -> tuple[Floats, Floats]:
    estimator, rows = Estimator(bundle, "cpu", bundle.manifest.delay or 0), []
    state = None
    with (
        Recording(bag, image_topic, command_topic) as recording,
        bar("encode", recording.frames) as advance,
    ):
        for _, signal in recording.signals():
            if isinstance(signal, Command):
                estimator.applied(signal)
                if state is not None and not signal.reason:
                    rows.append((state, signal.action / reach(bundle.manifest.actuators)))
                state = None
            elif isinstance(signal, Latent):
                estimator.delay = signal.delay
            elif isinstance(signal, Frame):
                advance()
                if (picture := signal.picture()) is not None:
                    latent = estimator.update(picture, signal.stamp)
                    state = latent.due if latent and latent.explained else None
    if len(rows) < FEWEST:
        raise InputError(
            f"{bag} has {len(rows)} frames of this model's scene under control; {FEWEST} are needed"
        )
    states, actions = zip(*rows, strict=True)
    return np.array(states), np.array(actions)
