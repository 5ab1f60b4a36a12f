"""What a bag from `pc3 collect` holds: frames, applied commands, limits and the region."""

from typing import Any

from pc3 import names
from pc3.bags.types import serialise, writer
from pc3.bags.writer import Entry
from pc3.bundle.manifest import Box, Loop
from pc3.control.settings import Settings


def entry(topic: str, time: int, message: Any) -> Entry:
    return Entry(f"/{topic.lstrip('/')}", message.__msgtype__, time, serialise(message))


def own_entry(topic: str, time: int, message: Any) -> Entry:
    """Under the prefix that keeps a bag from moving a rig when it is played."""
    return entry(f"{names.RECORDED}/{topic}", time, message)


def first_entry(loop: Loop, region: Box | None, time: int) -> Entry:
    settings = Settings(
        role="command", model="", digest="", actuators=loop.actuators, region=region
    )
    return own_entry(names.SETTINGS, time, writer.settings(settings))
