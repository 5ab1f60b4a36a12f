"""The environment that keeps a graph's traffic on this machine, unless PC3_NETWORK=open."""

import os
import shlex
from importlib.metadata import distributions
from pathlib import Path

from pc3.support.errors import InputError
from pc3.support.files import shipped

FAST_DDS = "rmw_fastrtps_cpp", "rmw_fastrtps_dynamic_cpp"
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
PROFILES = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
SHARED_MEMORY, FRAMES, COMMANDS = "fastdds.xml", "local_frames.xml", "local_commands.xml"
ROOMY = "DEFAULT?sockets_size=16MB"  # the shared memory is twice that: five frames at 1080p
NO_PEERS = dict.fromkeys(
    ["ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE", "FASTDDS_ENVIRONMENT_FILE"], ""
)


def is_open() -> bool:
    """Whether the user has taken charge of who can reach the nodes."""
    value = os.environ.get("PC3_NETWORK", "")
    if value not in ("", "open"):
        raise InputError(f"PC3_NETWORK must be open or empty, not {value!r}")
    return bool(value)


def shared_memory_only() -> dict[str, str]:
    """No socket is opened. Only programs with the same settings can see the nodes."""
    return {} if is_open() else {"RMW_IMPLEMENTATION": FAST_DDS[0], **_only(SHARED_MEMORY)}


def this_host_only(middleware: str, frames: bool) -> dict[str, str]:
    """Every ROS program on this host can see the process, as a camera's driver must.

    Only a process that handles `frames` gets shared memory, where a frozen peer can stall it.
    """
    if is_open():
        return _transports(ROOMY if frames else "UDPv4")
    if middleware not in FAST_DDS:  # this only hides it, so the command node will not arm
        return {RANGE: "LOCALHOST", **NO_PEERS}
    return _only(SHARED_MEMORY if _shared_memory_chosen() else FRAMES if frames else COMMANDS)


def driver_environment() -> dict[str, str]:
    """For a camera's driver. With Fast DDS's own 512 kB of shared memory, it loses most frames."""
    return this_host_only(os.environ.get("RMW_IMPLEMENTATION") or FAST_DDS[0], frames=True)


def driver_exports() -> str:
    """The same, as a line for the shell that starts the driver."""
    settings = (f"{name}={value}" for name, value in driver_environment().items() if value)
    return shlex.join(["export", *settings])


def _transports(default: str) -> dict[str, str]:
    """Or the user's choice. What was exported for a driver is not one for the command path."""
    chosen = os.environ.get(name := "FASTDDS_BUILTIN_TRANSPORTS", "")
    return {name: default if chosen in ("", ROOMY) else chosen}


def _shared_memory_chosen() -> bool:
    """By a simulation, or by a user who exported the same, perhaps with a copy of the profile."""
    paths = [Path(os.environ.get(name, "")) for name in PROFILES]
    return os.environ.get(RANGE) == "SYSTEM_DEFAULT" and any(
        path.is_file() and path.read_bytes() == _profile(SHARED_MEMORY).read_bytes()
        for path in paths
    )


def _only(profile: str) -> dict[str, str]:
    """Fast DDS uses that profile's transports and no others."""
    path = str(_profile(profile))
    return {
        PROFILES[0]: path,
        PROFILES[1]: "" if _is_after_jazzy() else path,  # later releases warn about this name
        "SKIP_DEFAULT_XML_FILE": "1",
        RANGE: "SYSTEM_DEFAULT",  # LOCALHOST adds shared memory, and UDP on every interface
        "ROS_LOCALHOST_ONLY": "0",
        **NO_PEERS,
    }


def _profile(name: str) -> Path:
    if not (path := shipped("config") / name).is_file():  # Fast DDS would fall back to multicast
        raise InputError(f"the Fast DDS profile {path} is missing; install again")
    return path


def _is_after_jazzy() -> bool:
    found = next(iter(distributions(name="rclpy")), None)
    return found is not None and int(found.version.split(".")[0]) >= 9
