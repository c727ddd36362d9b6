"""Timing, and the peers in a process of their own, so that one that takes too long can be stopped."""

import multiprocessing
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

PEERS = {"intel": "sklearnex.svm", "libsvm": "sklearn.svm"}


@dataclass
class Timing:
    fit: float
    predict: float = np.nan
    one_row: float = np.nan
    values: np.ndarray | None = None  # None if the fit was stopped: `fit` is then a lower bound


def best_time(job: Callable[[], Any], budget: float = 0.3) -> float:
    """The least of as many runs as fit in the budget."""
    times: list[float] = []
    while sum(times) < budget and len(times) < 50:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def time_predictions(model: Any, fit: float, queries: np.ndarray) -> Timing:
    evaluate = getattr(model, "decision_function", model.predict)
    many, one = best_time(lambda: model.predict(queries), 0.1), best_time(lambda: model.predict(queries[:1]), 0.02)
    return Timing(fit, many, one, evaluate(queries[:500]))


def _serve(connection: Any) -> None:
    warnings.simplefilter("ignore")
    modules = {peer: import_module(PEERS[peer]) for peer in installed()}
    for module in modules.values():
        module.SVR().fit(np.eye(9), np.arange(9.0))
    connection.send("ready")
    while True:
        peer, name, parameters, X, y, queries = connection.recv()
        model = getattr(modules[peer], name)(**parameters, tol=1e-3, cache_size=4000)
        connection.send(fit := best_time(lambda: model.fit(X, y)))  # noqa: B023
        connection.send(time_predictions(model, fit, queries))


def installed() -> list[str]:
    return [peer for peer, module in PEERS.items() if find_spec(module.split(".")[0])]


class Peers:
    def __init__(self) -> None:
        self.process: Any = None

    def time(self, limit: float, *request: Any) -> Timing:
        if self.process is None:
            self.connection, theirs = multiprocessing.Pipe()
            self.process = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs,), daemon=True)
            self.process.start()
            self.connection.recv()
        self.connection.send(request)
        if not self.connection.poll(limit + 0.7):  # short fits are repeated, for under 0.6 s in all
            self.process.kill()
            self.process = None
            return Timing(limit)
        self.connection.recv()
        return self.connection.recv()
