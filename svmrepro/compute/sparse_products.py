"""Inner products of sparse rows, which are split into a dense part and the rest."""

import numpy as np

from svmrepro.compute import vectors
from svmrepro.compute.jit import compiled, compiled_with
from svmrepro.compute.memory import aligned
from svmrepro.compute.rows import Entries
from svmrepro.compute.vectors import VECTOR_BYTES, load, plus_product, prefetch, repeated, store

ROWS_AT_ONCE = 32  # their products stay in the second-level cache


def in_strips(rows: np.ndarray, lanes: int) -> np.ndarray:
    """Dense rows, padded with zeros and transposed `lanes` at a time: row j is strips[j // lanes, :, j % lanes]."""
    (whole, rest), width = divmod(len(rows), lanes), rows.shape[1]
    strips = aligned((whole + (rest > 0), width, lanes), rows.dtype, np.zeros)
    strips[:whole] = rows[: whole * lanes].reshape(whole, lanes, width).transpose(0, 2, 1)
    strips[whole:, :, :rest] = rows[whole * lanes :].T
    return strips


def by_column(rows: Entries, width: int, panel: int, scale: float) -> Entries:
    """scale · the transpose, for each `panel` rows on their own: row p · width + j is column j of panel p."""
    _, _, starts, stops = rows
    firsts, count = np.zeros((len(starts) // panel + 1) * width + 2, np.uint64), int((stops - starts).sum())
    values, places = np.empty(count), np.empty(count, np.uint32)
    _transpose(rows, width, panel, scale, firsts, values, places)
    return Entries(values, places, firsts[:-2], firsts[1:-1])


@compiled
def _transpose(
    rows: Entries,
    width: int,
    panel: int,
    scale: float,
    firsts: np.ndarray,
    new_values: np.ndarray,
    new_places: np.ndarray,
) -> None:
    values, places, starts, stops = rows
    count = np.uint64(1)
    for i in range(len(starts)):
        for at in range(starts[i], stops[i]):
            firsts[i // panel * width + places[at] + 2] += count
    for j in range(1, len(firsts)):
        firsts[j] += firsts[j - 1]
    for i in range(len(starts)):
        for at in range(starts[i], stops[i]):
            j = i // panel * width + places[at] + 1
            new_values[firsts[j]], new_places[firsts[j]] = scale * values[at], i % panel
            firsts[j] += count


@compiled_with(vectors)
def multiply(
    dense: np.ndarray, rest: Entries, strips: np.ndarray, by_column: Entries, first: int, out: np.ndarray
) -> None:
    """out = dense @ strips + rest @ by_column[first:]. A strip is four vectors wide. BLAS cannot skip zeros."""
    (values, places, starts, stops), (entries, columns, firsts, lasts) = rest, by_column
    (_, width, lanes), step, real = strips.shape, VECTOR_BYTES // dense.itemsize, dense.dtype.type
    factors, offsets = np.empty(ROWS_AT_ONCE * width, dense.dtype), np.empty(ROWS_AT_ONCE * width, np.int64)
    ends, spare, zero = np.empty(ROWS_AT_ONCE, np.int64), np.empty(lanes, dense.dtype), repeated(real(0))
    for top in range(0, len(out), ROWS_AT_ONCE):
        bottom, count = min(top + ROWS_AT_ONCE, len(out)), 0
        for i in range(top, bottom):
            for f in range(width):
                factors[count], offsets[count] = dense[i, f], f * lanes
                count += dense[i, f] != 0
            ends[i - top] = count
        for j in range(0, out.shape[1], lanes):
            begin = 0
            for i in range(top, bottom):
                sum0 = sum1 = sum2 = sum3 = zero
                for k in range(np.uint64(begin), np.uint64(ends[i - top])):
                    x, at = repeated(factors[k]), j * width + offsets[k]
                    sum0 = plus_product(sum0, x, load(strips, at))
                    sum1 = plus_product(sum1, x, load(strips, at + step))
                    sum2 = plus_product(sum2, x, load(strips, at + 2 * step))
                    sum3 = plus_product(sum3, x, load(strips, at + 3 * step))
                begin, at = ends[i - top], i * out.shape[1] + j
                if j + lanes <= out.shape[1]:
                    store(out, at, sum0, sum1, sum2, sum3)
                else:
                    store(spare, 0, sum0, sum1, sum2, sum3)
                    for lane in range(out.shape[1] - j):
                        out[i, j + lane] = spare[lane]
        for i in range(top, bottom):
            row, following = out[i], min(i + 1, len(out) - 1)
            for entry in range(starts[following], stops[following]):  # or each column would be waited for in turn
                at = np.int64(firsts[np.uint64(first) + places[entry]])
                prefetch(entries, at)
                prefetch(entries, at + 8)
                prefetch(columns, at)
            for entry in range(starts[i], stops[i]):
                value, column = values[entry], np.uint64(first) + places[entry]
                for to in range(firsts[column], lasts[column]):
                    row[columns[to]] += value * entries[to]
