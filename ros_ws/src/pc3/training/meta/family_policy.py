"""A family's policy: TD3+BC on the planner's own runs, with noise, on the learned model."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor

from pc3.analysis.imagine import Imagination
from pc3.bundle.bundle import Bundle
from pc3.control.planner import Planner
from pc3.plan.cost import stage_cost
from pc3.support.progress import track
from pc3.training.meta.gentle.td3bc import Log, Td3Bc
from pc3.training.optimise import Adam, optimise

SECONDS, SHAKE = 2.5, 0.1
RUNS_PER_STEP = 0.12  # of training
WIDTH, BATCH, DISCOUNT, GREED = 64, 256, 0.98, 0.25


def fit_policy(bundle: Bundle, steps: int, seed: int, folder: Path) -> onnx.ModelProto:
    manifest = bundle.manifest
    log, codes = _logs(bundle, 1 + round(RUNS_PER_STEP * steps), np.random.default_rng(seed))
    spread, mean = torch.std_mean(codes, 0)
    spread = spread.norm().expand_as(mean) + 1e-6
    codes = (codes - mean) / spread
    n, m, size = manifest.state_size, len(manifest.actuators), len(mean)
    log.state[:, -m:] = log.next_state[:, -m:] = 0  # or it would learn to repeat the last action
    policy = Td3Bc(n, m, size, WIDTH, DISCOUNT, GREED)

    def terms(generator: torch.Generator, step: int) -> dict[str, Tensor]:
        index = torch.randint(len(codes), (BATCH,), generator=generator)
        return policy.losses(Log(*(field[index] for field in log)), codes[index], generator, step)

    optimise(policy, terms, steps, Adam(5e-3, clip=False), seed, folder / "policy.pt")
    scales = (np.pad(x, (n, 0), constant_values=k) for k, x in enumerate([mean, spread]))
    network = policy.actor.mlp(m).standardising(*scales)
    network.weights[0][n - m : n] = 0
    return network.to_onnx({"state": n, "task_code": size}, "push", n)


def _logs(bundle: Bundle, runs: int, rng: np.random.Generator) -> tuple[Log, Tensor]:
    """Transitions, and each one's task code. The reward is minus the planner's cost."""
    manifest, n = bundle.manifest, bundle.manifest.state_size
    assert manifest.family
    model, planner = Imagination(bundle), Planner(bundle, "cpu", "compiled", lag=0)
    starts = np.vstack([model.at_rest(30, rng), bundle.samples[:: len(bundle.samples) // 90 + 1]])
    rows = []
    for run in track(range(runs), "imagine", runs):
        model.set_code(code := manifest.family.codes[run % len(manifest.family.codes)])
        start = np.asarray(rng.choice(starts if run % 2 else bundle.samples))
        points = list(model.control(planner, start, SECONDS, rng, SHAKE))
        rows += [
            np.r_[point, -stage_cost(planner.cost, point), after[:n], 0, code]
            for point, after in pairwise(points)
        ]
    sizes = [n, len(manifest.actuators), 1, n, 1, len(manifest.task_code)]
    *fields, codes = torch.tensor(np.array(rows, np.float32)).split(sizes, 1)
    log = Log(*fields)
    return log._replace(reward=log.reward.clamp(min=float(log.reward.quantile(0.01))) / 50), codes
