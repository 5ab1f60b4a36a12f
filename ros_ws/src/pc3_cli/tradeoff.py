"""`pc3 tradeoff`."""

from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from pc3.support.errors import InputError
from pc3_cli.options import CommandTopic, ImageTopic, Json

if TYPE_CHECKING:
    from pc3.analysis.bottleneck.studies import Study


def tradeoff(
    source: str | None = None,
    /,
    *,
    bag: Path | None = None,
    out: Path = Path("tradeoff.html"),
    points: Annotated[int, Parameter(validator=validators.Number(gte=3, lte=2000))] = 100,
    image_topic: ImageTopic = None,
    command_topic: CommandTopic = None,
    json: Json = False,
) -> None:
    """Plot control cost against the information that a controller keeps of the state.

    Args:
        source: A model, or a YAML file with A, B and Q. Without one, the paper's cart-pole.
        bag: For a model: take the states from this recording, and not from its training.
        out: The .html file.
        points: Values of beta on each curve.
    """
    from pc3.analysis.report.page import check_page, write_page
    from pc3.support.progress import waiting

    check_page(out)
    is_file = bool(source and Path(source).suffix.lower() in (".yaml", ".yml", ".json"))
    if bag and (is_file or not source):
        raise InputError("--bag needs a model, to turn its frames into latents")

    from pc3.analysis.bottleneck import studies
    from pc3.analysis.report.of_compute import describe_studies

    notes, busy = [], waiting("sweeping beta")
    if not source:
        with busy:
            found = studies.paper_studies(points)
    elif is_file:
        from pc3.analysis.bottleneck.systems import System
        from pc3.support.yaml_file import read_yaml

        path = Path(source).expanduser()
        system = System.parse(read_yaml(path), path).gaussian()
        with busy:
            found = [studies.linear_study(path.stem, system, points)]
    else:
        from pc3.analysis.bottleneck.logged import read_latents
        from pc3.bundle.bundle import Bundle

        bundle = Bundle.load(source)
        if bag:
            states, actions = read_latents(bundle, bag, image_topic, command_topic)
        else:
            states, actions = bundle.samples, None
            notes.append("The states are from the model's training. With --bag, they are a run's.")
        with busy:
            found = studies.bundle_studies(bundle, states, actions, points)
    write_page(out, describe_studies(source or "The paper's cart-pole", found, notes))
    if json:
        print(dumps({"studies": [_as_data(study) for study in found]}))
        return
    for study in found:
        _print(study)
    print(f"report: {out}")


def _as_data(study: "Study") -> dict[str, object]:
    from pc3.analysis.bottleneck.curve import knee

    return study._asdict() | {
        "betas": study.betas.tolist(),
        "curve": [point._asdict() for point in study.curve],
        "controllers": {name: point._asdict() for name, point in study.controllers.items()},
        "knee": knee(study.curve),
    }


def _print(study: "Study") -> None:
    from pc3.analysis.bottleneck.curve import knee

    print(f"{study.title}: the best policy uses {study.information:.3g} nats")
    print(f"{'':12}{'I(X;Y)':>8}{'I(Y;U)':>8}  cost above the least")
    rows = {"nothing": study.curve[0], "knee": study.curve[knee(study.curve)]} | study.controllers
    for name, point in rows.items():
        print(f"  {name:<10}{point.kept:8.3f}{point.relevant:8.3f}  {point.best_cost:.3g}")
