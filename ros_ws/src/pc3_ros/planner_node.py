"""Latent states -> plans."""

import math
import sys
import time
from dataclasses import replace

from rclpy.node import Node

from pc3.bundle import Bundle
from pc3.control.planner import Planner
from pc3.control.signals import Latent
from pc3.errors import InputError
from pc3.manifest import Search
from pc3_ros.diagnostics import ERROR, OK, WARN, Health, report_health
from pc3_ros.parameters import declare, declare_device, declare_model
from pc3_ros.process import spin
from pc3_ros.topics import LATENT, PLAN, Bus

SEARCH = {
    "horizon": "Steps in a plan",
    "starts": "Guesses improved side by side: the last plan, and random ones",
    "step_sizes": "Step sizes that the line search tries at once",
    "iterations": "The most iLQR iterations for one frame",
}


class PlannerNode(Node):
    def __init__(self, bus: Bus) -> None:
        super().__init__("planner_node")
        bundle, device = self._with_search(Bundle.load(declare_model(self))), declare_device(self)
        backend = declare(self, "backend", "auto", "The dynamics' back end: auto, compiled or onnx")
        deadline = declare(
            self, "deadline", 0.5, "Control periods after which no iteration starts; 0 for no limit"
        )
        if not deadline >= 0:
            raise InputError(f"parameter deadline must be 0 or more, not {deadline}")
        self._budget = deadline * bundle.manifest.period or math.inf
        self._search = bundle.manifest.search.model_dump()  # needed to recompute a plan
        self._planner = Planner(bundle, device, backend)
        self.get_logger().info(f"planning with the {self._planner.backend} back end")
        self._plans = self._overruns = 0
        self._seconds = 0.0
        self._status: tuple[bytes, str] | None = None  # of the last solve since the last report
        self._publish = bus.publisher(self, PLAN)
        bus.subscribe(self, LATENT, self._on_latent)
        report_health(self, self._health)

    def _with_search(self, bundle: Bundle) -> Bundle:
        """The bundle's search settings are the defaults of parameters with the same names."""
        defaults = bundle.manifest.search.model_dump()
        values = {name: declare(self, name, defaults[name], text) for name, text in SEARCH.items()}
        manifest = bundle.manifest.model_copy(update={"search": Search.parse(values, "parameter")})
        return replace(bundle, manifest=manifest)

    def _on_latent(self, latent: Latent) -> None:
        began = time.perf_counter()
        plan = self._planner.plan(latent, lambda _: time.perf_counter() - began > self._budget)
        self._seconds = time.perf_counter() - began
        self._overruns += self._seconds > self._budget
        if plan is None:
            self._status = ERROR, "the model diverges from this latent"
            return
        self._publish(plan)
        self._plans += 1
        self._status = OK, "planning"

    def _health(self) -> Health:
        level, message = self._status or (WARN, "no latents")
        self._status = None
        values = {
            "backend": self._planner.backend,
            **self._search,
            "plans": self._plans,
            "past_deadline": self._overruns,
            "solve_ms": round(1e3 * self._seconds, 3),
        }
        return Health(level, message, values)


def main() -> int:
    return spin(lambda: [PlannerNode(Bus())])


if __name__ == "__main__":
    sys.exit(main())
