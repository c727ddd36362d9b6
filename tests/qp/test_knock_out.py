import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn import svm

from svmrepro import SVC
from svmrepro.models.multiclass import scheme_for
from svmrepro.qp.knock_out import PairPlanes


def outright_winners(f, scheme):
    """By counting every vote; −1 where no class wins all its pairs."""
    classes, victors = len(scheme.problem), np.where(f > 0, *scheme.pairs.T)
    votes = np.array([np.bincount(row, minlength=classes) for row in victors])
    return np.where(votes.max(axis=1) == classes - 1, votes.argmax(axis=1), -1)


@given(st.integers(3, 7), st.integers(1, 70))
def test_the_knock_out_finds_the_class_that_wins_every_pair(classes, width):
    random, scheme = np.random.default_rng(width), scheme_for(classes, "ovo")
    X, w, b = (random.integers(-2, 3, size) * 1.0 for size in ((50, width), (len(scheme), width), len(scheme)))
    b += 0.5  # no ties
    found = PairPlanes(w, scheme.problem).unbeaten(X, b)
    np.testing.assert_array_equal(found, outright_winners(X @ w.T + b, scheme))


def test_a_tied_pair_is_left_to_the_vote():
    planes = PairPlanes(np.array([[1.0], [0], [0]]), scheme_for(3, "ovo").problem)  # only classes 0 and 1 can win
    assert planes.unbeaten(np.array([[1.0], [0], [-1]]), np.array([0.0, 1, 1])).tolist() == [0, -1, 1]


@given(st.integers(1, 300), st.sampled_from([1e-60, 1e-43, 1e-22, 1, 1e19, 1e38, 1e60]), st.integers(-1, 1))
def test_single_precision_never_decides_a_pair_wrongly(width, size, power):
    random, scheme = np.random.default_rng(width), scheme_for(4, "ovo")
    centre, w = random.normal(size=width), random.normal(size=(len(scheme), width)) * size**power
    X = size * (centre + np.logspace(-10, 0, 200)[:, None] * random.normal(size=(200, width)))
    b = -w @ (size * centre)  # every plane passes close to the rows
    found, expected = PairPlanes(w, scheme.problem).unbeaten(X, b), outright_winners(X @ w.T + b, scheme)
    np.testing.assert_array_equal(found[found >= 0], expected[found >= 0])


def test_columns_far_from_zero_are_predicted_as_centred_ones_are():
    random = np.random.default_rng(0)
    y = np.arange(300) % 5
    X = random.normal(size=(300, 3)) + 2 * random.normal(size=(5, 3))[y]
    expected = svm.SVC(kernel="linear", tol=1e-8).fit(X, y).predict(X)
    np.testing.assert_array_equal(SVC(kernel="linear").fit(X + 1e8, y).predict(X + 1e8), expected)


def test_rows_that_no_class_wins_outright_get_libsvms_vote():
    random = np.random.default_rng(0)
    X, y, new = random.normal(size=(90, 11)), np.arange(90) % 6, random.normal(size=(400, 11))
    ours, theirs = SVC(kernel="linear").fit(X, y), svm.SVC(kernel="linear", tol=1e-8).fit(X, y)
    assert (ours.decision_function(new).max(axis=1) < 4.5).sum() > 20
    np.testing.assert_array_equal(ours.predict(new), theirs.predict(new))
