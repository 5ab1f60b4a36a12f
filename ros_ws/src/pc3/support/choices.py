"""Named options, kept apart from the heavy libraries that implement them."""

from typing import Literal

Device = Literal["auto", "cpu", "cuda", "webgpu"]
Backend = Literal["auto", "compiled", "onnx"]
Method = Literal["ilqr", "mppi", "policy"]
