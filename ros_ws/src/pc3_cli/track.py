"""`pc3 track`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pc3.support.errors import InputError
from pc3_cli.options import ImageTopic, Region


def track(
    source: Path,
    /,
    *,
    out: Path,
    model: Annotated[
        str | None, Parameter(help="Use this model's encoder, and do not look for the parts.")
    ] = None,
    region: Region = None,
    image_topic: ImageTopic = None,
) -> None:
    """Follow a rig's moving parts through a video or a bag, to see whether the view will do.

    Args:
        source: A video file or a bag, in which the rig moves. It needs no commands.
        out: The folder for poses.csv and index.html.
    """
    from pc3.analysis import tracking
    from pc3.analysis.report.of_tracking import Shots, describe_tracking
    from pc3.analysis.report.page import write_page
    from pc3.bags.recording import Recording
    from pc3.bundle.bundle import Bundle
    from pc3.runtime.onnx_graph import shapes
    from pc3.support import progress

    table, page = out / "poses.csv", out / "index.html"
    if model is not None and region:
        raise InputError("--region is for finding the parts, which a model knows: give only one")
    if not next(path for path in [out, *out.absolute().parents] if path.exists()).is_dir():
        raise InputError(f"{out} cannot be a folder, because a file is in its way")
    if taken := next(filter(os.path.lexists, [table, page]), None):
        raise InputError(f"{taken} exists, and is never overwritten; choose another folder")
    bundle = None if model is None else Bundle.load(model)
    if bundle and "centres" not in shapes(bundle.encoder):
        raise InputError(f"the encoder of {model} does not say where the parts are; omit --model")
    with tracking.open_footage(source, image_topic) as footage:
        if bundle:
            tracker = tracking.Tracker.of_model(bundle, footage)
        else:
            with progress.waiting("finding the parts"):
                tracker = tracking.Tracker.surveyed(footage, region)
        shots = Shots(footage.frames, tracking.pixel_aspect(footage))
        poses = tracker.follow(
            progress.track(footage.only_frames(), "track", footage.frames), shots
        )
        for problem in footage.bag.damage if isinstance(footage, Recording) else ():
            print("pc3:", problem, file=sys.stderr)
    tracking.write_poses(table, poses)
    write_page(page, describe_tracking(source.resolve().name, poses, shots, model))
    print(tracking.summary(poses), *tracking.advice(poses, bundle is not None), sep="\n")
    print(f"poses: {table}\npage: {page}")
