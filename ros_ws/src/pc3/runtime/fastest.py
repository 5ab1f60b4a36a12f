"""Choosing among implementations of one computation by running them."""

import logging
import time
from collections.abc import Callable, Mapping

import numpy as np

from pc3.support.arrays import Floats
from pc3.support.errors import InputError

TRIALS = 4
TOLERANCE = 1e-2


def fastest[Option](
    makers: Mapping[str, Callable[[], Option]],
    reference: Option,
    trial: Callable[[Option, int], Floats],
) -> tuple[str, Option]:
    """The option with the quickest trial, which also warms it up, and its name.

    One that fails or differs from the reference is passed over: a GPU's driver can be wrong, and
    the results become torque. Trials differ in their input, so that a stale result shows.
    """
    expected = [trial(reference, number) for number in range(TRIALS)]
    timings, failures = [], []
    for name, make in makers.items():
        try:
            option, seconds = make(), []
            for number in range(TRIALS):
                began = time.perf_counter()
                result = trial(option, number)
                seconds.append(time.perf_counter() - began)
                if not np.allclose(result, expected[number], TOLERANCE, TOLERANCE, equal_nan=True):
                    raise InputError("its results are not the CPU's")
            timings.append((min(seconds), name, option))
        except (InputError, RuntimeError) as error:
            failures.append(f"cannot use {name}: {' '.join(str(error).split())}")
    if not timings:
        raise InputError(failures[0])
    for failure in failures:
        logging.getLogger("pc3").warning(failure)
    return min(timings)[1:]
