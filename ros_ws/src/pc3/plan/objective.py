"""From a bundle and a goal picture to what the planner minimises."""

import base64
import json
import logging
import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import Manifest, Weights
from pc3.control.settings import PackedAim
from pc3.control.state import assemble, limits, reach
from pc3.plan.backends import open_predictor
from pc3.plan.cost import StageCost
from pc3.plan.equilibrium import holdable
from pc3.plan.mlp import Mlp
from pc3.plan.value import fit_value, horizon_for, stage_value
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.vision.encoder import Encoder
from pc3.vision.picture_file import check_colour
from pc3.vision.stabiliser import open_stabiliser

SAME_GOAL = 0.02  # in the code's standard deviations: two pictures of one pose


class Aim(NamedTuple):
    """A goal and weights, with the terminal value that goes with them."""

    code: Floats
    weights: Weights
    value: Mlp
    stored: bool = False  # whether all of it is the bundle's own


def make_aim(bundle: Bundle, code: Floats, weights: Weights) -> Aim:
    """Takes seconds, unless the bundle's stored value is for this goal and these weights."""
    check_aim(bundle, code, weights)
    bundle = replace(bundle, manifest=bundle.manifest.model_copy(update={"weights": weights}))
    cost = make_cost(bundle.manifest, code)
    if bundle.manifest.terminal == "stage":
        return Aim(code, weights, stage_value(cost))
    if bundle.value is not None:
        stored = _labels(bundle.value)
        distance = np.linalg.norm(cost.goal - stored.pop("goal"))
        if stored == _settings(bundle.manifest) and distance < SAME_GOAL:
            return Aim(code, weights, Mlp.from_onnx(bundle.value), stored=bool(distance < 1e-4))
        logging.getLogger("pc3").warning(
            "fitting a terminal value for the new goal, weights or limits"
        )
    return Aim(code, weights, fit_bundle_value(bundle, cost))


def check_aim(bundle: Bundle, code: Floats, weights: Weights) -> None:
    if bundle.manifest.search.planner != "policy" or not bundle.family_graphs:
        return
    trained = _labels(bundle.value) if bundle.value else _settings(bundle.manifest)
    if (
        weights.model_dump() != trained["weights"]
        or math.dist(code, GoalReader(bundle)()) >= SAME_GOAL
    ):
        raise InputError("the policy knows only the model's own goal and weights; use ilqr")


def fit_bundle_value(bundle: Bundle, cost: StageCost) -> Mlp:
    family = bundle.manifest.family
    codes = np.array(family.codes, np.float32) if family else None
    return fit_value(
        open_predictor(bundle), cost, bundle.samples, codes, horizon_for(bundle.manifest.period)
    )


def pack_aim(aim: Aim) -> PackedAim:
    value = base64.b64encode(_graph(aim.value).SerializeToString()).decode()
    return PackedAim(code=aim.code.tolist(), weights=aim.weights, value=value)


def unpack_aim(packed: PackedAim) -> Aim:
    try:
        value = Mlp.from_onnx(onnx.load_model_from_string(base64.b64decode(packed.value)))
    except (DecodeError, KeyError, ValueError):
        raise InputError("the recorded terminal value is corrupt") from None
    return Aim(np.array(packed.code, np.float32), packed.weights, value)


class GoalReader:
    """Call with a picture for its code, or with none for the bundle's own goal."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._manifest, self._own = bundle, bundle.manifest, bundle.goal
        self._encoder = Encoder(bundle.encoder)
        self._stabiliser = open_stabiliser(bundle.manifest.view, bundle.reference)

    def __call__(self, picture: Image | None = None) -> Floats:
        if picture is None and self._manifest.goal_code:
            return np.array(self._manifest.goal_code, np.float32)
        self._stabiliser.set_warp(None)
        self._encoder.frames[:] = self._stabiliser(self._own if picture is None else picture)
        code, evidence = self._encoder()
        check_colour(self._own if picture is None else picture, self._own)
        if self._stabiliser.lost or not self._manifest.latent.believes(evidence):
            raise InputError(
                "the goal picture does not show the scene that the model was trained on"
            )
        return code

    def goal(self, picture: Image | None) -> Floats:
        """What to aim for, given that picture."""
        own = picture is None or np.array_equal(picture, self._own)
        return self() if own else holdable(self._bundle, self(picture))


def make_cost(manifest: Manifest, code: Floats) -> StageCost:
    """The cost of not being at rest at `code`."""
    weights, walls = manifest.weights, manifest.walls
    ones, rest = np.ones(len(code)), np.zeros(len(manifest.actuators))
    goal = assemble(code, 0 * code, rest, manifest.latent.velocity_scale)
    state_weights = assemble(weights.code * ones, weights.velocity * ones, rest, 1)
    normals = weights.wall**0.5 * np.reshape(walls.normals, (-1, len(code)))
    offsets = weights.wall**0.5 * np.array(walls.offsets)
    if weights.change:  # two walls for each action, one on each side of the last
        steps = weights.change**0.5 * np.kron([[1, -1], [-1, 1]], np.eye(len(rest)))
        normals = np.pad(normals, ((0, 0), (0, len(code) + steps.shape[1])))
        normals = np.vstack([normals, np.pad(steps, ((0, 0), (2 * len(code), 0)))])
        offsets = np.pad(offsets, (0, len(steps)))
    fields = StageCost(
        goal=np.concatenate([goal, rest]),
        weights=np.concatenate([state_weights, rest + weights.action]),
        wall_normals=normals,
        wall_offsets=offsets,
        limits=limits(manifest.actuators) / reach(manifest.actuators),
    )
    return StageCost(*(np.array(field, np.float32) for field in fields))


def value_graph(manifest: Manifest, cost: StageCost, value: Mlp) -> onnx.ModelProto:
    """The value as a bundle stores it: labelled with what it was fitted for."""
    graph = _graph(value)
    graph.doc_string = json.dumps({"goal": cost.goal.tolist(), **_settings(manifest)})
    return graph


def _graph(value: Mlp) -> onnx.ModelProto:
    inputs, size = value.skip.shape
    coded = {"task_code": inputs - size} if inputs > size else {}
    return value.to_onnx({"state": size} | coded, "residual", size)


def _labels(value: onnx.ModelProto) -> dict[str, Any]:
    """What a stored value was fitted for. A weight that it does not name was its default."""
    labels: dict[str, Any] = json.loads(value.doc_string)
    return labels | {"weights": Weights().model_dump() | labels.get("weights", {})}


def _settings(manifest: Manifest) -> dict[str, object]:
    """A family's value holds for every task code."""
    keys = {"weights", "walls", "actuators"}
    return manifest.model_dump(include=keys if manifest.family else keys | {"task_code"})
