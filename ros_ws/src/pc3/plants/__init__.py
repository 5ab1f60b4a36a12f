"""Simulated rigs."""

import os
import sys

# MuJoCo and Mesa read these once, on import. EGL needs no display, and the software
# rasteriser's thread pool costs more than it saves at camera resolutions.
if sys.platform == "linux":
    os.environ.setdefault("MUJOCO_GL", "egl")
    os.environ.setdefault("LP_NUM_THREADS", "0")
