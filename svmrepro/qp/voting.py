"""Prediction one against one. All pairs share one block of kernel values, over all the support vectors."""

import numpy as np

from svmrepro.compute.jit import compiled
from svmrepro.compute.tilers import Tiler
from svmrepro.kernels import Rows

LEAST_WIN = float(np.finfo(float).tiny)  # the least f at which a pair's first class wins


@compiled
def _add_classes(K: np.ndarray, coef: np.ndarray, ends: np.ndarray, problem: np.ndarray, out: np.ndarray) -> None:
    """out[pair, row] += what each class's support vectors add to its pairs, from K[vector, row]."""
    start, part = 0, np.empty((coef.shape[1], K.shape[1]))
    for own in range(len(ends)):
        if ends[own] > start:
            np.dot(coef[start : ends[own]].T, K[start : ends[own]], part)
            for slot in range(len(part)):
                pair = problem[own, slot]
                for row in range(K.shape[1]):
                    out[pair, row] += part[slot, row]
        start = ends[own]


@compiled
def _tally(f: np.ndarray, pairs: np.ndarray, least: float, votes: np.ndarray, margins: np.ndarray) -> None:
    """From f[pair, row], where the first class wins from `least` upwards."""
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        for own, sign in ((first, 1.0), (second, -1.0)):
            for row in range(f.shape[1]):
                votes[own, row] += 1.0 if (f[pair, row] >= least) == (sign > 0) else 0.0
            for row in range(margins.shape[1]):
                margins[own, row] += sign * f[pair, row]


def winners(f: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Each row's class, from f[row, pair]. As in LIBSVM, a tied vote goes to the first class, f = 0 to the second."""
    votes = np.zeros((pairs[-1, 1] + 1, len(f)))
    _tally(np.ascontiguousarray(f.T), pairs, LEAST_WIN, votes, np.empty((len(votes), 0)))
    return votes.argmax(axis=0)


def class_scores(f: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """scikit-learn's column for each class: its votes, plus its summed margins squeezed to within ±⅓."""
    votes, margins = np.zeros((2, pairs[-1, 1] + 1, len(f)))
    _tally(np.ascontiguousarray(f.T), pairs, 0.0, votes, margins)
    return (votes + margins / (3 * (np.abs(margins) + 1))).T


class PairExpansion:
    """The pairs' functions, from support vectors in order of class and coef[slot, vector].

    It holds the kernel values of all the rows that it is given, so give it a few at a time.
    """

    def __init__(self, tiler: Tiler, vectors: Rows, coef: np.ndarray, counts: np.ndarray, problem: np.ndarray) -> None:
        self._tiler, self._vectors, self._coef = tiler, tiler.prepare(vectors), np.array(coef.T, order="C")
        self._ends, self._problem = counts.cumsum(dtype=np.int64), problem

    def __call__(self, X: Rows) -> np.ndarray:
        K, out = np.empty((len(self._coef), X.shape[0])), np.zeros((self._problem.size // 2, X.shape[0]))
        self._tiler.fill(self._vectors, self._tiler.transpose(self._tiler.prepare(X)), K)
        _add_classes(K, self._coef, self._ends, self._problem, out)
        return out.T
