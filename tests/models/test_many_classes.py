"""Pairs that are solved and certified together must be what they are alone, and what LIBSVM finds."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import svm
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from svmrepro import SVC, HardMarginSVC, NoSolutionError, NuSVC, SharedGram
from svmrepro.compute.tilers import ProductTiler
from svmrepro.qp.certificate import certify
from svmrepro.qp.class_pairs import PairPoints, PairProblems, Tiles, measure
from svmrepro.qp.gram import StoredGram
from svmrepro.qp.problem import Solution


def blobs(sizes, columns=4, spread=4.0, seed=0):
    X, y = make_blobs(sizes, columns, cluster_std=spread, random_state=seed)
    return scale(X), y


@pytest.mark.parametrize(
    ("name", "options", "sizes", "columns", "form"),
    [
        ("SVC", {}, [9] * 60, 4, np.asarray),
        ("SVC", {"C": 1000}, [200, 1, 450, 30, 2, 300], 4, np.asarray),
        ("SVC", {"class_weight": {1: 3}}, [250, 200, 100, 90], 60, np.asarray),
        ("SVC", {"kernel": "linear"}, [30, 250, 40, 50], 4, np.asarray),
        ("NuSVC", {"nu": 0.3}, [150, 90, 420, 100, 200], 4, np.asarray),
        (
            "SVC",
            {"gamma": 0.2},
            [150, 200, 100],
            5,
            lambda X: sparse.hstack([sparse.csr_matrix(X), (0 * sparse.eye(len(X), 9000))], "csr"),
        ),
    ],
)
def test_classes_of_any_sizes_match_libsvm(name, options, sizes, columns, form):
    X, y = blobs(sizes, columns)
    X, options = form(X), options | {"decision_function_shape": "ovo"}
    libsvm = getattr(svm, name)(tol=1e-7, **options).fit(X, y)
    for shared in (None, SharedGram()):
        ours = {"SVC": SVC, "NuSVC": NuSVC}[name](**options).fit(X, y, shared=shared)
        assert ours.verdict_ == "optimal"
        np.testing.assert_allclose(ours.decision_function(X), libsvm.decision_function(X), atol=5e-3)


@pytest.mark.parametrize("model", [SVC(C=3), NuSVC(nu=0.4), HardMarginSVC(gamma=1)])
def test_any_start_gives_the_same_answer(model):
    X, y = blobs([40] * 5)
    expected = model.fit(X, y).decision_function(X)
    for start in (np.random.default_rng(0).normal(size=(4, 200)), 100 * model.row_coef_):
        np.testing.assert_allclose(model.fit(X, y, start=start).decision_function(X), expected, atol=1e-6)


def test_one_pair_whose_hulls_meet_is_named():
    X, y = blobs([20] * 6, spread=0.3)
    X[np.flatnonzero(y == 4)[0]] = X[y == 2][0]
    with pytest.raises(NoSolutionError, match="between the classes 2 and 4"):
        HardMarginSVC().fit(X, y)


def violation_together(model, K, t, c):
    bounds = np.full((1, len(t)), model._bounds(1.0, len(t)))
    starts, errors = np.array([0, np.count_nonzero(t > 0), len(t)]), StoredGram(K).sizes[0]
    problems = PairProblems(starts, np.array([[0, 1]]), bounds, errors, model._between_hulls)
    points = PairPoints.zeros(problems)
    points.c[0] = c
    measure(problems, Tiles(K, K, K, (0, 0)), np.array([0]), points)
    return points.violation[0]


@pytest.mark.parametrize("model", [SVC(gamma=0.5, C=2), NuSVC(gamma=0.5), HardMarginSVC(gamma=0.5)])
@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), nudge=st.sampled_from([1e-6, 1e-4, 1e-2]))
def test_both_certificates_measure_a_wrong_point_alike(model, seed, nudge):
    X, t = blobs(30, seed=seed)[0], np.repeat([1.0, -1.0], 15)
    K, c = rbf_kernel(X, gamma=0.5), model.fit(X, t).row_coef_[0]
    problem = model.dual(StoredGram(K), t, np.ones(30))
    c = np.clip(c / c[:15].sum() if problem.between_hulls else c, problem.lower[0], problem.upper[0])
    c = certify(problem, Solution(c), 1e-9).point.c
    assert violation_together(model, K, t, c) < 1e-8

    step = np.zeros(30)
    step[[c[:15].argmax(), c[:15].argmin()]] = -nudge * c.max(), nudge * c.max()
    alone = certify(problem, Solution(c + step), 1e-9, finish=False).violation
    assert alone > 1e-9
    assert violation_together(model, K, t, c + step) == pytest.approx(alone, rel=1e-5)
    assert violation_together(model, K, t, c + np.minimum(step, 0)) == np.inf  # off its sum
    assert violation_together(model, K, t, c + 9 * np.sign(step)) == np.inf  # beyond its bounds
    assert violation_together(model, K, t, c * np.nan) == np.inf


def test_fits_that_share_a_costly_kernel_compute_it_once(monkeypatch):
    (X, y), shared = blobs([450, 450, 450], columns=60), SharedGram()
    SVC().fit(X, y, shared=shared)
    with monkeypatch.context() as patch:
        patch.setattr(ProductTiler, "_tiles", None)
        model = SVC(C=5).fit(X, y, shared=shared)
    np.testing.assert_array_equal(model.predict(X), svm.SVC(C=5).fit(X, y).predict(X))
