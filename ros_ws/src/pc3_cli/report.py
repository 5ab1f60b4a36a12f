"""`pc3 report`."""

import sys
from pathlib import Path

from pc3_cli.options import CommandTopic, ImageTopic


def report(
    source: str,
    /,
    *,
    out: Path | None = None,
    model: str | None = None,
    image_topic: ImageTopic = None,
    command_topic: CommandTopic = None,
) -> None:
    """Explain a recorded run or a trained model, in one self-contained HTML file.

    Args:
        source: A bag, a bundle's folder, or a shipped model's name.
        out: The .html file; by default the source's name, in this folder.
        model: Show this model's latents and plans for the bag's frames, and not the recorded ones.
    """
    from pc3.analysis.report.page import check_page, write_page
    from pc3.bundle.bundle import Bundle, is_bundle

    out = out or Path(f"{Path(source).expanduser().resolve().name}.html")
    check_page(out)
    if is_bundle(source):
        from pc3.analysis.report.of_bundle import describe_bundle

        write_page(out, describe_bundle(source, Bundle.load(source)))
    else:
        write_report(Path(source), out, model, image_topic, command_topic)
    print(f"report: {out}")


def write_report(
    bag: Path,
    out: Path,
    model: str | None = None,
    image_topic: str | None = None,
    command_topic: str | None = None,
) -> None:
    from pc3.analysis.report.of_run import describe_run
    from pc3.analysis.report.page import write_page
    from pc3.bags.recording import Recording
    from pc3.support.progress import bar

    with (
        Recording(bag, image_topic, command_topic) as recording,
        bar("report", recording.frames) as advance,
    ):
        write_page(out, describe_run(recording, model, advance))
    for problem in recording.bag.damage:
        print("pc3:", problem, file=sys.stderr)
