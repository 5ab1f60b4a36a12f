"""Our matrices are small, so one thread a process is fastest. It also makes results repeatable."""

import os


def use_one_thread() -> None:
    """For a program's entry point, before it imports NumPy, OpenCV or torch."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
