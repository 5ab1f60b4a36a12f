"""Frames and applied commands -> latent states."""

import math

import numpy as np

from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import MAX_DELAY
from pc3.control.adaptation.adapter import Adapter
from pc3.control.filter import Filter
from pc3.control.history import History
from pc3.control.safety import reasons
from pc3.control.safety.detectors import NOTICEABLE, Freeze, MotorCheck
from pc3.control.signals import SECOND, Command, Latent
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.vision.encoder import fastest_encoder
from pc3.vision.sequence import SEARCH_EVERY
from pc3.vision.stabiliser import open_stabiliser

MAX_GAP = 5  # steps without a usable frame, past which the prediction is worth nothing
MIN_GAP = 0.6  # steps; a faster camera's frames in between are skipped
ROUNDING = 2e-3  # by which one frame's code may differ with the prediction that it was sought near


class Estimator:
    """`delay` is the seconds from a frame's stamp to when its command starts to act.

    The attribute of that name is in nanoseconds, and may be changed between frames.
    A family's task code follows the rig; without `adapt`, only during a probe.
    """

    def __init__(
        self, bundle: Bundle, device: str = "auto", delay: float = 0, adapt: bool = True
    ) -> None:
        if not 0 <= delay <= MAX_DELAY:
            raise InputError(f"the delay must be from 0 to {MAX_DELAY} seconds, not {delay}")
        manifest = bundle.manifest
        self._settings, self._size = manifest.latent, manifest.latent.code_size
        self._period, self.delay = round(manifest.period * SECOND), round(delay * SECOND)
        self.stabiliser = open_stabiliser(manifest.view, bundle.reference)
        self.encoder = fastest_encoder(bundle.encoder, manifest.view, bundle.reference, device)
        self.device = self.encoder.device
        remembered = 8 * (MAX_GAP + round(MAX_DELAY / manifest.period))
        self._history = History(manifest.actuators, remembered)
        self._filter = Filter(bundle, self._history)
        self._freeze = Freeze(self.stabiliser.seen.shape, NOTICEABLE * self._settings.max_jump)
        self._motors = MotorCheck(manifest, self._filter)
        self.adapter = Adapter(bundle, self._history) if manifest.family else None
        self.adapt, self._own_code = adapt, manifest.task_code
        region = manifest.region
        self._region = region and (np.array(region.normals), np.array(region.offsets))
        self.reset()
        for step in range(3):  # the first calls compile and allocate
            self.update(bundle.reference, step * self._period)
        self.reset()

    def reset(self) -> None:
        self.skipped = 0  # frames that came out of order or too soon
        self.stabiliser.set_warp(None)
        self._history.clear()
        self._probing = self._driven = False
        self.task_code: list[float] | None = None
        if self.adapter:
            self.adapter.reset()
            self._set_code(self._own_code)
        self.restart()

    def hold_code(self, task_code: list[float]) -> None:
        """Use a recorded task code, and infer none from now on."""
        if len(task_code) == len(self._own_code):
            self.adapter = None
            self._set_code(task_code)

    def restart(self) -> None:
        """Forget the frames so far, because the next one's stamp is on another clock."""
        self.newest: int | None = None
        self._last: Latent | None = None  # from the last frame that was explained
        self._moving = False  # whether `_last` has a measured velocity
        self._code: Floats = np.zeros(self._size)
        self._freeze.reset()

    def resume(self, latent: Latent) -> None:
        """Go on from a recorded latent, in place of the frames that led to it."""
        self.newest, self._last, self._moving = latent.stamp, latent, latent.surprise > 0
        self._motors.reset(latent.state)
        self.stabiliser.set_warp(np.reshape(latent.warp, (3, 3)) if latent.warp else None)

    def applied(self, command: Command) -> None:
        """Note what the actuator was really told."""
        self._history.add(command)
        # Otherwise a hand may be moving it.
        self._driven = command.reason in (*reasons.PLANNED, reasons.PROBE)
        probing, self._probing = self._probing, command.reason == reasons.PROBE
        if self.adapter and self._probing and not probing:
            self.adapter.forget()

    def update(self, frame: Image, stamp: int) -> Latent | None:
        """The state at this frame, or None for one that follows the last too closely."""
        if self.newest is not None and stamp - self.newest < MIN_GAP * self._period:
            if self.newest - stamp <= MAX_GAP * self._period:
                self.skipped += 1
                return None
            self.restart()  # the clock jumped back
        last, self._history.delay = self._last, self.delay
        if last is not None and stamp - last.stamp > (MAX_GAP + 0.5) * self._period:
            last = None
        state = self._filter.predict(last.state, last.stamp, stamp) if last else None
        code, fault = self._see(frame, stamp, state)
        state = self._filter.start(code, stamp) if state is None else state
        surprise, fault = self._fuse(last, stamp, state, code, fault)
        warp = self.stabiliser.warp
        latent = Latent(
            stamp,
            state,
            explained=fault in ("", *reasons.ALARMS),
            surprise=surprise,
            applied=self._history.newest,
            ahead=self._filter.predict(state, stamp, stamp + self.delay) if self.delay else None,
            delay=self.delay,
            fault=fault,
            previous=self.newest,
            warp=None if warp is None else warp.ravel().tolist(),
            task_code=self.task_code,
            outside_family=bool(self.adapter and self.adapter.outside),
        )
        self.newest = stamp
        if latent.explained:
            self._last, self._moving = latent, last is not None
            learning = self._probing or (self.adapt and self._driven)
            if self.adapter and learning and self.adapter.observe(stamp, code):
                self._set_code(self.adapter.code.tolist())
        return latent

    def _set_code(self, task_code: list[float]) -> None:
        self.task_code = task_code
        self._filter.set_code(np.array(task_code, np.float32))

    def _see(self, frame: Image, stamp: int, expected: Floats | None) -> tuple[Floats, str]:
        """The frame's code, and any reason not to believe it."""
        span = SEARCH_EVERY * self._period
        small = self.stabiliser(frame, self.newest is None or stamp // span != self.newest // span)
        frames = self.encoder.frames
        frames[:-1] = small if expected is None else frames[1:]
        frames[-1] = small
        code, evidence = self.encoder(None if expected is None else expected[: self._size])
        if self.stabiliser.lost:
            return code, reasons.WRONG_VIEW
        return code, "" if self._settings.believes(evidence) else reasons.UNEXPLAINED

    def _fuse(
        self, last: Latent | None, stamp: int, state: Floats, code: Floats, fault: str
    ) -> tuple[float, str]:
        """Correct the predicted `state`, and return the frame's surprise and any fault."""
        error = code - state[: len(code)]
        surprise = math.hypot(*error.tolist())
        moved, self._code = math.dist(code, self._code) > ROUNDING, code
        if self._freeze(self.stabiliser.seen, surprise, moved):
            fault = fault or reasons.FROZEN
        if fault or last is None:
            return surprise, fault
        elapsed = stamp - last.stamp
        if not surprise <= self._settings.max_jump * max(1, round(elapsed / self._period)):
            return surprise, reasons.UNEXPLAINED
        doubt = self._settings.doubt(self.encoder.noise.tolist())
        self._filter.correct(state, error, elapsed, self._moving, doubt)
        if not self._moving:
            self._motors.reset(state)
        else:
            action = state[2 * len(code) :]
            fault = self._motors(code, error, action, (last.stamp, stamp), doubt)
        if self._region and (self._region[0].dot(state[: len(code)]) > self._region[1]).any():
            fault = fault or reasons.OUTSIDE
        return surprise, fault
