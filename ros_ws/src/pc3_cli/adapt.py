"""`pc3 adapt`."""

from contextlib import closing
from dataclasses import replace
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING

from pc3 import names
from pc3.support.errors import InputError, Pc3Error
from pc3_cli.consent import ask_consent
from pc3_cli.options import Json, Namespace, Seed, Yes, assumed_delay

if TYPE_CHECKING:
    from pc3.bundle.bundle import Bundle
    from pc3.control.signals import Latent


def adapt(
    rig: str | None = None,
    /,
    *,
    model: str | None = None,
    out: Path | None = None,
    namespace: Namespace = "/",
    seed: Seed = 0,
    yes: Yes = False,
    overwrite: bool = False,
    json: Json = False,
) -> int:
    """Find which rig of a model's family this is, with a 3 s probe. Exits with 1 if it is none.

    Args:
        rig: A simulated rig's name or file. Without one, the running nodes probe and adapt.
        model: For a simulated rig: a family's model; <rig>-family by default.
        out: Also save a copy of the model that starts from the task code found.
        overwrite: Replace a bundle that is already there.
    """
    from pc3.bundle.bundle import check_destination
    from pc3.control.safety.reasons import STRANGER
    from pc3.support.progress import waiting

    if out:
        check_destination(out, overwrite)
    if rig:
        with waiting("probing"):
            bundle, latent = _simulated(rig, model, seed)
        before: object = bundle.manifest.task_code
    elif model:
        raise InputError("--model is for a simulated rig; running nodes adapt their own")
    else:
        bundle, first, latent = _live(namespace, yes)
        before = first.task_code
    if latent.task_code == before:
        raise Pc3Error("the probe showed nothing: is the drive on, and the rig clear of its stops?")
    if json:
        print(dumps({"task_code": latent.task_code, "outside_family": latent.outside_family}))
    else:
        print("task code:", *(f"{number:.3f}" for number in latent.task_code or ()))
    if latent.outside_family:
        raise Pc3Error(f"{STRANGER}: check its drive, or train a family that includes it")
    if out:
        manifest = bundle.manifest.model_copy(update={"task_code": latent.task_code})
        replace(bundle, manifest=manifest).save(out, overwrite)
        if not json:
            print(f"wrote {out}")
    return 0


def _simulated(name: str, model: str | None, seed: int) -> tuple["Bundle", "Latent"]:
    from pc3 import Controller
    from pc3.analysis.evaluate import episode
    from pc3.bundle.bundle import Bundle
    from pc3.control.adaptation.nudges import PROBE
    from pc3.sim.rig_file import load_rig
    from pc3.sim.task import check_model_fits

    rig = load_rig(name)
    bundle = Bundle.load(model or f"{rig.name}-family")
    bundle.manifest.check_family()
    check_model_fits(rig, bundle.manifest)
    delay = assumed_delay(None, bundle.manifest.delay, rig.disturbances.delay)
    controller = Controller(bundle, "cpu", delay=delay)
    with closing(rig.open()) as plant:
        for step, _ in enumerate(episode(plant, controller, seed, 2 * PROBE.seconds)):
            if not step:
                controller.probe()
            if not controller.probing:
                break
    if (cause := controller.commander.stopped or controller.fault) or not controller.latent:
        raise Pc3Error(f"the probe was cut short: {cause}")
    return bundle, controller.latent


def _live(namespace: str, yes: bool) -> tuple["Bundle", "Latent", "Latent"]:
    from pc3.bundle.bundle import Bundle
    from pc3.control.adaptation.nudges import PROBE

    if not yes:
        size = f"{max(PROBE.levels):.0%} of its limit for {PROBE.seconds:.1f} s"
        ask_consent(f"The probe drives the motor to and fro at up to {size}", "the probe")

    from pc3.support.progress import waiting
    from pc3_ros.clients.probing import probe, running_model
    from pc3_ros.clients.visit import visit

    with waiting("probing"), visit("adapt", namespace, names.IMAGE) as visitor:
        running = running_model(visitor)
        bundle = Bundle.load(running.model)
        bundle.manifest.check_family()
        if bundle.manifest.digest != running.digest:
            raise InputError(f"{running.model} has changed since the nodes loaded it")
        return bundle, *probe(visitor)
