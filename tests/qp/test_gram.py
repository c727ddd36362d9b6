import numpy as np
import pytest
from problems import wavy
from scipy import sparse
from sklearn.metrics.pairwise import laplacian_kernel, polynomial_kernel, rbf_kernel

from svmrepro.kernels import RBF, Polynomial
from svmrepro.qp.forms import gram_of
from svmrepro.qp.low_rank import low_rank_copy

ROWS = 1350
WORDS = sparse.hstack([sparse.random(ROWS, 2000, 0.005, random_state=0), wavy(ROWS, 2)[0]], format="csr")


@pytest.mark.parametrize(
    ("cache_bytes", "use"), [(4e8, "few"), (4e8, "all"), (4e8, "many"), (1e7, "all"), (1e6, "all")]
)
@pytest.mark.parametrize(
    ("kernel", "reference", "X"),
    [
        (RBF(0.3), lambda X: rbf_kernel(X, gamma=0.3), wavy(ROWS)[0]),
        (RBF(0.01), lambda X: rbf_kernel(X, gamma=0.01), wavy(ROWS, 90)[0]),
        (RBF(0.3), lambda X: rbf_kernel(X, gamma=0.3), WORDS),
        (Polynomial(0.1, 1.0), lambda X: polynomial_kernel(X, gamma=0.1), WORDS),
        (laplacian_kernel, laplacian_kernel, wavy(ROWS)[0]),
    ],
)
def test_every_form_gives_the_products_and_blocks_of_the_matrix(kernel, reference, X, cache_bytes, use):
    gram, K, random = gram_of(kernel, X, cache_bytes), reference(X), np.random.default_rng(0)
    gram = gram.for_many_problems() if use == "many" else gram
    gram.expect(ROWS * (use == "all"))
    rows, c = np.flatnonzero(random.random(ROWS) < 0.2), np.zeros(ROWS)
    np.testing.assert_allclose(gram.diagonal, K.diagonal(), rtol=1e-12)
    rough = gram.columns_times(rows, np.ones(len(rows)), float32=True)
    np.testing.assert_allclose(rough, K[:, rows].sum(axis=1), rtol=1e-5, atol=1e-5)
    for share in (0.95, 0.01, 0, 1, 1):  # from nothing, by increments, and at last from a stored matrix
        c = c + random.normal(size=ROWS) * (random.random(ROWS) < share)
        np.testing.assert_allclose(gram.times(c), K @ c, atol=1e-11)
    np.testing.assert_allclose(gram.subset(rows).matrix(), K[np.ix_(rows, rows)], atol=1e-12)


def test_a_product_forgets_the_rounding_of_a_much_larger_one():
    X, c = wavy(100)
    gram, large = gram_of(RBF(0.3), X), c + 1e14 * (np.arange(100) == 0)
    gram.times(large)
    np.testing.assert_allclose(gram.times(c), rbf_kernel(X, gamma=0.3) @ c, atol=1e-12)


def test_a_low_rank_copy_is_the_matrix_or_nothing():
    X = wavy(1000, 1)[0]
    Phi = low_rank_copy(gram_of(RBF(1.0), X), 200).features
    np.testing.assert_allclose(Phi @ Phi.T, rbf_kernel(X, gamma=1.0), atol=1e-10)
    assert low_rank_copy(gram_of(RBF(1.0), wavy(1000, 8)[0]), 200) is None
