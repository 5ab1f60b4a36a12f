"""The dynamics back end for any exported graph: ONNX Runtime, a whole horizon per call."""

from functools import cached_property

import numpy as np
import onnx

from pc3.plan.dynamics import Batch, Passes
from pc3.runtime.onnx_graph import GraphBuilder, opset_of, shapes
from pc3.runtime.session import BoundSession
from pc3.support.arrays import Floats


class OnnxDynamics:
    """Builds a fixed-shape graph for each use from copies of the one-step graph."""

    def __init__(self, model: onnx.ModelProto, task_code: Floats, device: str = "cpu") -> None:
        self.name = f"onnx:{device}"
        self._model, self._task_code, self._device = model, task_code.astype(np.float32), device
        self._sizes = {name: shape[-1] for name, shape in shapes(model).items()}

    def set_code(self, task_code: Floats) -> None:
        self._task_code[:] = task_code

    def step(self, state: Floats, action: Floats) -> Floats:
        session = self._one_step
        session.inputs["state"][0], session.inputs["action"][0] = state, action
        session.run()
        return np.array(session.outputs["next_state"][0])

    def bind(self, batch: Batch) -> Passes:
        linearise, rollout = self._linearisation(batch), self._rollout(batch)
        return Passes(linearise.run, rollout.run, rollout.run)

    @cached_property
    def _one_step(self) -> BoundSession:
        g = GraphBuilder()
        inputs = {
            name: np.zeros((1, self._sizes[name]), np.float32) for name in ("state", "action")
        }
        state, action = (g.input(name, array.shape) for name, array in inputs.items())
        result = self._inline(g, state, action, self._codes(g, 1), "next_state")
        return self._bind(g, inputs, "next_state", result, np.zeros_like(inputs["state"]))

    def _linearisation(self, batch: Batch) -> BoundSession:
        horizon, starts, m, n = batch.gains.shape
        g, rows = GraphBuilder(), horizon * starts
        points = batch.points[:-1].reshape(rows, n + m)
        state, action = g.split(g.input("points", points.shape), [n, m], axis=1)
        result = self._inline(g, state, action, self._codes(g, rows), "jacobian")
        jacobians = batch.jacobians.reshape(rows, n, n + m)
        return self._bind(g, {"points": points}, "jacobians", result, jacobians)

    def _rollout(self, batch: Batch) -> BoundSession:
        horizon, starts, m, n = batch.gains.shape
        sizes = len(batch.step_sizes)
        g, rows = GraphBuilder(), starts * sizes
        inputs = {
            "start": batch.start[:, None],
            "points": batch.points[:-1].reshape(horizon * starts, 1, n + m),
            "gains": batch.gains.reshape(horizon * starts, m, n),
            "changes": batch.changes.reshape(horizon * starts, 1, m),
        }
        start, points, gains, changes = (g.input(k, array.shape) for k, array in inputs.items())
        low, high = map(g.constant, batch.limits)
        # All that does not depend on the state is done once, ahead of the chain of steps.
        reference, actions = g.split(points, [n, m], axis=2)
        gains = g.op("Transpose", gains, perm=[0, 2, 1])
        offsets = g.op("Sub", actions, g.op("MatMul", reference, gains))
        offsets = g.op("Add", offsets, g.op("Mul", changes, g.constant(batch.step_sizes[:, None])))
        laws = (
            g.split(gains, [starts] * horizon),
            g.split(g.reshape(offsets, -1, m), [rows] * horizon),
        )
        state = g.reshape(g.op("Expand", start, g.constant([starts, sizes, n])), rows, n)
        tried, codes = [], self._codes(g, rows)
        for gain, offset in zip(*laws, strict=True):
            feedback = g.reshape(g.op("MatMul", g.reshape(state, starts, sizes, n), gain), rows, m)
            action = g.op("Min", g.op("Max", g.op("Add", offset, feedback), low), high)
            tried.append(g.op("Concat", state, action, axis=1))
            state = self._inline(g, state, action, codes, "next_state")
        tried.append(g.op("Concat", state, g.constant(np.zeros((rows, m), np.float32)), axis=1))
        result = g.op("Concat", *tried, axis=0)
        return self._bind(g, inputs, "tried", result, batch.tried.reshape(-1, n + m))

    def _codes(self, g: GraphBuilder, rows: int) -> str:
        if not (size := len(self._task_code)):
            return ""
        return g.op("Expand", g.input("task_code", [size]), g.constant([rows, size]))

    def _inline(self, g: GraphBuilder, state: str, action: str, codes: str, output: str) -> str:
        inputs = {"state": state, "action": action, "task_code": codes}
        return g.inline(self._model.graph, inputs, output)

    def _bind(
        self, g: GraphBuilder, inputs: dict[str, Floats], name: str, result: str, out: Floats
    ) -> BoundSession:
        g.output(name, result, out.shape)
        if len(self._task_code):
            inputs = inputs | {"task_code": self._task_code}
        return BoundSession(g.model(opset_of(self._model)), inputs, {name: out}, self._device)
