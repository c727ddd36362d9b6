"""What every estimator shares: its parameters, checking the input, the kernel, solving and the verdict."""

import copy
import inspect
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Self, TypeVar, dataclass_transform

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from svmrepro import kernels
from svmrepro.checks import require, require_count, require_positive
from svmrepro.errors import InputError
from svmrepro.kernels import Kernel, Rows
from svmrepro.models import inputs
from svmrepro.models.fitted import FittedFunctions
from svmrepro.qp.certificate import Certificate, Verdict
from svmrepro.qp.expansion import KernelFunction
from svmrepro.qp.forms import gram_of
from svmrepro.qp.gram import Definiteness, Gram, StoredGram
from svmrepro.qp.problem import Problem, Solver
from svmrepro.qp.tiled_gram import COSTLY
from svmrepro.solvers import solve, solver_from

Model = TypeVar("Model")


class NotCertifiedWarning(ConvergenceWarning):
    """A fit is not proven optimal: it failed the certificate, or its kernel is indefinite."""


class SharedGram:
    """Pass one to several fits on the same array X, and they form each kernel's Gram matrix once."""

    def __init__(self) -> None:
        self._last: tuple[Rows, KernelFunction, Gram] | None = None

    def get(self, kernel: KernelFunction, X: Rows, cache_bytes: float) -> Gram:
        """The Gram matrix of `kernel` on X: the last one again, if both are the same."""
        if self._last is None or self._last[0] is not X or self._last[1] != kernel:
            self._last = None  # free the old matrix first
            self._last = X, copy.copy(kernel), gram_of(kernel, X, cache_bytes)  # the kernel may be changed in place
        return self._last[2]


class Outcome(NamedTuple):
    """What a model keeps of a certificate, which itself holds on to the whole problem."""

    verdict: Verdict
    violation: float
    definiteness: Definiteness

    @classmethod
    def of(cls, certificate: Certificate) -> Self:
        return cls(certificate.verdict, float(certificate.violation), certificate.point.problem.gram.definiteness)

    @classmethod
    def worst(cls, outcomes: Iterable["Outcome"]) -> Self:
        verdicts, violations, kinds = zip(*outcomes, strict=True)
        return cls(
            max(verdicts, key=("optimal", "stationary", "failed").index),
            max(violations),
            max(kinds, key=("definite", "assumed", "indefinite").index),
        )


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: type[Model]) -> type[Model]:
    """Make an estimator's annotated attributes, and those that it inherits, the parameters of its constructor."""
    model: Any = dataclass(kw_only=True, eq=False, repr=False)(cls)
    model.__init__.__signature__ = inspect.signature(model.__init__)  # or each `clone` works it out, three times
    return model  # type: ignore[no-any-return]


def is_infinite(value: object) -> bool:
    return bool(value == np.inf)


def require_flag(name: str, value: object) -> None:
    require(isinstance(value, bool | np.bool_), name, value, "True or False")


