"""A worked example of each kind of plug-in. Use it with: svmrepro --config-dir experiments/lab ..."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from svmrepro.models.base import parameters
from svmrepro.models.regression import KernelRegressor, Sample
from svmrepro.qp.problem import Problem, Solution


@dataclass
class Laplacian:
    """A kernel: two blocks of rows in, the matrix of their pairs out."""

    gamma: float = 0.1

    def __call__(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return np.exp(-self.gamma * cdist(A, B, "cityblock"))


@parameters
class QuantileSVR(KernelRegressor):
    """A new QP model: minimise ½ c'Kc − y'c subject to e'c = 0 and C(τ − 1) ≤ c ≤ Cτ."""

    tau: float = 0.5
    C: float = 1.0

    def dual(self, sample: Sample) -> Problem:
        bounds = self.C * sample.weights
        lower, upper = (self.tau - 1) * bounds, self.tau * bounds
        return Problem(sample.gram, sample.y, lower, upper, group=0, totals=[0.0], unit=sample.std)


class Textbook:
    """A solver: any approximate point will do, because svmrepro finishes and certifies it."""

    def solve(self, problem: Problem, tol: float, max_iter: int | None, start: np.ndarray | None) -> Solution:
        from cvxopt import matrix, solvers

        P, q, G, h, A, b = (matrix(part.toarray() if part.ndim == 2 else part) for part in problem.standard_form())
        result = solvers.qp(P, q, G, h, A, b, options={"show_progress": False, "maxiters": max_iter or 100})
        return problem.solution_from(np.ravel(result["x"]), result["iterations"])


def ripples(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A data set: X and y."""
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, 2))
    return X, np.cos(2 * np.hypot(*X.T)) + 0.1 * random.normal(size=rows)
