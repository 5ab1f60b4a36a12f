"""The dynamics back end for any exported graph: ONNX Runtime, a whole horizon per call."""

from functools import cache

import numpy as np
import onnx

from pc3.arrays import Floats
from pc3.devices import open_session
from pc3.onnx_graph import GraphBuilder


class OnnxDynamics:
    name = "onnx"

    def __init__(self, model: onnx.ModelProto, task_code: Floats, device: str = "cpu") -> None:
        self._task_code = task_code.astype(np.float32)
        self._session = open_session(model, device)
        self._rollouts = cache(lambda horizon: open_session(unroll(model, horizon), device))

    def step(self, states: Floats, actions: Floats) -> Floats:
        return self._run("next_state", states, actions)

    def linearise(self, states: Floats, actions: Floats) -> Floats:
        return self._run("jacobian", states, actions)

    def rollout(
        self,
        start: Floats,
        reference: Floats,
        feedforward: Floats,
        gains: Floats,
        low: Floats,
        high: Floats,
    ) -> tuple[Floats, Floats]:
        horizon, starts, sizes, m = feedforward.shape
        feed = {
            "start": start.repeat(sizes, 0),
            "reference": reference.repeat(sizes, 1),
            "feedforward": feedforward.reshape(horizon, -1, m),
            "gains": gains.repeat(sizes, 1),
            "low": low,
            "high": high,
            "task_code": self._task_codes(starts * sizes),
        }
        states, actions = self._rollouts(horizon).run(None, feed)
        return states.reshape(horizon + 1, starts, sizes, -1), actions.reshape(feedforward.shape)

    def _run(self, output: str, states: Floats, actions: Floats) -> Floats:
        feed = {"state": states, "action": actions, "task_code": self._task_codes(len(states))}
        result: Floats = self._session.run([output], feed)[0]
        return result

    def _task_codes(self, batch: int) -> Floats:
        return self._task_code[None].repeat(batch, 0)


def unroll(step: onnx.ModelProto, horizon: int) -> onnx.ModelProto:
    """Chain `horizon` copies of the one-step graph, with the clipped feedback law between."""
    g = GraphBuilder()
    g.graph.initializer.extend(step.graph.initializer)
    state = g.input("start", ["batch", "n"])
    reference = g.input("reference", [horizon, "batch", "n"])
    feedforward = g.input("feedforward", [horizon, "batch", "m"])
    gains = g.input("gains", [horizon, "batch", "m", "n"])
    low, high = g.input("low", ["m"]), g.input("high", ["m"])
    task_code = g.input("task_code", ["batch", "k"])
    last = g.constant(np.array([2]))
    states, actions = [state], []
    for t in range(horizon):
        now = g.constant(np.int64(t))
        error = g.op("Unsqueeze", g.op("Sub", state, g.op("Gather", reference, now)), last)
        feedback = g.op("Squeeze", g.op("MatMul", g.op("Gather", gains, now), error), last)
        action = g.op("Add", g.op("Gather", feedforward, now), feedback)
        action = g.op("Min", g.op("Max", action, low), high)
        inputs = {"state": state, "action": action, "task_code": task_code}
        state = g.inline(step.graph, inputs, "next_state")
        states.append(state)
        actions.append(action)
    g.output("states", g.op("Concat", *states, axis=0), ["state_rows", "n"])
    g.output("actions", g.op("Concat", *actions, axis=0), ["action_rows", "m"])
    return g.model(next(opset.version for opset in step.opset_import if not opset.domain))
