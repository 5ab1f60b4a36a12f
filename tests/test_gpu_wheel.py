"""The real onnxruntime-gpu wheel lists CUDA on any machine, and then runs on the CPU."""

import ctypes.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

WHEEL = Path(sys.prefix, "gpu-wheel")  # `make test` unpacks it here, apart from onnxruntime

pytestmark = [
    pytest.mark.skipif(not WHEEL.is_dir(), reason="onnxruntime-gpu is not unpacked"),
    pytest.mark.skipif(bool(ctypes.util.find_library("cuda")), reason="this machine has CUDA"),
]


def python(*arguments):
    environment = os.environ | {"PYTHONPATH": str(WHEEL)}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )


def test_cuda_is_refused_with_its_cause():
    result = python("-m", "pc3_cli", "eval", "pendulum", "--device", "cuda", "--episodes", "1")
    assert result.returncode == 2
    assert result.stderr.splitlines() == [
        "pc3: device cuda is not available: NVIDIA's driver (libcuda.so.1) is not installed"
    ]


def test_auto_takes_the_cpu_and_a_cuda_session_never_falls_back():
    result = python(
        "-c",
        "from pc3 import Controller\n"
        "from pc3.bundle import bundle\n"
        "from pc3.runtime import devices\n"
        "print('CUDAExecutionProvider' in devices.ort.get_available_providers())\n"
        "print(Controller.load('pendulum').estimator.device)\n"
        "devices.open_session(bundle.Bundle.load('pendulum').encoder, 'cuda')",
    )
    assert result.stdout.split() == ["True", "cpu"]
    assert "InputError" in result.stderr.splitlines()[-1]
