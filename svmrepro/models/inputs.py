"""Checks on X, y and the weights.

scikit-learn's checks take longer than a small fit, so clean float64 arrays go round them.
"""

import math
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import validate_data

from svmrepro.errors import InputError
from svmrepro.kernels import Rows


def _is_clean(array: Any, dimensions: int, kinds: str = "d") -> bool:
    plain = type(array) is np.ndarray and array.ndim == dimensions and array.dtype.char in kinds
    return plain and array.size > 0 and math.isfinite(array.sum())


def _require_finite(X: Rows) -> None:
    if not np.isfinite(X.data if sparse.issparse(X) else X).all():
        raise InputError("X contains NaN or infinity. Drop those rows, or put a SimpleImputer before the model.")


def training_data(model: Any, X: Any, y: Any, numeric: bool) -> tuple[Rows, np.ndarray]:
    if _is_clean(X, 2) and _is_clean(y, 1, "dl") and len(X) == len(y):
        model.n_features_in_ = X.shape[1]
        vars(model).pop("feature_names_in_", None)
    else:
        X, y = validate_data(model, X, y, accept_sparse="csr", dtype=float, y_numeric=numeric, ensure_all_finite=False)
        _require_finite(X)
        # Dense rows are much faster, so stay sparse only where that saves real memory.
        if sparse.issparse(X) and (math.prod(X.shape) <= max(10**6, 10 * X.nnz) or get_tags(model).input_tags.pairwise):
            X = X.toarray()
    return X, y.astype(float, copy=False) if numeric else y


def features_to_predict(model: Any, X: Any) -> Rows:
    if not (_is_clean(X, 2) and X.shape[1] == model.n_features_in_ and not hasattr(model, "feature_names_in_")):
        X = validate_data(model, X, accept_sparse="csr", dtype=float, reset=False, ensure_all_finite=False)
        _require_finite(X)
    return X.toarray() if sparse.issparse(X) and not sparse.issparse(model.support_vectors_) else X


def row_weights(sample_weight: Any, rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(rows)
    given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}. Give one weight for each of the {rows} rows.")
    if weights.min() < 0 or not weights.any():
        raise InputError("sample_weight is negative or all zero. Use weights of 0 or more, at least one non-zero.")
    return weights
