"""ONNX Runtime sessions on a named device."""

from typing import get_args

import onnx

from pc3.choices import Device
from pc3.errors import InputError, explain_missing_extra

with explain_missing_extra():
    import onnxruntime


def open_session(model: onnx.ModelProto, device: str = "cpu") -> onnxruntime.InferenceSession:
    """A session that keeps to the calling thread, so that it never spins on a robot's cores."""
    if device not in get_args(Device):
        raise InputError(f"unknown device {device!r}; give one of {', '.join(get_args(Device))}")
    if device not in ("auto", "cpu"):
        raise InputError(f"device {device} is not supported by this version; give cpu or auto")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # failures arrive as exceptions
    providers = ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
