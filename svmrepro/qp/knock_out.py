"""Linear prediction one against one, without evaluating every pair's plane."""

import math
from functools import cached_property

import numpy as np

from svmrepro.compute import vectors
from svmrepro.compute.jit import compiled_with, in_place
from svmrepro.compute.memory import padded, scratch
from svmrepro.compute.rows import Rows, as_dense
from svmrepro.compute.threads import in_parallel
from svmrepro.compute.vectors import VECTOR_BYTES, load, plus_product, repeated, sum_of

ROWS_AT_ONCE = 16  # they stay in the cache, and none waits for its own last result
FLOATS = VECTOR_BYTES // 4  # in a vector
PRECISION = float(np.finfo(np.float32).eps)
UNDERFLOW = 1e-18  # added to each length, to cover the values and products that are too small for float32


@in_place
def _dot(A: np.ndarray, i: int, B: np.ndarray, j: int | np.uint64) -> float:
    width, sums = A.shape[1], repeated(np.float32(0))
    for f in range(0, width, FLOATS):
        sums = plus_product(sums, load(A, i * width + f), load(B, j * width + f))
    return sum_of(sums)


@compiled_with(vectors)
def _knock_out(
    X: np.ndarray, w: np.ndarray, b: np.ndarray, errors: np.ndarray, problem: np.ndarray, rows: np.ndarray,
    out: np.ndarray,
) -> None:  # fmt: skip
    """Each class challenges the winner so far. The last winner then meets the classes that came before it.

    `w` is in float32 and padded, and `rows` is zeros of its width. `errors` bounds each plane's, for a row of length 1.
    """
    lengths, winners, sure = np.empty(len(rows)), np.empty(len(rows), np.uint64), np.empty(len(rows), np.bool_)
    for top in range(0, len(X), len(rows)):
        count = min(len(rows), len(X) - top)
        for r in range(count):
            squares, given, row = 0.0, X[top + r], rows[r]
            for f in range(len(given)):
                row[f], squares = given[f], squares + given[f] ** 2
            lengths[r], winners[r], sure[r] = math.sqrt(squares) + UNDERFLOW, 0, True
        for challenger in range(1, len(problem)):
            for r in range(count):
                pair = np.uint64(problem[challenger, winners[r]])
                value = _dot(rows, r, w, pair) + b[pair]
                sure[r] &= (abs(value) > lengths[r] * errors[pair]) & (abs(value) < np.inf)
                winners[r] += np.uint64(value < 0) * (np.uint64(challenger) - winners[r])
        for r in range(count):
            wins = sure[r]
            for other in range(winners[r]):
                pair = np.uint64(problem[winners[r], other])
                value = _dot(rows, r, w, pair) + b[pair]
                wins &= (value < -lengths[r] * errors[pair]) & (value > -np.inf)
            out[top + r] = np.int64(winners[r]) if wins else -1


class PairPlanes:
    """The pairs' functions w[pair] · x."""

    def __init__(self, w: np.ndarray, problem: np.ndarray) -> None:
        self._w, self._problem = w, problem

    def __call__(self, X: Rows) -> np.ndarray:
        return as_dense(X @ self._w.T)

    @cached_property
    def _in_float32(self) -> tuple[np.ndarray, np.ndarray]:
        """w, and twice the most that rounding can change each product with a row of length 1."""
        pairs, columns = self._w.shape
        w = padded(pairs, columns, FLOATS)
        roundings = w.shape[1] // FLOATS + FLOATS.bit_length() + 2  # on the way of any one term to the sum
        with np.errstate(over="ignore"):
            w[:, :columns] = self._w
            return w, roundings * PRECISION * (np.linalg.norm(self._w, axis=1) + UNDERFLOW)

    def unbeaten(self, X: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Each row's class if that wins all its pairs, with these intercepts, by more than rounding; otherwise −1.

        Such a class has the most votes, and finding it takes only about 1.5 planes for each class.
        """
        (w, errors), problem, out = self._in_float32, self._problem, np.empty(len(X), np.int64)
        X, b = (np.require(array, requirements=["C", "W"]) for array in (X, b))

        def job(part: slice) -> None:
            (rows := scratch((ROWS_AT_ONCE, w.shape[1]), w.dtype)).fill(0)
            _knock_out(X[part], w, b, errors, problem, rows, out[part])

        in_parallel(job, len(X), len(problem) * (6 + w.shape[1] / 16))
        return out
