import pytest

from pc3.analysis.score import score
from pc3.analysis.timing import LoopTiming
from pc3.control.signals import Command
from pc3.sim.plant import Truth


@pytest.mark.parametrize(
    ("steps", "success", "settled"),
    [
        ("..####", True, 3),
        ("...###", False, 4),
        ("###.##", False, 5),
        ("#####.", False, None),
        ("######", True, 1),
    ],
)
def test_success_is_in_the_goal_from_the_deadline_on(steps, success, settled):
    outcome = score(0, [Truth(step == "#", False) for step in steps], period=1, after=3)
    assert (outcome.success, outcome.settled_s) == (success, settled)
    assert outcome.percent_in_goal == pytest.approx(100 * steps.count("#") / 6)


def test_an_end_stop_fails_the_episode():
    assert not score(0, [Truth(True, False), Truth(True, True)], 1, 3).success


def test_a_slow_or_missing_command_misses_its_deadline():
    timing, ms = LoopTiming(20_000_000), 1_000_000
    for stamp, delay, plan in (0, 2, -20), (20, 30, 0), (40, None, 0), (60, 4, 20):
        timing.sent(stamp * ms, stamp * ms)
        if delay:
            timing.answered(
                Command(stamp * ms, [0], stamp * ms, plan * ms, ""), (stamp + delay) * ms
            )
    summary = timing.summary()
    assert (summary["missed_deadlines"], summary["late_plans"]) == (2, 1)
    assert (summary["latency_ms"]["p50"], summary["latency_ms"]["max"]) == (4, 30)
