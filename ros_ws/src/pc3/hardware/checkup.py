"""What `pc3 doctor` makes of a few seconds of a camera, and of a model on this machine."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pc3.control.camera_clock import BELIEVABLE
from pc3.control.commander import SLOW_CAMERA, STALE
from pc3.control.controller import Controller
from pc3.control.safety import reasons
from pc3.control.signals import SECOND, Latent
from pc3.support.arrays import Image
from pc3.support.errors import InputError
from pc3.vision.stabiliser import view_shift

SLOWEST = 25  # frames a second that a swing-up needs
SOLVES = 200
DELIVERED = 0.99  # of the frames that are published


class Finding(NamedTuple):
    check: str
    ok: bool
    detail: str
    advice: str = ""


def _finding(check: str, detail: str, advice: str) -> Finding:
    return Finding(check, not advice, detail, advice)


def check_delivery(numbers: Sequence[int], remedy: str) -> Iterator[Finding]:
    """`numbers` are the publisher's own count, for each frame that arrived."""
    sent = numbers[-1] - numbers[0] + 1
    advice = remedy if len(numbers) < min(DELIVERED * sent, sent - 1) else ""
    yield _finding("delivery", f"{len(numbers)} of {sent} published frames arrived", advice)


def check_rate(
    arrivals: Sequence[int], period: float | None, numbers: Sequence[int] = ()
) -> Iterator[Finding]:
    """With the publisher's `numbers`, frames that were lost on the way do not count against it."""
    gaps = np.diff(arrivals) / SECOND / (np.diff(numbers) if len(numbers) else 1)
    rate, needed = 1 / gaps.mean(), 1 / period if period else SLOWEST
    advice = ""
    if rate < 0.95 * needed:
        lost = (
            np.percentile(gaps, 20) < SLOW_CAMERA / needed
            and np.percentile(gaps, 90) > 1.7 / needed
        )
        advice = f"{needed:.0f} are needed: " + (
            "frames are being lost; use a smaller or compressed picture"
            if lost
            else "raise the camera's rate, and fix its exposure, since low light slows it down"
        )
    elif gaps.max() > STALE / needed:
        advice = "such a gap stops the controller; look for what stalls the camera or the machine"
    yield _finding(
        "rate", f"{rate:.1f} frames a second, longest gap {1e3 * gaps.max():.0f} ms", advice
    )


def check_stamps(stamps: Sequence[int], arrivals: Sequence[int]) -> Iterator[Finding]:
    age = np.median(np.subtract(arrivals, stamps))
    backwards = int((np.diff(stamps) <= 0).sum())
    detail = f"{abs(age) / 1e6:.0f} ms {'before' if age >= 0 else 'after'} arrival"
    advice = ""
    if not any(stamps):
        detail, advice = "all zero", "have the driver stamp its frames"
    elif not BELIEVABLE[0] <= age < BELIEVABLE[1]:
        advice = "set the driver's clock right, or shorten its queue if the frames are really late"
    if advice:
        advice += "; until then the time of arrival is used, which jitters more"
    elif backwards:
        detail += f", and {backwards} do not advance"
        advice = "those frames are dropped; stamp with the system clock, and publish from one node"
    yield _finding("stamps", detail, advice)


def check_view(controller: Controller, frames: Sequence[Image]) -> Iterator[Finding]:
    estimator, faults = controller.estimator, []
    try:
        for frame in frames:
            estimator.restart()
            latent = estimator.update(frame, 0)
            faults += [latent.fault] if latent and latent.fault else []
    except InputError as error:
        yield _finding("view", str(error), "set the camera to a size of the trained shape")
        return
    stabiliser = estimator.stabiliser
    shift = view_shift(controller.manifest.view, stabiliser.warp)
    detail = f"moved by {shift:.1%}, with {stabiliser.brightness:.0%} of the trained light"
    advice = ""
    if len(faults) > len(frames) / 4:
        detail = max(faults, key=faults.count)
        advice = "clear the view of the rig's moving parts, or train again"
        if detail == reasons.WRONG_VIEW:
            advice = "aim and light the camera as in the model's goal.png, or train again"
    elif shift > 0.04:
        advice = "that is near the limit; aim the camera as in the model's goal.png"
    elif not 0.6 < stabiliser.brightness < 1.4:
        advice = "set the exposure so that the picture is as bright as the model's goal.png"
    yield _finding("view", detail, advice)


def check_speed(controller: Controller) -> Iterator[Finding]:
    """Solve from the model's own sample states, so that the rig need not move."""
    planner, period, states = controller.planner, controller.period, controller.bundle.samples
    yield _finding(
        "device", f"encoding on {controller.estimator.device}, planning with {planner.backend}", ""
    )
    seconds: list[float] = []
    while len(seconds) < SOLVES and sum(seconds) < 2:
        began = time.perf_counter()
        planner.plan(Latent(0, states[len(seconds) % len(states)], True, 0, None))
        seconds.append(time.perf_counter() - began)
    median, worst = np.percentile(seconds, [50, 99])
    detail = (
        f"{1e3 * median:.2f} ms median, {1e3 * worst:.2f} ms p99, of a {1e3 * period:g} ms period"
    )
    slow = worst > period / 2
    yield _finding(
        "solve time", detail, "lower the planner's starts, iterations or horizon" * int(slow)
    )
