"""Loading Triton so that it uses its own LLVM.

PyPI's torch imports Triton when it first makes an optimiser. If MuJoCo has rendered through Mesa by
then, Triton binds to Mesa's LLVM, and the process crashes.
"""

import importlib
import os
import sys
from contextlib import suppress


def load_triton() -> None:
    flags = sys.getdlopenflags()
    sys.setdlopenflags(flags | os.RTLD_DEEPBIND)
    try:
        with suppress(ModuleNotFoundError):  # a CPU build of torch has none
            importlib.import_module("triton")
    finally:
        sys.setdlopenflags(flags)
