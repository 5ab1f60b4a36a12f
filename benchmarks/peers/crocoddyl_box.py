"""Crocoddyl's box solvers on NumPy action models with analytic derivatives."""

from collections.abc import Callable

import crocoddyl
import numpy as np

from benchmarks.oracle import converted
from benchmarks.problems import Model, Problem, Solver
from pc3.plan.mlp import Mlp
from pc3.support.arrays import Floats


class Network:
    """Keeps what `forward` found, since Crocoddyl differentiates where it last evaluated."""

    def __init__(self, mlp: Mlp) -> None:
        self.mlp = converted(mlp, lambda array: np.asarray(array, float))

    def forward(self, x: Floats) -> Floats:
        weights, biases, h, self.layers = self.mlp.weights, self.mlp.biases, x, []
        for weight, bias in zip(weights[:-1], biases, strict=False):
            h = h.dot(weight) + bias
            root = np.sqrt(h * h + 1)
            h = 0.5 * (h + root)
            self.layers.append((weight, h, root))
        return h.dot(weights[-1]) + biases[-1] + x.dot(self.mlp.skip)

    def jacobian(self) -> Floats:
        gradient = self.mlp.weights[-1].T
        for weight, h, root in reversed(self.layers):
            gradient = (gradient * (h / root)).dot(weight.T)
        return gradient + self.mlp.skip.T


class Stage(crocoddyl.ActionModelAbstract):
    def __init__(self, model: Model, dynamics: Mlp) -> None:
        self.n, m = len(model.cost.goal_state), model.cost.limits.shape[1]
        super().__init__(crocoddyl.StateVector(self.n), m)
        self.goal, self.weights, normals, self.offsets, limits = (
            x.astype(float) for x in model.cost
        )
        self.normals = np.pad(normals, ((0, 0), (0, self.n - normals.shape[1])))
        self.u_lb, self.u_ub = limits
        self.lxx, self.luu = map(np.diag, np.split(2 * self.weights, [self.n]))
        self.network = Network(dynamics)

    def calc(self, data, x: Floats, u: Floats) -> None:
        point = np.concatenate((x, u))
        data.xnext = self.network.forward(point)
        error = point - self.goal
        self.slope = self.weights * error
        self.walls = np.maximum(self.normals.dot(x) - self.offsets, 0)
        self.overshoot = self.walls.dot(self.walls)
        data.cost = self.slope.dot(error) + self.overshoot

    def calcDiff(self, data, x: Floats, u: Floats) -> None:
        jacobian, n = self.network.jacobian(), self.n
        data.Fx, data.Fu = jacobian[:, :n], jacobian[:, n:]
        lx, lxx = 2 * self.slope[:n], self.lxx
        if self.overshoot:
            active = self.normals[self.walls > 0]
            lx, lxx = lx + 2 * self.walls.dot(self.normals), lxx + 2 * active.T.dot(active)
        data.Lx, data.Lu, data.Lxx, data.Luu = lx, 2 * self.slope[n:], lxx, self.luu


class Terminal(crocoddyl.ActionModelAbstract):
    def __init__(self, model: Model) -> None:
        super().__init__(crocoddyl.StateVector(len(model.cost.goal_state)), 0)
        self.network = Network(model.terminal)

    def calc(self, data, x: Floats, u: Floats | None = None) -> None:
        self.residual = self.network.forward(x)
        data.cost = self.residual.dot(self.residual)

    def calcDiff(self, data, x: Floats, u: Floats | None = None) -> None:
        jacobian = self.network.jacobian()
        data.Lx, data.Lxx = 2 * self.residual.dot(jacobian), 2 * jacobian.T.dot(jacobian)


def box_solver(model: Model, kind: str, feasible: bool) -> Solver:
    """`kind` is BoxDDP or BoxFDDP. Not declaring the guess `feasible` often converges sooner."""
    dynamics = converted(model.dynamics, lambda array: array.astype(float))  # once, for all stages
    stages = [Stage(model, dynamics) for _ in range(model.horizon)]
    shooting = crocoddyl.ShootingProblem(np.zeros(stages[0].n), stages, Terminal(model))
    solver = getattr(crocoddyl, f"Solver{kind}")(shooting)

    def prepare(problem: Problem, iterations: int) -> Callable[[], Floats]:
        shooting.x0 = problem.start.astype(float)
        guesses = [list(guess) for guess in problem.guess.astype(float).swapaxes(0, 1)]
        rolled = [(shooting.rollout(guess), guess) for guess in guesses]  # not charged for

        def solve() -> Floats:
            results = []
            for states, actions in rolled:
                solver.solve(states, actions, iterations, feasible)
                results.append(np.array(solver.us))
            return np.stack(results, 1)

        return solve

    return prepare
