"""The Gram matrix K, as the three things that solvers ask of it: blocks, products and the diagonal."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.linalg import lapack

from svmrepro.compute import tiles
from svmrepro.compute.jit import compiled
from svmrepro.compute.memory import padded
from svmrepro.compute.row_source import RowSource
from svmrepro.compute.threads import cores, in_parallel
from svmrepro.errors import InputError

MOST_HELD = 11_000  # rows for SMO at once, where their values are held
MOST_TESTED = 2000  # rows up to which definiteness is tested; above, only a sample is
MOST_FEATURES = 1500  # the widest Φ for which Woodbury's identity is used

Definiteness = Literal["definite", "assumed", "indefinite"]
Tiling = Callable[[int, int, np.ndarray], object]


class Gram(ABC):
    features: np.ndarray | None = None  # Φ with K = ΦΦ', where that has far fewer columns than K
    origin: np.ndarray | None = None  # the point from which a linear kernel measures the rows, unless that is 0
    lazy_rows = 0  # the most that are worth putting in a `row_source`, if they cost nothing until they are read
    float32_error = 0.0  # the error of a product in float32, for a change of unit length
    value_cost = 0.0  # nanoseconds for a value that is not held, roughly
    _last_variance = np.empty(0), 0.0

    def __init__(self, diagonal: np.ndarray, always_definite: bool, rounding: np.ndarray | float = 1.0) -> None:
        """`rounding` is the relative error of each row's values, in units of double precision."""
        self.diagonal, self.always_definite, self._rounding = diagonal, always_definite, rounding
        self.sizes = np.empty((2, len(diagonal)))  # of each row: the error of its values, and its length
        self.sizes[0], self.sizes[1] = 2e-16 * rounding * np.abs(diagonal), np.sqrt(np.abs(diagonal))
        self._known = np.zeros(len(diagonal)), np.zeros(len(diagonal)), 0.0  # the last c, its product, and its error
        self.scale = float(np.abs(diagonal).sum() / len(diagonal)) or 1.0
        if not self.scale < 1e150:
            raise InputError("The kernel's values overflow. Scale the features, or lower gamma or the degree.")
        if self.scale < 1e-120:
            raise InputError("The kernel's values are too small to compute with. Scale the features, or raise gamma.")

    def __len__(self) -> int:
        return len(self.diagonal)

    @abstractmethod
    def fill(self, rows: np.ndarray, out: np.ndarray, scale: float = 1.0) -> None:
        """Write scale · K[rows][:, rows] into the corner of `out`. The rows ascend."""

    @abstractmethod
    def columns_times(self, rows: np.ndarray, change: np.ndarray, float32: bool = False) -> np.ndarray:
        """K[:, rows] @ change; if `float32`, perhaps only to single precision."""

    def times(self, c: np.ndarray) -> np.ndarray:
        """K @ c in double precision.

        It pays only for the coefficients that differ from the last call's, while rounding cannot build up.
        """
        known_c, product, error = self._known
        rows, change = np.empty(len(c), np.int64), np.empty(len(c))
        count, error, afresh = _difference(c, known_c, self.sizes[0], error, rows, change)
        if afresh or count:
            product = self.columns_times(rows[:count], change[:count]) + (0.0 if afresh else product)
            self._known = c.copy(), product, error
        return product.copy()

    def expect(self, rows: int | np.integer) -> None:  # noqa: B027
        """A hint that up to so many rows of K will be read."""

    def for_many_problems(self) -> "Gram":
        """The form of K that suits many problems on all its rows."""
        return self

    def row_source(self, rows: np.ndarray) -> RowSource:
        """K[rows][:, rows] / scale, as SMO reads it."""
        block, every = padded(len(rows), len(rows)), np.arange(len(rows))
        self.fill(rows, block, 1 / self.scale)
        diagonal = self.diagonal[rows] / self.scale
        return RowSource(diagonal, 1 / self.scale, 1.0, every, every, matrix32=block)

    def block(self, rows: np.ndarray) -> np.ndarray:
        """K[rows][:, rows], not to be written to."""
        out = np.empty((len(rows), len(rows)))
        self.fill(rows, out)
        return out

    @abstractmethod
    def tiling(self, parts: list[np.ndarray]) -> Tiling:
        """A function of a, b and `out`, which writes K[parts[a]][:, parts[b]] there. A part may be in any order."""

    def subset(self, rows: np.ndarray) -> "Gram":
        """The Gram matrix of these ascending rows."""
        rounding = self._rounding[rows] if isinstance(self._rounding, np.ndarray) else self._rounding
        return StoredGram(self.block(rows), self.always_definite, rounding)

    def matrix(self) -> np.ndarray:
        """All of K, not to be written to."""
        return self.block(np.arange(len(self)))

    def variance(self, weights: np.ndarray) -> float:
        """The rows' mean squared distance from their centre in feature space. A sample would depend on their order."""
        if not np.array_equal(weights, self._last_variance[0]):  # a search asks again for each of its fits
            shares, rows = weights / weights.sum(), np.arange(len(self))
            for float32 in (self.float32_error > 0, False):  # single precision will do, unless the terms cancel
                variance = abs(shares @ (self.diagonal - self.columns_times(rows, shares, float32)))
                if not float32 or variance > 1e6 * self.float32_error:
                    break
            self._last_variance = weights.copy(), variance
        variance = self._last_variance[1]
        return float(variance) if variance > 1e-12 * self.scale else self.scale

    @cached_property
    def median_diagonal(self) -> float:
        """The size of a typical value, which unlike `scale` ignores wild rows."""
        return float(np.partition(self.sizes[1], len(self) // 2)[len(self) // 2] ** 2) or self.scale

    @cached_property
    def definiteness(self) -> Definiteness:
        """Whether K is positive semidefinite, up to the rounding of a kernel computed in single precision."""
        if self.always_definite:
            return "definite"
        sample = self.block(np.linspace(0, len(self) - 1, min(len(self), MOST_TESTED)).astype(np.int64))
        size = max(sample.max(), -sample.min()) or 1.0
        bands = (slice(start, start + 64) for start in range(0, len(sample), 64))  # which stay in the cache
        if any(np.abs(sample[band, band.start :].T - sample[band.start :, band]).max() > 1e-5 * size for band in bands):
            raise InputError("The kernel is not symmetric. k(x, z) must equal k(z, x).")
        shifted = sample if len(sample) < len(self) else sample.copy()
        shifted.reshape(-1)[:: len(sample) + 1] += 2e-7 * np.sqrt(len(sample)) * size
        with cores.lent_to_blas(len(sample) ** 3 / 100):
            failed = lapack.dpotrf(shifted.T, lower=True, overwrite_a=True, clean=False)[1]
        if failed:
            return "indefinite"
        return "definite" if len(self) <= MOST_TESTED else "assumed"


class StoredGram(Gram):
    """K, held whole."""

    lazy_rows = MOST_HELD

    def __init__(self, K: np.ndarray, always_definite: bool = False, rounding: np.ndarray | float = 1.0) -> None:
        self._K = np.require(K, float, ["C", "W"])
        super().__init__(self._K.diagonal().copy(), always_definite, rounding)

    def fill(self, rows: np.ndarray, out: np.ndarray, scale: float = 1.0) -> None:
        _gather(self._K, rows, rows, scale, out)

    def columns_times(self, rows: np.ndarray, change: np.ndarray, float32: bool = False) -> np.ndarray:
        return sum_of_rows(self._K, rows, change)

    def row_source(self, rows: np.ndarray) -> RowSource:
        return RowSource(self.diagonal[rows] / self.scale, 1 / self.scale, 1 / self.scale, rows, rows, matrix=self._K)

    def block(self, rows: np.ndarray) -> np.ndarray:
        return self._K if len(rows) == len(self) else super().block(rows)

    def tiling(self, parts: list[np.ndarray]) -> Tiling:
        if len(parts[0]) == len(self):  # a gather would take all the columns to ascend
            return lambda a, b, out: self._K[parts[a]].take(parts[b], axis=1, out=out)
        return lambda a, b, out: _gather(self._K, parts[a], parts[b], 1.0, out)


@compiled
def _difference(
    c: np.ndarray, known_c: np.ndarray, errors: np.ndarray, known_error: float, rows: np.ndarray, change: np.ndarray
) -> tuple[int, float, bool]:
    """Write the rows and values by which c differs from `known_c`; or from 0, if that is as short or much more exact.

    Returns their count, the squared error that the product will then have, and whether it starts from 0.
    """
    changed, used, error, fresh_error = 0, 0, known_error, 0.0
    for t in range(len(c)):
        changed, used = changed + (c[t] != known_c[t]), used + (c[t] != 0)
        error, fresh_error = error + (errors[t] * (c[t] - known_c[t])) ** 2, fresh_error + (errors[t] * c[t]) ** 2
    afresh = changed >= used or not error <= 4 * fresh_error
    count = 0
    for t in range(len(c)):
        rows[count], change[count] = t, c[t] if afresh else c[t] - known_c[t]
        count += change[count] != 0
    return count, fresh_error if afresh else error, afresh


def _gather(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, scale: float, out: np.ndarray) -> None:
    in_parallel(lambda part: tiles.gather(matrix, rows[part], columns, scale, out[part]), len(rows), 0.3 * len(columns))


def sum_of_rows(matrix: np.ndarray, rows: np.ndarray, coef: np.ndarray) -> np.ndarray:
    out = np.zeros(matrix.shape[1])
    in_parallel(lambda part: tiles.add_rows(matrix, rows, coef, part.start, out[part]), len(out), 0.15 * len(rows))
    return out
