"""scikit-learn's searches over our estimators: the same candidates, folds, scores and choice, in far less time.

The candidates of a fold share its preprocessing and Gram matrices, and each starts from the one before. One
that can no longer win skips the last fold.
"""

import itertools
from collections.abc import Generator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid, ParameterSampler, RandomizedSearchCV, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags

from svmrepro.models.base import KernelModel, SharedGram
from svmrepro.study.estimators import configured, is_search, layers, seeded
from svmrepro.study.given_splits import takes_groups
from svmrepro.study.grids import in_warm_order
from svmrepro.study.scorecard import Scorecard

Candidate = dict[str, Any]


def candidates_of(search: Any) -> list[Candidate] | None:
    """None for a kind of search whose candidates are not known beforehand."""
    if type(search) is GridSearchCV:
        return list(ParameterGrid(search.param_grid))
    if type(search) is RandomizedSearchCV:
        return list(ParameterSampler(search.param_distributions, search.n_iter, random_state=search.random_state))
    return None


def _last_step(estimator: Any) -> tuple[str, Any]:
    """The prefix of its parameters, and the step."""
    return (f"{estimator.steps[-1][0]}__", estimator.steps[-1][1]) if type(estimator) is Pipeline else ("", estimator)


def _is_ours(search: Any) -> bool:
    if type(search) not in (GridSearchCV, RandomizedSearchCV) or callable(search.refit) or not search.refit:
        return False
    prefix, final = _last_step(search.estimator)
    grids = search.param_grid if type(search) is GridSearchCV else search.param_distributions
    names = {name for grid in (grids if isinstance(grids, list | tuple) else [grids]) for name in grid}
    has_one_scorer = search.refit is True or (isinstance(search.scoring, list | tuple | set | dict))
    return isinstance(final, KernelModel) and has_one_scorer and not names & {"steps", prefix[:-2]}


def _scoring(search: Any) -> Any:
    if not isinstance(search.refit, str):
        return search.scoring
    return search.scoring[search.refit] if isinstance(search.scoring, dict) else search.refit


def _as_array(X: Any, final: Any) -> Any:
    """Fits share a Gram matrix only while X is the very same array."""
    if callable(final.kernel) and not hasattr(final.kernel, "resolved"):
        return X
    return np.ascontiguousarray(X, float) if isinstance(X, np.ndarray | pd.DataFrame) else X


def _mean_scores(search: Any, candidates: list[Candidate], X: Any, y: Any, groups: Any) -> Generator[None, None, Any]:
    (prefix, final), scoring = _last_step(search.estimator), _scoring(search)
    scorer, pairwise = check_scoring(search.estimator, scoring), get_tags(search.estimator).input_tags.pairwise
    heads = [{name: value for name, value in each.items() if not name.startswith(prefix)} for each in candidates]
    own = [
        {name.removeprefix(prefix): each[name] for name in each.keys() - head.keys()}
        for each, head in zip(candidates, heads, strict=True)
    ]
    templates = [configured(final, each) for each in own]
    kinds = [
        [(name, id(value) if hasattr(value, "fit") else repr(value)) for name, value in head.items()] for head in heads
    ]
    order = sorted(in_warm_order(own), key=lambda number: kinds.index(kinds[number]))
    folds = list(check_cv(search.cv, y, classifier=is_classifier(final)).split(X, y, groups))
    card = Scorecard(len(candidates), len(folds), scoring, final, search.error_score)
    for fold, (train, test) in enumerate(folds):
        given = [_safe_indexing(X, rows) for rows in (train, test)]
        given = [_safe_indexing(each, train, axis=1) for each in given] if pairwise else given
        for _, members in itertools.groupby(order, kinds.__getitem__):
            shared, start, prepared, steps = SharedGram(), None, None, list[Any]()
            for number in members:
                if card.cannot_win(number, fold):
                    continue
                model = seeded(templates[number], 0)
                model.suggests_epsilon = False
                with card.catching(number, fold):
                    if prepared is None:
                        prepared, steps = _prepared(search.estimator, heads[number], given, y[train], final)
                    fits = start is not None and getattr(model, "multiclass", None) == start[0]
                    model.fit(prepared[0], y[train], start=start[1] if start and fits else None, shared=shared)
                    start = (
                        (getattr(model, "multiclass", None), model.row_coef_) if model.verdict_ != "failed" else None
                    )
                    if card.metric:
                        card.add(number, fold, model, prepared, y[test])
                    elif callable(scoring):  # it may look at the whole pipeline, or at the rows as given
                        whole = Pipeline([*steps, (prefix[:-2], model)]) if prefix else model
                        card.scores[number, fold] = scorer(whole, given[1], y[test])
                    else:
                        card.scores[number, fold] = scorer(model, prepared[1], y[test])
                yield
            card.settle()
    return card.means()


def _prepared(estimator: Any, head: Candidate, given: list[Any], y: Any, final: Any) -> tuple[list[Any], list[Any]]:
    """The training and test rows as the last step sees them, and the fitted steps before it."""
    if type(estimator) is not Pipeline or len(estimator.steps) < 2:
        return [_as_array(each, final) for each in given], []
    before = configured(estimator, head)[:-1]
    rows = [before.fit_transform(given[0], y), before.transform(given[1])]
    return [_as_array(each, final) for each in rows], before.steps


def fit(model: Any, X: Any, y: Any, groups: Any) -> Generator[None, None, tuple[Any, Candidate | None]]:
    """Fit any estimator that is not one of ours. Returns a fitted model, and what a search in it chose."""
    prefix, search = _last_step(model)
    if not is_search(search):
        model.fit(X, y)
        return model, next((each.best_params_ for each in layers(model) if hasattr(each, "best_params_")), None)
    groups = groups if hasattr(search.cv, "split") and takes_groups(search.cv) else None
    if not _is_ours(search):
        model.fit(X, y, **({} if groups is None else {f"{prefix}groups": groups}))
        return model, getattr(search, "best_params_", None)
    before = model[:-1] if prefix and len(model.steps) > 1 else None
    X, candidates = X if before is None else before.fit_transform(X, y), candidates_of(search) or []
    means = yield from _mean_scores(search, candidates, X, y, groups)
    # Among equals scikit-learn takes the first. Equal fits from different starts differ only in the last digits.
    best = np.nanmax(means) if not np.isnan(means).all() else np.nan
    choice = candidates[int(np.argmax(means >= best - 1e-12 * abs(best)))]
    fitted = clone(search.estimator).set_params(**clone(choice, safe=False)).fit(X, y)
    return fitted if before is None else Pipeline([*before.steps, (prefix[:-2], fitted)]), choice
