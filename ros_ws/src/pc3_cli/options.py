"""Options that several commands share."""

from typing import Annotated

from cyclopts import Parameter, validators

from pc3.choices import Backend, Device

Seed = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**31))]
Model = Annotated[
    str | None,
    Parameter(help="A bundle's folder or a shipped model's name; the rig's own by default."),
]
DeviceOption = Annotated[Device, Parameter(help="Where the networks run.")]
BackendOption = Annotated[Backend, Parameter(help="What computes the planner's dynamics.")]
Delay = Annotated[
    float | None,
    Parameter(help="Seconds of loop delay to allow for; by default the rig file's."),
]
ImageTopic = Annotated[str | None, Parameter(help="The bag's camera, if it has several.")]
CommandTopic = Annotated[str | None, Parameter(help="The bag's commands, if it has several.")]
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
