"""Methods on the splits of one data set: the work that the executor is given."""

import json
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from svmrepro.data.dataset import Dataset
from svmrepro.errors import InputError
from svmrepro.execution.work import Outcome, Status, failure
from svmrepro.models.base import KernelModel
from svmrepro.study import grids, identity, preflight
from svmrepro.study.adaptive import pressing_edges
from svmrepro.study.entry import plain
from svmrepro.study.estimators import as_chosen, configured, pasteable, seeded, task_of
from svmrepro.study.fitting import Features, Fold, Preparation, Steps, finished
from svmrepro.study.methods import Method
from svmrepro.study.metrics import Metric
from svmrepro.study.predictor import Predictor
from svmrepro.study.protocol import Protocol, Tuning
from svmrepro.study.sources import Generator
from svmrepro.study.splits import USUAL_SPLITS, Splitter
from svmrepro.study.tuning import Search


class _Trial(NamedTuple):
    """One split, ready for its fits."""

    number: int
    splitter: Splitter
    train: np.ndarray
    y: np.ndarray  # for every row, with the protocol's outliers
    fold: Fold
    X_test: Any
    y_test: np.ndarray


@dataclass(eq=False)
class Comparison:
    """`data` is the first draw, if there is a `generator`."""

    data: Dataset
    generator: Generator | None
    methods: list[Method]
    protocol: Protocol
    tuning: Tuning
    metrics: list[Metric]
    seed: int

    def __post_init__(self) -> None:
        data, self.features = self.data, Features(self.data)
        self.splitter = self._splitter(data)
        self.splits = (self.protocol.trials or USUAL_SPLITS) if self.generator else self.splitter.count
        suited = [method for method in self.methods if task_of(method.estimator, method.name) in (None, data.task)]
        if not suited or (len(suited) < len(self.methods) and all(_is_baseline(each.estimator) for each in suited)):
            raise InputError(f"{data.name} is a {data.task} problem, and none of the chosen methods is. Choose others.")
        self.methods, self.plans = suited, [(method, each) for method in suited for each in method.settings()]
        self.batches: list[Hashable] = [(method.name, method.kernel) for method, _ in self.plans]
        self._templates: dict[tuple[int, str, bool], Any] = {}
        self._live = [metric for metric in self.metrics if metric.needs_model]
        self._check()

    def _splitter(self, data: Dataset) -> Splitter:
        own = replace(self.protocol, kind="fixed", copies="ignore") if self.generator else self.protocol
        return Splitter(data, own, self.seed)

    def preparation(self, method: Method) -> Preparation:
        if not method.preprocess:
            return Preparation.as_given(method.estimator)
        return Preparation(
            self.protocol.scaling, self.data.task == "regression" and self.protocol.scale_target is not False
        )

    def candidates(self, method: Method) -> list[grids.Candidate]:
        """Those of a grid; for the adaptive search, its extremes."""
        if method.ranges:
            return [{name: each.values[end] for name, each in method.ladders().items()} for end in (0, -1)]
        return grids.sampled(method.search, self.tuning.budget, self.seed) if method.search else [{}]

    def _template(self, plan: int, candidate: grids.Candidate, inner: bool = False) -> Any:
        """Setting parameters takes as long as a small fit, so each combination is set up once."""
        if (key := (plan, repr(candidate), inner)) not in self._templates:
            method, setting = self.plans[plan]
            template = self._templates[key] = configured(method.estimator, setting | candidate)
            if inner and isinstance(template, KernelModel):
                template.tol, template.suggests_epsilon = self.tuning.tol, False
        return self._templates[key]

    def _allows(self, plan: int, candidate: grids.Candidate) -> bool:
        try:
            preflight.check_parameters(self._template(plan, candidate))
        except ValueError:
            return False
        return True

    def _check(self) -> None:
        train, _ = self.splitter.split(self.splitter.count - 1)
        folds: dict[Preparation, Fold] = {}
        for plan, (method, _) in enumerate(self.plans):
            try:
                models = [self._template(plan, candidate) for candidate in self.candidates(method)[:500]]
                for model in models:
                    preflight.check_parameters(model)
                if not method.preprocess:
                    preflight.check_features(models[0], self.data)
                elif Preparation.as_given(models[0]).pairwise:
                    raise InputError("a precomputed kernel cannot be preprocessed. Leave out preprocess=True.")
                if isinstance(models[0], KernelModel) and (method.preprocess or models[0].solver != "auto"):
                    if (preparation := self.preparation(method)) not in folds:
                        folds[preparation] = Fold(self.features, preparation, train, self.data.y)
                    models[0].check_data(folds[preparation].X, folds[preparation].shared)
            except (ValueError, TypeError) as error:
                raise InputError(f"{method.name}: {error}") from None
            preflight.check_answers(method.name, models[0], self.metrics, self.data)
        self._templates.clear()
        if any(map(self.searches, self.methods)):
            self.splitter.inner_splits(self.splitter.split(0)[0], self.tuning, 0)

    def searches(self, method: Method) -> bool:
        return len(self.candidates(method)) > 1

    @cached_property
    def keys(self) -> list[str]:
        return identity.keys_of(self)

    @cached_property
    def data_hashes(self) -> dict[bool, str]:
        """Of the data as the methods with and without preprocessing get them."""
        kinds = sorted({bool(method.preprocess) for method in self.methods}, reverse=True)
        return {preprocessed: identity.data_hash(self.features, preprocessed) for preprocessed in kinds}

    def run(self, split: int, entries: Sequence[int]) -> Iterator[Outcome | None]:
        features, splitter = self.features, self.splitter
        if self.generator:
            features = Features(self.generator.draw(self.protocol, self.seed, split))
            splitter = self._splitter(features.data)
        train, test = splitter.split(0 if self.generator else split)
        y, final = splitter.training_targets(train, split), train
        if not self.tuning.refit:
            final = splitter.inner_splits(train, replace(self.tuning, rows=None), split)[0][0]
        fold = Fold(features, self.preparation(self.plans[entries[0]][0]), final, y)
        trial = _Trial(split, splitter, train, y, fold, fold.rows(test), features.data.y[test])
        stored: dict[str, np.ndarray] = {"row": test.astype(np.int32)}
        if self.generator:  # the truth goes with the answers, since nobody else holds this draw
            classes, noise_free = self.features.classes, features.data.noise_free
            if classes is not None and not np.array_equal(classes, np.unique(features.data.y)):
                yield from [failure("This draw has other classes than the first. Draw more rows.")] * len(entries)
                return
            stored["y"] = trial.y_test if classes is None else np.searchsorted(classes, trial.y_test)
            stored |= {} if noise_free is None else {"noise_free": noise_free[test]}
        for plan in entries:
            outcome, _ = yield from self._fit(plan, trial)
            yield outcome | {"arrays": outcome["arrays"] | stored} if "arrays" in outcome else outcome

    def _tune(self, plan: int, trial: _Trial, seed: int) -> Steps:
        method, inner = self.plans[plan][0], trial.splitter.inner_splits(trial.train, self.tuning, trial.number)
        search = Search(partial(self._template, plan, inner=True), self.metrics[0], seed)
        fold_of = partial(Fold, trial.fold.features, trial.fold.preparation, y=trial.y)
        if method.ranges:
            yield from search.walk(method.ladders(), self.tuning.budget, fold_of, inner, trial.y)
        else:
            yield from search.grid(self.candidates(method), fold_of, inner, trial.y)
        return search

    def _fit(self, plan: int, trial: _Trial) -> Steps:
        """Returns the outcome and the fitted model."""
        method, seed, model = self.plans[plan][0], (self.seed + trial.number) % 2**32, None
        options, searched = self.candidates(method), dict[str, Any]()
        outcome = failure(f"{self.metrics[0].name} is not defined for this method, so it cannot be tuned on it.")
        if len(options) > 1:
            search = yield from self._tune(plan, trial, seed)
            failed = [each for each in search.refusals if each["status"] == Status.FAILED]
            options, outcome = search.ranked(), (failed or search.refusals or [outcome])[0]
            tried = [[_as_json(candidate), search.sign * loss] for candidate, loss in search.tried if np.isfinite(loss)]
            searched = {"failed_candidates": len(failed), "candidates": tried}
        for option in options:  # the best may have no solution on the whole split, which has more rows
            model = seeded(self._template(plan, option), seed)
            outcome, model, chosen = yield from trial.fold.evaluate(model, trial.X_test, trial.y_test, self._live)
            if "arrays" in outcome and (option or chosen):
                outcome |= searched | _about_choice(method, model, option, chosen, trial.fold.std)
                if method.ranges:
                    edges = pressing_edges(method.ladders(), search.tried, option, partial(self._allows, plan))
                    outcome["edges"] = ", ".join(edges)
            if outcome["status"] != Status.NO_SOLUTION:
                break
            yield
        return outcome, model

    def refit(self, plan: int) -> Any:
        """This entry's method, tuned and fitted on all the rows that may be trained on."""
        rows, y, (method, _) = self.splitter.training_rows(), self.data.y, self.plans[plan]
        fold = Fold(self.features, self.preparation(method), rows, y)
        trial = _Trial(0, self.splitter, rows, y, fold, fold.rows(rows[:50]), y[rows[:50]])
        outcome, model = finished(self._fit(plan, trial))
        if "message" in outcome:
            raise InputError(f"{method.label} could not be fitted on all rows. {outcome['message']}")
        if not fold.preprocessor:
            return model
        scale = (fold.mean, fold.std) if self.data.task == "regression" else None
        return Predictor(
            self.data.target, self.features.categories, fold.preprocessor, model, scale, self.data.label_text
        )


def _is_baseline(estimator: Any) -> bool:
    return type(estimator).__module__ == "sklearn.dummy"


def _as_json(candidate: grids.Candidate) -> str:
    return json.dumps({name: plain(value) for name, value in candidate.items()})


def _about_choice(method: Method, model: Any, ours: grids.Candidate, theirs: Any, unit: float) -> dict[str, str]:
    """What our search chose, or else the one that was passed in."""
    params, call = pasteable(model, ours or theirs, unit) if ours else as_chosen(model, theirs, unit)
    edges = ", ".join(grids.edges(method.search if ours else {}, ours))
    return {"choice": _as_json(ours or theirs), "params": json.dumps(params), "estimator": call, "edges": edges}
