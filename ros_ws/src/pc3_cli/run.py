"""`pc3 run`."""

import sys
from json import dumps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pc3.support.errors import InputError, Pc3Error
from pc3_cli.options import (
    BackendOption,
    Delay,
    DeviceOption,
    Json,
    Model,
    PlannerOption,
    Seed,
    assumed_delay,
)
from pc3_cli.report import write_report


def run(
    rig: str,
    /,
    *,
    model: Model = None,
    seed: Seed = 0,
    device: DeviceOption = "auto",
    backend: BackendOption = "auto",
    planner: PlannerOption = None,
    delay: Delay = None,
    lockstep: bool = False,
    composed: bool = False,
    animation: Path | None = None,
    record: Path | None = None,
    compress: bool = False,
    jpeg: bool = False,
    report: Path | None = None,
    view: bool = False,
    json: Json = False,
) -> int:
    """Run one live, scored episode through the ROS nodes. Exits with 1 if it fails.

    Args:
        rig: A shipped rig's name, or a rig file.
        seed: Fixes the start state and the sensor noise.
        lockstep: Make the simulator wait for the controller at each frame.
        composed: Run the encoder, planner and command nodes in one process.
        animation: Save the first seconds as this .gif file.
        record: Record the run to this new folder, as a rosbag2.
        compress: Compress that bag, without loss.
        jpeg: Store its frames as JPEG, in a tenth of the room.
        report: Write a report of the run to this .html file.
        view: Watch in MuJoCo's viewer.
    """
    from pc3.bundle.bundle import Bundle
    from pc3.sim.rig_file import load_rig
    from pc3.sim.task import check_model_fits

    settings = load_rig(rig)
    model = settings.name if model is None else model
    manifest = Bundle.load(model).manifest
    check_model_fits(settings, manifest)
    if planner == "policy":
        manifest.check_family()
    if animation:
        if animation.suffix.lower() != ".gif":
            raise InputError(f"the animation must be a .gif file, not {animation}")
        animation.parent.mkdir(parents=True, exist_ok=True)

    if report:
        from pc3.analysis.report.page import check_page

        check_page(report)
    if view:
        from pc3.sim.viewer import check_display

        check_display()
    if record:
        from pc3.bags.writer import check_destination, describe_rate

        check_destination(record)
        packed = compress or bool(settings.disturbances.jpeg)
        print(describe_rate(record, settings.bytes_a_second, packed, jpeg), file=sys.stderr)

    import rclpy  # noqa: F401  (a missing extra is explained here, not in a node's log)

    from pc3.sim.mjcf import load_model
    from pc3.support.progress import waiting
    from pc3_ros.launch.graph import Simulation
    from pc3_ros.launch.runner import run_episode

    load_model(settings)  # and so is what is wrong with the MJCF
    delay = assumed_delay(delay, manifest.delay, settings.disturbances.delay)
    with TemporaryDirectory() as scratch:
        bag = record or (report and Path(scratch, settings.name))
        simulation = Simulation(
            rig,
            model,
            device,
            backend,
            seed,
            lockstep,
            composed,
            True,
            delay,
            str(bag or ""),
            compress,
            view,
            planner or "",
            jpeg=jpeg,
        )
        label = f"running {settings.success.until:g} s of {settings.name} (a first run compiles)"
        with waiting(label):
            result = run_episode(simulation.nodes(animation=str(animation or "")))
        if report and bag:
            write_report(bag, report)
    unfinished = {"failure": f"{bag} was not closed in time, so its end may be lost"}
    failure = bag and result.get("recording", unfinished)["failure"]
    if json:
        print(dumps(result))
    else:
        _summarise(result, f"{settings.name}, seed {seed}", backend)
        for label, path in {"animation": animation, "bag": record, "report": report}.items():
            if path:
                print(f"{label}: {path}")
    if failure:
        raise Pc3Error(failure)
    return 0 if result["success_rate"] else 1


def _summarise(result: dict[str, Any], title: str, backend: str) -> None:
    latency = result["latency_ms"]
    chosen = result["diagnostics"].get("planner_node", {}).get("backend", backend)
    print(f"{title}: {result['outcome']} (back end: {chosen})")
    print(
        f"frame to command: {latency['p50']} ms median, {latency['p99']} ms p99; "
        f"{result['missed_deadlines']} of {result['frames']} deadlines missed"
    )
    for cause in result["stops"]:
        print(f"stopped once, and armed again: {cause}")
    if dropped := result.get("recording", {}).get("dropped"):
        print(f"the recording lacks {dropped} messages, which the disk could not take")
