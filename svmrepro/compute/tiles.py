"""Compiled loops over blocks of kernel values, in float32 or float64."""

from typing import Any

import numpy as np

from svmrepro.compute import vectors
from svmrepro.compute.jit import compiled, compiled_with, in_place
from svmrepro.compute.vectors import (
    SQUARE,
    VECTOR_BYTES,
    exp2,
    load,
    mirror_square,
    plus_product,
    plus_squared_difference,
    repeated,
    store,
)

POWER, EXP2, TANH = range(3)
PANELS_AT_ONCE = 32  # their columns stay in the first-level cache


def activate(values: np.ndarray, activation: int, parameter: float) -> None:
    """Turn a flat array of inner products into kernel values, in place. `parameter` is a rate or a degree."""
    if activation == TANH:
        np.tanh(values, out=values)  # numpy's is vectorised, and numba's is not
    else:
        _raise(values, activation, parameter)


@compiled_with(vectors)
def _raise(values: np.ndarray, activation: int, parameter: float) -> None:
    if activation == EXP2:
        rate = values.dtype.type(parameter)
        for t in range(len(values)):
            values[t] = exp2((values[t],), rate)[0]
    elif parameter == 2:
        for t in range(len(values)):
            values[t] *= values[t]
    elif parameter == 3:
        for t in range(len(values)):
            values[t] *= values[t] * values[t]
    elif parameter != 1:
        for t in range(len(values)):
            values[t] = values[t] ** int(parameter)


