"""The Gram matrix K, as the three things that solvers ask of it: blocks, products and the diagonal."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.linalg import lapack

from svmrepro.compute import tiles
from svmrepro.compute.gaussian import CompiledTiler
from svmrepro.compute.jit import compiled
from svmrepro.compute.memory import aligned
from svmrepro.compute.row_source import RowSource
from svmrepro.compute.threads import cores, in_parallel
from svmrepro.compute.tilers import READING, WORTH_MIRRORING, KernelFunction, Prepared, Tiler, Transposed
from svmrepro.compute.vectors import LANES
from svmrepro.errors import InputError
from svmrepro.kernels import Kernel, Linear, Rows
from svmrepro.qp.expansion import tiler_for

ALWAYS_STORED = 1200  # rows up to which K is formed whole
ALWAYS_STORED_GAUSSIAN = 500  # the same, where SMO can compute the rows that it needs
WORTH_STORING = 1.3  # times the values that forming K computes, in values asked for
WORTH_FORMING = 0.75  # the share of the rows that are support vectors or violators, from which K is formed whole
SYMMETRY_FROM = 1200  # coefficients from which a product computes each pair of their rows only once
MOST_HELD, MOST_COMPUTED = 11_000, 5000  # rows for SMO at once. One core computes those that are not held
MOST_TESTED = 2000  # rows up to which definiteness is tested; above, only a sample is
MOST_FEATURES = 1500  # the widest Φ for which Woodbury's identity is used
COSTLY = 1.9  # nanoseconds a kernel value, above which it is cheaper kept than computed again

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
        block, every = _padded(len(rows), len(rows)), np.arange(len(rows))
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
        return _sum_of_rows(self._K, rows, change)

    def row_source(self, rows: np.ndarray) -> RowSource:
        return RowSource(self.diagonal[rows] / self.scale, 1 / self.scale, 1 / self.scale, rows, rows, matrix=self._K)

    def block(self, rows: np.ndarray) -> np.ndarray:
        return self._K if len(rows) == len(self) else super().block(rows)

    def tiling(self, parts: list[np.ndarray]) -> Tiling:
        if len(parts[0]) == len(self):  # a gather would take all the columns to ascend
            return lambda a, b, out: self._K[parts[a]].take(parts[b], axis=1, out=out)
        return lambda a, b, out: _gather(self._K, parts[a], parts[b], 1.0, out)


class TiledGram(Gram):
    """K, computed as it is needed. Rows of a costly kernel are kept, in single precision, within `cache_bytes`."""

    def __init__(self, tiler: Tiler, rows: Prepared, always_definite: bool, cache_bytes: float) -> None:
        m = rows.shape[0]
        self._tiler, self._rows, self._rows32, self._cache_bytes = tiler, rows, rows, cache_bytes
        super().__init__(tiler.diagonal(rows), always_definite, tiler.rounding(rows))
        if 1e-15 < self.scale < 1e15:  # well within the range of float32
            self._rows32, error = tiler.in_float32(rows)
            self.float32_error = 1e-7 * self.scale * error
        self._slots = min(m, int(cache_bytes / (4 * m))) if tiler.work > COSTLY and self.float32_error else 0
        if isinstance(tiler, CompiledTiler) and self._rows32 is not rows and not self._slots:
            self.lazy_rows = MOST_COMPUTED
        self._cache = _padded(self._slots, m)
        self._slot_of, self._row_in = np.full(m + 1, -1), np.full(self._slots, m)
        self.value_cost = tiler.work
        self._stored: StoredGram | None = None
        self._held_product: Callable[[np.ndarray], np.ndarray] | None = None
        self._asked, self._fits_whole = 0, 8 * m * m <= cache_bytes
        self._last_use, self._clock = np.zeros(self._slots, np.int64), 0

    def tiling(self, parts: list[np.ndarray]) -> Tiling:
        lefts = [self._rows[rows] for rows in parts]
        rights = [self._tiler.transpose(rows) for rows in lefts]
        return lambda a, b, out: self._tiler.fill(lefts[a], rights[b], out)

    def subset(self, rows: np.ndarray) -> Gram:
        form = TiledGram if len(rows) > ALWAYS_STORED else _gram_from  # a subset serves one fit, which needs few rows
        return form(self._tiler, self._rows[rows], self.always_definite, self._cache_bytes)

    def for_many_problems(self) -> Gram:
        if self._stored is None and self._fits_whole:
            self._store()
        self.expect(len(self))
        return self._stored or self

    def expect(self, rows: int | np.integer) -> None:
        """Forming all of a costly K takes half the time a row that single rows do, because it is symmetric."""
        if rows < WORTH_FORMING * len(self) or self.lazy_rows or self._slots < len(self):
            return
        if self._fits_whole:
            self._held_product = self._tiler.fill_and_keep(self._rows, self._cache)
        else:
            self._tiler.fill_square(self._rows32, self._cache)
        self._slot_of[:-1] = self._row_in[:] = np.arange(len(self))
        self.lazy_rows = MOST_HELD

    def row_source(self, rows: np.ndarray) -> RowSource:
        if self.lazy_rows == MOST_COMPUTED and isinstance(self._tiler, CompiledTiler):
            return self._tiler.row_source(self._rows32[rows])
        if self._stored:
            return self._stored.row_source(rows)
        # Few of a working set's new rows will move, and only those need more of their values than its block.
        if len(rows) > self._slots or 3 * len(rows) ** 2 < np.count_nonzero(self._slot_of[rows] < 0) * len(self):
            return super().row_source(rows)
        diagonal = self.diagonal[rows] / self.scale
        return RowSource(diagonal, 1 / self.scale, 1 / self.scale, self._fetch(rows), rows, matrix32=self._cache)

    def fill(self, rows: np.ndarray, out: np.ndarray, scale: float = 1.0) -> None:
        if out.dtype != np.float32 and (stored := self._stored_after(len(rows) ** 2)):
            return stored.fill(rows, out, scale)
        self._tiler.fill_square((self._rows32 if out.dtype == np.float32 else self._rows)[rows], out, scale)

    def columns_times(self, rows: np.ndarray, change: np.ndarray, float32: bool = False) -> np.ndarray:
        self.expect(len(rows) * float32)
        if self._held_product and not float32 and len(rows) * self._tiler.work > READING * len(self) / 2:
            return self._held_product(np.bincount(rows, change, len(self)))
        if stored := self._stored_after(0 if float32 else len(rows) * len(self)):
            return stored.columns_times(rows, change)
        if not float32 and len(rows) >= SYMMETRY_FROM:
            product, others = np.empty(len(self)), np.delete(np.arange(len(self)), rows)
            chosen = self._rows[rows]
            product[rows] = self._tiler.square_product(chosen, change)
            if len(others):
                product[others] = self._tiler.products(self._rows[others], self._tiler.transpose(chosen), change[None])[
                    :, 0
                ]
            return product
        if not float32 or self._slots < 64:
            every = self._rows32 if float32 else self._rows
            return self._tiler.products(every, self._tiler.transpose(every[rows]), change[None])[:, 0]
        parts = [slice(start, start + self._slots) for start in range(0, len(rows) or 1, self._slots)]
        products = [_sum_of_rows(self._cache, self._fetch(rows[p]), change[p]) for p in parts]
        return np.sum(products, axis=0)[: len(self)]

    def _stored_after(self, values: int) -> StoredGram | None:
        """K held whole, once earlier calls have asked for so many `values` that forming it is likely to pay."""
        forming = len(self) ** 2 / (2 if self._tiler.work >= WORTH_MIRRORING else 1)
        if self._stored is None and WORTH_STORING * forming < self._asked and self._fits_whole:
            self._store()
        self._asked += values
        return self._stored

    def _store(self) -> None:
        self._cache, self._slots, self._held_product = _padded(0, 0), 0, None
        self._stored = _stored(self._tiler, self._rows, self.always_definite)
        if self.lazy_rows != MOST_COMPUTED:
            self.lazy_rows, self.float32_error = MOST_HELD, 0.0

    @cached_property
    def _columns32(self) -> Transposed:
        return self._tiler.transpose(self._rows32)

    def _fetch(self, rows: np.ndarray) -> np.ndarray:
        """The cache's slots for these rows, evicting those that have gone unused longest."""
        self._clock += 1
        slots = self._slot_of[rows]
        self._last_use[slots[slots >= 0]] = self._clock
        missing = rows[slots < 0]
        for start in range(0, len(missing), 256):
            new = missing[start : start + 256]
            free = np.argsort(self._last_use, kind="stable")[: len(new)]
            self._slot_of[self._row_in[free]] = -1
            computed = np.empty((len(new), len(self)), np.float32)
            self._tiler.fill(self._rows32[new], self._columns32, computed)
            self._cache[free, : len(self)] = computed
            self._slot_of[new], self._row_in[free], self._last_use[free] = free, new, self._clock
        return self._slot_of[rows]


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


