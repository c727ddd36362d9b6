"""A block of kernel values in the form that SMO reads: a row at a time, stored or computed."""

from typing import NamedTuple

import numpy as np

from svmrepro.compute.jit import helper, in_place
from svmrepro.compute.tiles import pick
from svmrepro.compute.vectors import LANES, exp2, load, plus_squared_difference, repeated, store


class RowSource(NamedTuple):
    """A square block of scale · K whose rows compiled code can read one at a time. One of its forms is not empty.

    Row t is `matrix[places[t], columns]`, or the same of `matrix32`, or the Gaussians around `points[:, t]`.
    """

    diagonal: np.ndarray  # of the first block, scaled
    scale: float
    factor: float  # what a stored value is multiplied by
    places: np.ndarray = np.empty(0, np.int64)
    columns: np.ndarray = np.empty(0, np.int64)
    matrix: np.ndarray = np.empty((0, 0))
    matrix32: np.ndarray = np.empty((0, 0), np.float32)
    points: np.ndarray = np.empty((0, 0), np.float32)  # by feature, and padded to a multiple of LANES
    rate: float = 0.0


@in_place
def read_row(source: RowSource, t: int, out: np.ndarray) -> None:
    """Write row t, in float32, into a padded `out`."""
    points = source.points
    if len(points):
        zero, slope, step = repeated(np.float32(0)), repeated(np.float32(-source.rate)), LANES // 4
        for j in range(0, len(out), LANES):
            k0 = k1 = k2 = k3 = zero
            for f in range(len(points)):
                x, at = repeated(points[f, np.uint64(t)]), f * points.shape[1] + j
                k0 = plus_squared_difference(k0, x, load(points, at))
                k1 = plus_squared_difference(k1, x, load(points, at + step))
                k2 = plus_squared_difference(k2, x, load(points, at + 2 * step))
                k3 = plus_squared_difference(k3, x, load(points, at + 3 * step))
            k0, k1, k2, k3 = exp2((k0, k1, k2, k3), slope)
            store(out, j, k0, k1, k2, k3)
        return
    if len(source.matrix):
        pick(source.matrix[source.places[t]], source.columns, source.factor, out)
    else:
        pick(source.matrix32[source.places[t]], source.columns, source.factor, out)
    for j in range(len(source.columns), len(out)):
        out[j] = 0


@helper
def narrowed(source: RowSource, kept: np.ndarray) -> RowSource:
    """The block on these ascending rows of it."""
    count = len(kept) if len(source.places) else 0
    places, columns = np.empty(count, np.int64), np.empty(count, np.int64)
    points = np.zeros((len(source.points), -(-len(kept) // LANES) * LANES), np.float32)
    for t in range(count):
        places[t], columns[t] = source.places[kept[t]], source.columns[kept[t]]
    for f in range(len(points)):
        pick(source.points[f], kept, 1.0, points[f])
    diagonal, scale, factor, _, _, matrix, matrix32, _, rate = source
    return RowSource(diagonal, scale, factor, places, columns, matrix, matrix32, points, rate)
