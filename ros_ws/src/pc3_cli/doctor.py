"""`pc3 doctor`."""

from collections.abc import Iterator
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from pc3 import names
from pc3.support.errors import Pc3Error
from pc3_cli.consent import ask_consent
from pc3_cli.options import BackendOption, DeviceOption, Json

if TYPE_CHECKING:
    from pc3.control.controller import Controller
    from pc3.hardware.checkup import Finding
    from pc3_ros.clients.doctor import Doctor

CLOSE_ENOUGH = 0.01  # seconds between the measured delay and the hardware file's


def doctor(
    *,
    model: str | None = None,
    hardware: Path | None = None,
    image: str = names.IMAGE,
    namespace: str = "/",
    seconds: Annotated[float, Parameter(validator=validators.Number(gte=0.5, lte=600))] = 3,
    pulse: bool = False,
    yes: bool = False,
    device: DeviceOption = "auto",
    backend: BackendOption = "auto",
    json: Json = False,
) -> int:
    """Check a live camera, and a model against it, and say what to change. Exits with 1 if any.

    Args:
        model: A bundle's folder or a shipped model's name, to check the view and the speed too.
        hardware: A hardware file, to check against the model and the measured delay.
        image: The camera's topic, raw or compressed.
        namespace: Of the nodes: /sim for a simulation.
        seconds: How long to watch the camera.
        pulse: Measure the loop's delay. This moves the rig a little, so it asks first.
        yes: Consent to that without being asked.
    """
    from pc3 import Controller
    from pc3.control.safety.limits import Hardware

    declared = Hardware.load(hardware).delay if hardware else None
    controller = Controller.load(model, device, backend, hardware=hardware) if model else None
    declared = declared or (controller.manifest.delay if controller else None)
    if pulse and not yes:
        ask_consent("The pulse drives the motor at 30% of its limit for 0.12 s each way", "--pulse")

    from pc3_ros.clients.doctor import Doctor
    from pc3_ros.clients.visit import visit

    findings = []
    with visit("doctor", namespace, image) as visitor:
        for finding in _examine(Doctor(visitor), controller, seconds, pulse, declared):
            findings.append(finding)
            if not json:
                print(f"{'ok ' if finding.ok else 'FIX'}  {finding.check:<10}  {finding.detail}")
                if finding.advice:
                    print(f"{'':17}{finding.advice}")
    healthy = all(finding.ok for finding in findings)
    if json:
        print(dumps({"ok": healthy, "findings": [finding._asdict() for finding in findings]}))
    return 0 if healthy else 1


def _examine(
    visitor: "Doctor",
    controller: "Controller | None",
    seconds: float,
    pulse: bool,
    declared: float | None,
) -> Iterator["Finding"]:
    from pc3.hardware import checkup

    yield from visitor.watch(seconds)
    if visitor.frames:
        period = controller.period if controller else None
        yield from checkup.check_rate(visitor.arrivals, period, visitor.numbers)
        yield from checkup.check_stamps(visitor.stamps, visitor.arrivals)
    if controller:
        if visitor.frames:
            yield from checkup.check_view(controller, visitor.frames)
        yield from checkup.check_speed(controller)
    if pulse and visitor.frames:
        try:
            delay = visitor.measure_delay()
        except Pc3Error as error:
            yield checkup.Finding("delay", False, str(error))
        else:
            wrong = abs(delay - (declared or 0)) > CLOSE_ENOUGH
            advice = f"put `delay: {delay}` in the hardware file" * wrong
            yield checkup.Finding("delay", not wrong, f"{1e3 * delay:.0f} ms", advice)
