"""Measurements against targets. Run one with `python -m benchmarks.NAME`."""

from pc3.support.threads import use_one_thread

use_one_thread()
