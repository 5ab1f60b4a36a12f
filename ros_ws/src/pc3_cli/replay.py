"""`pc3 replay`."""

import sys
from contextlib import ExitStack
from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from pc3.support.errors import Pc3Error
from pc3_cli.options import BackendOption, CommandTopic, DeviceOption, ImageTopic, Json


def replay(
    bag: Path,
    /,
    *,
    model: str | None = None,
    check: bool = False,
    tolerance: Annotated[float | None, Parameter(validator=validators.Number(gte=0, lte=2))] = None,
    csv: Path | None = None,
    image_topic: ImageTopic = None,
    command_topic: CommandTopic = None,
    delay: float | None = None,
    device: DeviceOption = "auto",
    backend: BackendOption = "auto",
    json: Json = False,
) -> None:
    """Feed a bag through the controller again, with no ROS, and compare the commands.

    Args:
        bag: A rosbag2 folder, or an .mcap, .db3 or .bag file.
        model: A bundle's folder or a shipped model's name; by default the one that was recorded.
        check: Exit with 1, naming the frame and the stage, unless the run is reproduced.
        tolerance: The share of an action's reach by which it may differ; 0.002 by default.
        csv: Write each frame's recorded and replayed command to this new file.
        delay: Seconds from a frame to its command's effect; by default the recorded value.
    """
    from pc3.bags.recording import Recording

    with ExitStack() as stack:
        recording = stack.enter_context(Recording(bag, image_topic, command_topic))

        from pc3.replay.replay import replay as run_again
        from pc3.replay.table import command_table
        from pc3.replay.verdict import TOLERANCE
        from pc3.support.progress import bar

        listener = stack.enter_context(command_table(csv)) if csv else None
        result = run_again(
            recording,
            model,
            check=check,
            tolerance=TOLERANCE if tolerance is None else tolerance,
            device=device,
            backend=backend,
            delay=delay,
            listener=listener,
            on_frame=stack.enter_context(bar("replay", recording.frames)),
        )
    for problem in result.damage:
        print("pc3:", problem, file=sys.stderr)
    if json:
        divergence = result.divergence and result.divergence._asdict()
        print(dumps(asdict(result) | {"divergence": divergence, "matches": not result.failure}))
    else:
        print(result.describe())
    if check and result.failure:
        raise Pc3Error(result.failure)
