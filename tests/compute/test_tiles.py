"""The loops' edges: sizes that are no multiple of a vector, a square or a strip."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from svmrepro.compute import tiles
from svmrepro.compute.threads import in_parallel
from svmrepro.kernels import Linear

PRECISIONS = st.sampled_from([np.float32, np.float64])


@given(st.lists(st.integers(0, 45), min_size=4, max_size=4), PRECISIONS)
def test_a_block_is_mirrored_and_nothing_else_is_touched(edges, dtype):
    (top, bottom, left, right), matrix = sorted(edges), np.arange(45 * 50, dtype=dtype).reshape(45, 50)
    expected = matrix.copy()
    expected[left:right, top:bottom] = matrix[top:bottom, left:right].T
    tiles.mirror(matrix, top, bottom, left, right)
    np.testing.assert_array_equal(matrix, expected)


@given(st.integers(1, 30), st.integers(1, 12), st.integers(1, 12))
def test_tiles_of_any_shape_add_up_to_the_symmetric_product(size, height, width):
    random, out = np.random.default_rng(size), np.zeros(size)
    half, coef = random.normal(size=(size, size)), random.normal(size=size)
    K = half + half.T
    for top in range(0, size, height):
        for left in range(0, size, width):
            tiles.add_both_ways(K[top : top + height, left : left + width].copy(), top, left, coef, out)
    np.testing.assert_allclose(out, K @ coef, atol=1e-12)


@given(st.lists(st.integers(0, 8), max_size=11), st.integers(0, 20))
def test_any_number_of_rows_is_added(rows, start):
    random, rows, out = np.random.default_rng(start), np.array(rows, np.int64), np.ones(17)
    matrix, coef = random.normal(size=(9, 37)), random.normal(size=len(rows))
    tiles.add_rows(matrix, rows, coef, start, out)
    np.testing.assert_allclose(out, 1 + coef @ matrix[rows, start : start + 17], atol=1e-12)


@given(st.integers(1, 70), st.sampled_from([1, 31, 64, 65, 1024, 1100]), st.sampled_from([12, 50_000]))
def test_sparse_products_are_scipys(rows, columns, width):
    random = np.random.default_rng(rows)
    A, B = (
        sparse.csr_matrix(random.normal(size=(count, 12)) * (random.random((count, 12)) < np.geomspace(0.01, 1, 12)))
        for count in (rows, columns)
    )
    A.resize(rows, width)
    B.resize(columns, width)
    np.testing.assert_allclose(Linear()(A, B), (A @ B.T).toarray(), atol=1e-12)


@given(st.integers(1, 3000), st.sampled_from([1.0, 1e4, 1e8]), st.none() | st.integers(1, 500))
def test_parallel_jobs_cover_each_item_once(items, work, most):
    parts = []
    in_parallel(parts.append, items, work, most)
    assert sorted(item for part in parts for item in range(items)[part]) == list(range(items))
    assert max(part.stop - part.start for part in parts) <= (most or items)
