"""The base of the regressors, and the two classic ones."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from svmrepro.checks import is_number, require, require_fraction, require_positive
from svmrepro.compute.rows import as_dense
from svmrepro.compute.threads import cores
from svmrepro.errors import NoSolutionError
from svmrepro.models.base import KernelModel, SharedGram, is_infinite, parameters
from svmrepro.models.scales import centre_and_scale
from svmrepro.qp.certificate import Certificate
from svmrepro.qp.expansion import Expansion, tiler_for
from svmrepro.qp.gram import Gram
from svmrepro.qp.iterate import Iterate
from svmrepro.qp.problem import Problem
from svmrepro.solvers import Native, solver_from

# A regressor has two variables a row: one in [0, bound] that raises its c, one in [−bound, 0] that lowers it.
RAISING, LOWERING = np.array([[1.0], [0.0]]), np.array([[0.0], [1.0]])


@dataclass(frozen=True)
class Sample:
    """The training rows that have weight, as a regressor's dual sees them."""

    gram: Gram
    y: np.ndarray  # centred
    weights: np.ndarray
    std: float  # of y, weighted and without wild values; 1 for a constant target
    rows: np.ndarray  # their places among the rows as given
    given: int  # how many rows were given
    mean: float


def _unit(sample: Sample, bounds: np.ndarray) -> float:
    """What `tol` is relative to: std(y), unless coefficients within `bounds` cannot move the function nearly so far.

    That covers wild targets which are too many to be told from the rest.
    """
    return min(sample.std, max(float(bounds.sum()) * sample.gram.scale, 1e-5 * sample.std))


def two_sums(sample: Sample, bounds: np.ndarray, total: float, shift: float | None = None) -> Problem:
    """The dual of ν-SVR and the hull models: the raising variables sum to `total`, the lowering ones to −`total`."""
    totals = np.array([total, -total])
    unit = _unit(sample, bounds) if shift is None else sample.std
    return Problem(sample.gram, sample.y, -LOWERING * bounds, RAISING * bounds, LOWERING, totals, unit, shift)


@parameters
class KernelRegressor(RegressorMixin, KernelModel):
    """A subclass states its `dual`, and gets every kernel, every solver and the certificate.

    It also has the parameters and attributes of `KernelModel`.

    Attributes
    ----------
    errors_ : array
        The rows whose coefficient is at its bound. Only they can lie outside the tube.
    """

    @abstractmethod
    def dual(self, sample: Sample) -> Problem:
        """The problem on the rows that have weight."""

    def read(self, sample: Sample, point: Iterate) -> tuple[np.ndarray, float]:
        """c, and b for the centred target. This is also the place to set a model's own fitted attributes."""
        return point.c, sum(point.multipliers) / len(point.multipliers)

    def _optimise(self, sample: Sample, start: np.ndarray | None) -> Certificate:
        return self._solve(self.dual(sample), start)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, start: Any = None, shared: SharedGram | None = None
    ) -> Self:
        """`start` is a neighbouring fit's `row_coef_`, and `shared` reuses Gram matrices. Both change only the time."""
        X, y, weights = self._begin_fit(X, y, sample_weight, numeric=True)
        kept = weights.nonzero()[0]
        y, weights = y[kept], weights[kept]
        mean, std = centre_and_scale(y, weights)
        guess = self._start(start, (1, X.shape[0]), kept)
        with cores:
            sample = Sample(self._gram(X, kept, weights, shared), y - mean, weights, std, kept, X.shape[0], mean)
            certificate = self._optimise(sample, None if guess is None else guess[0])
            c, b = self.read(sample, certificate.point)
            self.errors_ = kept[_at_bound(certificate.point) & (c != 0)]
            self._keep_one(X, kept, c, b + mean, certificate)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """f(x) for each row."""
        return self._functions(self._checked(X))[:, 0] + self.intercept_


class RegressorBatch:
    """Regressors that were fitted on the same rows with one kernel, and so can share its values when they predict."""

    def __init__(self, first: KernelRegressor, X_fitted: np.ndarray) -> None:
        self.kernel: Any = first.kernel_
        self._first, self._X_fitted, self._coef, self._intercepts = first, X_fitted, list[Any](), list[float]()

    @staticmethod
    def suits(model: Any, X_fitted: Any) -> bool:
        is_plain = type(model).predict is KernelRegressor.predict and isinstance(X_fitted, np.ndarray)
        return is_plain and isinstance(model._expansion, Expansion)

    def add(self, model: KernelRegressor) -> None:
        self._coef.append(model.row_coef_)
        self._intercepts.append(model.intercept_[0])

    def predict(self, X: Any) -> np.ndarray:
        """A row for each model that was added."""
        coef = np.array(self._coef)
        vectors = as_dense(self._X_fitted[used := coef.any(axis=0)])
        functions = Expansion(tiler_for(self.kernel, vectors), vectors, coef[:, used])
        return np.asarray(functions(self._first._checked(X)) + self._intercepts).T


