"""Codes and applied commands -> the task code: which rig of the model's family this is."""

import math
from collections import deque
from itertools import pairwise

import numpy as np

from pc3.bundle.bundle import Bundle
from pc3.control.adaptation.nudges import PROBE
from pc3.control.adaptation.transitions import (
    FRAMES,
    PRIOR,
    STEPS,
    TAPER,
    Clearance,
    informative,
    mean_error,
    points_of,
)
from pc3.control.history import History
from pc3.control.signals import SECOND
from pc3.plan.mlp import Mlp
from pc3.plan.mlp_kernel import Evaluator
from pc3.support.arrays import Floats

EVERY = 1.5  # steps between rows, at least; neighbours share most of their frames
MAX_GAP = 1.5  # steps between frames, that a row may span
MEMORY = 30  # average rows, over which the code is a running mean
PATIENCE = 25  # rows over which the model's errors are running means
GAIN_ERROR = 0.35  # the share of the actions' effect that a member's model may get wrong
DOUBT = 0.1  # the share at which the memory is halved
FRESH = round(PROBE.seconds * SECOND)  # evidence this young is not doubted


class Adapter:
    """The code is the weighted mean of the task encoder's features over the informative rows."""

    def __init__(self, bundle: Bundle, history: History) -> None:
        manifest, graphs = bundle.manifest, bundle.family_graphs
        assert manifest.family and graphs
        self._family, self._history = manifest.family, history
        self._period, self._scale = round(manifest.period * SECOND), manifest.latent.velocity_scale
        self._capacity = MEMORY * np.array(manifest.family.weights, np.float32)
        self._clear = Clearance(manifest.walls, manifest.latent.code_size)
        self._baseline = Evaluator(Mlp.from_onnx(graphs.baseline), STEPS)
        self._decoder = Evaluator(Mlp.from_onnx(bundle.dynamics), STEPS)
        self._encoder = Evaluator(Mlp.from_onnx(graphs.task), 1)
        self._weigher = Evaluator(Mlp.from_onnx(graphs.weigher), 1)
        self._seen: deque[tuple[int, Floats]] = deque(maxlen=2 * FRAMES)
        self._first = np.array(manifest.task_code, np.float32)
        self.reset()

    def reset(self) -> None:
        self.code, self._last_row = self._first, 0
        self._seen.clear()
        self.forget()

    def forget(self) -> None:
        """Let new evidence soon outweigh the old."""
        self._since: int | None = None  # the first row's stamp
        self._known = 0 * self._capacity + PRIOR
        self._errors = np.zeros(3)  # its size; it times the actions' effect; that effect squared

    @property
    def outside(self) -> bool:
        """Whether the model's error stays high even with the inferred code."""
        return bool(self._errors[0] > self._family.max_misfit or self._gain_error > GAIN_ERROR)

    @property
    def _gain_error(self) -> float:
        _, along, effect = self._errors.tolist()
        return float(abs(along) / (effect + (self._family.max_misfit / 4) ** 2))

    def observe(self, stamp: int, code: Floats) -> bool:
        """Take in an explained frame's code. Returns whether the task code has moved."""
        if self._seen and not 0 < stamp - self._seen[-1][0] <= MAX_GAP * self._period:
            self._seen.clear()
        self._seen.append((stamp, code.copy()))
        times = range(stamp - (FRAMES - 1) * self._period, stamp + 1, self._period)
        if times[0] < self._seen[0][0] or abs(stamp - self._last_row) < EVERY * self._period:
            return False
        self._last_row = stamp
        codes = self._resampled(times)
        actions = np.array([self._history.mean(*span) for span in pairwise(times)])
        points = points_of(codes, actions, self._scale)
        point = TAPER @ points
        if not informative(point, len(code)) or not self._clear(codes):
            return False
        surplus = mean_error(codes, self._baseline(points))
        feature = np.tanh(self._encoder(point, surplus)[0])
        weight = (1 + np.tanh(self._weigher(point)[0])) / 2
        self._since = stamp if self._since is None else self._since
        # Errors suggest that what is known is out of date. Within a probe's length it is not, and
        # a shorter memory would only throw away all but the probe's last few rows.
        doubt = 0 if 0 <= stamp - self._since < FRESH else self._gain_error
        memory = 1 / (1 + (doubt / DOUBT) ** 2)
        self._known = np.minimum(self._known, PRIOR + memory * self._capacity) + weight
        self.code = self.code + (feature - self.code) * weight / self._known
        self._judge(codes, points)
        return True

    def _judge(self, codes: Floats, points: Floats) -> None:
        """A weak motor's errors are small, but they all lie along the actions' effect."""
        miss = mean_error(codes, self._decoder(points, self.code))
        points[:, 2 * codes.shape[1] :] = 0
        effect = mean_error(codes, self._decoder(points, self.code)) - miss
        # Capped, so that a knock's few rows do not make a stranger of the rig.
        size = math.hypot(*miss.tolist())
        kept = min(1, 2 * self._family.max_misfit / (size + 1e-12))
        found = kept * size, kept * miss.dot(effect), effect.dot(effect)
        self._errors += (found - self._errors) / PATIENCE

    def _resampled(self, times: range) -> Floats:
        """The camera's rate need not be the model's."""
        stamps, codes = zip(*self._seen, strict=True)
        known, wanted = np.subtract(stamps, times[0]), np.subtract(times, times[0])
        return np.array([np.interp(wanted, known, x) for x in np.array(codes).T], np.float32).T
