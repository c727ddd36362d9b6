"""The scores of a scikit-learn search's candidates on its folds, with shortcuts for the usual scorers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from svmrepro.models.regression import RegressorBatch
from svmrepro.study.estimators import task_of
from svmrepro.study.metrics import SCORES, Response

# scikit-learn's names for our metrics. Its scorers take as long to check their input as a small fit takes.
OUR_METRICS = {
    "neg_mean_squared_error": SCORES["mse"],
    "neg_root_mean_squared_error": SCORES["rmse"],
    "neg_mean_absolute_error": SCORES["mae"],
    "r2": SCORES["r2"],
    "accuracy": SCORES["accuracy"],
}
MOST_WAITING = 32  # regressors whose predictions are made at once


class Scorecard:
    """Higher scores are better.

    Attributes:
        scores: [candidate, fold]; −∞ where there is none yet.
        metric: Ours, if one is the same as the search's scorer but for the sign of a loss.
    """

    def __init__(self, candidates: int, folds: int, scoring: Any, model: Any, error_score: Any) -> None:
        if scoring is None:
            scoring = {RegressorMixin.score: "r2", ClassifierMixin.score: "accuracy"}.get(type(model).score)
        metric = OUR_METRICS.get(scoring) if isinstance(scoring, str) else None
        self.metric = metric if metric and metric.task == task_of(model, "") else None
        self.scores, self._error_score = np.full((candidates, folds), -np.inf), error_score
        self._error: Exception | None = None
        self._waiting: list[int] = []  # the candidates in `_batch`
        self._batch: RegressorBatch | None = None

    @contextmanager
    def catching(self, candidates: int | list[int], fold: int) -> Iterator[None]:
        """An error gives these candidates the search's `error_score`."""
        try:
            yield
        except Exception as error:
            if self._error_score == "raise":
                raise
            self.scores[candidates, fold], self._error = self._error_score, error

    def cannot_win(self, candidate: int, fold: int) -> bool:
        """Whether this is the last fold, and a perfect score on it would leave the candidate behind another."""
        if not self.metric or fold < self.scores.shape[1] - 1 or self._error_score == "raise":
            return False
        best, perfect = np.nanmax(self.scores.sum(axis=1), initial=-np.inf), float(self.metric.greater_is_better)
        return bool(self.scores[candidate, :-1].sum() + perfect < best - 1e-9 * abs(best))

    def add(self, candidate: int, fold: int, model: Any, rows: list[Any], y: np.ndarray) -> None:
        """Score a model by `metric`. A regressor waits for those after it that have its kernel.

        `rows` are the training and the test rows. Call `settle` before they change.
        """
        if not RegressorBatch.suits(model, rows[0]):
            return self._score(candidate, fold, y, model.predict(rows[1]))
        if self._batch and (len(self._waiting) == MOST_WAITING or self._batch.kernel != model.kernel_):
            self.settle()
        self._batch, self._test = self._batch or RegressorBatch(model, rows[0]), (fold, rows[1], y)
        self._batch.add(model)
        self._waiting.append(candidate)

    def settle(self) -> None:
        """Score the models that are waiting."""
        batch, waiting, self._batch, self._waiting = self._batch, self._waiting, None, []
        if batch:
            fold, X, y = self._test
            with self.catching(waiting, fold):
                for candidate, predicted in zip(waiting, batch.predict(X), strict=True):
                    self._score(candidate, fold, y, predicted)

    def _score(self, candidate: int, fold: int, y: np.ndarray, predicted: np.ndarray) -> None:
        assert self.metric
        value = self.metric.of(Response(y, predicted))
        self.scores[candidate, fold] = value if self.metric.greater_is_better else -value

    def means(self) -> np.ndarray:
        """Raises the last error if every candidate had one."""
        if self._error and np.isnan(self.scores).any(axis=1).all():
            raise self._error
        return self.scores.mean(axis=1)
