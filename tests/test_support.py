import os
import subprocess
import sys
from itertools import pairwise

import numpy as np
import psutil

from pc3.plan.mlp import squareplus
from pc3.support.spelling import near_miss
from pc3.support.squareplus import sharpened


def test_a_near_miss_is_the_likest_name_if_any_is_like_enough():
    known = "horizon", "starts", "step_sizes"
    assert near_miss("horizn", known) == "horizon"
    assert near_miss("stats", iter(known)) == "starts"
    assert near_miss("steps", known) == "step_sizes" and near_miss("steps", known, 0.8) is None
    assert near_miss("gain", known) is None and near_miss("gain", []) is None


def test_sharpened_layers_give_the_relu_networks_output():
    rng, sizes = np.random.default_rng(0), [3, 16, 16, 16, 2]
    weights = [rng.standard_normal(shape, np.float32) / 3 for shape in pairwise(sizes)]
    biases = [rng.standard_normal(size, np.float32) for size in sizes[1:]]
    points = rng.standard_normal((200, 3), np.float32)

    def run(weights, biases, activation):
        x = points
        for layer, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
            x = (activation(x) if layer else x) @ weight + bias
        return x

    wanted = run(weights, biases, lambda x: np.maximum(x, 0))
    assert abs(run(*sharpened(weights, biases), squareplus) - wanted).max() < 2e-4
    assert abs(run(weights, biases, squareplus) - wanted).max() > 0.1


TRAINING = """
import pathlib, sys, time
from joblib import Parallel, delayed
from pc3.training.workspace import workspace

def work():
    print(flush=True)
    time.sleep(600)

with workspace(pathlib.Path(sys.argv[1])):
    Parallel(2)(delayed(work)() for _ in range(2))
"""


def test_no_worker_outlives_a_killed_training(tmp_path):
    command = [sys.executable, "-c", TRAINING, str(tmp_path / "model")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children()
        parent.kill()
        try:
            parent.communicate(timeout=60)  # the pipe closes when the last of them has ended
        except subprocess.TimeoutExpired:
            for child in children:
                child.kill()
            raise
    assert len(children) >= 2


def test_kernels_run_where_nothing_can_be_cached(tmp_path):
    (tmp_path / "__pycache__").touch()  # which, unlike a read-only folder, stops root too
    (tmp_path / "program.py").write_text(
        "from pc3.runtime.jit import kernel\n"
        "def double(x): return 2 * x\n"
        "double.__module__ = 'pc3.example'\n"
        "print(kernel(double)(21))"
    )
    environment = {k: v for k, v in os.environ.items() if "CACHE" not in k} | {"HOME": os.devnull}
    result = subprocess.run(
        [sys.executable, tmp_path / "program.py"], env=environment, capture_output=True, text=True
    )
    assert result.stdout == "42\n", result.stderr
    assert "set NUMBA_CACHE_DIR" in result.stderr
