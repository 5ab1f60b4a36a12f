"""The entry point. Commands import their libraries when they run, so that help is quick."""

import logging
import sys
from collections.abc import Sequence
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
    version=lambda: version("pc3_ros"),
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
app.command(run.run)
app.command(evaluate.evaluate, name="eval")
app.command(track.track)
app.command(collect.collect)
app.command(train.train)
app.command(learn.learn)
app.command(adapt.adapt)
app.command(replay.replay)
app.command(report.report)
app.command(tune.tune)
app.command(tradeoff.tradeoff)
app.command(doctor.doctor)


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
