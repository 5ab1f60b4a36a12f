"""A recorded run as a regression test."""

import os
from typing import Any

from pc3.bags.recording import Recording
from pc3.replay.replay import Result, replay


def assert_replays(
    bag: str | os.PathLike[str],
    model: str | os.PathLike[str] | None = None,
    *,
    image_topic: str | None = None,
    command_topic: str | None = None,
    **options: Any,
) -> Result:
    """Fail, naming the frame and the stage, unless the controller still does what `bag` shows.

    `options` are `tolerance`, `device`, `backend` and `delay`, as for `pc3 replay --check`.
    """
    __tracebackhide__ = True
    with Recording(bag, image_topic, command_topic) as recording:
        result = replay(recording, model, **options)
    if result.failure:
        raise AssertionError(f"{os.fspath(bag)}: {result.failure}")
    return result
