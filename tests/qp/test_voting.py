import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn import svm

from svmrepro import SVC
from svmrepro.models.multiclass import scheme_for
from svmrepro.qp import voting


@given(st.integers(3, 7), st.integers(1, 20))
def test_the_knock_out_finds_the_class_that_wins_every_pair(classes, width):
    random, scheme = np.random.default_rng(width), scheme_for(classes, "ovo")
    X, w, b = (random.integers(-2, 3, size) * 1.0 for size in ((50, width), (len(scheme), width), len(scheme)))
    victors = np.where(X @ w.T + b > 0, *scheme.pairs.T)  # whole numbers give ties, which go to the second class
    votes = np.array([np.bincount(row, minlength=classes) for row in victors])
    expected = np.where(votes.max(axis=1) == classes - 1, votes.argmax(axis=1), -1)
    np.testing.assert_array_equal(voting.unbeaten(X, w, b, scheme.problem), expected)


def test_rows_that_no_class_wins_outright_get_libsvms_vote():
    random = np.random.default_rng(0)
    X, y, new = random.normal(size=(90, 11)), np.arange(90) % 6, random.normal(size=(400, 11))
    ours, theirs = SVC(kernel="linear").fit(X, y), svm.SVC(kernel="linear", tol=1e-8).fit(X, y)
    assert (ours.decision_function(new).max(axis=1) < 4.5).sum() > 20
    np.testing.assert_array_equal(ours.predict(new), theirs.predict(new))
