"""Rows, dense or sparse, and the form in which products of sparse rows are fast."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmrepro.compute.jit import compiled

Rows = Any  # a two-dimensional numpy array or scipy CSR matrix

DENSE_FROM = 0.15  # the share of non-zeros above which a column is multiplied faster as a dense one


def squared_norms(X: Rows) -> np.ndarray:
    return np.asarray(X.multiply(X).sum(axis=1)).ravel() if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)


def as_dense(X: Rows) -> np.ndarray:
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)


def typical_row(X: np.ndarray) -> np.ndarray:
    """The columns' medians over a few evenly spaced rows. Unlike a mean, it ignores wild cells."""
    sample = np.sort(X[:: max(1, len(X) // 15)], axis=0)
    return sample[len(sample) // 2] if len(X) else np.zeros(X.shape[1])


class Entries(NamedTuple):
    """Sparse rows. Row i has `values` at `places`, from `starts[i]` up to `stops[i]`.

    Unlike scipy's matrices, these cost nothing to index. Unsigned indices spare compiled code a test of their sign.
    """

    values: np.ndarray
    places: np.ndarray  # uint32
    starts: np.ndarray  # uint64
    stops: np.ndarray

    def as_matrix(self, width: int) -> sparse.csr_matrix:
        starts, lengths = self.starts.astype(np.int64), (self.stops - self.starts).astype(np.int64)
        firsts = np.append(0, lengths.cumsum())
        at = np.repeat(starts - firsts[:-1], lengths) + np.arange(firsts[-1])
        return sparse.csr_matrix((self.values[at], self.places[at], firsts), (len(lengths), width))


@dataclass
class SplitRows:
    """Rows as their well-filled columns, held dense, and the rest, if there is any."""

    dense: np.ndarray
    rest: Entries | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.dense.shape

    def __getitem__(self, rows: Any) -> "SplitRows":
        if self.rest is None:
            return SplitRows(self.dense[rows])
        values, places, starts, stops = self.rest
        return SplitRows(self.dense[rows], Entries(values, places, starts[rows], stops[rows]))


class ColumnSplitter:
    """Splits rows by the density of the columns of X. Its memory follows the non-zeros, not the width.

    Attributes:
        width: The number of columns that X uses. They are numbered anew, with the well-filled ones first.
        work: Nanoseconds for the product of two rows, roughly.
    """

    def __init__(self, X: Rows) -> None:
        # A hash table of the columns, unless a plain one is small enough.
        self._keys = np.full(2 ** (2 * X.nnz + 1).bit_length(), -1) if X.shape[1] > 4 * X.nnz else None
        slots = X.shape[1] if self._keys is None else len(self._keys)
        counts = np.bincount(_look_up(self._keys, X.indices[: X.nnz].astype(np.int64), True), minlength=slots)
        is_dense = counts > DENSE_FROM * X.shape[0]
        order = np.append(is_dense.nonzero()[0], ((counts > 0) & ~is_dense).nonzero()[0])
        self.width, self._dense_width, self._places = len(order), int(is_dense.sum()), np.full(len(counts), -1)
        self._places[order] = np.arange(len(order))
        shares = counts[order[self._dense_width :]] / max(1, X.shape[0])
        self.work = 2.0 + float(counts[is_dense].sum()) / max(1, X.shape[0]) / 15 + float(shares @ shares)

    def split(self, X: Rows) -> tuple[SplitRows, np.ndarray]:
        """The rows, and the squared norm of each one's rest.

        Columns that the first X left empty add only to a row's length, so they become one last dense column.
        """
        X = X if sparse.issparse(X) and X.format == "csr" else sparse.csr_matrix(X)
        columns, firsts = X.indices[: X.nnz].astype(np.int64), X.indptr.astype(np.uint64)
        places = self._places[_look_up(self._keys, columns, False)]
        rest = Entries(X.data[: X.nnz].astype(float), np.empty(X.nnz, np.uint32), firsts[:-1], firsts[1:].copy())
        dense, norms = np.zeros((X.shape[0], self._dense_width + 1)), np.zeros(X.shape[0])
        if not _split(rest, columns, places, dense, norms):
            X = X.copy()
            X.sum_duplicates()
            return self.split(X)
        return SplitRows(dense, rest), norms


def _look_up(keys: np.ndarray | None, columns: np.ndarray, inserts: bool) -> np.ndarray:
    """Each column's slot in the hash table: an empty one if the column is not there."""
    if keys is None:
        return columns
    _probe(keys, columns, inserts, slots := np.empty(len(columns), np.int64))
    return slots


@compiled
def _probe(keys: np.ndarray, columns: np.ndarray, inserts: bool, slots: np.ndarray) -> None:
    last = len(keys) - 1
    for at in range(len(columns)):
        slot = (columns[at] * 2654435761 >> 12) & last
        while keys[slot] != columns[at] and keys[slot] >= 0:
            slot = (slot + 1) & last
        slots[at] = slot
        if inserts:
            keys[slot] = columns[at]


@compiled
def _split(rest: Entries, columns: np.ndarray, places: np.ndarray, dense: np.ndarray, norms: np.ndarray) -> bool:
    """Move the entries of dense and unknown columns out of `rest`. False if a row holds a column twice."""
    values, kept_places, starts, stops = rest
    # Chains of the entries whose columns have the same residue. A link is a position plus 1.
    last_seen, before = np.zeros(4096, np.int64), np.empty(len(columns), np.int64)
    for i in range(len(dense)):
        start, kept, unknown = np.int64(starts[i]), np.int64(starts[i]), 0.0
        for at in range(start, np.int64(stops[i])):
            value, place, residue = values[at], places[at], columns[at] & 4095
            before[at], last_seen[residue], earlier = last_seen[residue], at + 1, last_seen[residue]
            while earlier > start:
                if columns[earlier - 1] == columns[at]:
                    return False
                earlier = before[earlier - 1]
            if place < 0:
                unknown += value * value
            elif place < dense.shape[1] - 1:
                dense[i, place] = value
            else:
                values[kept], kept_places[kept], kept, norms[i] = value, place, kept + 1, norms[i] + value * value
        stops[i], dense[i, -1] = kept, math.sqrt(unknown)
    return True
