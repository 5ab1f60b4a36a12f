"""`pc3 tune`."""

import sys
from contextlib import ExitStack, closing
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from pc3.support.errors import InputError, Pc3Error
from pc3_cli.options import BackendOption, DeviceOption, Json, assumed_delay

if TYPE_CHECKING:
    from pc3.analysis.tuning.tuner import Tuning
    from pc3.bundle.bundle import Bundle
    from pc3.control.safety.limits import Hardware
    from pc3.sim.task import Task

NO_SIMULATOR = (
    "no simulator: the costs are from the learned model, which flatters every setting, and the "
    "times are without a camera's load; give --rig to use one"
)


def tune(
    model: str,
    /,
    *,
    budget_ms: Annotated[float, Parameter(validator=validators.Number(gt=0, lte=10_000))],
    rig: str | None = None,
    out: Path = Path("planner.yaml"),
    seconds: Annotated[float, Parameter(validator=validators.Number(gte=1, lte=3600))] = 150,
    hardware: Path | None = None,
    device: DeviceOption = "auto",
    backend: BackendOption = "auto",
    overwrite: bool = False,
    json: Json = False,
) -> None:
    """Find the cheapest planner setting that controls well in a time budget, on this machine.

    Args:
        model: A bundle's folder or a shipped model's name.
        budget_ms: For one plan, at the 99th percentile.
        rig: A simulated rig to try the settings on; a shipped model's own by default.
        out: The ROS parameter file. The plot goes beside it, as .html.
        seconds: About how long to take.
        hardware: A hardware file, whose limits and delay the controller will have.
        overwrite: Replace a parameter file that is already there.
    """
    from pc3.analysis.report.page import check_page, write_page
    from pc3.bundle.bundle import Bundle
    from pc3.control.safety.limits import load_hardware

    if out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"a parameter file must be a .yaml file, not {out}")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; choose another --out or pass --overwrite")
    check_page(page := out.with_suffix(".html"))
    bundle = Bundle.load(model)
    bundle = bundle.adjusted(limits := load_hardware(hardware, bundle.manifest))
    task = _simulator(model, rig, bundle)
    notes = [] if task else [NO_SIMULATOR]
    for note in notes:
        print("pc3:", note, file=sys.stderr)

    from pc3.analysis.report.of_compute import describe_tuning

    tuning = _search(bundle, limits, task, device, backend, budget_ms, seconds)
    if tuning.untried:
        notes.append(f"the {tuning.untried} heaviest settings were not tried; give more --seconds")
    write_page(page, describe_tuning(model, tuning, notes))
    chosen, fresh = tuning.chosen, tuning.fresh
    held = f"{sum(result.success for result in fresh.results)} of {len(fresh.results)}"
    p99 = tuning.p99_ms
    found = f"{chosen.label}: {p99:.3g} ms at p99, cost {fresh.cost:.4g}, held the goal in {held}"
    if tuning.met:
        named = {"device": device, "backend": backend}
        _write(out, found, chosen.setting | {k: v for k, v in named.items() if v != "auto"})
    if json:
        figures = {"p99_ms": p99, "cost": fresh.cost if fresh.cost < 1e300 else None}
        print(dumps({"met": tuning.met, "setting": chosen.setting, **figures, "notes": notes}))
    else:
        for note in notes[not task :]:
            print("pc3:", note, file=sys.stderr)
        print(f"{found}\nparameters: {out}\n" * tuning.met + f"report: {page}")
    if not tuning.met:
        raise Pc3Error(f"nothing holds the goal within {budget_ms:g} ms; the closest is {found}")


def _simulator(model: str, rig: str | None, bundle: "Bundle") -> "Task | None":
    """A user's own model may share its name with a shipped rig, and not its physics."""
    from importlib.util import find_spec

    from pc3.bundle.bundle import locate
    from pc3.support.files import shipped

    own = bundle.manifest.rig
    if rig is None:
        is_shipped = locate(model).parent == shipped("models")
        if not (is_shipped and (shipped("sim") / f"{own}.yaml").exists() and find_spec("mujoco")):
            return None

    from pc3.sim.rig_file import load_rig
    from pc3.sim.task import check_model_fits

    task = load_rig(rig or own)
    check_model_fits(task, bundle.manifest)
    return task


def _search(
    bundle: "Bundle",
    hardware: "Hardware",
    task: "Task | None",
    device: str,
    backend: str,
    budget: float,
    seconds: float,
) -> "Tuning":
    from pc3.analysis.tuning import arenas, tuner
    from pc3.plan.backends import plain_backend

    make = arenas.Planners(bundle, device, plain_backend(bundle, device, backend))
    with ExitStack() as stack:
        arena: arenas.Arena = arenas.Imagined(bundle)
        if task:
            delay = assumed_delay(
                hardware.delay or None, bundle.manifest.delay, task.disturbances.delay
            )
            arena = stack.enter_context(closing(arenas.Simulated(bundle, task, delay, hardware)))
        return tuner.tune(arena, make, tuner.settings(bool(bundle.family_graphs)), budget, seconds)


def _write(path: Path, comment: str, parameters: dict[str, int | str]) -> None:
    import yaml

    from pc3.support.files import atomic

    text = yaml.safe_dump({"/**/planner_node": {"ros__parameters": parameters}}, sort_keys=False)
    with atomic(path) as scratch:
        scratch.write_text(f"# From `pc3 tune`. {comment}.\n{text}")
