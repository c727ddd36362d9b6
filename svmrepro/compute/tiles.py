"""Compiled loops over kernel values, in float32 or float64.

Each built-in kernel is `activation(left · right)` of lifted rows, so a tile is one matrix product and one
pass while it is still in the cache.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir

from svmrepro.compute.jit import compiled, emitted

POWER, EXP2, TANH = range(3)
TILE_ROWS, TILE_COLUMNS = 96, 384


@emitted
def _exp2(typer: Any, value: Any) -> Any:
    """2**value for value ≤ 0, to the type's last bit or two. Unlike np.exp, it vectorises."""
    width = value.bitwidth
    mantissa, bias, terms = {32: (23, 127, 7), 64: (52, 1023, 13)}[width]

    def build(context: Any, b: Any, signature: Any, arguments: Any) -> Any:
        x, real, whole = arguments[0], arguments[0].type, ir.IntType(width)
        x = b.select(b.fcmp_ordered("<", x, real(-80)), real(-80), x)  # 1e-24: no subnormal numbers follow
        x = b.select(b.fcmp_ordered(">", x, real(0)), real(0), x)
        # Adding this rounds x to an integer, and leaves that integer's exponent in the low bits.
        rounder = real(1.5 * 2.0**mantissa + bias)
        rounded = b.fadd(x, rounder, flags=["nsz"])
        rest = b.fsub(x, b.fsub(rounded, rounder, flags=["nsz"]), flags=["nsz"])
        series = real(0)
        for n in reversed(range(terms)):
            term = real(math.log(2) ** n / math.factorial(n))
            series = term if n == terms - 1 else b.fma(series, rest, term)
        return b.fmul(series, b.bitcast(b.shl(b.bitcast(rounded, whole), whole(mantissa)), real))

    return value(value), build


@compiled
def activate(values: np.ndarray, activation: int, degree: int) -> None:
    """Turn a flat array of inner products into kernel values, in place."""
    if activation == EXP2:
        for t in range(len(values)):
            values[t] = _exp2(values[t])
    elif activation == TANH:
        for t in range(len(values)):
            values[t] = math.tanh(values[t])
    elif degree == 2:
        for t in range(len(values)):
            values[t] *= values[t]
    elif degree == 3:
        for t in range(len(values)):
            values[t] *= values[t] * values[t]
    elif degree != 1:
        for t in range(len(values)):
            values[t] = values[t] ** degree


@compiled
def _tile(left: np.ndarray, right: np.ndarray, activation: int, degree: int, buffer: np.ndarray) -> np.ndarray:
    values = buffer[: len(left) * len(right)]
    tile = np.dot(left, right.T, values.reshape((len(left), len(right))))
    activate(values, activation, degree)
    return tile


@compiled
def fill(
    left: np.ndarray, right: np.ndarray, activation: int, degree: int, scale: float, out: np.ndarray, first: int
) -> None:
    """out[i, j] = scale · k(left[i], right[j]), from j = `first` on. `out` may be wider than `right` is long."""
    buffer = np.empty(TILE_ROWS * TILE_COLUMNS, left.dtype)
    for i in range(0, len(left), TILE_ROWS):
        for j in range(first, len(right), TILE_COLUMNS):
            tile = _tile(left[i : i + TILE_ROWS], right[j : j + TILE_COLUMNS], activation, degree, buffer)
            for a in range(len(tile)):
                source, target = tile[a], out[i + a, j:]
                for b in range(len(source)):
                    target[b] = scale * source[b]


@compiled
def mirror(square: np.ndarray, start: int, stop: int) -> None:
    """Copy what these rows hold to the right of their diagonal block into the columns below it."""
    for j in range(stop, len(square)):
        target = square[j, start:stop]
        for i in range(len(target)):
            target[i] = square[np.uint64(start + i), np.uint64(j)]


@compiled
def add_products(
    left: np.ndarray, right: np.ndarray, activation: int, degree: int, coef: np.ndarray, out: np.ndarray
) -> None:
    """out[i, p] += Σⱼ k(left[i], right[j]) · coef[p, j]."""
    buffer = np.empty(min(len(left), TILE_ROWS) * TILE_COLUMNS, left.dtype)
    for i in range(0, len(left), TILE_ROWS):
        for j in range(0, len(right), TILE_COLUMNS):
            tile = _tile(left[i : i + TILE_ROWS], right[j : j + TILE_COLUMNS], activation, degree, buffer)
            for p in range(len(coef)):
                weights = coef[p, j:]
                for a in range(len(tile)):
                    values, total = tile[a], tile.dtype.type(0)
                    for b in range(len(values)):
                        total += values[b] * weights[b]
                    out[i + a, p] += total


@compiled
def monomials(X: np.ndarray, factors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """out[i, j] = weights[j] · Πₖ X[i, factors[k, j]]"""
    out = np.empty((len(X), len(weights)))
    for i in range(len(X)):
        for j in range(len(weights)):
            out[i, j] = weights[j]
        for k in range(len(factors)):
            for j in range(len(weights)):
                out[i, j] *= X[i, factors[k, j]]
    return out


@compiled
def gather(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, scale: float, out: np.ndarray) -> None:
    """out[i, j] = scale · matrix[rows[i], columns[j]], for ascending columns."""
    for i in range(len(rows)):
        source, target = matrix[rows[i]], out[i]
        if len(columns) == len(source):
            for j in range(len(columns)):
                target[j] = scale * source[j]
        else:
            for j in range(len(columns)):
                target[j] = scale * source[np.uint64(columns[j])]


@compiled
def add_rows(matrix: np.ndarray, rows: np.ndarray, coef: np.ndarray, start: int, out: np.ndarray) -> None:
    """out += Σᵢ coef[i] · matrix[rows[i], start:], as far as `out` reaches."""
    for i in range(len(rows)):
        source, weight = matrix[rows[i], start:], coef[i]
        for j in range(len(out)):
            out[j] += weight * source[j]
