from itertools import pairwise

import numpy as np

from pc3.plan.mlp import squareplus
from pc3.support.spelling import near_miss
from pc3.support.squareplus import sharpened


def test_a_near_miss_is_the_likest_name_if_any_is_like_enough():
    known = "horizon", "starts", "step_sizes"
    assert near_miss("horizn", known) == "horizon"
    assert near_miss("stats", iter(known)) == "starts"
    assert near_miss("steps", known) == "step_sizes" and near_miss("steps", known, 0.8) is None
    assert near_miss("gain", known) is None and near_miss("gain", []) is None


def test_sharpened_layers_give_the_relu_networks_output():
    rng, sizes = np.random.default_rng(0), [3, 16, 16, 16, 2]
    weights = [rng.standard_normal(shape, np.float32) / 3 for shape in pairwise(sizes)]
    biases = [rng.standard_normal(size, np.float32) for size in sizes[1:]]
    points = rng.standard_normal((200, 3), np.float32)

    def run(weights, biases, activation):
        x = points
        for layer, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
            x = (activation(x) if layer else x) @ weight + bias
        return x

    wanted = run(weights, biases, lambda x: np.maximum(x, 0))
    assert abs(run(*sharpened(weights, biases), squareplus) - wanted).max() < 2e-4
    assert abs(run(weights, biases, squareplus) - wanted).max() > 0.1
