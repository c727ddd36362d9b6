"""Timing a model, and the peers: each in a process of its own, so that one that takes too long can be stopped."""

import multiprocessing
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from joblib import parallel_config
from numba.core.event import install_recorder
from sklearn import svm
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier

TOL = 1e-3
FIT_BUDGET, PREDICT_BUDGET = 0.1, 0.02  # seconds within which a call is repeated
LONG = 1.5  # seconds. Below this, a first run can take twice as long as the next, waiting for fresh memory
PRELOADED = ("sklearn", "svmrepro", "scipy", "pandas", "matplotlib")  # else each peer's process imports them anew
INTEL = "sklearnex.svm"


class Task(NamedTuple):
    X: Any
    y: np.ndarray
    X_test: Any
    queries: Any  # the rows on which `predict` is timed


@dataclass
class Timing:
    fit: float  # a lower bound, if the fit was stopped
    predict: float = np.nan
    one_row: float = np.nan
    predicted: Any = None  # on the test rows
    values: Any = None  # of the decision function there

    @property
    def stopped(self) -> bool:
        return self.predicted is None


def best_time(job: Callable[[], Any], budget: float) -> float:
    """The least of as many runs as fit in the budget, and of three unless they are long."""
    times: list[float] = []
    while sum(times) < (budget if len(times) >= 3 else LONG) and len(times) < 50:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def time_model(model: Any, task: Task) -> Timing:
    """Of one of ours. A call that had to compile a loop is timed again."""
    while True:
        with install_recorder("numba:compile") as compiled:
            timing = time_predictions(model, task, time_fit(model, task))
        if not compiled.buffer:
            return timing


def time_fit(model: Any, task: Task) -> float:
    return best_time(lambda: model.fit(task.X, task.y), FIT_BUDGET)


def time_predictions(model: Any, task: Task, fit: float) -> Timing:
    row, evaluate = task.queries[:1], getattr(model, "decision_function", model.predict)
    many = best_time(lambda: model.predict(task.queries), PREDICT_BUDGET)
    one = best_time(lambda: model.predict(row), PREDICT_BUDGET / 5)
    return Timing(fit, many, one, model.predict(task.X_test), evaluate(task.X_test[:100]))


def peers_for(model: str, parameters: dict[str, Any], classes: int) -> dict[str, Any]:
    """The other libraries' estimators for this work, the likely fastest first."""
    peers, parameters = {}, dict(parameters)
    against_the_rest = parameters.pop("multiclass", None) == "ovr"
    if parameters["kernel"] == "linear":
        loss = {"loss": "hinge"} if classes else {"epsilon": 0.1}
        peer = getattr(svm, f"Linear{model}")(C=parameters["C"], tol=TOL, random_state=0, **loss)
        if classes > 2:
            peers["liblinear_parallel"] = OneVsRestClassifier(peer, n_jobs=-1)
        peers["liblinear"] = peer
    modules = {"libsvm": svm}
    if find_spec("sklearnex") and parameters["kernel"] in ("linear", "rbf", "poly"):  # else it calls LIBSVM
        modules = {"intel": import_module(INTEL)} | modules
    for name, module in modules.items():
        if hasattr(module, model):
            peer = getattr(module, model)(**parameters, tol=TOL, cache_size=4000)
            cores = -1 if name == "libsvm" else None  # Intel's fits already use them all
            peers[name] = OneVsRestClassifier(peer, n_jobs=cores) if against_the_rest else peer
    return peers


def _serve(connection: Any, model: Any, task: Task) -> None:
    warnings.simplefilter("ignore")
    if find_spec("sklearnex"):
        import_module(INTEL).SVR().fit(np.eye(9), np.arange(9.0))  # starts its threads
    with parallel_config(backend="threading"):  # LIBSVM and LIBLINEAR release the GIL
        connection.send("ready")
        began = time.perf_counter()
        model.fit(task.X, task.y)
        connection.send(first := time.perf_counter() - began)
        connection.send(time_predictions(model, task, first if first > LONG else min(first, time_fit(model, task))))


def time_peer(model: Any, task: Task, limit: float) -> Timing:
    """Stops the fit after `limit` seconds."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([name for name in sys.modules if name.startswith(PRELOADED)])
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, model, task), daemon=True)
    process.start()
    theirs.close()
    try:
        ours.recv()
        limit = max(limit, 2 * FIT_BUDGET)
        if not ours.poll(limit + FIT_BUDGET):  # with some time to spare, since this first run is the slowest
            stopped = Timing(limit)
        else:
            ours.recv()
            return ours.recv()
    finally:
        process.kill()
    if isinstance(model, svm.LinearSVC | svm.LinearSVR):  # they predict as fast after one pass as after all
        rough = time_predictions(clone(model).set_params(max_iter=1).fit(task.X, task.y), task, np.nan)
        stopped.predict, stopped.one_row = rough.predict, rough.one_row
    return stopped
