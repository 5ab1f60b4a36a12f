"""Running graphs with ONNX Runtime, and kernels with Numba."""