@compiled_with(vectors)
def gaussians(
    left: np.ndarray, panels: np.ndarray, rate: float, coef: np.ndarray, out: np.ndarray, columns: int
) -> None:
    """With k[i, j] = 2**(−rate · ‖left[i] − right[j]‖²), write out[i, :columns] = k[i].

    Given a `coef`, write out[i, 0] = k[i] · coef instead. Row j of `right` is panels[j // lanes, :, j % lanes].
    Distances come from differences, so they are as exact far from the origin as near it.
    """
    (count, width, lanes), last, real = panels.shape, len(left) - 1, left.dtype.type
    zero, slope, spare = repeated(real(0)), repeated(real(-rate)), np.empty(4 * lanes, left.dtype)
    for first in range(0, count, PANELS_AT_ONCE):
        for i0 in range(0, len(left), 4):  # four rows share each load, and keep the processor's pipes full
            i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
            sum0 = sum1 = sum2 = sum3 = zero
            for p in range(first, min(first + PANELS_AT_ONCE, count)):
                k0 = k1 = k2 = k3 = zero
                for f in range(width):
                    z = load(panels, (p * width + f) * lanes)
                    k0 = plus_squared_difference(k0, repeated(left[np.uint64(i0), f]), z)
                    k1 = plus_squared_difference(k1, repeated(left[np.uint64(i1), f]), z)
                    k2 = plus_squared_difference(k2, repeated(left[np.uint64(i2), f]), z)
                    k3 = plus_squared_difference(k3, repeated(left[np.uint64(i3), f]), z)
                (k0, k1, k2, k3), j = exp2((k0, k1, k2, k3), slope), p * lanes
                if len(coef):
                    weights = load(coef, j)
                    sum0, sum1 = plus_product(sum0, k0, weights), plus_product(sum1, k1, weights)
                    sum2, sum3 = plus_product(sum2, k2, weights), plus_product(sum3, k3, weights)
                elif j + lanes <= columns:
                    store(out, i0 * out.shape[1] + j, k0)
                    store(out, i1 * out.shape[1] + j, k1)
                    store(out, i2 * out.shape[1] + j, k2)
                    store(out, i3 * out.shape[1] + j, k3)
                else:
                    sum0, sum1, sum2, sum3 = k0, k1, k2, k3
            store(spare, 0, sum0, sum1, sum2, sum3)
            for a in range(i3 + 1 - i0):
                if len(coef):
                    total = out[i0 + a, 0] if first else real(0)
                    for lane in range(VECTOR_BYTES // spare.itemsize):
                        total += spare[np.uint64(a * lanes + lane)]
                    out[i0 + a, 0] = total
                elif first + PANELS_AT_ONCE >= count:
                    for lane in range(columns % lanes):
                        out[i0 + a, (count - 1) * lanes + lane] = spare[a * lanes + lane]


@compiled_with(vectors)
def mirror(matrix: np.ndarray, top: int, bottom: int, left: int, right: int) -> None:
    """matrix[left:right, top:bottom] = matrix[top:bottom, left:right].T, for a block above the diagonal."""
    last_row, last_column = bottom - (bottom - top) % SQUARE, right - (right - left) % SQUARE
    for column in range(left, last_column, SQUARE):
        for row in range(top, last_row, SQUARE):
            mirror_square(matrix, row, column)
    for column in range(left, right):
        for row in range(last_row if column < last_column else top, bottom):
            matrix[column, row] = matrix[row, column]


@compiled
def add_both_ways(tile: np.ndarray, top: int, left: int, coef: np.ndarray, out: np.ndarray) -> None:
    """out += K @ coef, for the part of a symmetric K that this tile at (top, left) has on and above the diagonal."""
    for i in range(top, min(top + len(tile), left + tile.shape[1])):
        first = max(left, i + 1)
        row, weights, sums, weight = tile[i - top, first - left :], coef[first:], out[first:], coef[i]
        total = tile[i - top, i - left] * weight if i >= left else 0.0
        for j in range(len(row)):
            total += row[j] * weights[j]
            sums[j] += row[j] * weight
        out[i] += total


@in_place
def pick(row: np.ndarray, columns: np.ndarray, scale: float, out: np.ndarray) -> None:
    """out[j] = scale · row[columns[j]], for ascending columns."""
    if columns[len(columns) - 1] == len(columns) - 1:
        for j in range(len(columns)):
            out[j] = scale * row[j]
    else:
        for j in range(len(columns)):
            out[j] = scale * row[np.uint64(columns[j])]


@compiled
def monomials(X: np.ndarray, factors: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out[i, j] = weights[j] · Πₖ X[i, factors[k, j]]"""
    for i in range(len(X)):
        for j in range(len(weights)):
            out[i, j] = weights[j]
        for k in range(len(factors)):
            for j in range(len(weights)):
                out[i, j] *= X[i, factors[k, j]]


@compiled
def gather(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, scale: float, out: np.ndarray) -> None:
    """out[i, j] = scale · matrix[rows[i], columns[j]], for ascending columns."""
    for i in range(len(rows)):
        pick(matrix[rows[i]], columns, scale, out[i])


@in_place
def add_four_rows(matrix: np.ndarray, rows: Any, coef: Any, start: int, out: np.ndarray) -> None:
    """`add_rows`, in one pass over `out`, for tuples of four."""
    a, b, c, d = coef
    width, first = np.uint64(len(out)), np.uint64(start)
    i, j, k, m = np.uint64(rows[0]), np.uint64(rows[1]), np.uint64(rows[2]), np.uint64(rows[3])
    for t in range(width):
        at = first + t
        out[t] += a * matrix[i, at] + b * matrix[j, at] + c * matrix[k, at] + d * matrix[m, at]


@compiled
def add_rows(matrix: np.ndarray, rows: np.ndarray, coef: np.ndarray, start: int, out: np.ndarray) -> None:
    """out += Σᵢ coef[i] · matrix[rows[i], start:], as far as `out` reaches."""
    last = len(rows) - 1
    for i in range(0, len(rows), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        weights = coef[i], coef[j] * (j > i), coef[k] * (k > j), coef[m] * (m > k)
        add_four_rows(matrix, (rows[i], rows[j], rows[k], rows[m]), weights, start, out)