@parameters
class KernelModel(FittedFunctions):
    """f(x) = Σ cᵢ k(xᵢ, x) + b, with c from a certified solution of the shared QP. The base of every model.

    Parameters
    ----------
    kernel : str, kernel object or callable, default="rbf"
        "linear", "poly", "rbf", "sigmoid", "precomputed", an object from `svmrepro.kernels`, or a function from two
        blocks of rows, or two collections of any objects, to the matrix of their pairs.
    gamma : "scale", "auto" or float, default="scale"
        The scale of a named kernel, as in scikit-learn.
    degree : int, default=3
        The degree of "poly".
    coef0 : float, default=0.0
        The constant term of "poly" and "sigmoid".
    solver : str or object, default="auto"
        "auto", "native", "cvxopt", "clarabel" or an object with a `solve` method.
    tol : float, default=1e-6
        The largest violation of the optimality (KKT) conditions that is certified.
    max_iter : int, default=-1
        A limit on the solver's iterations for each problem. With -1 the solver ends by its own rule.
    cache_size : float, default=400
        Megabytes of kernel values to keep.
    warm_start : bool, default=False
        Start from the last fit, if it had as many rows.
    shrinking : bool, default=True
        Accepted as in scikit-learn. It has no effect.
    verbose : bool or int, default=False
        Print a line about each fit.

    Attributes
    ----------
    verdict_ : "optimal", "stationary" or "failed"
        What the certificate proved.
    kkt_violation_ : float
        The worst violation of the optimality conditions, in the unit of `tol`.
    definiteness_ : "definite", "assumed" or "indefinite"
        Whether the kernel is positive semidefinite on the training rows.
    kernel_ : kernel object, callable or None
        The kernel, with "scale" and "auto" replaced by their numbers. None if it was precomputed.
    support_ : array of shape (n_SV,)
        The support vectors' places among the rows as given.
    n_support_ : array
        The number of support vectors: one count for each class in a classifier, otherwise a single one.
    intercept_ : array of shape (n_functions,)
        b.
    n_iter_ : int, or an array of shape (n_functions,) in a classifier
        The solver's iterations.
    fit_status_ : int
        1 if the verdict is "failed", otherwise 0.
    shape_fit_ : tuple
        The shape of the training X.
    """

    kernel: str | KernelFunction = "rbf"
    gamma: str | float = "scale"
    degree: int = 3
    coef0: float = 0.0
    solver: str | Solver = "auto"
    tol: float = 1e-6
    max_iter: int = -1
    cache_size: float = 400
    warm_start: bool = False
    shrinking: bool = True
    verbose: bool | int = False

    def check_parameters(self) -> None:
        """Raise InputError for a parameter outside its range. Subclasses add their own."""
        require_positive("tol", self.tol)
        require_positive("cache_size", self.cache_size)
        if self.max_iter != -1:
            require_count("max_iter", self.max_iter)
        require_flag("shrinking", self.shrinking)
        require(isinstance(self.verbose, int | Integral | np.bool_), "verbose", self.verbose, "True or False")
        require(isinstance(self.kernel, str) or callable(self.kernel), "kernel", self.kernel, "a name or a callable")
        if isinstance(self.kernel, Kernel) and (self.gamma, self.degree, self.coef0) != ("scale", 3, 0):
            raise InputError(
                "gamma, degree and coef0 do not reach a kernel object. Set them in it, or name the kernel."
            )
        solver_from(self.solver)
        self._kernel()

    def check_data(self, X: Rows, shared: SharedGram | None = None) -> None:
        """Raise InputError, without fitting, if the solver would refuse the kernel or the size of these rows."""
        if check := getattr(solver_from(self.solver), "check", None):
            model = copy.copy(self)
            model._objects, rows = None, X.shape[0]
            check(model._gram(self._dense_or_sparse(X), np.arange(rows), np.ones(rows), shared))

    def _kernel(self) -> KernelFunction | None:
        if not isinstance(self.kernel, str):
            return self.kernel
        return None if self.kernel == "precomputed" else kernels.named(self.kernel, self.gamma, self.degree, self.coef0)

    @property
    def _kernel_is_users(self) -> bool:
        return not isinstance(self.kernel, str | Kernel)

    def _dense_or_sparse(self, X: Rows) -> Rows:
        if not sparse.issparse(X) or self._kernel_is_users:
            return X
        return X.toarray() if self.kernel == "precomputed" else inputs.dense_if_faster(X)

    def _begin_fit(self, X: Any, y: Any, sample_weight: Any, numeric: bool) -> tuple[Rows, Any, np.ndarray]:
        """X, y and the weights, checked. Objects are replaced by their kernel matrix."""
        self.__dict__.pop("verdict_", None)  # a fit that raises must not leave the last one's function in use
        self.check_parameters()
        self._objects = X if self._kernel_is_users and not inputs.is_table(X) else None
        if self._objects is not None:
            X = inputs.kernel_of_objects(self.kernel, X, X)
        X, y = inputs.training_data(self, X, y, numeric)
        self.shape_fit_ = X.shape
        if self._objects is not None:
            self.shape_fit_ = getattr(self._objects, "shape", X.shape[:1])
            del self.n_features_in_
        self._sparse = sparse.issparse(X) and not self._kernel_is_users and self.kernel != "precomputed"
        return self._dense_or_sparse(X), y, inputs.row_weights(sample_weight, X.shape[0])

    def _gram(
        self, X: Rows, kept: np.ndarray, weights: np.ndarray, shared: SharedGram | None, only_parts: bool = False
    ) -> Gram:
        """K on the rows that have weight. Sets `kernel_`."""
        kernel, everything = self._kernel(), len(kept) == X.shape[0]
        if kernel is None or self._objects is not None:
            if X.shape[0] != X.shape[1]:
                raise InputError(f"A precomputed kernel must be a square matrix, not {X.shape[0]} × {X.shape[1]}.")
            self.kernel_ = kernel
            return StoredGram(X if everything else X[np.ix_(kept, kept)])
        X = X if everything else X[kept]
        self.kernel_ = kernel.resolved(X, weights) if isinstance(kernel, Kernel) else kernel
        if shared is None:
            return gram_of(self.kernel_, X, 2**20 * self.cache_size, only_parts)
        gram = shared.get(self.kernel_, X, 2**20 * self.cache_size)
        return gram.for_many_problems() if only_parts and gram.value_cost > COSTLY else gram  # parts are not kept

    def _start(self, start: Any, shape: tuple[int, int], kept: np.ndarray) -> np.ndarray | None:
        """A guess at the kept rows' coefficients. `shape` is that of all rows' coefficients."""
        if start is None and self.warm_start and getattr(self, "_coef_shape", None) == shape:
            start = self.row_coef_
        if start is None:
            return None
        start = np.atleast_2d(np.asarray(start, dtype=float))
        if start.shape[1:] != shape[1:] or not np.isfinite(start).all():
            raise InputError(
                f"`start` must hold a finite coefficient for each of the {shape[1]} rows, as row_coef_ does."
            )
        return start[:, kept] if len(start) == shape[0] else None  # a fit of other classes or pairs is no guide

    def _solve(self, problem: Problem, start: np.ndarray | None) -> Certificate:
        return solve(problem, solver_from(self.solver), self.tol, None if self.max_iter == -1 else self.max_iter, start)

    def _keep_one(self, X: Rows, kept: np.ndarray, c: np.ndarray, b: float, certificate: Certificate) -> None:
        """Store the only function of a model that has one."""
        used = c.nonzero()[0]
        self.n_support_ = np.array([len(used)], np.int32)
        self.n_iter_: Any = max(1, int(certificate.iterations))
        self.intercept_ = b - self._keep_functions(X, kept[used], c[None, used], certificate.point.problem.gram.origin)
        self._announce(Outcome.of(certificate), stacklevel=4)

    def _announce(self, outcome: Outcome, stacklevel: int = 3) -> None:
        """End a fit: record its verdict, and warn if it is not certified."""
        self.verdict_, self.kkt_violation_, self.definiteness_ = outcome
        self.fit_status_ = int(self.verdict_ == "failed")
        if self.verbose:
            print(
                f"[svmrepro] {self.verdict_}: KKT violation {self.kkt_violation_:.1e}, "
                f"{np.sum(self.n_iter_)} iterations, {len(self.support_)} support vectors"
            )
        if self.verdict_ != "optimal":
            warnings.warn(self.explain_verdict(), NotCertifiedWarning, stacklevel=stacklevel)

    def explain_verdict(self) -> str:
        """The last fit's verdict as a sentence: if it is not proven optimal, why not, and what to do."""
        if self.verdict_ == "stationary":
            return "The kernel is not positive semidefinite, so this fit is a stationary point, not a proven optimum."
        violation = f"its KKT violation is {self.kkt_violation_:.1e}"
        if self.verdict_ == "optimal":
            return f"The fit is certified: {violation}, within tol={self.tol:g}."
        failure = f"The fit is not certified: {violation}, above tol={self.tol:g}."
        if 0 < self.max_iter <= np.max(self.n_iter_):  # begins as scikit-learn's does, so that the same filters match
            return f"Solver terminated early (max_iter={self.max_iter}). {failure} Raise max_iter."
        return (
            f"{failure} Scale the features and the target, or make the problem milder: "
            "a lower C or degree, a larger epsilon."
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        tags.input_tags.sparse = True
        return tags
