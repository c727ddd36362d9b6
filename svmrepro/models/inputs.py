"""Checks on X, y and the weights.

scikit-learn's checks take longer than a small fit, so clean arrays go round them.
"""

import math
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import validate_data

from svmrepro.compute.threads import cores
from svmrepro.errors import InputError
from svmrepro.kernels import Rows

CHECKED_BY_BLAS = 200_000  # values above which a sum of squares is the quicker test for NaN and infinity
ALWAYS_DENSE = 200_000  # cells up to which sparse rows are made dense


def _all_finite(values: np.ndarray) -> bool:
    if values.size > CHECKED_BY_BLAS and values.flags.c_contiguous:
        with cores:
            if math.isfinite(np.vdot(values, values)):  # which takes half the time, and no copy
                return True
    return bool(np.isfinite(values).all())


def _is_clean(array: Any, dimensions: int, kinds: str = "f") -> bool:
    plain = type(array) is np.ndarray and array.ndim == dimensions and array.dtype.kind in kinds
    return plain and array.size > 0 and (array.dtype.kind != "f" or _all_finite(array))


def _require_finite(X: Rows) -> None:
    if not _all_finite(X.data if sparse.issparse(X) else X):
        raise InputError("X contains NaN or infinity. Drop those rows, or put a SimpleImputer before the model.")


def is_table(X: Any) -> bool:
    """Whether X is rows of numbers, and not strings, graphs or other objects that only a user's kernel can read."""
    if sparse.issparse(X):
        return True
    try:
        array = np.asarray(X, dtype=None if hasattr(X, "ndim") else object)
    except ValueError:  # arrays of several shapes
        return False
    return array.ndim == 2 and (array.dtype.kind in "biuf" or all(isinstance(v, Real | np.bool_) for v in array.flat))


def kernel_of_objects(kernel: Any, A: Any, B: Any) -> np.ndarray:
    """kernel(A, B), for two collections of objects, which it gets as they were given."""
    block = kernel(A, B)
    block = np.asarray(block.toarray() if sparse.issparse(block) else block, dtype=float)
    if block.shape != (len(A), len(B)) or not np.isfinite(block).all():
        raise InputError(
            f"The kernel must return a finite number for each pair of its {len(A)} and {len(B)} objects. "
            f"It returned shape {block.shape}."
        )
    return block


def dense_if_faster(X: Rows) -> Rows:
    """Dense rows are much faster, so stay sparse only where that saves real memory."""
    return X.toarray() if sparse.issparse(X) and math.prod(X.shape) <= max(ALWAYS_DENSE, 10 * X.nnz) else X


def training_data(model: Any, X: Any, y: Any, numeric: bool) -> tuple[Rows, Any]:
    """X in float64, dense or CSR, and y: as floats if `numeric`, and None for a model that takes none."""
    if _is_clean(X, 2) and _is_clean(y, 1, "fi" if numeric else "fiubU") and len(X) == len(y):
        model.n_features_in_ = X.shape[1]
        vars(model).pop("feature_names_in_", None)
        X = X.astype(float, copy=False)
    else:
        options = {"accept_sparse": "csr", "dtype": float, "ensure_all_finite": False}
        if y is None and not get_tags(model).target_tags.required:
            X = validate_data(model, X, **options)
        else:
            X, y = validate_data(model, X, y, y_numeric=numeric, **options)
        _require_finite(X)
    return X, y.astype(float, copy=False) if numeric else y


def features_to_predict(model: Any, X: Any) -> Rows:
    if _is_clean(X, 2) and X.shape[1] == model.n_features_in_ and not hasattr(model, "feature_names_in_"):
        return X.astype(float, copy=False)
    X = validate_data(model, X, accept_sparse="csr", dtype=float, reset=False, ensure_all_finite=False)
    _require_finite(X)
    return X


def row_weights(sample_weight: Any, rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(rows)
    given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}. Give one weight for each of the {rows} rows.")
    if weights.max() <= 0:  # worded so that code which looks for scikit-learn's message finds it
        raise InputError(
            "Invalid input - all samples have zero or negative weights. Give at least one a weight above 0."
        )
    if weights.min() < 0:
        raise InputError("sample_weight has a negative value. Use weights of 0 or more: 0 drops a row.")
    return weights


def as_csr(*arguments: Any) -> Any:
    """A CSR array or matrix, whichever scikit-learn is configured to return."""
    return (sparse.csr_array if get_config()["sparse_interface"] == "sparray" else sparse.csr_matrix)(*arguments)
