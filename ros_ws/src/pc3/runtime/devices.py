"""The devices that ONNX Runtime can use here, and how to open a session on each."""

import contextlib
import ctypes
import io
import os
from functools import cache
from typing import Any, get_args

import onnx

from pc3.runtime.onnx_graph import GraphBuilder, opset_of
from pc3.support.choices import Device
from pc3.support.errors import InputError, explain_missing_extra

# Its official builds report usage to Microsoft unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

with explain_missing_extra():
    import onnxruntime as ort

__all__ = ["candidates", "open_session", "ort", "why_missing"]

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "webgpu": "WebGpuExecutionProvider",
}


def candidates(device: str) -> list[str]:
    """Every usable device for `auto`; otherwise the named one, or an error that says why not."""
    if device not in get_args(Device):
        raise InputError(f"unknown device {device!r}; give {', '.join(get_args(Device))}")
    if device == "auto":
        return [name for name in PROVIDERS if not why_missing(name)]
    if reason := why_missing(device):
        raise InputError(f"device {device} is not available: {reason}")
    return [device]


def open_session(model: onnx.ModelProto, device: str) -> ort.InferenceSession:
    """A session with every node on `device`. On a GPU, it records its launches and replays them."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # so no thread ever spins
    options.log_severity_level = 4  # failures arrive as exceptions
    providers: list[Any] | None = [PROVIDERS[device]]
    if device != "cpu":
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    if device == "cuda":
        # TF32, the default, keeps three digits: too few for a latent's accelerations.
        settings = {"use_tf32": "0"}
        # Before 1.31, a replayed GatherND reads freed memory. A board's maker may supply those.
        if tuple(map(int, ort.__version__.split(".")[:2])) >= (1, 31):
            settings["enable_cuda_graph"] = "1"
        providers = [(PROVIDERS[device], settings)]
    if device == "webgpu":
        options.add_provider_for_devices(_webgpu_devices()[:1], {"enableGraphCapture": "1"})
        options.enable_mem_pattern, providers = False, None
        model = _with_computed_outputs(model)
    try:
        session = ort.InferenceSession(
            model.SerializeToString(), options, providers, enable_fallback=0
        )
    except Exception as error:  # its errors share no other base class
        raise InputError(" ".join(str(error).split())) from None
    if session.get_providers()[0] != PROVIDERS[device]:
        raise InputError("ONNX Runtime fell back to the CPU")
    return session


@cache
def why_missing(device: str) -> str:
    """An empty string if `device` works. Being listed as available does not mean that it does."""
    if device == "cpu":
        return ""
    if reason := _prepare_cuda() if device == "cuda" else _prepare_webgpu():
        return reason
    g = GraphBuilder()
    g.output("y", g.op("Sqrt", g.input("x", [1])), [1])
    try:
        open_session(g.model(), device)
    except InputError as error:
        needs = "the `cuda` extra's libraries" if device == "cuda" else "a Vulkan driver"
        return f"it needs a working GPU and {needs} ({str(error)[-120:]})"
    return ""


def _with_computed_outputs(model: onnx.ModelProto) -> onnx.ModelProto:
    """WebGPU replays shaders but not copies, so an output that is only a reshape would go stale."""
    g = GraphBuilder()
    g.graph.CopyFrom(model.graph)
    renamed = {output.name: f"{output.name}:inner" for output in g.graph.output}
    for node in g.graph.node:
        for names in node.input, node.output:
            names[:] = [renamed.get(name, name) for name in names]
    for name, inner in renamed.items():
        g.graph.node.append(onnx.helper.make_node("Max", [inner, inner], [name]))
    return g.model(opset_of(model))


def _prepare_cuda() -> str:
    if PROVIDERS["cuda"] not in ort.get_available_providers():
        return "this onnxruntime has no CUDA provider; uninstall it and install the `cuda` extra"
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "NVIDIA's driver (libcuda.so.1) is not installed"
    with contextlib.redirect_stdout(io.StringIO()):
        ort.preload_dlls()  # pip puts the CUDA libraries where the linker does not look
    return ""


def _prepare_webgpu() -> str:
    try:
        import onnxruntime_ep_webgpu as plugin
    except ModuleNotFoundError:
        return "the WebGPU plugin is not installed; install the `webgpu` extra"
    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    return "" if _webgpu_devices() else "the WebGPU plugin found no GPU"


def _webgpu_devices() -> list[Any]:
    return [device for device in ort.get_ep_devices() if device.ep_name == PROVIDERS["webgpu"]]
