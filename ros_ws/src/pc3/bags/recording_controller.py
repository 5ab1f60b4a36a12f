"""A `Controller` that writes the bag that the nodes and their recorder would."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pc3 import names
from pc3.bags.compression import RunCompressor
from pc3.bags.entries import own_entry
from pc3.bags.types import writer
from pc3.bags.writer import BagWriter
from pc3.bundle.bundle import portable_name, read_files
from pc3.control.controller import Controller
from pc3.control.settings import Role, Settings
from pc3.control.signals import SECOND, Command, Latent, Plan
from pc3.plan.objective import pack_aim
from pc3.support.arrays import Image


class RecordingController(Controller):
    """Each message is logged at its frame's stamp, so the bag says nothing of latency."""

    _bag: BagWriter | None = None

    @contextmanager
    def recording(
        self, path: Path, model: str, compress: bool = False, jpeg: bool = False
    ) -> Iterator[None]:
        """Record one run, from a reset and towards one goal. The bag gets a copy of `model`."""
        with closing(BagWriter(path, compress)) as bag:
            for settings in self._settings(portable_name(model)):
                bag.write(own_entry(names.SETTINGS, 0, writer.settings(settings)))
            bag.carry(read_files(model, self.manifest.digest))
            self._bag, self._smaller = bag, RunCompressor() if jpeg else None
            try:
                yield
            finally:
                self._bag = None

    def respond(self, frame: Image, stamp: int) -> tuple[Latent, Plan | None, Command] | None:
        response = super().respond(frame, stamp)
        if bag := self._bag:
            raw = own_entry(names.IMAGE, stamp, writer.image(frame, stamp))
            bag.write(self._smaller(raw) if self._smaller else raw)
            if response:
                latent, plan, command = response
                bag.write(own_entry(names.LATENT, stamp, writer.latent(latent)))
                if plan:
                    bag.write(own_entry(names.PLAN, stamp, writer.plan(plan)))
                bag.write(own_entry(names.APPLIED, stamp, writer.command(command)))
        return response

    def _settings(self, model: str) -> Iterator[Settings]:
        manifest, planner = self.manifest, self.planner
        roles: dict[Role, dict[str, Any]] = {
            "encoder": {"delay": self.estimator.delay / SECOND, "adapt": self.estimator.adapt},
            "planner": {
                "search": manifest.search.model_dump(),
                "lag": planner.lag,
                "aim_number": planner.aim_number,
                "aim": pack_aim(planner.aim) if planner.aim_number else None,
            },
            "command": {},
        }
        common = {"model": model, "digest": manifest.digest, "actuators": manifest.actuators}
        for role, own in roles.items():
            yield Settings(role=role, **common | own)
