import pytest

from benchmarks import two_hosts


@pytest.mark.skipif(not two_hosts.available(), reason="needs root, iproute2 and faketime")
def test_swings_up_with_the_planner_across_a_bad_link(rig_file):
    result = two_hosts.episode(rig_file("pendulum", success={"after": 4.5, "until": 5}), 1)
    assert result["success_rate"] == 1
    assert result["late_plans"] > 0.3 * result["frames"]  # so they really crossed it
    assert 0 < result["packets_lost"] < result["packets_carried"] / 20
