import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from problems import SOLVERS, reference_split, wavy

import svmrepro
from svmrepro import SVC, ConvexSVR, ReducedConvexSVR, hard_tube, smallest_tube
from svmrepro.geometry.shapes import hull_outline
from svmrepro.study.theorems import STATEMENTS, Theorems


def test_the_smallest_tube_on_boston():
    X, y, _ = reference_split()
    tube = smallest_tube(X, y)
    assert tube.epsilon == pytest.approx(14.147053, abs=1e-6)
    assert hard_tube(X, y, tube.epsilon).exists
    witness = hard_tube(X, y, 14.1)
    assert not witness
    np.testing.assert_allclose(X.T @ witness.u, X.T @ witness.v, atol=1e-9)
    assert (y + 14.1) @ witness.u - (y - 14.1) @ witness.v < 0


@pytest.mark.parametrize("solver", SOLVERS)
def test_theorems(solver):
    theorems = Theorems(12, 1, {"solver": solver, "tol": 1e-6}, "")
    for trial in range(theorems.trials):
        for statement, row in zip(STATEMENTS, theorems.run(trial, range(len(STATEMENTS))), strict=True):
            assert row["status"] == "holds", (trial, statement, row)


def test_the_theorems_catch_a_wrong_model(monkeypatch):
    monkeypatch.setattr(ReducedConvexSVR, "_D", lambda self, sample: np.full(len(sample.y), 2.0))
    rows = Theorems(1, 1, {"solver": "auto", "tol": 1e-6}, "").run(0, range(len(STATEMENTS)))
    assert sum(row["status"] == "failed" for row in rows) >= 4


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("estimator", [ConvexSVR, ReducedConvexSVR])
def test_hulls_that_meet_suggest_an_epsilon_that_fits(estimator, kernel, solver):
    X, y = wavy(40)
    X, y = np.vstack([X, X]), np.append(y, y + 1)  # equal rows with targets 1 apart
    with pytest.raises(ValueError, match="hulls meet") as caught:
        estimator(epsilon=0.3, kernel=kernel, solver=solver).fit(X, y)
    epsilon = float(re.search(r"epsilon=(\S+) fits", str(caught.value))[1])
    assert estimator(epsilon=epsilon, kernel=kernel, solver=solver).fit(X, y).verdict_ == "optimal"
    if (estimator, kernel) == (ConvexSVR, "linear"):
        assert 1 < epsilon / smallest_tube(X, y).epsilon < 1.02


def test_closest_points_of_two_parallel_segments():
    model = ConvexSVR(epsilon=1.0, kernel="linear").fit([[0.0], [4.0]], [0.0, 4.0])
    upper, lower = model.closest_points_
    np.testing.assert_allclose(upper - lower, [-1, 1])
    assert (model.margin_, model.delta_, model.coef_[0]) == pytest.approx((np.sqrt(2), 1, 1))


def test_a_squares_hull_reduced_by_half_is_a_diamond():
    outline = hull_outline(np.array([[0, 2, 2, 0], [0, 0, 2, 2.0]]), np.full(4, 0.5))
    assert set(map(tuple, outline.T)) == {(1, 0), (2, 1), (1, 2), (0, 1)}


def test_drawing_on_the_users_axes():
    X, y = wavy(30, 1)
    model, (tube, hulls, boundary) = ReducedConvexSVR(kernel="linear").fit(X, y), Figure().subplots(3)
    lines = {line.get_label(): line.get_xydata() for line in svmrepro.plot_tube(model, X, y, tube).lines}
    np.testing.assert_allclose(lines["regression"][:, 1], model.predict(lines["regression"][:, :1]))
    np.testing.assert_allclose(svmrepro.plot_hulls(model, X, y, hulls).lines[-1].get_xydata(), model.closest_points_)
    X, y = wavy(40, 2)
    classifier = SVC().fit(X, y.round().clip(-1, 1))
    drawn = svmrepro.plot_boundary(classifier, X, y.round().clip(-1, 1), boundary).lines[-1].get_xydata()
    np.testing.assert_array_equal(drawn, classifier.support_vectors_)
    with pytest.raises(svmrepro.InputError, match="2 features"):
        svmrepro.plot_boundary(classifier, X[:, :1], y, boundary)
