"""Running a ReLU network on the planner's kernels, whose one activation is squareplus."""

from collections.abc import Sequence
from typing import Any

SHARPNESS = 2**13  # squareplus(k x) / k is within 1 / 2k of a ReLU; a power of two rounds nothing


def sharpened(weights: Sequence[Any], biases: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """The layers with which squareplus gives what ReLU gives with these. Arrays or tensors."""
    first, *middle, last = weights
    return (
        [SHARPNESS * first, *middle, last / SHARPNESS],
        [*(SHARPNESS * bias for bias in biases[:-1]), biases[-1]],
    )
