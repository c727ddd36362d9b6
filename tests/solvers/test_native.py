"""The paths that only large, wide or sparse problems take."""

import re
import signal
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.dispatcher import Dispatcher
from problems import reference_split, wavy
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.metrics.pairwise import laplacian_kernel
from threadpoolctl import threadpool_limits

from svmrepro import SVC, SVR, ConvexSVR, HardMarginSVC, NoSolutionError, NuSVR, ReducedConvexSVR, SharedGram
from svmrepro.compute.tilers import Tiler
from svmrepro.kernels import RBF, Sigmoid
from svmrepro.qp.forms import gram_of
from svmrepro.qp.problem import Problem
from svmrepro.solvers import native, solve
from svmrepro.solvers.warm_up import warm_up


@pytest.mark.parametrize(
    ("columns", "settings"),
    [
        (4, {}),
        (4, {"kernel": "linear"}),
        (4, {"kernel": "poly", "coef0": 1.0, "gamma": 0.1}),
        (60, {}),
        (100, {}),
        (60, {"cache_size": 4}),
        (60, {"cache_size": 1}),
        (4, {"kernel": laplacian_kernel, "cache_size": 8}),
    ],
)
def test_large_fits_agree_with_libsvm(columns, settings):
    X, y = wavy(1400, columns)
    ours = SVR(**settings, solver="native").fit(X, y)
    assert ours.verdict_ == "optimal"
    np.testing.assert_allclose(
        ours.predict(X), svm.SVR(**settings | {"cache_size": 200}, tol=1e-5).fit(X, y).predict(X), atol=1e-3
    )


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("model", [ReducedConvexSVR(epsilon=1.3), ConvexSVR(epsilon=2.5), NuSVR(C=100)])
def test_large_fits_agree_with_cvxopt(model, kernel):
    X, y = wavy(800)
    native, reference = (clone(model).set_params(kernel=kernel, solver=name).fit(X, y) for name in ("native", "cvxopt"))
    np.testing.assert_allclose(native.predict(X), reference.predict(X), atol=1e-4)


@pytest.mark.parametrize(
    "settings", [{"kernel": "linear"}, {"kernel": "linear", "cache_size": 1}, {"kernel": "rbf"}, {"cache_size": 2}]
)
def test_sparse_rows_give_the_dense_answer(settings):
    random = np.random.default_rng(0)
    X = sparse.random(1300, 3000, 0.01, "csr", random_state=random)
    y = X @ random.normal(size=3000) > 0
    model, dense = SVC(**settings).fit(X, y), SVC(**settings).fit(X.toarray(), y)
    assert sparse.issparse(model.support_vectors_)
    for queries in (X[:50], X[:50].toarray()):
        np.testing.assert_allclose(model.decision_function(queries), dense.decision_function(X[:50]), atol=1e-4)


@pytest.mark.parametrize(
    ("model", "name", "path"),
    [
        (SVR(), "C", [1, 100, 10]),
        (NuSVR(C=50), "nu", [0.2, 0.9, 0.4]),
        (ReducedConvexSVR(epsilon=1.0), "nu", [0.1, 0.7, 0.3]),
    ],
)
def test_warm_starts_change_no_prediction(model, name, path):
    (X, y), shared = wavy(300), SharedGram()
    warm = clone(model).set_params(warm_start=True)
    for value in path:
        cold = clone(model).set_params(**{name: value}).fit(X, y)
        np.testing.assert_allclose(
            warm.set_params(**{name: value}).fit(X, y, shared=shared).predict(X), cold.predict(X), atol=1e-4
        )
    assert warm.fit(X, y).n_iter_ < cold.n_iter_
    other_split = clone(cold).fit(X[40:], y[40:], start=cold.row_coef_[40:])
    np.testing.assert_allclose(other_split.predict(X), clone(cold).fit(X[40:], y[40:]).predict(X), atol=1e-4)


def test_ctrl_c_stops_a_fit():
    script = """
import numpy as np, signal, svmrepro
X = np.random.default_rng(0).normal(size=(300_000, 10))
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.alarm(2)
svmrepro.SVR(C=1000).fit(X, np.sin(X.sum(axis=1)))
"""  # this fit would take hours
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert result.returncode == -signal.SIGINT
    assert "KeyboardInterrupt" in result.stderr


