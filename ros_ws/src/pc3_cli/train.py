"""`pc3 train`."""

import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from pc3.support.errors import InputError
from pc3_cli.options import (
    CommandTopic,
    ImageTopic,
    Jobs,
    RecipeFile,
    Region,
    Seed,
    TrainingDevice,
    job_count,
)

if TYPE_CHECKING:
    from pc3.sim.task import Resettable
    from pc3.training.config import Recipe

Preset = Literal["default", "paper"]
NOT_THE_PAPERS = "--preset paper is for the tasks paper/...; for another, set `encoder` in a recipe"


def train(
    *sources: str,
    out: Path | None = None,
    goal: Path | None = None,
    action_limit: list[float] | None = None,
    region: Region = None,
    start: Annotated[str | None, Parameter(name="--from")] = None,
    family: bool = False,
    preset: Preset = "default",
    recipe: RecipeFile = None,
    device: TrainingDevice = None,
    image_topic: ImageTopic = None,
    command_topic: CommandTopic = None,
    commands: list[Path] | None = None,
    command_column: list[str] | None = None,
    time_column: str | None = None,
    command_scale: list[float] | None = None,
    stamps: Literal["auto", "camera", "arrival"] = "auto",
    offset: float | None = None,
    delay: float | None = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    overwrite: bool = False,
) -> None:
    """Learn a model of a rig from its camera frames and actions. Run it again to resume.

    Example: `pc3 train run.mp4 --commands run.csv --goal goal.png --action-limit 12`

    Args:
        sources: Bags or videos of the rig; or one simulated rig, by its name or its file; or
            paper/TASK.
        out: The bundle's folder; out/NAME by default.
        goal: For recordings: a picture of the pose to hold.
        action_limit: For another program's recordings: the largest command. Repeat it for each
            actuator, if they differ.
        start: For bags: a model to train on from. It supplies the goal, limits and region too.
            For a simulated rig: one whose encoder is kept.
        family: Make a model that adapts: to the ranges in the rig's file, or to the sources, each
            of which is then one variant's bag or a folder of its bags.
        preset: For paper/TASK: our recipe, or the PC3 paper's own.
        commands: A CSV file of times and commands. Repeat it for each video.
        command_column: That file's commands. Repeat it for each actuator.
        time_column: That file's times.
        command_scale: The recorded number for one of the drive's units, such as 21.25 for PWM of
            255 at 12 V. Repeat it for each actuator, if they differ.
        stamps: Whose seconds are true, if a bag's frames and its log disagree.
        offset: Seconds from a video's first frame to its log's first row; by default found from
            the motion.
        delay: The loop's delay in seconds; by default found from the motion, where it can be.
        seed: Fixes the data and the initial weights.
        overwrite: Replace a bundle that is already there.
    """
    if not sources:
        raise InputError("give bags or videos to train on, or a simulated rig")

    from pc3.bundle.bundle import Bundle
    from pc3.support.progress import waiting

    last = Bundle.load(start) if start else None
    options = ["--seed", str(seed), *["--preset", preset] * (preset != "default")]
    options += ["--family"] * family + ["--from", Path(start or "").name] * bool(start)
    if len(sources) == 1 and not (commands or _is_recording(source := sources[0])):
        if goal or action_limit or region:
            raise InputError(f"{source} is not a bag; a simulated rig has its own goal and limits")
        task = _simulated(source, preset, recipe, device)
        out = out or Path("out", task.name + "-family" * family)

        with waiting("loading torch"):
            from pc3.training.pipeline import train as train_task

        command = shlex.join(["pc3", "train", source, *options])
        bundle = train_task(task, out, seed, job_count(jobs), overwrite, command, last, family)
        print(bundle.manifest.summary(out))
        print("score it with:", shlex.join(["pc3", "eval", source, "--model", str(out.absolute())]))
        return

    from pc3.training.config import Recipe
    from pc3.training.data.runs import Reading, with_logs
    from pc3.vision.picture_file import read_picture

    if preset == "paper":
        raise InputError(NOT_THE_PAPERS)
    picture = read_picture(str(goal)) if goal else None
    chosen = read_recipe(recipe, Recipe.tuned_like(last.manifest) if last else None, device)
    bags = [Path(source).expanduser() for source in sources]
    out = out or Path("out", f"{bags[0].resolve().name.partition('.')[0]}_model")
    command = shlex.join(["pc3", "train", *(bag.name for bag in bags), *options])
    variants: list[int] = []
    if family:
        bags, variants = _by_variant(bags)
    runs = with_logs(bags, [log.expanduser() for log in commands or ()])
    columns, scales = command_column or (), command_scale or ()
    reading = Reading(
        image_topic, command_topic, columns, time_column, scales, stamps, offset, delay
    )

    with waiting("loading torch"):
        from pc3.training.pipeline import train_on_bags
    from pc3.training.goal import ENOUGH
    from pc3.training.lesson import Lesson

    name = last.manifest.rig if last else out.resolve().name
    limits = action_limit or ()
    lesson = Lesson(runs, picture, limits, region, last, chosen, reading, name, variants)
    logging.getLogger("pc3").setLevel(logging.INFO)  # which says what is read
    manifest = train_on_bags(lesson, out, seed, overwrite, command).manifest
    print(manifest.summary(out))
    if manifest.provenance.checks["seconds_near_goal"] < ENOUGH:
        model = shlex.quote(str(out))
        print(
            f"that is too little to hold the goal reliably: record with `pc3 collect --model "
            f"{model}`, and train on all the bags with --from {model}"
        )


def read_recipe(path: Path | None, base: "Recipe | None", device: str | None = None) -> "Recipe":
    from pc3.support.yaml_file import read_yaml
    from pc3.training.config import recipe_for_recordings

    base = base or recipe_for_recordings()
    recipe = base if path is None else base.edited(read_yaml(path), path)
    return recipe.edited({"device": device}, "--device") if device else recipe


def _by_variant(sources: list[Path]) -> tuple[list[Path], list[int]]:
    """All the bags, and each one's variant."""
    from pc3.bags.bag import PART

    if len(sources) < 2:
        raise InputError("--family needs two or more variants: give a bag or a folder for each")
    bags, variants = [], []
    for number, source in enumerate(sources):
        inside = sorted(source.iterdir()) if source.is_dir() else []
        own = [x for x in inside if x.name[0] != "." and (x.is_dir() or PART.fullmatch(x.name))]
        own *= not (source / "metadata.yaml").exists()
        bags += own or [source]
        variants += [number] * len(own or [source])
    return bags, variants


def _is_recording(source: str) -> bool:
    from pc3.bags.bag import PART
    from pc3.support.files import shipped
    from pc3.vision.video import is_video

    path = Path(source).expanduser()
    if PART.fullmatch(path.name) or path.name == "metadata.yaml" or is_video(path):
        return True
    named = (shipped("sim") / f"{source}.yaml").is_file()
    return path.is_dir() and (not named or any(PART.fullmatch(p.name) for p in path.iterdir()))


def _simulated(
    source: str, preset: Preset, recipe: Path | None, device: str | None
) -> "Resettable":
    from pc3.sim.paper.task import PaperTask
    from pc3.sim.task import Resettable
    from pc3.sim.tasks import load_task

    if not isinstance(task := load_task(source), Resettable):
        raise InputError(f"{source} cannot be put into random states: use `pc3 learn {source}`")
    base = task.recipe
    if preset == "paper":
        if not isinstance(task, PaperTask):
            raise InputError(NOT_THE_PAPERS)
        base = task.published_recipe
    return task.model_copy(update={"recipe": read_recipe(recipe, base, device)})
