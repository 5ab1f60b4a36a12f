"""Latent states -> plans."""

import math
import sys
import time

from rclpy.node import Node

from pc3.bundle.bundle import Bundle
from pc3.control.planner import Planner
from pc3.control.signals import Latent
from pc3.plan.mppi import Mppi
from pc3.plan.objective import Aim, pack_aim
from pc3.support.errors import InputError
from pc3_ros.common.diagnostics import ERROR, OK, WARN, Health, report_health
from pc3_ros.common.node_setup import NodeSetup
from pc3_ros.common.parameters import declare, declare_device
from pc3_ros.common.process import spin
from pc3_ros.common.topics import LATENT, PLAN, Bus
from pc3_ros.nodes.aiming import Aiming

SEARCH = {
    "planner": "How plans are found: ilqr, mppi or a family's policy",
    "horizon": "Steps in a plan",
    "starts": "Guesses improved side by side: the last plan, and random ones",
    "step_sizes": "Step sizes that the line search tries at once",
    "iterations": "The most iterations for one frame",
    "samples": "MPPI's noisy plans in an iteration",
    "noise": "MPPI's, as a share of the actuators' reach",
    "temperature": "MPPI's, in units of cost",
}


class PlannerNode(Node):
    def __init__(self, bus: Bus) -> None:
        super().__init__("planner_node")
        self._setup = setup = NodeSetup(self)
        bundle = Bundle.load(setup.model)
        self._manifest = bundle.manifest
        usual = bundle.manifest.search.model_dump()
        self._search = {
            name: declare(self, name, usual[name], text) for name, text in SEARCH.items()
        }
        bundle = bundle.adjusted(setup.hardware, self._search)
        backend = declare(self, "backend", "auto", "The dynamics' back end: auto, compiled or onnx")
        deadline = declare(
            self, "deadline", 0.5, "Control periods after which no iteration starts; 0 for no limit"
        )
        if not deadline >= 0:
            raise InputError(f"parameter deadline must be 0 or more, not {deadline}")
        self._budget = deadline * bundle.manifest.period or math.inf
        self._aiming = Aiming(self, bundle, self._adopt)
        self._planner = Planner(bundle, declare_device(self), backend, aim=self._aiming.first)
        self._announce()
        self.get_logger().info(f"planning with the {self._planner.backend} back end")
        self._plans = self._overruns = 0
        self._seconds = 0.0
        self._status: tuple[bytes, str] | None = None  # of the last solve since the last report
        self._publish = bus.publisher(self, PLAN)
        bus.subscribe(self, LATENT, self._on_latent)
        report_health(self, self._health)

    def close(self, _: str) -> None:
        self._aiming.close()

    def _adopt(self, aim: Aim) -> None:
        self._planner.set_aim(aim, self._planner.aim_number + 1)
        self._announce()
        self.get_logger().info("the new goal and weights are in force")

    def _announce(self) -> None:
        aim, usual = self._planner.aim, self._manifest
        own = aim.stored and aim.weights == usual.weights and not self._planner.aim_number
        self._setup.announce(
            "planner",
            search={k: v for k, v in self._search.items() if v != getattr(usual.search, k)},
            aim_number=self._planner.aim_number,
            aim=None if own else pack_aim(aim),
        )

    def _on_latent(self, latent: Latent) -> None:
        began = time.perf_counter()
        plan = self._planner.plan(latent, lambda _: time.perf_counter() - began > self._budget)
        self._seconds = time.perf_counter() - began
        self._overruns += self._seconds > self._budget
        if plan is None:
            self._status = ERROR, "the model diverges from this latent"
            return
        self._publish(plan._replace(took=round(self._seconds, 6)))
        self._plans += 1
        self._status = OK, "planning"

    def _health(self) -> Health:
        level, message = self._status or (WARN, "no latents")
        self._status = None
        values = {
            "backend": self._planner.backend,
            **self._search,
            "aim": self._aiming.state,
            "plans": self._plans,
            "past_deadline": self._overruns,
            "solve_ms": round(1e3 * self._seconds, 3),
        }
        if isinstance(solver := self._planner.solver, Mppi):
            values["effective_samples"] = round(solver.effective_samples, 1)
        return Health(level, message, values)


def main() -> int:
    return spin(lambda: [PlannerNode(Bus())], frames=False)


if __name__ == "__main__":
    sys.exit(main())
