"""Hard linear tubes: the smallest one, and Gale's theorem on whether one exists."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linprog
from sklearn.utils import check_X_y

from svmrepro.checks import is_number, require
from svmrepro.errors import InputError


@dataclass(frozen=True)
class SmallestTube:
    """Every row is within `epsilon` of the plane x · coef + intercept.

    `u` and `v` prove that no narrower tube exists: each sums to 1, X'u = X'v, and y'(v − u) = 2 · epsilon.
    """

    epsilon: float
    coef: np.ndarray
    intercept: float
    u: np.ndarray
    v: np.ndarray


@dataclass(frozen=True)
class HardTube:
    """If the tube `exists`, its plane. If not, Gale's witness: X'u = X'v, yet (y + ε)'u − (y − ε)'v < 0."""

    exists: bool
    coef: np.ndarray | None = None
    intercept: float | None = None
    u: np.ndarray | None = None
    v: np.ndarray | None = None

    def __bool__(self) -> bool:
        return self.exists


def smallest_tube(X: Any, y: Any) -> SmallestTube:
    """ε₀, the least ε with −ε ≤ y − Xw − b ≤ ε on every row."""
    X, y = check_X_y(X, y, dtype=float, y_numeric=True)
    (m, d), x_scale, y_scale = X.shape, np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf), y.std() or 1.0
    Z, t = (X - X.mean(axis=0)) / x_scale, (y - y.mean()) / y_scale
    # The LP's dual has only d + 2 constraints, and their multipliers are the plane.
    A = np.vstack([np.hstack([Z.T, -Z.T]), np.repeat(np.eye(2), m, axis=1)])
    result = linprog(np.append(t, -t), A_eq=A, b_eq=np.append(np.zeros(d), [1, 1]), method="highs-ds")
    if not result.success:
        raise InputError(
            f"The smallest tube was not found ({result.message}). Remove features that nearly repeat others."
        )
    coef = result.eqlin.marginals[:d] * y_scale / x_scale
    residuals = y - X @ coef
    u, v = np.maximum(result.x, 0).reshape(2, m)
    return SmallestTube(float(np.ptp(residuals) / 2), coef, float(residuals.max() + residuals.min()) / 2, u, v)


def hard_tube(X: Any, y: Any, epsilon: float) -> HardTube:
    """Whether a plane keeps every row within `epsilon`, with the proof either way."""
    require(is_number(epsilon) and epsilon >= 0, "epsilon", epsilon, "a number, 0 or more")
    smallest = smallest_tube(X, y)
    if epsilon >= smallest.epsilon - 1e-12 * np.std(y):
        return HardTube(True, coef=smallest.coef, intercept=smallest.intercept)
    return HardTube(False, u=smallest.u, v=smallest.v)