def _at_bound(point: Iterate) -> np.ndarray:
    return (point.c == point.problem.upper.sum(axis=0)) | (point.c == point.problem.lower.sum(axis=0))


@parameters
class SVR(KernelRegressor):
    """ε-SVR, the classic one. With c = a − a*:

    minimise ½ c'Kc − y'c + ε e'(a + a*)   subject to e'c = 0,  0 ≤ a, a* ≤ C

    It also has the parameters and attributes of `KernelRegressor` and `KernelModel`.

    Parameters
    ----------
    epsilon : float, default=0.1
        The half-width of the tube, inside which an error costs nothing.
    C : float, default=1.0
        The bound on each multiplier. `inf` gives the hard tube, which holds every row.

    Attributes
    ----------
    tube_half_width_ : float
        ε.
    """

    epsilon: float = 0.1
    C: float = 1.0

    def check_parameters(self) -> None:
        super().check_parameters()
        require(is_number(self.epsilon) and self.epsilon >= 0, "epsilon", self.epsilon, "a number, 0 or more")
        if not is_infinite(self.C):
            require_positive("C", self.C)

    def dual(self, sample: Sample) -> Problem:
        return self._dual_within(sample, self.C * sample.weights)

    def _dual_within(self, sample: Sample, bounds: np.ndarray) -> Problem:
        target, unit = sample.y + self.epsilon * (LOWERING - RAISING), _unit(sample, bounds)
        return Problem(sample.gram, target, -LOWERING * bounds, RAISING * bounds, np.zeros(1), np.zeros(1), unit)

    def _optimise(self, sample: Sample, start: np.ndarray | None) -> Certificate:
        if start is None and isinstance(solver_from(self.solver), Native):
            # These rows will be support vectors if the fit halves the errors, which spares the solver a trial.
            sample.gram.expect(np.count_nonzero(np.abs(sample.y) > 2 * self.epsilon))
        if not is_infinite(self.C):
            return super()._optimise(sample, start)
        # The QP needs finite bounds, but an optimum that reaches none of them is also the optimum without them.
        for bound in sample.std / sample.gram.scale * np.array([1e2, 1e4, 1e6, 1e8, 1e10]):
            certificate = self._solve(self._dual_within(sample, np.full(len(sample.y), bound)), start)
            if not _at_bound(certificate.point).any():
                return certificate
            if certificate.verdict == "failed":
                break
            start = certificate.point.c
        raise NoSolutionError(
            f"With C=inf every row must lie within epsilon={self.epsilon:g} of the function, and no such function "
            "could be certified. Use a finite C, a larger epsilon or a richer kernel."
        )

    def read(self, sample: Sample, point: Iterate) -> tuple[np.ndarray, float]:
        self.tube_half_width_ = float(self.epsilon)
        return super().read(sample, point)


@parameters
class NuSVR(KernelRegressor):
    """ν-SVR, which finds its own ε: `tube_half_width_`. With c = a − a*:

    minimise ½ c'Kc − y'c   subject to e'a = e'a* = Cνm/2,  0 ≤ a, a* ≤ C

    It also has the parameters and attributes of `KernelRegressor` and `KernelModel`.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the rows lie outside the tube, and at least this share are support vectors.
    C : float, default=1.0
        The bound on each multiplier.

    Attributes
    ----------
    tube_half_width_ : float
        The ε that the fit found.
    """

    nu: float = 0.5
    C: float = 1.0

    def check_parameters(self) -> None:
        super().check_parameters()
        require_fraction("nu", self.nu)
        require_positive("C", self.C)

    def dual(self, sample: Sample) -> Problem:
        bounds = self.C * sample.weights
        return two_sums(sample, bounds, self.nu * bounds.sum() / 2)

    def read(self, sample: Sample, point: Iterate) -> tuple[np.ndarray, float]:
        self.tube_half_width_ = max(0.0, (point.multipliers[0] - point.multipliers[1]) / 2)
        return super().read(sample, point)
