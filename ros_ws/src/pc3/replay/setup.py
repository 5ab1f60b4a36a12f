"""The Estimator, Planner and Commander as a recording's settings describe them."""

from dataclasses import dataclass

from pc3.bundle.bundle import Bundle
from pc3.control.commander import Commander
from pc3.control.controller import Controller
from pc3.control.estimator import Estimator
from pc3.control.planner import Planner
from pc3.control.settings import Settings
from pc3.plan.backends import plain_backend
from pc3.plan.objective import unpack_aim


@dataclass(frozen=True)
class Setup:
    bundle: Bundle
    device: str = "cpu"
    backend: str = "auto"
    delay: float | None = None  # if not the recorded one

    def estimator(self, settings: Settings) -> Estimator:
        return Estimator(self.bundle, self.device, self._delay(settings))

    def planner(self, settings: Settings) -> Planner:
        bundle = self.bundle.adjusted(settings.hardware, settings.search)
        aim = unpack_aim(settings.aim) if settings.aim else None
        planner = Planner(bundle, self.device, self._backend(), settings.lag, aim)
        planner.aim_number = settings.aim_number
        return planner

    def commander(self, settings: Settings) -> Commander:
        return Commander(self.bundle.manifest, settings.hardware)

    def controller(self, settings: dict[str, Settings]) -> Controller:
        """With the rig's recorded limits and delay, but the bundle's own goal and search."""
        hardware = settings["command"].hardware if "command" in settings else None
        delay = self._delay(encoder := settings.get("encoder"))
        adapt = not encoder or encoder.adapt
        lag = settings["planner"].lag if "planner" in settings else 1
        return Controller(self.bundle, self.device, self._backend(), lag, hardware, delay, adapt)

    def _delay(self, settings: Settings | None) -> float:
        if self.delay is not None:
            return self.delay
        return settings.delay if settings else self.bundle.manifest.delay or 0

    def _backend(self) -> str:
        """Never chosen by timing, so that a replay repeats."""
        backend = plain_backend(self.bundle, self.device, self.backend)
        return "onnx" if backend == "auto" else backend