def test_ctrl_c_at_any_moment_leaves_the_process_alive():
    script = """
import numpy as np, signal, svmrepro
X = np.random.default_rng(0).normal(size=(30_000, 10))
svmrepro.SVR().fit(X[:2000], X[:2000, 0])
signal.signal(signal.SIGALRM, signal.default_int_handler)
for moment in range(8):
    signal.setitimer(signal.ITIMER_REAL, 0.1 + 0.037 * moment)
    try:
        svmrepro.SVR(C=1000).fit(X, np.sin(X.sum(axis=1)))
    except KeyboardInterrupt:
        print("stopped")
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout.count("stopped")) == (0, 8), result.stderr


def test_more_free_rows_than_a_working_set_holds():
    X, y = wavy(9000, 12)
    model = SVR(C=100, epsilon=0, gamma=1.0).fit(X, y)
    assert (model.verdict_, len(model.errors_)) == ("optimal", 0)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-5)


def test_a_noise_free_target_goes_through_low_rank_features(monkeypatch):
    ranks, low_rank_copy = [], native.low_rank_copy
    monkeypatch.setattr(native, "low_rank_copy", lambda *given: ranks.append(low_rank_copy(*given)) or ranks[-1])
    X = np.random.default_rng(0).uniform(-3, 3, (6000, 1))
    model = NuSVR(solver="native").fit(X, np.sinc(X[:, 0]))
    assert ranks[-1].features.shape[1] < 40
    assert model.verdict_ == "optimal"
    assert np.abs(model.predict(X) - np.sinc(X[:, 0])).mean() < 0.01


@pytest.mark.parametrize(("distance", "is_formed"), [(8, False), (0, True)])
def test_a_costly_kernel_is_formed_whole_only_if_most_rows_are_needed(distance, is_formed, monkeypatch):
    X, y = wavy(1500, 70)[0], np.arange(1500) % 2
    X[:, 0] += distance * y
    formed, form = [], Tiler.fill_and_keep
    monkeypatch.setattr(Tiler, "fill_and_keep", lambda *arguments: formed.append(1) or form(*arguments))
    ours, theirs = SVC().fit(X, y), svm.SVC(tol=1e-6).fit(X, y)
    assert bool(formed) == is_formed
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def test_classes_fitted_side_by_side_give_the_answer_of_one_core():
    X, y = wavy(1100, 5)
    model, y = SVC(multiclass="ovr"), np.digitize(y, [-1, 0, 1])
    with threadpool_limits(1):
        alone = clone(model).fit(X, y)
    np.testing.assert_array_equal(model.fit(X, y).dual_coef_, alone.dual_coef_)


@pytest.mark.parametrize(("gamma", "values_are_alike"), [(0.1, True), (9.0, False)])
def test_a_hard_margin_is_given_up_only_at_a_gap_that_polishing_cannot_reach(gamma, values_are_alike):
    X, y = wavy(400, 5, noise=1)
    problem = HardMarginSVC().dual(gram_of(RBF(gamma), X), np.sign(y), np.ones(400))
    point = solve(problem, native.Native(), 1e-12).point
    assert (point._least_gap() > point.rounding) == values_are_alike
    assert point._least_gap() <= max(point.gap, point.rounding)


def test_overlapping_classes_are_found_inseparable():
    X, y = wavy(1500, 2)
    with pytest.raises(NoSolutionError, match="not separable"):
        HardMarginSVC(solver="native").fit(X, y > 0)


@given(seed=st.integers(0, 10**6), C=st.floats(0.05, 5), gamma=st.floats(0.05, 1))
def test_smo_keeps_the_sums_where_curvature_is_negative(seed, C, gamma):
    X, y = wavy(250, 1, seed)
    lowering = np.array([[0.0], [1.0]])
    problem = Problem(
        gram_of(Sigmoid(gamma, 1.0), X), y, -C * lowering, C * (1 - lowering), lowering, [20 * C, -20 * C]
    )
    np.testing.assert_allclose(
        native.Native().solve(problem, 1e-6, None, None).x.sum(axis=1), problem.totals, rtol=1e-9
    )


def test_compiled_loops_return_only_numbers():
    """Anything else is built by Python code, in which Ctrl-C can crash numba."""
    warm_up()
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("svmrepro.")]
    loops = {each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)}
    loops = {loop for loop in loops if not loop.targetoptions.get("no_cpython_wrapper")}  # which Python cannot call
    assert len(loops) > 20
    for loop in loops:
        assert re.fullmatch(r"(None|int|float|bool|tuple|\W|class)+", str(loop.py_func.__annotations__["return"])), loop


@pytest.mark.parametrize("nu", [0.25, 0.4])
def test_a_tube_wider_than_the_data_does_not_make_delta_swing(nu):
    X, y, _ = reference_split()
    model = ReducedConvexSVR(nu=nu, gamma=1 / 3.9, solver="native", warm_start=True)
    for epsilon in (5, 6, 8, 10):
        assert model.set_params(epsilon=epsilon).fit(X, y).verdict_ == "optimal"
        assert model.n_iter_ < 50_000  # a δ that swings takes millions
