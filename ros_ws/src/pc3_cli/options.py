"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from pc3.support.choices import Backend, Device, Method

Seed = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**31))]
Model = Annotated[
    str | None,
    Parameter(help="A bundle's folder or a shipped model's name; the rig's own by default."),
]
DeviceOption = Annotated[Device, Parameter(help="Where the networks run.")]
TrainingDevice = Annotated[
    Literal["cpu", "cuda"] | None, Parameter(help="Where the dynamics are fitted; cpu by default.")
]
BackendOption = Annotated[Backend, Parameter(help="What computes the planner's dynamics.")]
PlannerOption = Annotated[
    Method | None, Parameter(help="How plans are found; by default as the model says.")
]
Delay = Annotated[
    float | None,
    Parameter(
        help="Seconds of loop delay; by default the longer of the model's and the rig file's."
    ),
]
ImageTopic = Annotated[str | None, Parameter(help="The bag's camera, if it has several.")]
CommandTopic = Annotated[
    str | None,
    Parameter(help="The bag's commands: a topic, then any fields, as in /cmd_vel.linear.x"),
]
Image = Annotated[str, Parameter(help="The camera's topic, raw or compressed.")]
Namespace = Annotated[str, Parameter(help="Of the nodes: /sim for a simulation.")]
Region = Annotated[
    tuple[int, int, int, int] | None,
    Parameter(help="X Y W H: the box of the picture, in pixels, that the cart must stay inside."),
]
NoEndStops = Annotated[bool, Parameter(help="Nothing can hit a stop, so no region is needed.")]
RecipeFile = Annotated[
    Path | None, Parameter(help="A YAML file of recipe keys, such as the cost's weights.")
]
Seconds = Annotated[float | None, Parameter(validator=validators.Number(gte=1, lte=3600))]
Yes = Annotated[bool, Parameter(help="Move the rig without asking first.")]
Json = Annotated[bool, Parameter(help="Print one JSON object instead of text.")]
Jobs = Annotated[
    int | None,
    Parameter(
        help="Processes that simulate; by default one a core, up to 4.",
        validator=validators.Number(gte=1, lte=256),
    ),
]


def job_count(jobs: int | None) -> int:
    from joblib import cpu_count

    return jobs or min(cpu_count(), 4)


def assumed_delay(given: float | None, measured: float | None, simulated: float) -> float:
    return max(measured or 0, simulated) if given is None else given
