"""How promptly a live loop answered its frames."""

import numpy as np

from pc3.control.signals import Command

MILLISECOND = 1e6


class LoopTiming:
    """All times are nanoseconds on one monotonic clock, except stamps, which only name frames."""

    def __init__(self, period: int) -> None:
        self._period = period
        self._sent: dict[int, int] = {}
        self._latencies: dict[int, int] = {}
        self._late_plans = 0

    def sent(self, stamp: int, now: int) -> None:
        self._sent[stamp] = now

    def answered(self, command: Command, arrived: int) -> None:
        if command.latent in self._sent and arrived > self._sent[command.latent]:
            self._latencies[command.latent] = arrived - self._sent[command.latent]
            age = 0 if command.plan is None else command.latent - command.plan
            self._late_plans += age > 1.5 * self._period

    def summary(self) -> dict[str, object]:
        """A deadline is missed by a frame with no command within one period of its publication."""
        latencies = np.array(list(self._latencies.values()))
        figures = [None] * 3
        if len(latencies):
            figures = (np.percentile(latencies, [50, 99, 100]) / MILLISECOND).round(3).tolist()
        return {
            "latency_ms": dict(zip(["p50", "p99", "max"], figures, strict=True)),
            "frames": len(self._sent),
            "missed_deadlines": len(self._sent) - int((latencies <= self._period).sum()),
            "late_plans": self._late_plans,
        }