def _padded(rows: int, columns: int) -> np.ndarray:
    """Zeros in float32, with rows of a length that SMO can work on in place."""
    return aligned((rows, -(-columns // LANES) * LANES), np.float32, np.zeros)


def _gather(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, scale: float, out: np.ndarray) -> None:
    in_parallel(lambda part: tiles.gather(matrix, rows[part], columns, scale, out[part]), len(rows), 0.3 * len(columns))


def _sum_of_rows(matrix: np.ndarray, rows: np.ndarray, coef: np.ndarray) -> np.ndarray:
    out = np.zeros(matrix.shape[1])
    in_parallel(lambda part: tiles.add_rows(matrix, rows, coef, part.start, out[part]), len(out), 0.15 * len(rows))
    return out


def is_low_rank(kernel: KernelFunction, rows: int, columns: int) -> bool:
    """Whether Φ(X) is cheaper to hold and to use than K."""
    width = kernel.feature_count(columns) if isinstance(kernel, Kernel) else np.inf
    return isinstance(kernel, Linear) or (width <= min(MOST_FEATURES, rows / 2) and width * rows <= 4e7)


def gram_of(kernel: KernelFunction, X: Rows, cache_bytes: float = 4e8, only_parts: bool = False) -> Gram:
    """The form of K that suits this kernel and these rows. If `only_parts` will be used, it is not formed whole."""
    m, d = X.shape
    if isinstance(kernel, Kernel) and is_low_rank(kernel, m, d):
        from svmrepro.qp.features import FeatureGram  # which builds on this module

        return FeatureGram.centred(X) if isinstance(kernel, Linear) else FeatureGram(kernel.features(X))
    tiler, definite = tiler_for(kernel, X), isinstance(kernel, Kernel) and kernel.always_definite
    return (TiledGram if only_parts else _gram_from)(tiler, tiler.prepare(X), definite, cache_bytes)


def _gram_from(tiler: Tiler, rows: Prepared, definite: bool, cache_bytes: float) -> Gram:
    m = rows.shape[0]
    always_stored = ALWAYS_STORED_GAUSSIAN if isinstance(tiler, CompiledTiler) else ALWAYS_STORED
    is_callable = type(tiler) is Tiler  # it has no faster float32, and a part of it is formed anyway to be tested
    if 8 * m * m > cache_bytes or (m > always_stored and not is_callable):
        return TiledGram(tiler, rows, definite, cache_bytes)
    return _stored(tiler, rows, definite)


def _stored(tiler: Tiler, rows: Prepared, definite: bool) -> StoredGram:
    K = np.empty((rows.shape[0], rows.shape[0]))
    tiler.fill_square(rows, K)
    return StoredGram(K, definite, tiler.rounding(rows))
