"""The Gaussian kernel exp(−γ‖x − z‖²), to full precision however far the rows lie from the origin."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmrepro.compute import tiles
from svmrepro.compute.memory import padded, scratch
from svmrepro.compute.row_source import RowSource
from svmrepro.compute.rows import Rows, SplitRows, as_dense, squared_norms, typical_row
from svmrepro.compute.sparse_products import in_strips
from svmrepro.compute.threads import in_parallel
from svmrepro.compute.tilers import TILE, TILE_ROWS, Factor, ProductTiler, Tiler
from svmrepro.compute.vectors import LEAST_EXPONENT, VECTOR_BYTES
from svmrepro.errors import InputError

MOST_DIFFERENCED = 48  # columns up to which differences are faster than BLAS's inner products
FAR = 64.0  # the squared distance from the centre, in kernel widths, beyond which inner products are not trusted
FLOAT32_ERROR = 100.0  # in units of its precision: with more, float32 is not used
PAIRS_AT_ONCE = 2**12


def gaussian_tiler(gamma: float, X: Rows) -> Tiler:
    """The faster of the two tilers for rows like X."""
    few_columns = X.shape[1] <= MOST_DIFFERENCED and not sparse.issparse(X)
    return CompiledTiler(gamma, X.shape[1]) if few_columns else GaussianProductTiler(gamma, X)


def _factor_and_rate(gamma: float) -> tuple[float, float]:
    """exp(−γ d²) = 2**(−rate · (factor · d)²). The factor is a power of two, so that scaling by it is exact."""
    half = math.frexp(gamma)[1] // 2
    return math.ldexp(gamma > 0, half), math.ldexp(gamma, -2 * half) / math.log(2)


def _scaled(X: np.ndarray, factor: float, out: np.ndarray | None = None) -> np.ndarray:
    if factor > 1 and float(max(X.max(initial=0), -X.min(initial=0))) * factor > 1e307:
        raise InputError("The kernel's values overflow. Scale the features, or lower gamma.")
    return np.multiply(X, factor, out, order="C")


class Panels(NamedTuple):
    """`count` rows, as `tiles.gaussians` takes its right side."""

    values: np.ndarray
    count: int  # type: ignore[assignment]

    @property
    def shape(self) -> tuple[int, int]:
        return self.count, self.values.shape[1]


class CompiledTiler(Tiler):
    """For dense rows of few columns: one compiled loop takes differences, exponentials and sums."""

    def __init__(self, gamma: float, columns: int) -> None:
        self._factor, self._rate = _factor_and_rate(gamma)
        self.work = 0.45 + columns / 30

    def prepare(self, X: Rows) -> np.ndarray:
        return _scaled(as_dense(X), self._factor)

    def transpose(self, rows: np.ndarray) -> Panels:
        return Panels(in_strips(rows, VECTOR_BYTES // rows.itemsize), len(rows))

    def in_float32(self, rows: np.ndarray) -> tuple[np.ndarray, float]:
        centred = rows - typical_row(rows)
        with np.errstate(over="ignore"):
            error = 1 + math.sqrt(np.vdot(centred, centred) / len(rows)) / 2
        return (centred.astype(np.float32), error) if error < FLOAT32_ERROR else (rows, 1.0)

    def diagonal(self, rows: np.ndarray) -> np.ndarray:
        return np.ones(len(rows))

    def row_source(self, rows: np.ndarray) -> RowSource:
        """The block on these float32 rows, which computes each of its rows when asked."""
        points = padded(rows.shape[1], len(rows))
        points[:, : len(rows)] = rows.T
        return RowSource(np.ones(len(rows)), 1.0, 1.0, points=points, rate=self._rate)

    def fill(self, left: np.ndarray, right: Panels, out: np.ndarray, scale: float = 1.0) -> None:
        if scale == 1 and out.dtype == left.dtype and out.flags.c_contiguous:
            self._run(left, right, np.empty(0, left.dtype), out)
        else:
            super().fill(left, right, out, scale)

    def products(self, left: Rows, right: Panels, coef: np.ndarray, prepared: bool = True) -> np.ndarray:
        if coef.shape[0] != 1 or not right.count:
            return super().products(left, right, coef, prepared)
        dtype = right.values.dtype
        weights, out = np.zeros(len(right.values) * right.values.shape[2], dtype), np.empty((left.shape[0], 1), dtype)
        weights[: right.count] = coef[0]
        self._run(left if prepared else self.prepare(left), right, weights, out)
        return out.astype(float, copy=False)

    def _run(self, left: np.ndarray, right: Panels, coef: np.ndarray, out: np.ndarray) -> None:
        def job(rows: slice) -> None:
            tiles.gaussians(left[rows], right.values, self._rate, coef, out[rows], right.count)

        in_parallel(job, len(left), self.work * right.count * left.itemsize / 8)

    def _tile_rows(self, right: Panels) -> int:
        return TILE_ROWS

    def _tiles(self, left: np.ndarray, right: Panels, first: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
        lanes, no_coef = right.values.shape[2], np.empty(0, left.dtype)
        step = max(1, TILE // (len(left) * lanes))
        for panel in range(first // lanes, len(right.values), step):
            columns = slice(panel * lanes, min((panel + step) * lanes, right.count))
            tile = scratch((len(left), columns.stop - columns.start), left.dtype)
            tiles.gaussians(left, right.values[panel : panel + step], self._rate, no_coef, tile, tile.shape[1])
            yield columns, tile


class GaussianProductTiler(ProductTiler):
    """For wide or sparse rows: −½‖x − z‖² is the inner product of (x, −½‖x‖², 1) and (z, 1, −½‖z‖²).

    That loses digits far from the origin. So the rows are centred, and where one still lies far out, its distances
    to its neighbours are taken again from differences.
    """

    def __init__(self, gamma: float, X: Rows) -> None:
        self._factor, rate = _factor_and_rate(gamma)
        super().__init__(X, tiles.EXP2, 2 * rate)
        self._centre = typical_row(self._split(X[:: max(1, X.shape[0] // 15)])[0].dense)
        offsets = (np.abs(self._centre) > 100 / (self._factor or 1)).nonzero()[0]
        if len(offsets):
            values, centre = self._split(X)[0].dense[:, offsets], self._centre[offsets]
            self._centre[offsets] *= (values - centre + centre == values).all(axis=0)  # or small values lose digits

    def prepare(self, X: Rows) -> SplitRows:
        """The dense part ends on two more columns: −½‖x‖², and 1."""
        rows, norms = self._split(X)
        lifted, rest = np.empty((rows.shape[0], rows.shape[1] + 2)), rows.rest
        dense = np.subtract(rows.dense, self._centre, out=lifted[:, :-2])
        lifted[:, -2:] = 0
        _scaled(lifted, self._factor, out=lifted)
        with np.errstate(over="ignore", invalid="ignore"):
            norms = squared_norms(dense) + norms * self._factor * self._factor
        lifted[:, -2], lifted[:, -1] = -norms / 2, 1
        return SplitRows(lifted, rest and rest._replace(values=_scaled(rest.values, self._factor)))

    def transpose(self, rows: SplitRows) -> Factor:
        dense = rows.dense.copy()
        dense[:, -2], dense[:, -1] = 1, rows.dense[:, -2]
        return self._factor_of(dense, rows.rest)

    def in_float32(self, rows: SplitRows) -> tuple[SplitRows, float]:
        error = 1 - self.parameter * rows.dense[:, -2].mean()
        return (SplitRows(rows.dense.astype(np.float32), rows.rest), error) if error < FLOAT32_ERROR else (rows, 1.0)

    def rounding(self, rows: SplitRows) -> np.ndarray:
        exponent = -self.parameter * rows.dense[:, -2]  # the size of the terms that cancel
        return np.clip(exponent, 1, self.parameter * FAR / 2)

    def diagonal(self, rows: SplitRows) -> np.ndarray:
        return np.ones(rows.shape[0])

    def _repair(self, tile: np.ndarray, left: SplitRows, right: Factor, columns: slice) -> None:
        if left.dense[:, -2].min() >= -FAR / 2:
            return
        far = (~(left.dense[:, -2] >= -FAR / 2)).nonzero()[0]
        with np.errstate(over="ignore", invalid="ignore"):
            error = -16 * np.finfo(tile.dtype).eps * math.sqrt(left.shape[1]) * left.dense[far, -2:-1]
            rows, places = (~(self.parameter * (tile[far] + error) < LEAST_EXPONENT)).nonzero()
            for start in range(0, len(rows), PAIRS_AT_ONCE):
                i, j = far[rows[start : start + PAIRS_AT_ONCE]], places[start : start + PAIRS_AT_ONCE]
                x, z = left[i], SplitRows(right.dense, right.rest)[j + columns.start]
                squares = squared_norms(x.dense[:, :-2] - z.dense[:, :-2])
                if self._splitter and x.rest and z.rest:
                    squares += squared_norms(
                        x.rest.as_matrix(self._splitter.width) - z.rest.as_matrix(self._splitter.width)
                    )
                tile[i, j] = -squares / 2
