"""What exploration asks of a model besides its plans."""

import numpy as np

from pc3.control.controller import Controller
from pc3.control.signals import Latent
from pc3.plan.backends import open_predictor
from pc3.plan.objective import Aim, make_cost
from pc3.plan.rest import settled
from pc3.plan.value import stage_value
from pc3.support.arrays import Floats
from pc3.vision.parts.graph import read_head

FASTER = 1.2  # than the recordings went: where pumping ends
CALMING = 1  # the weight of the velocity, while the rig is brought to rest
LOOKS = 6  # states along an imagined run that are compared with the recorded ones


class Imagined:
    """A rig's swing is the motion of its code, less any that only moves the driven part along."""

    def __init__(self, controller: Controller) -> None:
        bundle, size = controller.bundle, controller.manifest.latent.code_size
        self._step, self._known = open_predictor(bundle).step, bundle.samples[:, : 2 * size]
        self._speeds, self._swings = slice(size, 2 * size), np.eye(size)
        self._pushes = np.eye(len(bundle.manifest.actuators), dtype=np.float32)
        if bundle.manifest.region and (head := read_head(bundle.encoder)) and size > 2:
            self._swings = np.linalg.pinv(head[0])[:, -2:] @ head[0][-2:]
        # A usual one that is near the middle, since a poor model may leave some anywhere.
        still = settled(open_predictor(bundle), bundle.samples[::50], size)[:, :size]
        spread = np.linalg.norm((still[:, None] - still) @ self._swings, axis=2).sum(1)
        rest = still[np.argmax(spread <= np.median(spread))]
        weights = bundle.manifest.weights.model_copy(update={"velocity": CALMING})
        cost = make_cost(bundle.manifest.model_copy(update={"weights": weights}), rest)
        self.calm = Aim(rest, weights, stage_value(cost))  # which brings the rig to rest
        self._fastest = FASTER * max(map(self.speed, bundle.samples))

    def swing(self, change: Floats) -> float:
        """The size of a change of the code. The driven part's travel counts for a third."""
        swing = change @ self._swings
        return float(np.linalg.norm(swing + (change - swing) / 3))

    def speed(self, state: Floats) -> float:
        return float(np.linalg.norm(state[self._speeds] @ self._swings))

    def slowed(self, latent: Latent, share: float) -> Latent:
        """As if it swung slower by that share, so that a planner gives it more energy."""
        state = latent.due.copy()
        state[self._speeds] -= share * state[self._speeds] @ self._swings
        return latent._replace(ahead=state)

    def pumping(self, state: Floats) -> Floats:
        """Push the way that it is swinging."""
        effects = [self._step(state, u).copy() - self._step(state, -u) for u in self._pushes]
        along = np.array(effects)[:, self._speeds] @ state[self._speeds]
        return np.asarray(np.sign(along) * (self.speed(state) < self._fastest))

    def newest(self, state: Floats, choices: Floats) -> int:
        """Which actions (choices, steps, m) lead furthest from the recorded states."""
        novelty = []
        for actions in choices.astype(np.float32):
            states = [state]
            for action in actions:
                states.append(self._step(states[-1], action).copy())
            some = np.array(states[:: -(len(states) // LOOKS + 1)])[:, None, : self._speeds.stop]
            novelty.append(np.linalg.norm(some - self._known, axis=2).min(1).clip(0, 1).mean())
        return int(np.nan_to_num(novelty).argmax())
