"""Choosing parameters by cross-validation inside a training split."""

import itertools
import math
from collections.abc import Generator
from typing import Any

import numpy as np

from svmrepro.checks import is_number
from svmrepro.models.base import KernelModel
from svmrepro.settings import Tuning
from svmrepro.study.fitting import Fold, Recipe, configured
from svmrepro.study.series import Row
from svmrepro.study.splits import Split

Grid = dict[str, list[Any]]


def combinations(grid: Grid) -> list[dict[str, Any]]:
    """Every combination, each differing from the last in one parameter. The kernel changes least often."""
    names = sorted(grid, key=lambda name: not name.startswith("kernel."))
    found: list[tuple[Any, ...]] = [()]
    for name in names:
        found = [(*head, value) for i, head in enumerate(found) for value in grid[name][:: -1 if i % 2 else 1]]
    return [dict(zip(names, values, strict=True)) for values in found]


def candidates(search: Grid, budget: int, seed: int) -> list[dict[str, Any]]:
    """The whole grid, or a random `budget` of it."""
    everything = combinations(search)
    chosen = np.random.default_rng(seed).permutation(len(everything)) < budget
    return list(itertools.compress(everything, chosen))


def edges(search: Grid, choice: dict[str, Any]) -> list[str]:
    """The chosen values that are the least or the greatest of three or more numbers."""
    ranges = {name: values for name, values in search.items() if len(values) > 2 and all(map(is_number, values))}
    return [
        f"{'lowest' if choice[name] == min(values) else 'highest'} {name}"
        for name, values in ranges.items()
        if choice[name] in (min(values), max(values))
    ]


def ranked(
    estimator: Any,
    options: list[dict[str, Any]],
    recipe: Recipe,
    y: np.ndarray,
    folds: list[Split],
    tuning: Tuning,
    seed: int,
) -> Generator[None, None, tuple[list[dict[str, Any]], list[Row]]]:
    """The options that fitted on every fold, best first, and the rows of those that did not. Yields after each fit."""
    ours, loss = isinstance(estimator, KernelModel), "mse" if recipe.regression else "error"
    totals, refusals, carried = np.zeros(len(options)), [], None
    for train, test in folds:
        fold = Fold(recipe, train, y)
        X_test, first = fold.features(test), True
        fold.start = None if carried is None else carried[:, train]
        for index in np.flatnonzero(np.isfinite(totals)):
            model = configured(estimator, options[index] | ({"tol": tuning.tol} if ours else {}), seed)
            if ours:
                model.suggests_epsilon = False
            row = fold.evaluate(model, X_test, y[test])
            totals[index] += row.get(loss, math.inf)
            if loss not in row:
                refusals.append(row)
            if first and fold.start is not None and recipe.regression:  # the next fold starts from this one
                carried, first = np.zeros((1, len(y))), False
                carried[:, train] = fold.start
            yield
    order = np.argsort(totals, kind="stable")
    return [options[index] for index in order if np.isfinite(totals[index])], refusals
