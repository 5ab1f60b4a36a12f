"""The same algorithm as ours in float32 JAX, the whole solve compiled as one function."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks import oracle
from benchmarks.problems import Model, Problem, Solver
from pc3.plan.dynamics import STEP_SIZES
from pc3.support.arrays import Floats


def jax_ilqr(model: Model, unroll: int = 1) -> Solver:
    dynamics, terminal = (
        oracle.converted(mlp, lambda array: jnp.asarray(array, jnp.float32))
        for mlp in (model.dynamics, model.terminal)
    )
    goal, weights, normals, offsets, (low, high) = model.cost
    (d, n), sizes = dynamics.skip.shape, jnp.array(STEP_SIZES)
    normals = np.pad(normals, ((0, 0), (0, d - normals.shape[1])))

    def step(point):
        return oracle.network(dynamics, point, jnp.sqrt)

    def residual(state):
        return oracle.network(terminal, state, jnp.sqrt)

    def rollout(start, reference, feedforward, gains):
        def advance(state, law):
            action = jnp.clip(law[1] + law[2] @ (state - law[0]), low, high)
            point = jnp.concatenate([state, action])
            return step(point), point

        end, points = jax.lax.scan(advance, start, (reference, feedforward, gains), unroll=unroll)
        walls = jnp.maximum(points @ normals.T - offsets, 0)
        stages = ((points - goal) ** 2 @ weights).sum() + (walls**2).sum()
        return points, end, stages + (residual(end) ** 2).sum()

    def backward(points, end, damping):
        walls = jnp.maximum(points @ normals.T - offsets, 0)
        slopes = weights * (points - goal) + walls @ normals
        curves = jnp.diag(weights) + jnp.einsum("tw,wi,wj->tij", walls > 0, normals, normals)

        def retreat(value, stage):
            f, slope, curve, action = stage
            q, qq = slope + value[0] @ f, curve + f.T @ value[1] @ f
            quu = qq[n:, n:] + damping * jnp.eye(d - n)
            change, gain = _box_step(quu, q[n:], qq[n:, :n], low - action, high - action)
            law = jnp.concatenate([jnp.eye(n), gain])
            return ((q + qq[:, n:] @ change) @ law, law.T @ qq @ law), (change, gain)

        j = jax.jacfwd(residual)(end)
        stages = jax.vmap(jax.jacrev(step))(points), slopes, curves, points[:, n:]
        value = residual(end) @ j, j.T @ j
        return jax.lax.scan(retreat, value, stages, reverse=True, unroll=unroll)[1]

    def solve_one(start, guess, iterations):
        def iterate(_, carry):
            best, damping = carry
            changes, gains = backward(*best[:2], damping)
            reference, actions = best[0][:, :n], best[0][:, n:]
            tried = jax.vmap(lambda a: rollout(start, reference, actions + a * changes, gains))(
                sizes
            )
            i = jnp.argmin(tried[2])
            better = tried[2][i] < best[2]
            best = jax.tree.map(lambda new, old: jnp.where(better, new[i], old), tried, best)
            return best, jnp.where(better, 0.1 * damping, 10 * jnp.maximum(damping, weights[n]))

        first = rollout(start, jnp.zeros((len(guess), n)), guess, jnp.zeros((*guess.shape, n)))
        return jax.lax.fori_loop(0, iterations, iterate, (first, 0.0))[0][0][:, n:]

    compiled = jax.jit(jax.vmap(solve_one, (None, 1, None), 1))

    def prepare(problem: Problem, iterations: int) -> Callable[[], Floats]:
        arguments = jax.device_put((problem.start, problem.guess.astype(np.float32), iterations))
        run = compiled.lower(*arguments).compile()
        return lambda: np.asarray(run(*arguments))

    return prepare


def _box_step(quu, qu, qux, low, high):
    """Exact for one actuator; for more, one projected Newton step per actuator."""
    if len(qu) == 1:
        change = jnp.clip(-qu / quu[0], low, high)
        return change, jnp.where((low < change) & (change < high), -qux / quu, 0)
    change = jnp.zeros_like(qu)
    for _ in range(len(qu)):
        slope = qu + quu @ change
        free = ~(((change <= low) & (slope > 0)) | ((change >= high) & (slope < 0)))
        inverse = jnp.linalg.inv(jnp.where(jnp.outer(free, free), quu, jnp.eye(len(qu)))) * free
        change = jnp.clip(change - inverse @ slope, low, high)
    return change, -inverse @ qux
