"""The environment that keeps a graph's traffic on this machine, unless PC3_NETWORK=open."""

import os
from importlib.metadata import distributions
from pathlib import Path

from pc3.support.errors import InputError
from pc3.support.files import shipped

PROFILES = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
NO_PEERS = {"ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": "", "ROS2_EASY_MODE": ""}


def shared_memory_only() -> dict[str, str]:
    """No socket is opened. Only programs with the same settings can see the nodes."""
    if os.environ.get("PC3_NETWORK") == "open":
        return {}
    return {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        **_profile(),
        "SKIP_DEFAULT_XML_FILE": "1",
        # Any other range makes the middleware add its own UDP transport.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_LOCALHOST_ONLY": "0",
        **NO_PEERS,
    }


def this_host_only() -> dict[str, str]:
    """Every ROS program on this host can see the nodes, as a camera's driver must.

    So can a host that names this one as a static peer.
    """
    closed = shared_memory_only()
    if all(os.environ.get(name, "") == value for name, value in closed.items()):
        return {}  # open, or closed further already
    profile = {} if any(os.environ.get(name) for name in PROFILES) else _profile()
    return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", **profile, **NO_PEERS}


def _profile() -> dict[str, str]:
    profile = str(shipped("config") / "fastdds.xml")
    if not Path(profile).is_file():  # Fast DDS would fall back to multicast
        raise InputError(f"the Fast DDS profile {profile} is missing; install again")
    # The second is its name up to Jazzy. Later releases warn about it.
    return dict(zip(PROFILES, [profile, "" if _is_after_jazzy() else profile], strict=True))


def _is_after_jazzy() -> bool:
    found = next(iter(distributions(name="rclpy")), None)
    return found is not None and int(found.version.split(".")[0]) >= 9
