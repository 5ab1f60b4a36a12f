import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest

from pc3 import InputError
from pc3.control.planner import Planner
from pc3.control.signals import Latent
from pc3.runtime.devices import why_missing
from pc3.runtime.fastest import fastest


def test_the_back_ends_make_the_same_plans(bundle):
    planners = [Planner(bundle, "cpu", backend) for backend in ("compiled", "onnx")]
    assert [planner.backend for planner in planners] == ["compiled", "onnx:cpu"]
    for i, state in enumerate(bundle.samples[:20]):
        first, second = (p.plan(Latent(i * 10**10, state, True, 0, None)) for p in planners)
        assert first.cost == pytest.approx(second.cost, rel=1e-3)
        np.testing.assert_allclose(first.actions, second.actions, atol=0.01)


def test_a_graph_that_is_not_the_kernels_network_runs_on_onnx_runtime(bundle):
    graph = onnx.ModelProto()
    graph.CopyFrom(bundle.dynamics)
    next(node for node in graph.graph.node if node.op_type == "Sqrt").op_type = "Tanh"
    other = replace(bundle, dynamics=graph)
    assert Planner(other, "cpu").backend == "onnx:cpu"
    with pytest.raises(InputError, match="plain MLP"):
        Planner(other, backend="compiled")


@pytest.mark.parametrize("device", ["cuda", "webgpu"])
def test_a_named_device_is_used_or_refused(bundle, device):
    if why_missing(device):
        with pytest.raises(
            InputError, match=f"device {device} is not available: .*(extra|driver|GPU)"
        ):
            Planner(bundle, device)
    else:
        assert Planner(bundle, device).backend == f"onnx:{device}"


def test_unknown_names_list_the_valid_ones(bundle):
    with pytest.raises(InputError, match="auto, cpu, cuda, webgpu"):
        Planner(bundle, "tpu")
    with pytest.raises(InputError, match="auto, compiled, onnx"):
        Planner(bundle, backend="torch")


def test_an_option_that_is_quick_but_wrong_or_stale_is_never_chosen(caplog):
    def trial(option, number):
        return np.array([option(number)])

    options = {"stale": lambda: lambda number: 0, "right": lambda: float}
    assert fastest(options, float, trial)[0] == "right"
    assert "cannot use stale" in caplog.text
    with pytest.raises(InputError, match="cannot use stale: its results"):
        fastest({"stale": options["stale"]}, float, trial)


def test_onnx_runtime_leaves_no_telemetry_behind(tmp_path):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "XDG_", "CI"))}
    program = "from pc3 import Controller; Controller.load('pendulum', 'cpu')"
    subprocess.run(
        [sys.executable, "-c", program], env=environment | {"HOME": str(tmp_path)}, check=True
    )
    assert not list(tmp_path.iterdir())
