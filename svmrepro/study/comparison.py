"""Methods on the splits of one data set: at fixed parameters, or tuned inside each split."""

import json
import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from svmrepro.data.dataset import Dataset
from svmrepro.errors import InputError
from svmrepro.models.base import KernelModel
from svmrepro.settings import Protocol, Tuning
from svmrepro.storage import digest
from svmrepro.study import tuning as tuner
from svmrepro.study.fitting import Fold, Recipe, configured
from svmrepro.study.predictor import Predictor
from svmrepro.study.preprocessing import as_numbers, categories_of
from svmrepro.study.series import UNUSABLE, Cell, Row, Series
from svmrepro.study.splits import Splitter

MOST_COMBINATIONS = 100_000
NAMED_PARAMETERS = ("nu", "epsilon", "C")  # each has a column of its own


@dataclass(frozen=True)
class Method:
    name: str
    label: str
    kernel: str  # its name; empty for an estimator that brings its own
    estimator: Any
    fixed: dict[str, Any]  # the parameters that the configuration sets
    grid: tuner.Grid  # a cell for each combination, without tuning
    search: tuner.Grid  # the candidates, with tuning
    identity: str  # a hash of its settings and code


class Comparison(Series):
    def __init__(
        self,
        data: Dataset,
        methods: list[Method],
        protocol: Protocol,
        tuning: Tuning,
        seed: int,
        labels: dict[str, Any],
    ) -> None:
        self.tuning, self.seed, self.splitter = tuning, seed, Splitter(data, protocol, seed)
        self.trials, self.categories, self.y = self.splitter.trials, categories_of(data.X), data.y
        is_text = np.array([known is not None for known in self.categories.values()])
        X, regression = as_numbers(data.X, self.categories), data.task == "regression"
        if np.isinf(X).any() or (regression and not np.isfinite(data.y).all()):
            raise InputError(
                f"{data.name} needs a finite target for every row, and no infinite feature. "
                "Drop the rows that lack one."
            )
        self.recipe = Recipe(X, is_text, protocol.scaling, regression, tuning.enabled)
        extras = [
            None if each is None else np.asarray(each, float).tobytes()
            for each in (data.groups, data.time, data.is_test)
        ]
        self.data_hash = digest(X.tobytes(), self.categories, data.y.tolist(), data.task, *extras)

        # More trials add splits and leave the earlier ones alone, except in time order, where they cut the rows anew.
        splits = asdict(protocol) | {"kind": self.splitter.kind, "trials": self.splitter.kind == "time" and self.trials}
        context = self.data_hash, splits, seed, tuning.enabled and asdict(tuning)
        self.cells, self.plans = [], []
        for method in methods:
            if is_classifier(method.estimator) == regression:
                continue
            if math.prod(map(len, (method.search if tuning.enabled else method.grid).values())) > MOST_COMBINATIONS:
                raise InputError(
                    f"{method.name} has over {MOST_COMBINATIONS:,} combinations of parameters. Shorten its lists."
                )
            for values in (
                [{}] if tuning.enabled else sorted(tuner.combinations(method.grid), key=_in_order(method.grid))
            ):
                key = digest(context, method.identity, values, tuning.enabled and list(method.search.items()))
                self.cells.append(Cell(labels | {"dataset": data.name} | self._labels(method, values), key))
                self.plans.append((method, values))
        if not any(not method.estimator.__module__.startswith("sklearn.dummy") for method, _ in self.plans):
            raise InputError(
                f"{data.name} is a {data.task} problem, and none of the chosen methods is. Use method=all."
            )
        self.notes = [*data.notes, self.splitter.describe(), *self._check()]

    def _labels(self, method: Method, values: dict[str, Any]) -> dict[str, Any]:
        parameters, tuned = method.fixed | values, method.search if self.tuning.enabled else {}
        own = method.estimator.get_params() if isinstance(method.estimator, KernelModel) else {}
        defaults = {name: value for name, value in own.items() if name not in tuned}
        named = {name: parameters.pop(name, defaults.get(name)) for name in NAMED_PARAMETERS}
        return {
            "kernel": method.kernel,
            "method": method.name,
            "label": method.label,
            **{name: None if value == "auto" else value for name, value in named.items()},
            "parameters": ", ".join(
                f"{name}={value}" for name, value in parameters.items() if "_target_" not in str(value)
            ),
            "loss": "mse" if self.recipe.regression else "error",
        }

    def _options(self, method: Method) -> list[dict[str, Any]]:
        return tuner.candidates(method.search, self.tuning.budget, self.seed) if self.tuning.enabled else [{}]

    def _check(self) -> list[str]:
        """Raise what can be known before any fit. Returns the plan for tuning, in words."""
        train, _ = self.splitter.split(self.trials - 1)
        fold = Fold(self.recipe, train, self.y)
        for method, values in self.plans:
            try:
                models = [configured(method.estimator, values | option) for option in self._options(method)]
                if isinstance(method.estimator, KernelModel):
                    for model in models:
                        model.check_parameters()
                    models[0].check_data(fold.X, fold.shared)
            except ValueError as error:
                raise InputError(f"{method.name}: {error}") from None
        if not self.tuning.enabled:
            return []
        self.splitter.inner_folds(self.splitter.split(0)[0], self.tuning.folds, self.tuning.rows, 0)
        counts = {f"{method.label} {method.kernel}".strip(): len(self._options(method)) for method, _ in self.plans}
        fits = self.trials * sum(1 + (count > 1) * count * self.tuning.folds for count in counts.values())
        sample = f"a sample of {self.tuning.rows:,} rows (tuning.rows) of " * (len(train) > self.tuning.rows)
        return [
            f"Tuning by {self.tuning.folds}-fold cross-validation on {sample}each training split, then one fit on all "
            f"of it: {fits:,} fits. Candidates, at most {self.tuning.budget} each (tuning.budget): "
            + ", ".join(f"{name} {count}" for name, count in counts.items() if count > 1)
            + "."
            + " Parameters refer to the standardised target; results are in its own units." * self.recipe.regression
        ]

    def run(self, trial: int, cells: Sequence[int]) -> Iterator[Row | None]:
        train, test = self.splitter.split(trial)
        y = self.splitter.training_targets(train, trial)
        fold = Fold(self.recipe, train, y)
        X_test = fold.features(test)
        for index in cells:
            row, _ = yield from self._fit(index, fold, y, trial, X_test, self.y[test])
            yield row

    def _fit(
        self, index: int, fold: Fold, y: np.ndarray, trial: int, X_test: np.ndarray, y_test: np.ndarray
    ) -> Generator[None, None, tuple[Row, Any]]:
        method, values = self.plans[index]
        options, refusals, seed = self._options(method), list[Row](), (self.seed + trial) % 2**32
        if len(options) > 1:
            folds = self.splitter.inner_folds(fold.train, self.tuning.folds, self.tuning.rows, trial)
            options, refusals = yield from tuner.ranked(
                method.estimator, options, self.recipe, y, folds, self.tuning, seed
            )
        failed = [row for row in refusals if row["status"] == "failed"]
        row, model = (failed or refusals or [{}])[0], None
        for option in options:  # the best may have no solution on the whole split, which has more rows
            model = configured(method.estimator, values | option, seed)
            row = fold.evaluate(model, X_test, y_test)
            if option and row["status"] not in UNUSABLE:
                edges = ", ".join(tuner.edges(method.search, option))
                row |= {"choice": json.dumps(option), "edges": edges, "failed_candidates": len(failed)}
            if row["status"] != "no solution":
                break
            yield
        return row, model

    def refit(self, index: int) -> Predictor:
        """This cell's method, tuned and fitted on all the rows."""
        rows = self.splitter.at_most(np.arange(len(self.y)), self.splitter.protocol.train, 0)
        fold = Fold(self.recipe, rows, self.y)
        steps = self._fit(index, fold, self.y, 0, fold.X[:2], self.y[rows[:2]])
        try:
            while True:
                next(steps)
        except StopIteration as finished:
            row, model = finished.value
        if "message" in row:
            raise InputError(f"The winner could not be fitted on all rows. {row['message']}")
        scale = (fold.mean, fold.std) if self.recipe.regression else None
        return Predictor(self.splitter.data.target, self.categories, fold.preprocessor, model, scale)


def _in_order(grid: tuner.Grid) -> Any:
    return lambda values: [grid[name].index(value) for name, value in values.items()]
