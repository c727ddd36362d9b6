"""The base of the classifiers: from a two-class dual to any number of classes, margins and probabilities."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from svmrepro.checks import require
from svmrepro.compute.threads import LONGEST_CHUNK, cores, in_parallel
from svmrepro.errors import InputError, NoSolutionError
from svmrepro.kernels import Rows
from svmrepro.models import calibration
from svmrepro.models.base import KernelModel, Outcome, SharedGram, parameters, require_flag
from svmrepro.models.multiclass import Scheme, scheme_for
from svmrepro.models.two_class import TwoClassFits
from svmrepro.qp import voting
from svmrepro.qp.expansion import KernelFunction, tiler_for
from svmrepro.qp.features import FeatureGram
from svmrepro.qp.gram import Gram, StoredGram
from svmrepro.qp.knock_out import PairPlanes
from svmrepro.qp.problem import Problem
from svmrepro.solvers import Native, solver_from

MOST_VALUES = 2**20  # of the kernel and of the pairs' functions, that one core holds while it predicts


def _squeezed(columns: np.ndarray) -> np.ndarray:
    return columns[:, 0] if columns.shape[1] == 1 else columns


def _gives_probabilities(model: Any) -> bool:
    return bool(model.probability) and model.probability != "deprecated"  # scikit-learn's default, which means False


@parameters
class KernelClassifier(ClassifierMixin, KernelModel):
    """A subclass states its two-class `dual`, and gets any number of classes, every solver and the certificate.

    It also has the parameters and attributes of `KernelModel`.

    Parameters
    ----------
    multiclass : "ovo" or "ovr", default="ovo"
        With more than two classes: a function for each pair of classes, or for each class against the rest.
    decision_function_shape : "ovr" or "ovo", default="ovr"
        One against one, whether `decision_function` has a column for each class or for each pair.
    break_ties : bool, default=False
        Give a tied vote to the class with the larger margins, and not to the first.
    probability : bool, default=False
        Also fit `predict_proba`, which takes five more fits.
    random_state : int, RandomState or None, default=None
        Shuffles the folds of those five fits. With None they follow the rows' order.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels of the rows that have weight.
    class_weight_ : array of shape (n_classes,)
        The factor on each class's bound.
    slacks_ : array of shape (n_rows,), or (n_rows, n_columns) with more than two classes
        max(0, 1 − t · f(x)) for each training row, with the columns of `functional_margins`.
    """

    multiclass: str = "ovo"
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    probability: bool = False
    random_state: Any = None

    @abstractmethod
    def dual(self, gram: Gram, t: np.ndarray, weights: np.ndarray) -> Problem:
        """The problem on the rows of `gram`, whose labels are t = ±1 and whose weights are above 0."""

    def check_parameters(self) -> None:
        super().check_parameters()
        for name in ("multiclass", "decision_function_shape"):
            require(getattr(self, name) in ("ovo", "ovr"), name, getattr(self, name), "'ovo' or 'ovr'")
        if (self.multiclass, self.decision_function_shape) == ("ovr", "ovo"):
            raise InputError(
                "decision_function_shape='ovo' needs multiclass='ovo': against the rest there are no pairs."
            )
        require_flag("break_ties", self.break_ties)
        if self.probability != "deprecated":
            require_flag("probability", self.probability)
        if not isinstance(self.random_state, int):  # making a generator takes longer than a small fit
            check_random_state(self.random_state)

    def _why_hulls_meet(self) -> str:
        return "The classes' hulls meet, so no plane separates them."

    def _class_weights(self, classes: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.ones(len(classes))

    def _check_classes(self, totals: np.ndarray) -> None:
        """Raise NoSolutionError if the model cannot exist on classes of these total weights."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, start: Any = None, shared: SharedGram | None = None
    ) -> Self:
        """`start` is a neighbouring fit's `row_coef_`, and `shared` reuses Gram matrices. Both change only the time."""
        X, y, row_weights = self._begin_fit(X, y, sample_weight, numeric=False)
        kept, codes = self._find_classes(y, row_weights)
        weights = row_weights[kept] * self.class_weight_[codes]
        self._check_classes(np.bincount(codes, weights))
        self._multiclass, self._sigmoids = self.multiclass, None
        guess = self._start(start, (self._scheme.problem.shape[1], len(y)), kept)
        with cores:
            gram = self._gram(X, kept, row_weights[kept], shared, only_parts=self._scheme.pairs is not None)
            fits = self._solve_all(gram, codes, weights, guess)
            used = np.flatnonzero(fits.coef.any(axis=0))
            used = used[codes[used].argsort(kind="stable")]
            self.n_support_ = np.bincount(codes[used], minlength=len(self.classes_)).astype(np.int32)
            offsets = self._keep_functions(X, kept[used], fits.coef.take(used, axis=1), fits.origin)
        self.intercept_, self._w_norms = fits.intercepts - offsets, fits.w_norms
        self.n_iter_, slacks = np.maximum(fits.iterations, 1), np.zeros((len(y), len(fits.coef)))
        slacks[kept] = fits.slacks()
        self.slacks_ = _squeezed(slacks)
        if _gives_probabilities(self):
            self._sigmoids = self._calibrate(X, y, row_weights, kept, codes)
        self._announce(Outcome.worst(fits.outcomes))
        return self

    def _find_classes(self, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Set `classes_` and `class_weight_`. Returns the rows that have weight, and the number of each one's class."""
        if y.dtype.kind not in "iubU" and not (y.dtype.kind == "f" and (y == y.round()).all()):
            check_classification_targets(y)
        kept = weights.nonzero()[0]
        classes = np.unique(y[kept])
        factors = self._class_weights(classes, y[kept], weights[kept])
        if not factors.all():
            classes, factors = classes[factors > 0], factors[factors > 0]
            kept = kept[np.isin(y[kept], classes)]
        if len(classes) < 2:
            raise InputError("The rows that have weight hold only one class. A classifier needs at least two.")
        self.classes_, self.class_weight_ = classes, factors
        return kept, classes.searchsorted(y[kept])

    @property
    def _scheme(self) -> Scheme:
        return scheme_for(len(self.classes_), self._multiclass)

    def _solve_all(self, gram: Gram, codes: np.ndarray, weights: np.ndarray, guess: np.ndarray | None) -> TwoClassFits:
        scheme = self._scheme
        fits = TwoClassFits(scheme, codes)
        if guess is not None:
            fits.coef[...] = guess
        if scheme.pairs is None and len(scheme) > 3:  # each class needs other rows
            gram = gram.for_many_problems()
            gram.expect(len(gram))
        left = self._solve_together(gram, fits, weights)
        meeting: list[int] = []  # the problems whose hulls meet
        side_by_side = self._side_by_side(gram, len(left))

        def solve_some(part: slice) -> None:
            for p in left[part]:
                if meeting:
                    return
                slots, rows = scheme.members(p, codes)
                t = scheme.sign[codes[rows], slots]
                if scheme.pairs is None:  # a Gram remembers its last product, which threads must not share
                    problem = self.dual(copy.copy(gram) if side_by_side else gram, t, weights[rows])
                else:
                    problem = self.dual(gram.subset(rows), t, weights[rows])
                start = fits.coef[slots, rows]
                certificate = self._solve(problem, start if start.any() else None)
                fits.add(p, slots, rows, certificate)
                meeting.extend([p] if certificate.hulls_meet else [])

        if side_by_side:
            in_parallel(solve_some, len(left), LONGEST_CHUNK)
        else:
            solve_some(slice(None))
        if meeting:
            raise NoSolutionError(self._why_hulls_meet() + self._which_classes(min(meeting)))
        return fits

    def _solve_together(self, gram: Gram, fits: TwoClassFits, weights: np.ndarray) -> np.ndarray:
        """A model may solve many problems at once here, starting from `fits.coef`. Returns those that are left."""
        return np.arange(len(self._scheme))

    def _side_by_side(self, gram: Gram, problems: int) -> bool:
        """Small problems spend their time in Python, and large ones use all cores and the whole cache themselves."""
        if problems < 3 or not isinstance(solver_from(self.solver), Native):
            return False
        if self._scheme.pairs is None:  # coordinate descent and SMO use one core
            is_held = isinstance(gram, StoredGram) and len(gram) > 1000 and gram.definiteness != "indefinite"
            return is_held or (isinstance(gram, FeatureGram) and len(gram) > 300)
        rows = 2 * len(gram) / len(self.classes_)
        return rows > 300 and (isinstance(gram, FeatureGram) or 8 * cores.count * rows**2 < 2**20 * self.cache_size)

    def _which_classes(self, problem: int) -> str:
        labels, pairs = self.classes_.tolist(), self._scheme.pairs
        if pairs is not None:
            return f" This happens between the classes {labels[pairs[problem, 0]]!r} and {labels[pairs[problem, 1]]!r}."
        return f" This happens between the class {labels[problem]!r} and the rest." if len(labels) > 2 else ""

    def _calibrate(
        self, X: Rows, y: np.ndarray, weights: np.ndarray, kept: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        """Fit the sigmoids to scores that each row gets from a fit without it, where there can be such a fit."""
        model = clone(self).set_params(probability=False, warm_start=False)
        if self._objects is not None:
            model.set_params(kernel="precomputed")
        scores, unscored = np.empty((len(kept), 1 if len(self.classes_) == 2 else len(self.classes_))), codes >= 0
        for fold in calibration.held_out_folds(codes, self.random_state):
            training = weights.copy()
            training[kept[fold]] = 0
            with suppress(NoSolutionError):  # a ν that suits all the rows can be infeasible without these
                scores[fold], unscored[fold] = model.fit(X, y, training)._class_scores(X[kept[fold]]), False
        if unscored.any():
            scores[unscored] = self._class_scores(X[kept[unscored]])
        return calibration.fit_sigmoids(scores, codes, weights[kept])

    def _coef_by_function(self) -> Any:
        return self._coef if self._scheme.pairs is None else self._scheme.by_problem(self._coef, self.n_support_)

    def _build_expansion(self) -> Callable[[Rows], np.ndarray] | None:
        if isinstance(self._slopes, np.ndarray) and self._scheme.pairs is not None:
            return PairPlanes(self._slopes, self._scheme.problem)
        return super()._build_expansion()

    def _kernel_expansion(self, kernel: KernelFunction) -> Callable[[Rows], np.ndarray]:
        if self._scheme.pairs is None:
            return super()._kernel_expansion(kernel)
        tiler = tiler_for(kernel, self._vectors)
        return voting.PairExpansion(tiler, self._vectors, self._coef, self.n_support_, self._scheme.problem)

    def _decisions(self, X: Rows, summary: Callable[..., np.ndarray] | None = None) -> np.ndarray:
        """f[row, problem]; or, one against one, its `summary`. Pairs are many, so they take a few rows at a time."""
        pairs, parts = self._scheme.pairs, {}
        if pairs is None:
            return self._functions(X) + self.intercept_

        def job(rows: slice) -> None:
            f = self._functions(X[rows]) + self.intercept_
            parts[rows.start] = f if summary is None else summary(f, pairs)

        values = len(pairs) + (len(self.support_) if self._slopes is None else 0)  # held for each row
        in_parallel(
            job, X.shape[0], values * (1 + min(X.shape[1], 500) / 30), most=max(16, MOST_VALUES // values // 16 * 16)
        )
        return np.concatenate([parts[start] for start in sorted(parts)])

    def _class_scores(self, X: Rows) -> np.ndarray:
        return self._decisions(X, voting.class_scores)

    def decision_function(self, X: Any) -> np.ndarray:
        """f(x), positive for the second of two classes. With more, a column for each class, or for each pair."""
        X = self._checked(X)
        return _squeezed(self._decisions(X) if self.decision_function_shape == "ovo" else self._class_scores(X))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class: the one with the most votes or, against the rest, the highest f(x)."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'. Change one of them.")
        X = self._checked(X)
        scheme = self._scheme
        if len(self.classes_) == 2:
            f = self._decisions(X)[:, 0]
            winners = (f >= 0 if self._multiclass == "ovo" else f > 0).astype(int)  # LIBSVM's tie goes to the second
        elif scheme.pairs is None or self.break_ties:
            winners = self._class_scores(X).argmax(axis=1)
        elif isinstance(X, np.ndarray) and isinstance(self._expansion, PairPlanes):
            winners = self._expansion.unbeaten(X, self.intercept_)
            if len(close := (winners < 0).nonzero()[0]):
                winners[close] = self._decisions(X[close], voting.winners)
        else:
            winners = self._decisions(X, voting.winners)
        return self.classes_[winners]

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class in `classes_`. It needs `probability=True`."""
        X = self._checked(X)
        if self._sigmoids is None:
            raise NotFittedError("predict_proba is not available when fitted with probability=False. Fit again.")
        return calibration.probabilities(self._class_scores(X), self._sigmoids)

    @available_if(_gives_probabilities)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def functional_margins(self, X: Any, y: Any) -> np.ndarray:
        """t · f(x) for each row, which is positive on its own class's side.

        With more than two classes there is a column for each function that the row's class takes part in: one against
        one, for each other class in order; against the rest, for each class.
        """
        f = self._decisions(self._checked(X))
        if np.shape(y) != (len(f),) or not np.isin(y, self.classes_).all():
            raise InputError(f"y must give each of the {len(f)} rows one of the labels {self.classes_.tolist()}.")
        codes = self.classes_.searchsorted(y)
        return _squeezed(np.take_along_axis(f, self._scheme.problem[codes], axis=1) * self._scheme.sign[codes])

    def geometric_margins(self, X: Any, y: Any) -> np.ndarray:
        """`functional_margins` over ‖w‖: each row's signed distance from the boundary, in feature space."""
        margins = self.functional_margins(X, y)
        return margins / _squeezed(self._w_norms[self._scheme.problem[self.classes_.searchsorted(y)]])

    @property
    def margin_(self) -> Any:
        """1/‖w‖, the distance from the boundary to the planes f = ±1. With more than two classes, one a function."""
        with np.errstate(divide="ignore"):
            return 1 / (self._w_norms[0] if len(self._w_norms) == 1 else self._w_norms)
