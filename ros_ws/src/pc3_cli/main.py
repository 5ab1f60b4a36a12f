"""The entry point. Commands import their libraries when they run, so that help is quick."""

import inspect
import logging
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from pc3.support.errors import Pc3Error, explain_missing_extra
from pc3.support.threads import use_one_thread
from pc3_cli import (
    adapt,
    collect,
    doctor,
    evaluate,
    learn,
    replay,
    report,
    run,
    track,
    tradeoff,
    train,
    tune,
)

app = App(
    name="pc3",
    help="Control a machine from a camera.",
    help_format="plaintext",  # Markdown would take <task> for a tag, and hide it
    version=lambda: version("pc3_ros"),
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
COMMANDS: dict[str, tuple[Callable[..., object], str]] = {  # each with an example's arguments
    "run": (run.run, "cartpole --record out/swing"),
    "eval": (evaluate.evaluate, "hobby --episodes 20"),
    "track": (track.track, "swing.mp4 --out out/tracked"),
    "collect": (collect.collect, "--out out/bag1 --region 65 110 190 28"),
    "train": (train.train, "out/bag1 --goal goal.png --out out/my_rig"),
    "learn": (learn.learn, "--goal goal.png --region 65 110 190 28 --out out/rounds"),
    "adapt": (adapt.adapt, "pendulum --model pendulum-family"),
    "replay": (replay.replay, "out/swing --check"),
    "report": (report.report, "out/swing --out swing.html"),
    "tune": (tune.tune, "cartpole --budget-ms 2"),
    "tradeoff": (tradeoff.tradeoff, "pendulum --out tradeoff.html"),
    "doctor": (doctor.doctor, "--image /image_raw --model out/my_rig --hardware rig.yaml"),
}
for name, (function, example) in COMMANDS.items():
    # The terminal's width decides where an option's help breaks, and not the docstring's.
    function.__doc__ = (inspect.getdoc(function) or "").replace("\n" + 8 * " ", " ")
    summary = function.__doc__.partition("\n")[0]
    app.command(function, name=name, help=f"{summary}\n\nExample: pc3 {name} {example}")


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 the run or a check failed, 2 bad input."""
    use_one_thread()
    logging.basicConfig(format="pc3: %(message)s")
    try:
        with explain_missing_extra():
            return int(app(arguments, exit_on_error=False, print_error=False) or 0)
    except (CycloptsError, Pc3Error, OSError) as error:
        print("pc3:", *str(error).split(), file=sys.stderr)
        return error.exit_status if isinstance(error, Pc3Error) else 2
    except KeyboardInterrupt:
        print("pc3: interrupted", file=sys.stderr)
        return 130
