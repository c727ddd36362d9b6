"""From the arguments of `compare` to the comparisons to run, all checked before any fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

from scipy.sparse import issparse

from svmrepro.data.dataset import Dataset, Task
from svmrepro.errors import InputError
from svmrepro.kernels import Linear, Polynomial
from svmrepro.models.base import KernelModel
from svmrepro.solvers import Native
from svmrepro.solvers.warm_up import warm_up
from svmrepro.study import preflight, published
from svmrepro.study.comparison import Comparison
from svmrepro.study.describing import entries_of, notes_on, with_shared_kernel
from svmrepro.study.estimators import innermost, task_of
from svmrepro.study.method_configs import default_methods, packaged_config
from svmrepro.study.methods import Method, methods_from
from svmrepro.study.metrics import FACTS, metric_from, metrics_from
from svmrepro.study.protocol import KINDS, Protocol, Tuning
from svmrepro.study.provenance import new_provenance
from svmrepro.study.sources import Generator, dataset_from

ALL_ROWS = 2**62
RESERVED = {
    "dataset",
    "method",
    "label",
    "part",
    "split",
    "entry",
    "status",
    "params",
    "message",
    "std",
    "rank",
    "loss",
}


@dataclass(frozen=True)
class Part:
    """One part of a table. Give `compare` a list of these as `data`, for parts that differ in more than their data.

    Parameters
    ----------
    data, methods, cv, groups, scoring, preprocess, tuning, task : as in `compare`, whose own fill in what is None.
    name : the part's name in the table.
    conditions : columns that say what sets it apart, such as {"noise": 0.2}.
    unlike_published : the setting, if any, that keeps published figures from applying to it.
    """

    data: Any
    methods: Any = None
    cv: Any = None
    groups: Any = None
    scoring: Any = None
    preprocess: bool | None = None
    tuning: Tuning | None = None
    task: Task | None = None
    name: str = ""
    conditions: dict[str, Any] = field(default_factory=dict)
    unlike_published: str = ""


def _protocol_from(cv: Any, generated: bool) -> Protocol:
    if cv is None or isinstance(cv, str):
        name = cv or ("fresh" if generated else "auto")
        if name not in (*KINDS, "boston", "sinc"):
            raise InputError(f"cv={cv!r} is no protocol. Use one of {', '.join(KINDS)}, a number or a splitter.")
        keys = {key: value for key, value in packaged_config(f"protocol/{name}").items() if key != "defaults"}
        return Protocol(**keys)
    if isinstance(cv, Protocol):
        return replace(cv, kind="fresh") if generated and cv.kind == "auto" else cv
    if isinstance(cv, Integral) and not isinstance(cv, bool) and int(cv) >= 2:
        return Protocol(splitter=int(cv), train=ALL_ROWS)
    if not (hasattr(cv, "split") or hasattr(cv, "__iter__")) or isinstance(cv, type):
        raise InputError(f"cv={cv!r} is not allowed: use a number from 2, a protocol, a splitter, or index pairs.")
    return Protocol(splitter=cv if hasattr(cv, "split") else list(cv), train=ALL_ROWS)


def _parts(shared: Part) -> Iterator[tuple[str | None, Part]]:
    """One for each data set, with its name if it was given one."""
    listed = shared.data if isinstance(shared.data, list) and shared.data else None
    shared = replace(shared, cv=list(shared.cv)) if isinstance(shared.cv, Iterator) else shared
    for part in listed if listed and all(isinstance(each, Part | Dataset) for each in listed) else [shared]:
        part = part if isinstance(part, Part) else Part(part)
        part = replace(
            part, **{each.name: getattr(shared, each.name) for each in fields(Part) if getattr(part, each.name) is None}
        )
        if not isinstance(part.data, dict):
            yield None, part
        elif {"data", "target"} <= part.data.keys() and not isinstance(part.data["data"], tuple):
            yield None, replace(part, data=(part.data["data"], part.data["target"]))  # scikit-learn's Bunch
        else:
            by_name = part.groups if isinstance(part.groups, dict) else dict.fromkeys(part.data, part.groups)
            if not part.data or by_name.keys() - part.data.keys():
                raise InputError("data must name one or more data sets, and groups only those that it names.")
            yield from (
                (str(name), replace(part, data=each, groups=by_name.get(name))) for name, each in part.data.items()
            )


def _source(
    name: str | None, part: Part, methods: list[Method], seed: int
) -> tuple[Dataset, Generator | None, Protocol]:
    tasks: set[Any] = {task_of(method.estimator, method.name) for method in methods} - {None}
    if len(tasks) != 1 and part.scoring is not None:
        tasks = {metric.task for metric in metrics_from(part.scoring)} - {None}
    task, protocol = (
        part.task or (tasks.pop() if len(tasks) == 1 else None),
        _protocol_from(part.cv, callable(part.data)),
    )
    if callable(part.data) != (protocol.kind == "fresh"):
        raise InputError("A function that draws data and the protocol 'fresh' go together. Give both, or neither.")
    if not callable(part.data):
        return dataset_from(part.data, name, task, part.groups), None, protocol
    first = (generator := Generator(part.data, name, task)).draw(protocol, seed, 0)
    return first, replace(generator, task=first.task), protocol


def _unlike(part: Part, figures: list[dict[str, Any]], method: Method) -> str:
    """A parameter that the published rows give is left for them to match."""
    columns = {heading.casefold() for row in figures for heading in row}
    own = [key for key in method.unlike_published if key.split(".", 2)[-1].casefold() not in columns]
    return ", ".join(filter(None, [part.unlike_published, *own]))


def _settings(model: KernelModel, method: Method, parameter: str) -> list[Any]:
    """The values that a parameter may take."""
    varied = [values for name, values in (method.grid | method.search).items() if name.endswith(parameter)]
    return [getattr(model, parameter), *(value for values in varied for value in values)]


class Plan:
    def __init__(self, shared: Part, seed: int, published_file: Path | None, about: dict[str, Any]) -> None:
        if hasattr(shared.data, "shape") and hasattr(shared.methods, "shape"):
            raise InputError("The data are one argument: write compare((X, y), methods).")
        parts = list(_parts(shared))
        defaults = default_methods() if any(part.methods is None for _, part in parts) else None
        methods = [
            methods_from(defaults if part.methods is None else part.methods, bool(part.preprocess)) for _, part in parts
        ]
        sources = [_source(name, part, own, seed) for (name, part), own in zip(parts, methods, strict=True)]
        figures = published.read_published(published_file) if published_file else []
        mixed = len({data.task for data, *_ in sources}) > 1
        self.comparisons, self.entries, hashes, names, wanted = [], [], {}, list[tuple[str, str]](), set[str]()
        for (_, part), own, (data, generator, protocol) in zip(parts, methods, sources, strict=True):
            names.append((part.name, data.name))
            if (count := names.count(names[-1])) > 1:
                data = replace(data, name=f"{data.name} ({count})")
            asked = None if part.scoring is None else metrics_from(part.scoring)
            metrics, wanted = preflight.metrics_for(data, asked, mixed), wanted | {each.name for each in asked or ()}
            comparison = Comparison(data, generator, own, protocol, part.tuning or Tuning(), metrics, seed)
            self.comparisons.append(comparison)
            self.entries += entries_of(
                comparison, partial(_unlike, part, figures), part=part.name, conditions=part.conditions
            )
            hashes[f"{data.name} {part.name}".strip()] = next(iter(comparison.data_hashes.values()))
        self.entries = with_shared_kernel(
            self.entries, [method for each in self.comparisons for method, _ in each.plans]
        )
        self.metrics = {metric.name: metric for each in self.comparisons for metric in each.metrics}
        self._check_all_are_used(wanted, methods, [part.methods for _, part in parts], about)
        for name in (*published.metrics_needed(figures), *FACTS):
            self.metrics.setdefault(name, metric_from(name))
        published.check(figures, self.entries, self.metrics)
        identity = (
            [each.keys for each in self.comparisons],
            [(each.label, each.dataset, each.planned, each.scoring) for each in self.entries],
        )
        data_names = {entry.dataset for entry in self.entries}
        choices = about.get("choices", {}) | {"dataset": data_names.pop() if len(data_names) == 1 else "several"}
        notes = notes_on(self.comparisons)
        self.provenance = new_provenance(
            about,
            identity,
            seed=seed,
            choices=choices,
            data_hashes=hashes,
            notes=about.get("notes", []) + notes,
            published=figures,
        )

    def _check_all_are_used(
        self, wanted: set[str], methods: list[list[Method]], given: list[Any], about: dict[str, Any]
    ) -> None:
        if idle := wanted - self.metrics.keys():
            raise InputError(f"The metric {idle.pop()} suits none of the data sets. Take it out of scoring.")
        if taken := self.metrics.keys() & RESERVED:
            raise InputError(f"A metric cannot be called {taken.pop()!r}, which is another column's name. Rename it.")
        running = {name for entry in self.entries for name in (entry.method, entry.label)}
        for own, argument in zip(methods, given, strict=True):
            # A list of Methods is a pool, such as a config's `all`. An estimator given by name is meant to run.
            if isinstance(argument, dict) and (idle := {method.name for method in own} - running):
                raise InputError(f"{idle.pop()} suits the task of none of the data sets. Leave it out, or set task.")
        if about.get("reference") not in (None, *running):
            raise InputError(f"reference={about['reference']} is none of the methods: {', '.join(sorted(running))}.")

    @property
    def warm_up(self) -> Callable[[], None] | None:
        """What compiles the loops that these comparisons need; None if they use none of our models."""
        ours = [
            (model, method, each.data)
            for each in self.comparisons
            for method in each.methods
            if isinstance(model := innermost(method.estimator), KernelModel)
        ]
        if not ours:
            return None
        kernels, solvers = (
            [value for model, method, _ in ours for value in _settings(model, method, name)]
            for name in ("kernel", "solver")
        )
        return partial(
            warm_up,
            explicit_features=any(
                isinstance(each, Linear | Polynomial) or each in ("linear", "poly", "polynomial") for each in kernels
            ),
            native=any(isinstance(each, Native) or each in ("auto", "native") for each in solvers),
            sparse_rows=any(issparse(data.X) for *_, data in ours),
            many_classes=any(data.task == "classification" and len(set(data.y)) > 2 for *_, data in ours),
        )

    def refit(self, entry: int) -> Any:
        comparison, plan = [(each, plan) for each in self.comparisons for plan in range(len(each.plans))][entry]
        return comparison.refit(plan)
