"""Fitting estimators on one split, and scoring them."""

import copy
import dataclasses
import time
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from svmrepro.errors import InputError, NoSolutionError
from svmrepro.models.base import KernelModel, NotCertifiedWarning, SharedGram
from svmrepro.study.preprocessing import Preprocessor
from svmrepro.study.series import Row, failure, located


def configured(estimator: Any, parameters: dict[str, Any], seed: int = 0) -> Any:
    """An unfitted copy with these parameters. `kernel.NAME` sets one of our kernel's."""
    if not isinstance(estimator, KernelModel):
        model = clone(estimator).set_params(**parameters)
        unseeded = [
            name for name, value in model.get_params().items() if name.endswith("random_state") and value is None
        ]
        return model.set_params(**dict.fromkeys(unseeded, seed))
    model = copy.copy(estimator)  # much quicker than `clone`, and the template is never fitted
    for name, value in parameters.items():
        key = name.removeprefix("kernel.")
        owner: Any = model if key == name else model.kernel
        if isinstance(owner, partial) and key in owner.keywords:
            model.kernel = partial(owner.func, *owner.args, **owner.keywords | {key: value})
            continue
        if not hasattr(owner, key):
            raise InputError(
                f"{type(owner).__name__} has no parameter {key!r}. Check its spelling in the grid or search."
            )
        if owner is model:
            setattr(model, key, value)
        elif dataclasses.is_dataclass(type(owner)):
            model.kernel = dataclasses.replace(owner, **{key: value})
        else:
            model.kernel = copy.copy(owner)
            setattr(model.kernel, key, value)
    return model


def certified(model: Any, X: np.ndarray, y: np.ndarray) -> Any:
    """The fitted model, or an InputError if the fit is not proven optimal."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if model.fit(X, y).verdict_ != "optimal":
            raise InputError(model.doubt())
    return model


@dataclass(frozen=True)
class Recipe:
    """A data set as numbers, and how each split of it is to be prepared."""

    X: np.ndarray
    is_text: np.ndarray
    scaling: str
    regression: bool
    standardise_target: bool


class Fold:
    """One split, prepared from its training rows. Its fits share Gram matrices and start from their neighbours."""

    def __init__(self, recipe: Recipe, train: np.ndarray, y: np.ndarray) -> None:
        self.recipe, self.train, self.shared = recipe, train, SharedGram()
        self.preprocessor = Preprocessor(recipe.is_text, recipe.scaling).fit(recipe.X[train])
        self.X, self.y = self.preprocessor.transform(recipe.X[train]), y[train]
        self.mean, self.std = 0.0, 1.0
        if recipe.regression and recipe.standardise_target:
            self.mean, self.std = float(self.y.mean()), float(self.y.std()) or 1.0
            self.y = (self.y - self.mean) / self.std
        self.start: np.ndarray | None = None

    def features(self, rows: np.ndarray) -> np.ndarray:
        return self.preprocessor.transform(self.recipe.X[rows])

    def fit(self, model: Any) -> str | None:
        """Returns the doubt of any uncertified fit inside another library's estimator, such as a Pipeline."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore")
            if isinstance(model, KernelModel):  # its verdict goes into the row
                model.fit(self.X, self.y, start=self.start, shared=self.shared)
                self.start = None if model.verdict_ == "failed" else model.row_coef_
            else:
                warnings.simplefilter("always", NotCertifiedWarning)
                model.fit(self.X.copy(), self.y.copy())
        return next((str(each.message) for each in caught if each.category is NotCertifiedWarning), None)

    def evaluate(self, model: Any, X_test: np.ndarray, y_test: np.ndarray) -> Row:
        """Fit and score. Whatever goes wrong becomes the row's status."""
        try:
            began = time.perf_counter()
            if doubt := self.fit(model):
                return failure(doubt)
            seconds = time.perf_counter() - began
            if getattr(model, "verdict_", None) == "failed":
                return failure(model.doubt()) | {"kkt_violation": model.kkt_violation_}
            predicted = np.reshape(
                model.predict(X_test if isinstance(model, KernelModel) else X_test.copy()), len(y_test)
            )
            row = {"status": getattr(model, "verdict_", "unchecked"), **self._scores(predicted, y_test)}
            return (
                row
                | self._description(model)
                | {"fit_seconds": seconds, "train_rows": len(self.y), "test_rows": len(y_test)}
            )
        except NoSolutionError as error:
            return {"status": "no solution", "message": str(error)}
        except Exception as error:  # a plug-in may raise anything
            return failure(str(error) if isinstance(error, InputError) else located(error))

    def _scores(self, predicted: np.ndarray, y: np.ndarray) -> Row:
        if not self.recipe.regression:
            return {"error": float(np.mean(predicted != y))}
        residuals = y - (predicted * self.std + self.mean)
        mse, variance = float(residuals @ residuals / len(y)), float(y.var())
        if not np.isfinite(mse):
            raise InputError("The model predicted NaN or infinity.")
        return {"mse": mse, "mae": float(np.abs(residuals).mean()), "r2": 1 - mse / variance if variance else None}

    def _description(self, model: Any) -> Row:
        row = {}
        for name in ("tube_half_width", "primal_half_width"):
            if hasattr(model, f"{name}_"):
                row[name] = float(getattr(model, f"{name}_") * self.std)
        for name, attribute in (("error_fraction", "errors_"), ("sv_fraction", "support_")):
            rows = np.asarray(getattr(model, attribute, None))
            if rows.ndim == 1 and rows.dtype.kind == "i":
                row[name] = len(rows) / len(self.y)
        if hasattr(model, "kkt_violation_"):
            row["kkt_violation"] = model.kkt_violation_
        if getattr(model, "definiteness_", None) == "assumed":
            row["definiteness_assumed"] = 1
        return row
