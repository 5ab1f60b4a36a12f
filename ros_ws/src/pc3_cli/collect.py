"""`pc3 collect`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from pc3 import names
from pc3.support.errors import InputError
from pc3_cli import rig_access
from pc3_cli.options import Image, Namespace, NoEndStops, Region, Seconds, Seed, Yes


def collect(
    task: str | None = None,
    /,
    *,
    out: Path | None = None,
    goal: Path | None = None,
    region: Region = None,
    no_end_stops: NoEndStops = False,
    model: str | None = None,
    seconds: Seconds = None,
    countdown: Annotated[float, Parameter(validator=validators.Number(gte=0, lte=600))] = 10,
    image: Image = names.IMAGE,
    namespace: Namespace = "/",
    seed: Seed | None = None,
    yes: Yes = False,
) -> None:
    """Take a rig's goal picture, or move the rig and record a bag to train on.

    Args:
        task: A simulated task, in lock-step. Leave it out for the rig that is running on ROS.
        out: A new folder for the bag.
        goal: Take the goal picture and save it as this new .png file.
        model: Explore with this model, in its region, in place of random pushes.
        seconds: How long to record: 45, or 40 with a model.
        countdown: Seconds in which to reach the rig and hold it up, before that picture.
        seed: Fixes the pushes; by default they differ each time.
    """
    from secrets import randbits

    from pc3.bags.writer import check_destination
    from pc3.bundle.bundle import Bundle
    from pc3.bundle.manifest import scaled
    from pc3.training.config import Recipe

    if not (out or goal):
        raise InputError("give --goal FILE.png to take the goal picture, or --out BAG to record")
    if goal and goal.suffix.lower() != ".png":
        raise InputError(f"the goal picture must be a .png file, not {goal}")
    if goal and goal.exists():
        raise InputError(f"{goal} exists, and a goal picture is never overwritten")
    if goal and out and not task:
        raise InputError("take the goal picture first, and record once your hands are clear")
    settings, bundle = rig_access.simulated(task), Bundle.load(model) if model else None
    if out:
        check_destination(out)
        kept = None if region or no_end_stops else bundle and bundle.manifest.region
        box = kept.box if kept else rig_access.region_for(region, no_end_stops, settings)
    seed = randbits(20) if seed is None else seed
    with rig_access.open_bench(settings, namespace, image, seed) as bench:
        if goal:
            rig_access.take_goal(bench, goal, 0 if task else countdown)
            print(f"wrote {goal}")
        if out:
            from pc3.collect.collector import Collector
            from pc3.collect.rig import record

            if bundle and kept:
                box = scaled(kept.box, bench.photograph().shape[1] / bundle.manifest.view.width)
            seconds = seconds or (Recipe().later_seconds if bundle else Recipe().first_seconds)
            rig_access.confirm(bench, out, seconds, yes or bool(task))
            collector = Collector(bench.loop(), box, seed, bench.live)
            explorer = record(bench, collector, out, seconds, bundle)
            near = f", {explorer.held:.0f} s of them near the goal" if explorer else ""
            print(f"wrote {out}: {bench.seconds:.0f} s{near}")
