"""The Gram matrix of a kernel whose values have to be computed."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from svmrepro.compute.gaussian import CompiledTiler
from svmrepro.compute.memory import padded
from svmrepro.compute.row_source import RowSource
from svmrepro.compute.tilers import READING, WORTH_MIRRORING, Prepared, Tiler, Transposed
from svmrepro.qp.gram import MOST_HELD, Gram, StoredGram, Tiling, sum_of_rows

ALWAYS_STORED = 1200  # rows up to which K is formed whole
ALWAYS_STORED_GAUSSIAN = 500  # the same, where SMO can compute the rows that it needs
WORTH_STORING = 1.3  # times the values that forming K computes, in values asked for
WORTH_FORMING = 0.75  # the share of the rows that are support vectors or violators, from which K is formed whole
WORTH_A_BLOCK = 1 / 3  # the most that a working set's block may cost, as a share of fetching its missing rows
SYMMETRY_FROM = 1200  # coefficients from which a product computes each pair of their rows only once
COSTLY = 1.9  # nanoseconds a kernel value, above which it is cheaper kept than computed again
MOST_COMPUTED = 5000  # rows for SMO at once, where one core computes their values


class TiledGram(Gram):
    """K, computed as it is needed. Within `cache_bytes`, it keeps more as that comes to pay:

    1. Single rows of a costly kernel, in float32.
    2. Once most rows are expected, all of them; and if there is room, half of K in float64, for products.
    3. Once it has been asked for more than K holds, all of K in float64 instead.
    """

    def __init__(self, tiler: Tiler, rows: Prepared, always_definite: bool, cache_bytes: float) -> None:
        m = rows.shape[0]
        self._tiler, self._rows, self._rows32, self._cache_bytes = tiler, rows, rows, cache_bytes
        super().__init__(tiler.diagonal(rows), always_definite, tiler.rounding(rows))
        if 1e-15 < self.scale < 1e15:  # well within the range of float32
            self._rows32, error = tiler.in_float32(rows)
            self.float32_error = 1e-7 * self.scale * error
        self._slots = min(m, int(cache_bytes / (4 * m))) if tiler.work > COSTLY and self.float32_error else 0
        self._smo_computes = isinstance(tiler, CompiledTiler) and self._rows32 is not rows and not self._slots
        self.lazy_rows = MOST_COMPUTED if self._smo_computes else 0
        self._cache = padded(self._slots, m)
        self._slot_of, self._row_in = np.full(m + 1, -1), np.full(self._slots, m)
        self.value_cost, self._is_filled = tiler.work, False
        self._stored: StoredGram | None = None
        self._held_product: Callable[[np.ndarray], np.ndarray] | None = None
        self._asked, self._fits_whole = 0.0, 8 * m * m <= cache_bytes
        self._last_use, self._clock = np.zeros(self._slots, np.int64), 0

    def tiling(self, parts: list[np.ndarray]) -> Tiling:
        lefts = [self._rows[rows] for rows in parts]
        rights = [self._tiler.transpose(rows) for rows in lefts]
        return lambda a, b, out: self._tiler.fill(lefts[a], rights[b], out)

    def subset(self, rows: np.ndarray) -> Gram:
        form = TiledGram if len(rows) > ALWAYS_STORED else gram_from  # a subset serves one fit, which needs few rows
        return form(self._tiler, self._rows[rows], self.always_definite, self._cache_bytes)

    def for_many_problems(self) -> Gram:
        if self._stored is None and self._fits_whole:
            self._store()
        return self._stored or self

    def expect(self, rows: int | np.integer) -> None:
        """Fill the cache if most rows will be read. By symmetry, all of them cost half as much as one by one."""
        if rows < WORTH_FORMING * len(self) or self._slots < len(self) or self._is_filled:
            return
        if self._fits_whole:
            self._held_product = self._tiler.fill_and_keep(self._rows, self._cache)
        else:
            self._tiler.fill_square(self._rows32, self._cache)
        self._slot_of[:-1] = self._row_in[:] = np.arange(len(self))
        self.lazy_rows, self._is_filled = MOST_HELD, True

    def row_source(self, rows: np.ndarray) -> RowSource:
        if self._smo_computes and isinstance(self._tiler, CompiledTiler):
            return self._tiler.row_source(self._rows32[rows])
        if self._stored:
            return self._stored.row_source(rows)
        # Few of a working set's new rows will move, and only those need more of their values than its block.
        missing_values = np.count_nonzero(self._slot_of[rows] < 0) * len(self)
        if len(rows) > self._slots or len(rows) ** 2 < WORTH_A_BLOCK * missing_values:
            return super().row_source(rows)
        diagonal = self.diagonal[rows] / self.scale
        return RowSource(diagonal, 1 / self.scale, 1 / self.scale, self._fetch(rows), rows, matrix32=self._cache)

    def fill(self, rows: np.ndarray, out: np.ndarray, scale: float = 1.0) -> None:
        if out.dtype != np.float32 and (stored := self._stored_after(len(rows) ** 2)):
            return stored.fill(rows, out, scale)
        self._tiler.fill_square((self._rows32 if out.dtype == np.float32 else self._rows)[rows], out, scale)

    def columns_times(self, rows: np.ndarray, change: np.ndarray, float32: bool = False) -> np.ndarray:
        if float32:
            self.expect(len(rows))
        reading = READING / self._tiler.work * len(self) ** 2 / 2 if self._held_product else math.inf  # in values
        if stored := self._stored_after(0 if float32 else min(reading, len(rows) * len(self))):
            return stored.columns_times(rows, change)
        if self._held_product and not float32 and reading < len(rows) * len(self):
            return self._held_product(np.bincount(rows, change, len(self)))
        if not float32 and len(rows) >= SYMMETRY_FROM:
            product, others = np.empty(len(self)), np.delete(np.arange(len(self)), rows)
            chosen = self._rows[rows]
            product[rows] = self._tiler.square_product(chosen, change)
            if len(others):
                right = self._tiler.transpose(chosen)
                product[others] = self._tiler.products(self._rows[others], right, change[None])[:, 0]
            return product
        if not float32 or self._slots < 64:
            every = self._rows32 if float32 else self._rows
            return self._tiler.products(every, self._tiler.transpose(every[rows]), change[None])[:, 0]
        parts = [slice(start, start + self._slots) for start in range(0, len(rows) or 1, self._slots)]
        products = [sum_of_rows(self._cache, self._fetch(rows[p]), change[p]) for p in parts]
        return np.sum(products, axis=0)[: len(self)]

    def _stored_after(self, values: float) -> StoredGram | None:
        """K held whole, once earlier calls have asked for so many `values` that forming it is likely to pay."""
        forming = len(self) ** 2 / (2 if self._tiler.work >= WORTH_MIRRORING else 1)
        if self._stored is None and WORTH_STORING * forming < self._asked and self._fits_whole:
            self._store()
        self._asked += values
        return self._stored

    def _store(self) -> None:
        self._cache, self._slots, self._held_product = padded(0, 0), 0, None
        self._stored = _stored(self._tiler, self._rows, self.always_definite)
        if not self._smo_computes:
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


def gram_from(tiler: Tiler, rows: Prepared, definite: bool, cache_bytes: float) -> Gram:
    m = rows.shape[0]
    always_stored = ALWAYS_STORED_GAUSSIAN if isinstance(tiler, CompiledTiler) else ALWAYS_STORED
    # A callable has no faster float32, and much of a kernel that is tested for definiteness is formed for that test.
    is_formed_anyway = type(tiler) is Tiler or (tiler.work > COSTLY and not definite)
    if 8 * m * m > cache_bytes or (m > always_stored and not is_formed_anyway):
        return TiledGram(tiler, rows, definite, cache_bytes)
    return _stored(tiler, rows, definite)


def _stored(tiler: Tiler, rows: Prepared, definite: bool) -> StoredGram:
    K = np.empty((rows.shape[0], rows.shape[0]))
    tiler.fill_square(rows, K)
    return StoredGram(K, definite, tiler.rounding(rows))
