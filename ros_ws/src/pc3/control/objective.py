"""From a bundle and a goal picture to what the planner minimises."""

import json
import logging

import numpy as np
import onnx

from pc3.arrays import Floats, Image
from pc3.bundle import Bundle
from pc3.control.state import assemble, limits, reach
from pc3.errors import InputError
from pc3.manifest import Manifest
from pc3.plan.cost import StageCost
from pc3.plan.dynamics import Dynamics
from pc3.plan.mlp import Mlp
from pc3.plan.value import fit_value
from pc3.vision.encoder import Encoder
from pc3.vision.preprocess import preprocess

SAME_GOAL = 0.02  # in the code's standard deviations: two pictures of one pose


def goal_code(bundle: Bundle, picture: Image) -> Floats:
    view = bundle.manifest.view
    encoder = Encoder(bundle.encoder, view)
    encoder.frames[:] = preprocess(picture, view)
    code, evidence = encoder()
    if not bundle.manifest.latent.believes(evidence):
        raise InputError("the goal picture does not show the scene that the model was trained on")
    return code


def make_cost(manifest: Manifest, code: Floats) -> StageCost:
    """The cost of not being at rest at `code`."""
    weights, walls = manifest.weights, manifest.walls
    ones, rest = np.ones(len(code)), np.zeros(len(manifest.actuators))
    goal = assemble(code, 0 * code, rest, manifest.latent.velocity_scale)
    state_weights = assemble(weights.code * ones, weights.velocity * ones, rest, 1)
    fields = StageCost(
        goal=np.concatenate([goal, rest]),
        weights=np.concatenate([state_weights, rest + weights.action]),
        wall_normals=weights.wall**0.5 * np.reshape(walls.normals, (-1, len(code))),
        wall_offsets=weights.wall**0.5 * np.array(walls.offsets),
        limits=limits(manifest.actuators) / reach(manifest.actuators),
    )
    return StageCost(*(np.array(field, np.float32) for field in fields))


def terminal_value(bundle: Bundle, dynamics: Dynamics, cost: StageCost) -> Mlp:
    """The bundle's stored value if it was fitted for this cost, or else a new fit."""
    if bundle.value is not None:
        stored = json.loads(bundle.value.doc_string)
        goal = stored.pop("goal")
        if stored == _settings(bundle.manifest) and np.linalg.norm(cost.goal - goal) < SAME_GOAL:
            return Mlp.from_onnx(bundle.value)
        logging.getLogger("pc3").warning("fitting a terminal value for the new goal or weights")
    return fit_value(dynamics, cost, bundle.samples)


def value_graph(manifest: Manifest, cost: StageCost, value: Mlp) -> onnx.ModelProto:
    """The value as a bundle stores it: labelled with what it was fitted for."""
    graph = value.to_onnx({"state": manifest.state_size}, "residual", manifest.state_size)
    graph.doc_string = json.dumps({"goal": cost.goal.tolist(), **_settings(manifest)})
    return graph


def _settings(manifest: Manifest) -> dict[str, object]:
    return manifest.model_dump(include={"weights", "walls", "task_code", "actuators"})
