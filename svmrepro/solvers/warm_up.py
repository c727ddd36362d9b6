"""Compile or load every loop at once, so that workers forked afterwards never compile."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from functools import cache, partial
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
from scipy import sparse

from svmrepro.compute.row_source import RowSource
from svmrepro.compute.rows import Rows, as_dense
from svmrepro.compute.threads import cores
from svmrepro.compute.vectors import LANES
from svmrepro.kernels import RBF, Kernel, Linear, Polynomial
from svmrepro.processes import Child
from svmrepro.qp import voting
from svmrepro.qp.active_set import Block, optimise_block, pivot
from svmrepro.qp.class_pairs import PairProblems
from svmrepro.qp.forms import gram_of
from svmrepro.qp.iterate import Iterate, Variables
from svmrepro.qp.knock_out import PairPlanes
from svmrepro.qp.problem import Problem
from svmrepro.solvers import smo
from svmrepro.solvers.class_pairs import solve_pairs
from svmrepro.solvers.feature_space import FeatureSpace
from svmrepro.solvers.proximal import ProximalNewton

_X, _FEW = np.linspace(-1, 1, 300)[:, None], np.linspace(-1, 1, 100)[:, None]


@cache
def warm_up(
    explicit_features: bool = True, sparse_rows: bool = True, many_classes: bool = True, native: bool = True
) -> None:
    """Solve a few small problems that between them use the loops of fitting and predicting.

    Parameters
    ----------
    explicit_features, sparse_rows, many_classes, native : bool
        Whether to include the loops that only these need: linear and polynomial kernels, sparse rows, more than two
        classes, and the native solver. Any that are left out are compiled if they are needed after all.
    """
    if native:  # SMO takes as long to compile as all the rest
        with _second_compiler(_use_active_set, partial(_use_others, explicit_features, native)):
            _use_smo()
        _use_others(explicit_features, native)
    else:
        with _second_compiler(_use_active_set):
            _use_others(explicit_features, native)
    _use_active_set()
    if sparse_rows:
        _use_gram(sparse.eye(len(_FEW), 1000, format="csr"), 7e4, native)
    if many_classes:
        _use_pairs_of_classes(native)


def _use_pairs_of_classes(native: bool) -> None:
    gram, pairs, problem = gram_of(RBF(1.0), _FEW), np.array([[0, 1]]), np.zeros((2, 1), int)
    if native:
        problems = PairProblems(np.array([0, 50, 100]), pairs, np.ones((1, 100)), gram.sizes[0], False)
        solve_pairs(problems, gram, np.arange(100), 1e-3, 4e8, None)
    functions = voting.PairExpansion(RBF(1.0).tiler(_FEW), _FEW, np.ones((1, 100)), np.array([50, 50]), problem)
    voting.winners(functions(_FEW), pairs)
    PairPlanes(np.ones((1, 1)), problem).unbeaten(_FEW, np.ones(1))


def _fixed_variables(shape: tuple[int, ...]) -> Variables:
    return Variables(np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(shape, np.int8), np.zeros(shape))


def _use_smo() -> None:
    rows, pool = np.arange(1), np.empty(LANES, np.float32)
    penalty, goal = smo.Penalty(0.0, np.ones(1), 1.0, 0.0, False), smo.Goal(1.0, 1.0, 1.0, 0, False)
    smo.smo(RowSource(np.ones(1), 1.0, 1.0, rows, rows), _fixed_variables((1, 1)), np.ones(2), penalty, goal, pool)


def _use_active_set() -> None:
    optimise_block(Block(np.ones((1, 1)), _fixed_variables((1,)), np.zeros(1), 1), 0.0, 1.0, 1)


def _use_others(explicit_features: bool, native: bool) -> None:
    Iterate.near(_hulls(RBF(1.0), _FEW), None)
    _use_gram(_FEW, 1e4, native)  # K is computed as needed
    _use_gram(np.tile(_FEW, 60), 7e4, native)  # its rows are cached
    for kernel, X in ((Polynomial(1.0, 1.0), _X), (Linear(), sparse.csr_matrix(_X))) if explicit_features else ():
        problem = _hulls(kernel, X)
        if native:
            FeatureSpace().solve(problem, 1e-3, 9, None)
            ProximalNewton(problem, problem.gram, np.zeros(problem.target.shape)).advance(1.0, 1)  # type: ignore[arg-type]


def _use_gram(X: Rows, cache_bytes: float, float32: bool) -> None:
    gram_of(RBF(1.0), X).block(np.arange(9))
    tiler = RBF(1.0).tiler(X)
    tiler.square_product(tiler.prepare(X), np.ones(X.shape[0]))
    if float32:
        gram_of(RBF(1.0), X, cache_bytes).columns_times(np.arange(9), np.ones(9), float32=True)
        gram_of(RBF(1.0), X, cache_bytes).row_source(np.arange(9))


def _hulls(kernel: Kernel, X: Rows) -> Problem:
    lowering, bound, y = np.array([[0.0], [1.0]]), 4 / X.shape[0], np.sin(9 * as_dense(X)[:, 0])
    return Problem(gram_of(kernel, X), y, -bound * lowering, bound * (1 - lowering), lowering, [1, -1], 1.0, 2.0)


def _compile(_: Connection, jobs: tuple[Callable[[], None], ...]) -> None:
    with redirect_stderr(io.StringIO()):  # the parent gives the notice
        for job in jobs:
            job()


@contextmanager
def _second_compiler(*jobs: Callable[[], None]) -> Iterator[None]:
    """If the cache is empty, another core fills in a part by running these jobs. Leaving the context waits for that."""
    folder = pivot.stats.cache_path
    with cores as count:
        is_needless = not folder or any(Path(folder).glob(f"active_set.{pivot.py_func.__qualname__}-*"))
    if count == 1 or is_needless:
        yield
        return
    child = Child(_compile, jobs)
    try:
        yield
        child.process.join()
    finally:
        child.stop()
