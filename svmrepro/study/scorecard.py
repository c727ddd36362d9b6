"""The scores of a scikit-learn search's candidates on its folds, with shortcuts for the usual scorers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from svmrepro.models.base import KernelModel
from svmrepro.models.regression import predict_together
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
MOST_WAITING = 32  # models that are held until they are scored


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
        self._waiting: dict[int, KernelModel] = {}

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

    def add(self, candidate: int, fold: int, model: KernelModel, rows: list[Any], y: np.ndarray) -> None:
        """Score a model by `metric`, together with those after it that have its kernel.

        `rows` are the training and the test rows. Call `settle` before they change.
        """
        if len(self._waiting) == MOST_WAITING or any(each.kernel_ != model.kernel_ for each in self._waiting.values()):
            self.settle()
        self._waiting[candidate], self._fold, self._rows, self._y = model, fold, rows, y

    def settle(self) -> None:
        """Score the models that are waiting."""
        waiting, self._waiting = self._waiting, {}
        if waiting and self.metric:
            with self.catching(list(waiting), self._fold):
                for candidate, predicted in zip(
                    waiting, predict_together([*waiting.values()], *self._rows), strict=True
                ):
                    value = self.metric.of(Response(self._y, predicted))
                    self.scores[candidate, self._fold] = value if self.metric.greater_is_better else -value

    def means(self) -> np.ndarray:
        """Raises the last error if every candidate had one."""
        if self._error and np.isnan(self.scores).any(axis=1).all():
            raise self._error
        return self.scores.mean(axis=1)
