"""A bag and a report for each episode of an evaluation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pc3.analysis.report.of_run import describe_run
from pc3.analysis.report.page import check_page, write_page
from pc3.analysis.score import Outcome, describe
from pc3.bags.recording import Recording
from pc3.bags.recording_controller import RecordingController
from pc3.bags.writer import check_destination
from pc3.control.controller import Controller
from pc3.support.errors import InputError


@dataclass(frozen=True)
class EpisodeFiles:
    """An `evaluate.Keeper`, for a `RecordingController`."""

    model: str
    bags: Path | None  # folders
    reports: Path | None
    compress: bool = False
    jpeg: bool = False

    def bag(self, seed: int) -> Path | None:
        return self.bags and self.bags / f"seed-{seed}"

    def report(self, seed: int) -> Path | None:
        return self.reports and self.reports / f"seed-{seed}.html"

    def check(self, seeds: Iterable[int]) -> None:
        """Refuse now what could not be written once the episodes have run."""
        for folder in filter(None, [self.bags, self.reports]):
            if folder.suffix.lower() in (".html", ".htm"):
                raise InputError(f"each episode gets its own file, so give a folder, not {folder}")
            nearest = next(path for path in [folder, *folder.absolute().parents] if path.exists())
            if not nearest.is_dir():
                raise InputError(f"{nearest} is not a folder")
            if (folder / "metadata.yaml").exists():
                raise InputError(f"{folder} is a bag; give a folder for the episodes' files")
        for seed in seeds:
            if bag := self.bag(seed):
                check_destination(bag)
            if report := self.report(seed):
                check_page(report)

    def __call__(self, controller: Controller, seed: int, run: Callable[[], Outcome]) -> Outcome:
        assert isinstance(controller, RecordingController)
        with TemporaryDirectory() as scratch:
            bag = self.bag(seed) or Path(scratch, f"seed-{seed}")
            with controller.recording(bag, self.model, self.compress, self.jpeg):
                outcome = run()
            if report := self.report(seed):
                with Recording(bag) as recording:
                    page = describe_run(recording, None)
                judge = ", judged from the camera" * outcome.from_camera
                page["facts"].insert(0, ("outcome", describe(outcome) + judge))
                write_page(report, page)
        return outcome
