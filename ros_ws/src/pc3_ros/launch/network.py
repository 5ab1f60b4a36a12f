"""The environment that keeps a graph's traffic on this machine, unless PC3_NETWORK=open."""

import os
from importlib.metadata import distributions
from pathlib import Path

from pc3.support.errors import InputError
from pc3.support.files import shipped

FAST_DDS = "rmw_fastrtps_cpp", "rmw_fastrtps_dynamic_cpp"
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
PROFILES = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
SHARED_MEMORY, FRAMES, COMMANDS = "fastdds.xml", "local_frames.xml", "local_commands.xml"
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
        return {} if frames else _without_shared_memory()
    if middleware not in FAST_DDS:  # this only hides it, so the command node will not arm
        return {RANGE: "LOCALHOST", **NO_PEERS}
    return _only(SHARED_MEMORY if _shared_memory_chosen() else FRAMES if frames else COMMANDS)


def _without_shared_memory() -> dict[str, str]:
    name = "FASTDDS_BUILTIN_TRANSPORTS"
    return {name: os.environ.get(name) or "UDPv4"}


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
