"""`pc3 run`."""

from json import dumps
from pathlib import Path

from pc3.errors import InputError
from pc3_cli.options import BackendOption, DeviceOption, Json, Model, Seed


def run(
    rig: str,
    /,
    *,
    model: Model = None,
    seed: Seed = 0,
    device: DeviceOption = "auto",
    backend: BackendOption = "auto",
    lockstep: bool = False,
    composed: bool = False,
    animation: Path | None = None,
    json: Json = False,
) -> int:
    """Run one live, scored episode through the ROS nodes. Exits with 1 if it fails.

    Args:
        rig: A shipped rig's name, or a rig file.
        seed: Fixes the start state and the sensor noise.
        lockstep: Make the simulator wait for the controller at each frame.
        composed: Run the encoder, planner and command nodes in one process.
        animation: Save the first seconds as this .gif file.
    """
    from pc3.bundle import Bundle
    from pc3.plants.rig import check_model_fits, load_rig

    settings = load_rig(rig)
    model = settings.name if model is None else model
    check_model_fits(settings, Bundle.load(model).manifest)
    if animation:
        if animation.suffix.lower() != ".gif":
            raise InputError(f"the animation must be a .gif file, not {animation}")
        animation.parent.mkdir(parents=True, exist_ok=True)

    import mujoco  # noqa: F401  (a missing extra is explained here, not in a node's log)
    import rclpy  # noqa: F401
    from rich.console import Console

    from pc3_ros.graph import Simulation
    from pc3_ros.runner import run_episode

    simulation = Simulation(rig, model, device, backend, seed, lockstep, composed, episode=True)
    waiting = f"running {settings.success.until:g} s of {settings.name} (a first run compiles)"
    with Console(stderr=True).status(waiting, refresh_per_second=2):
        result = run_episode(simulation.nodes(animation=str(animation or "")))
    if json:
        print(dumps(result))
    else:
        latency = result["latency_ms"]
        chosen = result["diagnostics"].get("planner_node", {}).get("backend", backend)
        print(f"{settings.name}, seed {seed}: {result['outcome']} (back end: {chosen})")
        print(
            f"frame to command: {latency['p50']} ms median, {latency['p99']} ms p99; "
            f"{result['missed_deadlines']} of {result['frames']} deadlines missed"
        )
        for cause in result["stops"]:
            print(f"stopped once, and armed again: {cause}")
        if animation:
            print(f"animation: {animation}")
    return 0 if result["success_rate"] else 1
