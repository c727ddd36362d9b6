"""From settings to objects: data sets, estimators, and the series of cells to fit."""

import sys
from collections.abc import Iterator
from copy import copy
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from hydra.errors import InstantiationException
from hydra.utils import instantiate

from svmrepro.checks import require
from svmrepro.cli.configuration import Job, literal, options_of, packaged, settings_from
from svmrepro.data.dataset import Dataset
from svmrepro.errors import InputError
from svmrepro.models.base import KernelModel
from svmrepro.report.charts import CHARTS
from svmrepro.settings import Settings
from svmrepro.storage import digest
from svmrepro.study.comparison import Comparison, Method
from svmrepro.study.fingerprint import own_code, plug_in_code
from svmrepro.study.series import Series, located

OWN_KEYS = ("label", "grid", "search")  # in a method's or kernel's config; the rest go to its constructor


def _build(key: str, node: dict[str, Any]) -> Any:
    if "_target_" not in node:
        raise InputError(f"{key} has no _target_. Give it the import path of a class or function.")
    try:
        return instantiate(
            literal({name: value for name, value in node.items() if name not in OWN_KEYS}), _convert_="all"
        )
    except InstantiationException as error:
        cause: BaseException = error
        while cause.__cause__ and not isinstance(cause, InputError):
            cause = cause.__cause__
        if isinstance(cause, InputError):
            raise cause from None
        remedy = " Put the module in the folder given to --config-dir, or install it." * isinstance(cause, ImportError)
        remedy += " A plain function needs _partial_: true." * (key == "kernel" and "positional" in str(cause))
        raise InputError(f"{key} ({node['_target_']}) cannot be built: {located(cause)}.{remedy}") from None


def _code_of(node: Any) -> list[str]:
    """Hashes of the source behind every `_target_` in a config."""
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    own = [plug_in_code(node["_target_"].partition(".")[0])] if isinstance(node, dict) and "_target_" in node else []
    return own + [code for child in children for code in _code_of(child)]


def _dataset(name: str, node: dict[str, Any]) -> Dataset:
    data = _build("dataset", node)
    if isinstance(data, tuple) and len(data) == 2:  # a plug-in may return (X, y)
        X, y = pd.DataFrame(data[0]).rename(columns=str), np.squeeze(np.asarray(data[1]))
        X = X.astype({column: float if pd.api.types.is_numeric_dtype(X[column]) else "category" for column in X})
        data = (
            Dataset(name, X, y.astype(float))
            if y.dtype.kind in "fiu"
            else Dataset(name, X, y.astype(str), "classification")
        )
    if not isinstance(data, Dataset):
        raise InputError(f"{node['_target_']} must return (X, y) or a svmrepro.data.dataset.Dataset.")
    if np.shape(data.y) != (len(data.X),):
        raise InputError(
            f"{data.name} has {len(data.X)} rows and targets of shape {np.shape(data.y)}. Give one target a row."
        )
    return data


def _lists(key: str, grid: Any, pinned: dict[str, Any]) -> dict[str, list[Any]]:
    """A grid without the parameters that are set directly, or switched off with null."""
    if not isinstance(grid or {}, dict) or [] in (grid or {}).values():
        raise InputError(f"{key} must map each parameter to a list of one or more values.")
    lists = {name: values if isinstance(values, list) else [values] for name, values in (grid or {}).items()}
    return {
        name: [v for i, v in enumerate(values) if v not in values[:i]]
        for name, values in lists.items()
        if name not in pinned and values != [None]
    }


