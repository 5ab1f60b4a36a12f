"""`pc3 eval`."""

import sys
from functools import partial
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from pc3.support.errors import InputError
from pc3_cli.options import (
    BackendOption,
    Delay,
    DeviceOption,
    Jobs,
    Json,
    Model,
    PlannerOption,
    Seed,
    assumed_delay,
    job_count,
)


def evaluate(
    task: str,
    /,
    *,
    model: Model = None,
    episodes: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=100_000))] = 10,
    seed: Seed = 0,
    device: DeviceOption = "auto",
    backend: BackendOption = "auto",
    planner: PlannerOption = None,
    delay: Delay = None,
    jobs: Jobs = None,
    record: Path | None = None,
    compress: bool = False,
    jpeg: bool = False,
    report: Path | None = None,
    json: Json = False,
) -> None:
    """Score a model on seeded episodes in lock-step, with no ROS.

    Args:
        task: A shipped rig's name, a rig file, paper/<task>, dmc/<domain>-<task> or gym:<ID>.
        episodes: How many to run.
        seed: The first episode's; the rest count up from it.
        record: Record each episode as a rosbag2 in this folder, named seed-N.
        compress: Compress those bags, without loss.
        jpeg: Store their frames as JPEG, in a tenth of the room.
        report: Write a report of each episode to this folder, named seed-N.html.
    """
    from pc3.sim.task import GYM, check_model_fits
    from pc3.sim.tasks import load_task

    rig = load_task(task)
    if model is None and task.startswith(GYM):
        raise InputError(f"give --model: `pc3 learn {task}` makes one")

    from pc3 import Controller
    from pc3.analysis.evaluate import NEAR
    from pc3.analysis.evaluate import evaluate as run_episodes
    from pc3.analysis.score import describe, summarise
    from pc3.bundle.bundle import Bundle

    model, seeds = rig.name if model is None else model, range(seed, seed + episodes)
    bundle = Bundle.load(model)
    bundle = bundle.adjusted(None, {"planner": planner} if planner else None)
    check_model_fits(rig, bundle.manifest)
    controller, files = Controller, None
    if record or report:
        from pc3.analysis.episode_files import EpisodeFiles
        from pc3.bags.recording_controller import RecordingController
        from pc3.bags.writer import describe_rate

        controller, files = RecordingController, EpisodeFiles(model, record, report, compress, jpeg)
        files.check(seeds)
        if record:
            print(describe_rate(record, rig.bytes_a_second, compress, jpeg), file=sys.stderr)
    # Choose once, so that every episode runs on the same back end, already compiled.
    chosen = Controller(bundle, device, backend).planner.backend
    kind, _, place = chosen.partition(":")
    make = partial(
        controller,
        device=place or "cpu",
        backend=kind,
        delay=assumed_delay(delay, bundle.manifest.delay, rig.disturbances.delay),
    )
    outcomes = run_episodes(rig, bundle, seeds, make, job_count(jobs), files)
    summary = summarise(outcomes)
    if json:
        print(dumps({"task": rig.name, "backend": chosen, **summary}))
        return
    for outcome in outcomes:
        print(f"seed {outcome.seed}: {describe(outcome)}")
    print(
        f"{rig.name}: {sum(outcome.success for outcome in outcomes)} of {episodes} succeeded, "
        f"{summary['percent_in_goal']:.1f}% of the time in the goal (back end: {chosen})"
    )
    if any(outcome.from_camera for outcome in outcomes):
        print(
            "judged from the camera, because the environment's info has no in_goal: "
            f"in the goal means that the model's code is within {NEAR} of the goal picture's"
        )
    if "mean_return" in summary:
        print(f"mean return: {summary['mean_return']:.1f}")
    for label, folder in {"bags": record, "reports": report}.items():
        if folder:
            print(f"{label}: {folder}")
