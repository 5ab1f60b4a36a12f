"""Frames and applied commands -> latent states."""

import math
from collections import deque
from functools import cache

import numpy as np

from pc3.arrays import Floats, Image
from pc3.bundle import Bundle
from pc3.control.signals import SECOND, Command, Latent
from pc3.control.state import assemble, reach
from pc3.errors import InputError
from pc3.plan.backends import open_predictor
from pc3.vision.encoder import fastest_encoder
from pc3.vision.preprocess import preprocess

MAX_GAP = 5  # steps without a usable frame, past which the prediction is worth nothing


class Estimator:
    """An alpha-beta filter on the encoder's code, with the learned dynamics as its prediction."""

    def __init__(self, bundle: Bundle, device: str = "auto") -> None:
        manifest = bundle.manifest
        self._view, self._settings = manifest.view, manifest.latent
        self._period = round(manifest.period * SECOND)
        self._reach = reach(manifest.actuators)
        self._encoder = fastest_encoder(bundle.encoder, manifest.view, bundle.goal, device)
        self.device = self._encoder.device
        self._small = np.empty(self._view.input_shape[1:], np.uint8)
        self._dynamics = open_predictor(bundle)
        self._gain = cache(self._make_gain)
        self.reset()
        for step in range(3):  # the first calls compile and allocate
            self.update(bundle.goal, step * self._period)
        self.reset()

    def reset(self) -> None:
        self.skipped = 0  # frames that came out of order or too soon
        self._commands: deque[Command] = deque(maxlen=8 * MAX_GAP)
        self._last: Latent | None = None  # from the last frame that was explained
        self._moving = False  # whether `_last` has a measured velocity
        self._newest: int | None = None

    def applied(self, command: Command) -> None:
        """Note what the actuator was really told."""
        if command.action.shape != self._reach.shape or not math.isfinite(command.action.sum()):
            count = len(self._reach)
            raise InputError(f"an applied action is {count} finite number(s), not {command.action}")
        self._commands.append(command)

    def update(self, frame: Image, stamp: int) -> Latent | None:
        """The state at this frame, or None for one that is under half a step after the last."""
        small = preprocess(frame, self._view, self._small)
        if self._newest is not None and stamp - self._newest < self._period / 2:
            if self._newest - stamp <= MAX_GAP * self._period:
                self.skipped += 1
                return None
            self.reset()  # the clock jumped back
        self._newest = stamp
        last = self._last
        if last is not None and stamp - last.stamp > (MAX_GAP + 0.5) * self._period:
            last = None
        frames = self._encoder.frames
        frames[:-1] = frames[1:] if last else small
        frames[-1] = small
        code, evidence = self._encoder()
        explained = self._settings.believes(evidence)
        if last is None:
            held = self._action_at(stamp - self._period // 2)
            state, surprise = assemble(code, 0 * code, held, self._settings.velocity_scale), 0.0
        else:
            state, surprise, explained = self._fuse(last, stamp, code, explained)
        applied = self._commands[-1].stamp if self._commands else None
        latent = Latent(stamp, state, explained, surprise, applied)
        if explained:
            self._last, self._moving = latent, last is not None
        return latent

    def _fuse(
        self, last: Latent, stamp: int, code: Floats, visible: bool
    ) -> tuple[Floats, float, bool]:
        elapsed = (stamp - last.stamp) / self._period
        steps = max(1, round(elapsed))
        state = last.state
        for step in range(steps):
            held = self._action_at(last.stamp + round((step + 0.5) * (stamp - last.stamp) / steps))
            before, state = state, self._dynamics.step(state, held)
        if elapsed != steps:
            state += (elapsed - steps) * (state - before)
            state[-len(held) :] = held
        error = code - state[: len(code)]
        surprise = math.hypot(*error.tolist())
        explained = visible and surprise <= self._settings.max_jump * steps
        if explained:
            state += error.dot(self._gain(round(elapsed, 2), self._moving))
        return state, surprise, explained

    def _make_gain(self, elapsed: float, moving: bool) -> Floats:
        """From an error in the code to a correction of the state: (code, state)."""
        settings = self._settings
        alpha, beta = (settings.code_gain, settings.velocity_gain) if moving else (1, 1)
        identity = np.eye(settings.code_size, dtype=np.float32)
        action = np.zeros((settings.code_size, len(self._reach)), np.float32)
        return assemble(
            alpha * identity, beta / elapsed * identity, action, settings.velocity_scale
        )

    def _action_at(self, stamp: int) -> Floats:
        for command in reversed(self._commands):
            if command.stamp <= stamp:
                return (command.action / self._reach).astype(np.float32)
        return np.zeros(len(self._reach), np.float32)
