"""Kernel values between two sets of rows, in tiles and on all cores."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmrepro.compute import tiles
from svmrepro.compute.memory import scratch
from svmrepro.compute.rows import ColumnSplitter, Entries, Rows, SplitRows, as_dense, squared_norms
from svmrepro.compute.sparse_products import by_column, in_strips, multiply
from svmrepro.compute.threads import in_parallel
from svmrepro.compute.vectors import LANES
from svmrepro.errors import InputError

KernelFunction = Callable[[Rows, Rows], Any]
Prepared = Any  # rows in a tiler's own form. They have a `shape` and can be indexed
Transposed = Any  # prepared rows, arranged to give the columns of a tile

LARGEST_CALL = 2**18  # values asked of a callable at once
TILE, TILE_ROWS = 192 * 384, 192  # the values and rows of a tile that stays in the cache
PANEL, MOST_PANELS = 1024, 16  # the columns of a tile of sparse rows, unless that makes too many panels
PREPARED_AT_ONCE = 1024  # rows
SHARES = 16  # partial sums, whose number does not depend on the cores, so that a run repeats exactly
READING = 0.4  # nanoseconds for a value that is held
WORTH_MIRRORING = 2.0  # nanoseconds a value, above which its mirror image is copied and not computed


def symmetric_product(
    tiles_at: Callable[[int], Iterable[tuple[slice, np.ndarray]]], height: int, coef: np.ndarray, work: float
) -> np.ndarray:
    """K @ coef. `tiles_at` a row gives the values of `height` rows from there, on and above the diagonal."""
    shares = np.zeros((SHARES, len(coef)))

    def job(part: slice) -> None:
        for share in range(part.start, part.stop):
            for top in range(share * height, len(coef), SHARES * height):
                for columns, tile in tiles_at(top):
                    tiles.add_both_ways(tile, top, columns.start, coef, shares[share])

    in_parallel(job, SHARES, work * len(coef) ** 2 / 2 / SHARES, most=1)
    return shares.sum(axis=0)


class Tiler:
    """Evaluates any kernel by calling it.

    Rows go through `prepare` to become a `left` argument, and on through `transpose` to become a `right` one.
    """

    work = 4.0  # nanoseconds a value, roughly

    def __init__(self, kernel: KernelFunction) -> None:
        self.kernel = kernel

    def prepare(self, X: Rows) -> Prepared:
        return X

    def transpose(self, rows: Prepared) -> Transposed:
        return rows

    def in_float32(self, rows: Prepared) -> tuple[Prepared, float]:
        """The rows for faster, rougher values, and those values' error in units of float32's precision."""
        return rows, 1.0

    def rounding(self, rows: Prepared) -> np.ndarray | float:
        """The relative error of each row's values, in units of the precision."""
        return 1.0

    def diagonal(self, rows: Prepared) -> np.ndarray:
        """k(x, x) for each row."""
        parts = (rows[start : start + 128] for start in range(0, rows.shape[0], 128))
        return np.concatenate([self._tile(part, self.transpose(part)).diagonal().copy() for part in parts])

    def fill(self, left: Prepared, right: Transposed, out: np.ndarray, scale: float = 1.0) -> None:
        """out[i, j] = scale · k(leftᵢ, rightⱼ). `out` may be wider than that."""

        def job(rows: slice) -> None:
            for columns, tile in self._tiles(left[rows], right):
                np.multiply(tile, scale, out=out[rows, columns])

        in_parallel(job, left.shape[0], self.work * right.shape[0], most=self._tile_rows(right))

    def fill_square(self, rows: Prepared, out: np.ndarray, scale: float = 1.0) -> None:
        """`fill`, where both sides are the same rows."""
        self.fill(rows, self.transpose(rows), out, scale)

    def products(self, left: Prepared, right: Transposed, coef: np.ndarray, prepared: bool = True) -> np.ndarray:
        """k(left, right) @ coef.T. Unless `prepared`, `left` is still plain rows."""
        out, height = np.zeros((left.shape[0], coef.shape[0])), self._tile_rows(right) if right.shape[0] else 0

        def job(rows: slice) -> None:
            part = left if rows.stop - rows.start == len(out) else left[rows]  # scipy's slicing is slow
            part, sums = part if prepared else self.prepare(part), out[rows]
            for start in range(0, len(sums), height):
                for columns, tile in self._tiles(part[start : start + height], right):
                    sums[start : start + height] += tile @ coef[:, columns].T.astype(tile.dtype, copy=False)

        if right.shape[0] and left.shape[0]:
            in_parallel(job, left.shape[0], self.work * right.shape[0], most=PREPARED_AT_ONCE)
        return out

    def matrix(self, A: Rows, B: Rows) -> np.ndarray:
        """k(A, B), from plain rows."""
        out = np.empty((A.shape[0], B.shape[0]))
        if out.size:
            self.fill(self.prepare(A), self.transpose(self.prepare(B)), out)
        return out

    def square_product(self, rows: Prepared, coef: np.ndarray) -> np.ndarray:
        """k(rows, rows) @ coef, from the values on and above the diagonal."""
        right = self.transpose(rows)
        height = self._tile_rows(right)
        return symmetric_product(lambda top: self._tiles(rows[top : top + height], right, top), height, coef, self.work)

    def fill_and_keep(self, rows: Prepared, out: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """`fill_square` in float32, keeping half the values in float64. Returns a `square_product` that reads those."""
        right, count = self.transpose(rows), rows.shape[0]
        height = self._tile_rows(right)
        tops = np.arange(0, count, height)
        sizes = np.minimum(height, count - tops) * (count - tops)
        parts = np.split(np.empty(sizes.sum()), sizes.cumsum()[:-1])  # the system maps one large array faster
        bands = {top: part.reshape(-1, count - top) for top, part in zip(tops.tolist(), parts, strict=True)}

        def job(some: slice) -> None:
            for top in tops[some].tolist():
                bottom = top + len(bands[top])
                for columns, tile in self._tiles(rows[top:bottom], right, top):
                    left, stop = max(top, columns.start), columns.stop
                    out[top:bottom, left:stop] = bands[top][:, left - top : stop - top] = tile[
                        :, left - columns.start :
                    ]
                    tiles.mirror(out, top, bottom, min(max(bottom, left), stop), stop)

        in_parallel(job, len(tops), self.work * height * count / 2, most=1)
        return partial(symmetric_product, lambda top: [(slice(top, count), bands[top])], height, work=READING)

    def _tile_rows(self, right: Transposed) -> int:
        return max(32, LARGEST_CALL // int(right.shape[0]))

    def _tiles(self, left: Prepared, right: Transposed, first: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
        """The values of a few rows, from column `first` or a little before it, with the columns of each tile.

        A tile may be overwritten by the next.
        """
        yield slice(first, right.shape[0]), self._tile(left, right[first:] if first else right)

    def _tile(self, left: Prepared, right: Transposed) -> np.ndarray:
        tile = np.require(as_dense(self.kernel(left, right)), requirements=["C", "W"])
        if tile.shape != (left.shape[0], right.shape[0]):
            raise InputError(
                f"The kernel returned shape {tile.shape} for {left.shape[0]} and {right.shape[0]} rows. "
                "It must take two blocks of rows and return the matrix of all their pairs."
            )
        if not np.isfinite(tile).all():
            raise InputError("The kernel returned NaN or infinity. Check its parameters, and scale the features.")
        return tile


class Factor(NamedTuple):
    """The right side of a product. For sparse rows it is also held transposed, in panels."""

    dense: np.ndarray
    rest: Entries | None = None
    panel: int = 0  # the rows in each
    strips: np.ndarray = np.empty((0, 0, 0))  # of the dense part
    by_column: Entries | None = None  # of the rest

    @property
    def shape(self) -> tuple[int, ...]:
        return self.dense.shape


class ProductTiler(Tiler):
    """Evaluates activation(γ x · z + coef0) in the precision of its rows: by BLAS, if they are dense."""

    def __init__(self, X: Rows, activation: int, parameter: float = 1.0, gamma: float = 1.0, coef0: float = 0.0):
        self.activation, self.parameter, self.gamma, self.coef0 = activation, float(parameter), gamma, coef0
        self._splitter = ColumnSplitter(X) if sparse.issparse(X) else None
        self.work = 0.6 + X.shape[1] / 25 if self._splitter is None else self._splitter.work

    def _split(self, X: Rows) -> tuple[SplitRows, np.ndarray | float]:
        return (SplitRows(as_dense(X)), 0.0) if self._splitter is None else self._splitter.split(X)

    def prepare(self, X: Rows) -> SplitRows:
        """The dense part ends on two more columns: the squared norm of the rest, and 1."""
        rows, norms = self._split(X)
        lifted = np.empty((X.shape[0], rows.shape[1] + 2))
        lifted[:, :-2], lifted[:, -2], lifted[:, -1] = rows.dense, norms, 1
        return SplitRows(lifted, rows.rest)

    def transpose(self, rows: SplitRows) -> Factor:
        dense = self.gamma * rows.dense
        dense[:, -2:] = 0, self.coef0
        return self._factor_of(dense, rows.rest)

    def _factor_of(self, dense: np.ndarray, rest: Entries | None) -> Factor:
        if self._splitter is None or rest is None:
            return Factor(dense)
        panel = max(PANEL, (len(dense) // MOST_PANELS // LANES + 1) * LANES)
        strips = in_strips(dense, 4 * LANES // dense.itemsize)
        return Factor(dense, rest, panel, strips, by_column(rest, self._splitter.width, panel, float(self.gamma)))

    def in_float32(self, rows: SplitRows) -> tuple[SplitRows, float]:
        if not 1e-15 < self.gamma < 1e15:
            return rows, 1.0
        return SplitRows(rows.dense.astype(np.float32), rows.rest), 1.0

    def rounding(self, rows: SplitRows) -> np.ndarray | float:
        return max(1.0, self.parameter / 2)  # a power multiplies its base's relative error

    def diagonal(self, rows: SplitRows) -> np.ndarray:
        values = self.gamma * (squared_norms(rows.dense[:, :-2]) + rows.dense[:, -2]) + self.coef0
        tiles.activate(values, self.activation, self.parameter)
        return values

    def fill_square(self, rows: SplitRows, out: np.ndarray, scale: float = 1.0) -> None:
        right = self.transpose(rows)

        def job(band: slice) -> None:
            for columns, tile in self._tiles(rows[band], right, band.start):
                out[band, columns] = tile if scale == 1 else np.multiply(tile, scale, out=tile)
                tiles.mirror(out, band.start, band.stop, min(max(band.stop, columns.start), columns.stop), columns.stop)

        if self.work >= WORTH_MIRRORING:
            in_parallel(job, rows.shape[0], self.work * rows.shape[0] / 2, most=self._tile_rows(right))
        else:
            self.fill(rows, right, out, scale)

    def _tile_rows(self, right: Factor) -> int:
        return TILE_ROWS

    def _tiles(self, left: SplitRows, right: Factor, first: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
        count, step = right.shape[0], right.panel or max(1, TILE // left.shape[0])
        for start in range(first - first % (right.panel or 1), count, step):
            columns = slice(start, min(start + step, count))
            tile = scratch((left.shape[0], columns.stop - start), left.dense.dtype)
            if self._splitter is None:
                with np.errstate(over="ignore", invalid="ignore"):
                    np.matmul(left.dense, right.dense[columns].T, out=tile)
            else:
                strips = right.strips[start // right.strips.shape[2] :]
                multiply(left.dense, left.rest, strips, right.by_column, start // step * self._splitter.width, tile)
            self._repair(tile, left, right, columns)
            tiles.activate(tile.reshape(-1), self.activation, self.parameter)
            yield columns, tile

    def _repair(self, tile: np.ndarray, left: SplitRows, right: Factor, columns: slice) -> None:
        """Mend the inner products that have lost their digits."""
