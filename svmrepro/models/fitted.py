"""A fitted model's functions: their arrays, scikit-learn's views of them, their values and their stored form."""

from abc import ABC
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from svmrepro.compute.rows import as_dense
from svmrepro.errors import InputError
from svmrepro.kernels import Kernel, Linear, Rows
from svmrepro.migrations import estimators as stored
from svmrepro.models import inputs
from svmrepro.qp.expansion import Expansion, FeatureExpansion, KernelFunction, tiler_for
from svmrepro.qp.forms import is_low_rank


class FittedFunctions(BaseEstimator, ABC):
    """The functions Σⱼ c[p, j] · k(x, support vector j) of a fitted model, without their intercepts."""

    kernel_: KernelFunction | None
    _objects: Any  # the training set, where it is not a table of numbers
    _sparse: bool  # whether the public arrays are sparse, as scikit-learn's are after sparse input

    def _keep_functions(self, X: Rows, support: np.ndarray, coef: np.ndarray, origin: np.ndarray | None) -> np.ndarray:
        """Store the rows X[support] and their coefficients, which are laid out as `dual_coef_` is.

        A linear kernel may have been fitted about another `origin`. Returns what each intercept loses by that.
        """
        self.support_, self._coef, self._coef_shape = support.astype(np.int32), coef, (len(coef), X.shape[0])
        self._vectors = np.empty((0, 0)) if self._takes_kernel_values else X[support]
        self._slopes, offset = None, np.zeros(1)
        if isinstance(self.kernel_, Linear):
            linear = FeatureExpansion(self.kernel_, self._vectors, self._coef_by_function(), origin)
            self._slopes, offset = linear.w.T, linear.offset
        self._expansion = self._build_expansion()
        return offset

    @property
    def _takes_kernel_values(self) -> bool:
        return self.kernel_ is None or self._objects is not None

    def _coef_by_function(self) -> Any:
        """c[function, support vector], dense or sparse."""
        return self._coef

    def _build_expansion(self) -> Callable[[Rows], np.ndarray] | None:
        """What evaluates the kernel quickly; None where no kernel is evaluated. It is never stored."""
        kernel, (rows, columns) = self.kernel_, self._vectors.shape
        if kernel is None or self._slopes is not None or not rows:
            return None
        # A feature costs several times what a kernel value does.
        if isinstance(kernel, Kernel) and is_low_rank(kernel, rows // 3, columns):
            return FeatureExpansion(kernel, self._vectors, self._coef_by_function())
        return self._kernel_expansion(kernel)

    def _kernel_expansion(self, kernel: KernelFunction) -> Callable[[Rows], np.ndarray]:
        return Expansion(tiler_for(kernel, self._vectors), self._vectors, self._coef)

    def _checked(self, X: Any) -> Rows:
        """New rows, in the form that `_functions` takes."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if self._objects is not None:
            return inputs.kernel_of_objects(self.kernel_, X, self._objects)
        X = inputs.features_to_predict(self, X)
        needs_dense = self._slopes is None and not sparse.issparse(self._vectors)
        return X.toarray() if needs_dense and sparse.issparse(X) else X

    def _functions(self, X: Rows) -> np.ndarray:
        """Σⱼ c[p, j] · k(x, support vector j), with a column for each function p."""
        if self._expansion is not None:
            return self._expansion(X)
        if self._slopes is not None:
            return as_dense(X @ self._slopes.T)
        if self._takes_kernel_values and len(self._coef) == 1:  # reading all the columns is faster than picking some
            return np.asarray(X @ np.atleast_2d(self.row_coef_).T)
        values = X[:, self.support_] if self._takes_kernel_values else np.empty((X.shape[0], 0))
        return np.asarray(values @ self._coef_by_function().T)

    @property
    def support_vectors_(self) -> Rows:
        """The rows X[support_]: sparse after sparse input, and empty for a precomputed kernel or objects."""
        return inputs.as_csr(self._vectors) if self._sparse else self._vectors

    @property
    def dual_coef_(self) -> Any:
        """The support vectors' coefficients, in scikit-learn's layout: sparse after sparse input."""
        if not self._sparse:
            return self._coef
        stored_whole = inputs.as_csr(np.ones(self._coef.shape))  # zeros too, so that `.data` has the same layout
        stored_whole.data[:] = self._coef.ravel()
        return stored_whole

    @property
    def row_coef_(self) -> np.ndarray:
        """`dual_coef_`, dense and with a place for every training row: what `fit` takes as `start`.

        It is a vector except in a classifier.
        """
        coef = np.zeros(self._coef_shape)
        coef[:, self.support_] = self._coef
        return coef if hasattr(self, "classes_") else coef[0]

    @property
    def coef_(self) -> Any:
        """The slope w of each function, as read-only rows: sparse after sparse input. Only a linear kernel has one."""
        if self._slopes is None:
            raise AttributeError("coef_ exists only with the linear kernel")
        coef: Any = inputs.as_csr(self._slopes.copy()) if self._sparse else self._slopes.view()
        (coef.data if self._sparse else coef).flags.writeable = False
        return coef

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "verdict_")

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in super().__getstate__().items() if name != "_expansion"}
        return state | {stored.VERSION_KEY: stored.FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if stored.format_of(state) > stored.FORMAT:
            raise InputError("This model was saved by a later svmrepro. Upgrade to read it.")
        super().__setstate__(stored.upgraded(state, is_classifier=is_classifier(self)))
        if self.__sklearn_is_fitted__():
            self._expansion = self._build_expansion()
