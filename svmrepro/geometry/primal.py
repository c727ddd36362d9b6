"""The hull models' primal, solved as the textbook states it. It shares no code with the estimators that it checks."""

from typing import NamedTuple

import numpy as np


class Primal(NamedTuple):
    objective: float
    w: np.ndarray
    delta: float
    alpha: float
    beta: float


def solve_primal(X: np.ndarray, y: np.ndarray, epsilon: float, D: float | None) -> Primal:
    """With D = None there are no slacks.

    minimise    ½‖w‖² + ½δ² − (α − β) + D e'(ξ + η)
    subject to  Xw + δ(y + ε) − α + ξ ≥ 0,   Xw + δ(y − ε) − β − η ≤ 0,   ξ, η ≥ 0
    """
    from cvxopt import matrix, solvers, sparse

    (m, d), e = X.shape, np.ones((len(X), 1))
    G = np.block([[-X, -(y[:, None] + epsilon), e, 0 * e], [X, y[:, None] - epsilon, 0 * e, -e]])
    q = np.append(np.zeros(d + 1), [-1.0, 1.0])
    if D is not None:
        G = np.block([[G, -np.eye(2 * m)], [np.zeros((2 * m, d + 3)), -np.eye(2 * m)]])
        q = np.append(q, np.full(2 * m, D))
    P = np.diag(np.arange(len(q)) <= d).astype(float)
    options = {"show_progress": False, "abstol": 1e-15, "reltol": 1e-13, "feastol": 1e-10, "maxiters": 50}
    z = np.ravel(solvers.qp(matrix(P), matrix(q), sparse(matrix(G)), matrix(np.zeros(len(G))), options=options)["x"])
    return Primal(float(z @ P @ z / 2 + q @ z), z[:d], *z[d : d + 3])