def _methods(settings: Settings, kernel_name: str) -> Iterator[Method]:
    solver, built_in = _build("solver", settings.solver), {path.stem for path in packaged("conf/method").iterdir()}
    if "_target_" in settings.method:
        raise InputError("A method's YAML starts with its name, with _target_ and the rest indented under it.")
    for name, node in settings.method.items():
        if node is None or (isinstance(node, dict) and "_target_" not in node and name in built_in):
            continue  # the experiment's settings for a method that was not chosen
        if not isinstance(node, dict):
            raise InputError(f"method.{name} is not a method. A parameter goes under its method: method.nu_svr.C=10.")
        key, given = f"method.{name}", {each: value for each, value in node.items() if value is not None}
        estimator = _build(key, given)
        if not isinstance(estimator, KernelModel):
            estimator = _build(key, node)  # null may mean something to another library
        if not all(hasattr(estimator, needed) for needed in ("fit", "predict", "get_params", "__sklearn_tags__")):
            raise InputError(f"{key} is not a scikit-learn estimator. Derive it from sklearn.base.BaseEstimator.")
        fixed = {each: value for each, value in given.items() if each not in ("_target_", *OWN_KEYS)}
        grid, search = (_lists(f"{key}.{each}", node.get(each), fixed) for each in ("grid", "search"))
        search = search or grid
        own = {each: value for each, value in node.items() if each not in OWN_KEYS}
        method = Method(
            name,
            str(node.get("label", name)),
            "",
            estimator,
            fixed,
            grid,
            search,
            digest(own_code(), own, _code_of(node)),
        )
        if not isinstance(estimator, KernelModel):
            yield method
            continue
        shared = {"solver": solver, "tol": settings.tol, "max_iter": settings.max_iter}
        estimator.set_params(**{each: value for each, value in shared.items() if each not in fixed})
        identity = method.identity, settings.solver, _code_of(settings.solver), settings.tol, settings.max_iter
        if "kernel" in fixed:
            yield replace(method, identity=digest(identity))
            continue
        if ignored := {"gamma", "degree", "coef0"} & {*fixed, *grid, *search}:
            raise InputError(
                f"{key} sets {ignored.pop()}, which belongs to the kernel. Write kernel.gamma, "
                "kernel.degree or kernel.coef0."
            )
        for label, kernel in options_of(settings.kernel, kernel_name):
            extra = {
                f"kernel.{each}": values for each, values in _lists("kernel.search", kernel.get("search"), {}).items()
            }
            if kernel.get("sigma") or not isinstance(kernel.get("gamma", ""), str):  # a γ that is given is kept
                extra.pop("kernel.gamma_factor", None)
            yield replace(
                method,
                kernel=label,
                estimator=copy(estimator).set_params(kernel=_kernel(kernel)),
                search=extra | search,
                identity=digest(identity, {**kernel, "search": None}, _code_of(kernel)),
            )


def _kernel(node: dict[str, Any]) -> Any:
    kernel = _build("kernel", node)
    if not callable(kernel):
        raise InputError(
            f"{node['_target_']} must give a callable of two blocks of rows. For a function, add _partial_: true."
        )
    return kernel


def _is_published(settings: Settings, dataset: dict[str, Any], kernel: dict[str, Any]) -> bool:
    """Whether the data, kernel and protocol are those of the published figures."""
    actual, required = asdict(settings) | {"dataset": dataset, "kernel": kernel}, settings.published.requires
    same = all(actual[group].get(key) == value for group, keys in required.items() for key, value in keys.items())
    return same and kernel.get("gamma_factor", 1) == 1 and not settings.tuning.enabled


def _comparisons(job: Job) -> Iterator[Comparison]:
    for part, changes in (job.settings.parts or {"": {}}).items():
        settings = settings_from(asdict(job.settings), changes)
        methods = list(_methods(settings, job.choices["kernel"]))
        if part and not methods:
            continue
        names: list[str] = []
        for name, node in options_of(settings.dataset, job.choices["dataset"]):
            data = _dataset(name, node)
            names.append(data.name)
            if names.count(data.name) > 1:
                data = replace(data, name=f"{data.name} ({names.count(data.name)})")
            labels = {"part": part, "published_protocol": _is_published(settings, node, settings.kernel)}
            if job.settings.parts:
                labels |= {"outliers": settings.protocol.outliers} | (
                    {"noise": node["noise"]} if "noise" in node else {}
                )
            yield Comparison(data, methods, settings.protocol, settings.tuning, settings.seed, labels)


def series_of(job: Job) -> list[Series]:
    sys.path += [str(folder) for folder in job.plug_ins if str(folder) not in sys.path]
    settings = job.settings
    if settings.study == "fits":
        for name in settings.figures:
            require(name in CHARTS, "figures", name, ", ".join(CHARTS))
        if found := list[Series](_comparisons(job)):
            return found
        raise InputError("None of the chosen methods takes part in this experiment. Use method=all.")
    from svmrepro.study.scenes import Scenes
    from svmrepro.study.theorems import Theorems

    shared = {"solver": _build("solver", settings.solver), "tol": settings.tol, "max_iter": settings.max_iter}
    identity = digest(
        own_code(), settings.solver, _code_of(settings.solver), settings.tol, settings.max_iter, settings.seed
    )
    if settings.study == "theorems":
        return [Theorems(settings.protocol.trials, settings.seed, shared, identity)]
    return [Scenes(settings.figures, settings.seed, shared, identity)]
