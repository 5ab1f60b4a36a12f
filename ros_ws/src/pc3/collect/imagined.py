"""What exploration asks of a model besides its plans."""

import numpy as np

from pc3.control.controller import Controller
from pc3.plan.backends import open_predictor
from pc3.support.arrays import Floats
from pc3.vision.parts.graph import read_head

FASTER = 1.2  # than the recordings went: where pumping ends
BRAKING = 3.0  # the command, as a share of its limit, for a unit of the state's velocity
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
        self._fastest = FASTER * max(map(self.speed, bundle.samples))

    def swing(self, change: Floats) -> float:
        """The size of a change of the code. The driven part's travel counts for a third."""
        swing = change @ self._swings
        return float(np.linalg.norm(swing + (change - swing) / 3))

    def speed(self, state: Floats) -> float:
        return float(np.linalg.norm(state[self._speeds] @ self._swings))

    def pumping(self, state: Floats) -> Floats:
        """Push the way that it is swinging."""
        return np.asarray(np.sign(self._power(state)) * (self.speed(state) < self._fastest))

    def calming(self, state: Floats) -> Floats:
        """Push against its swing."""
        return np.asarray(np.clip(-BRAKING * self._power(state), -0.7, 0.7))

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

    def _power(self, state: Floats) -> Floats:
        """For each actuator, the swing's velocity along the direction in which that pushes it."""
        effects = np.array(
            [self._step(state, u).copy() - self._step(state, -u) for u in self._pushes]
        )
        effects = effects[:, self._speeds] @ self._swings
        along = effects @ (state[self._speeds] @ self._swings)
        return np.asarray(along / (np.linalg.norm(effects, axis=1) + 1e-9))
