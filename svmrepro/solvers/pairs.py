"""SMO's inner loops, in single precision and with no branch in them.

Pairs are chosen by second-order gain (Fan, Chen and Lin, JMLR 2005). Rows of K are read when they are first needed.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from svmrepro.compute.jit import emitted, helper, in_place
from svmrepro.compute.row_source import RowSource, narrowed, read_row
from svmrepro.compute.vectors import LANES
from svmrepro.qp.iterate import Variables

MOST_ROWS = 16384  # the low 14 bits of a packed value hold its row
FAR = 1e15  # the gradient of a move that is not allowed
MARGIN = 0.2  # rows within this many gaps of violating are not shrunk

f32, i32 = np.float32, np.int32


class Active(NamedTuple):
    """The rows that are not shrunk, in float32 and padded. A row's negative gradient is `up` or `down`, less `fall`."""

    rows: np.ndarray
    up: np.ndarray  # by group: of the row's best variable that can rise
    down: np.ndarray  # and of its best that can fall
    layers: np.ndarray  # by side and group: which variables those are
    fall: np.ndarray
    half_diagonal: np.ndarray
    slope: np.ndarray  # the penalty adds its outer product to K
    K: np.ndarray  # the rows that have been read
    slots: np.ndarray  # each row's place in K, or −1
    spare: np.ndarray  # a stack of the free places, from `used[0]` on
    used: np.ndarray
    multipliers: np.ndarray  # what has been subtracted from each group's gradients; then their unit


@emitted
def _bits(typer: Any, value: Any) -> Any:
    """An int32 that sorts as a positive float32 does. LLVM vectorises an integer maximum, but not an argmax."""
    return types.int32(types.float32), lambda context, b, signature, given: b.bitcast(given[0], ir.IntType(32))


@emitted
def _order(typer: Any, value: Any) -> Any:
    """Turns any float32 into an int32 that sorts as it does, and such an int32 back again."""

    def build(context: Any, b: Any, signature: Any, arguments: Any) -> Any:
        whole = ir.IntType(32)
        bits = b.bitcast(arguments[0], whole)
        flipped = b.xor(bits, b.lshr(b.ashr(bits, whole(31)), whole(1)))
        return b.bitcast(flipped, context.get_value_type(signature.return_type))

    return (types.int32 if value == types.float32 else types.float32)(value), build


@in_place
def _classify(active: Active, variables: Variables, first: int | np.int64, stop: int) -> None:
    x, lower, upper, group, neg_gradient = variables
    up, down, multipliers = active.up, active.down, active.multipliers
    for t in range(first, stop):
        for g in range(len(up)):
            up[g, t], down[g, t] = -FAR, FAR
        row = active.rows[t]
        for layer in range(len(x)):
            g = group[layer, row]
            value = f32((neg_gradient[layer, row] - multipliers[g]) / multipliers[-1])
            if x[layer, row] < upper[layer, row] and value > up[g, t]:
                up[g, t], active.layers[0, g, t] = value, layer
            if x[layer, row] > lower[layer, row] and value < down[g, t]:
                down[g, t], active.layers[1, g, t] = value, layer


@in_place
def _slot(active: Active, source: RowSource, t: int) -> int:
    """Read row t into a free place of K, and return that."""
    slots = active.slots
    slots[t], active.used[0] = active.spare[active.used[0]], active.used[0] + 1
    row, slope = active.K[slots[t]], active.slope
    read_row(source, t, row)
    factor = slope[t]
    for u in range(len(row) if factor else 0):
        row[u] += factor * slope[u]
    return slots[t]


@in_place
def take_steps(
    active: Active, variables: Variables, source: RowSource, floors: np.ndarray, limit: int, relaxation: float
) -> int:
    """Move up to `limit` pairs, in each group whose floor, a little below its lowest `down`, is finite."""
    up, down, fall, half_diagonal = active.up, active.down, active.fall, active.half_diagonal
    K, slots = active.K, active.slots
    x, lower, upper = variables.x, variables.lower, variables.upper
    n, width, x_unit = len(active.rows), len(fall), active.multipliers[-1] * source.scale
    first, second, g, change, steps, idle = 0, 0, 0, f32(0), 0, 0
    while True:
        # Apply the last step, and find the row of the next group that most wants to rise.
        g = g + 1 if g + 1 < len(up) else 0
        best, floor = i32(0), floors[g]
        for t in range(width if change else 0):
            fall[t] += change * (K[first, t] - K[second, t])
            best = max(best, i32(_bits(up[g, t] - fall[t] - floor) & -MOST_ROWS | t))
        for t in range(0 if change or floor == np.inf else width):
            best = max(best, i32(_bits(up[g, t] - fall[t] - floor) & -MOST_ROWS | t))
        change, idle = f32(0), idle + 1
        if steps >= limit or idle > len(up):
            return steps
        if best < MOST_ROWS:
            continue
        i = min(int(best & (MOST_ROWS - 1)), n - 1)
        known = slots[i] >= 0, False
        first = slots[i] if slots[i] >= 0 else _slot(active, source, i)

        best, high, own = i32(0), up[g, i] - fall[i], half_diagonal[i]
        for t in range(width):
            gap = high - down[g, t] + fall[t]
            gain = gap * abs(gap) / max(own + half_diagonal[t] - K[first, t], f32(1e-7))
            best = max(best, i32(_bits(gain) & -MOST_ROWS | t))
        if best < MOST_ROWS:
            continue
        j = min(int(best & (MOST_ROWS - 1)), n - 1)
        known = known[0], slots[j] >= 0
        second = slots[j] if slots[j] >= 0 else _slot(active, source, j)

        rising, falling = (active.layers[0, g, i], active.rows[i]), (active.layers[1, g, j], active.rows[j])
        if rising == falling:  # only rounding gave this pair a gap
            continue
        curvature = 2 * max(own + half_diagonal[j] - K[first, j], f32(1e-7))
        wanted = relaxation * x_unit * (high - down[g, j] + fall[j]) / curvature
        above, below = upper[rising] - x[rising], x[falling] - lower[falling]
        step = max(0.0, min(wanted, above, below))
        x[rising] = upper[rising] if step == above else x[rising] + step
        x[falling] = lower[falling] if step == below else x[falling] - step
        if step in (above, below) or up[g, i] != down[g, i] or up[g, j] != down[g, j]:
            _classify(active, variables, i, i + 1)
            _classify(active, variables, j, j + 1)
            for t, was_known in ((i, known[0]), (j, known[1])):
                if not was_known and up[g, t] != down[g, t] and slots[t] >= 0:  # on a bound, it is seldom used again
                    active.used[0] -= 1
                    active.spare[active.used[0]], slots[t] = slots[t], -1
        change, steps, idle = f32(step / x_unit), steps + 1, 0


@in_place
def survey(active: Active, ends: np.ndarray, keep: np.ndarray) -> tuple[float, int, int, int]:
    """Write each group's highest `up` and lowest `down`, and mark the rows that violate or nearly do.

    Returns the widest gap, and the numbers of rows that are marked, free, and violating at a bound.
    """
    fall, widest, kept, free, violators = active.fall, f32(0), i32(0), i32(0), i32(0)
    for g in range(len(ends)):
        up, down, high, low = active.up[g], active.down[g], _order(f32(-FAR)), _order(f32(FAR))
        for t in range(len(fall)):
            high, low = max(high, _order(up[t] - fall[t])), min(low, _order(down[t] - fall[t]))
        ends[g, 0], ends[g, 1] = _order(high), _order(low)
        widest = max(widest, ends[g, 0] - ends[g, 1])
    for g in range(len(ends)):
        up, down, middle = active.up[g], active.down[g], (ends[g, 0] + ends[g, 1]) / f32(2)
        least, most = ends[g, 1] - f32(MARGIN) * widest, ends[g, 0] + f32(MARGIN) * widest
        for t in range(len(fall)):
            rise, sink, is_free = up[t] - fall[t], down[t] - fall[t], up[t] == down[t]
            keep[t] = (keep[t] if g else 0) | (rise >= least) | (sink <= most)
            free, violators = i32(free + is_free), i32(violators + (((rise > middle) | (sink < middle)) & ~is_free))
    for t in range(len(active.rows)):
        kept = i32(kept + keep[t])
    return float(widest), int(kept), int(free), int(violators)


@helper
def start(
    rows: np.ndarray, variables: Variables, source: RowSource, slopes: np.ndarray, pool: np.ndarray,
    multipliers: np.ndarray,
) -> Active:  # fmt: skip
    """Make these rows active. None of K has been read, unless the source holds exactly what is needed."""
    n, groups = len(rows), len(multipliers) - 1
    width = -(-n // LANES) * LANES
    sides, layers = np.empty((2, groups, width), f32), np.empty((2, groups, width), np.int8)
    fall, half_diagonal, slope = np.zeros(width, f32), np.zeros(width, f32), np.zeros(width, f32)
    slots, spare, used = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(1, np.int64)
    is_read = source.matrix32.shape == (n, width) and len(source.columns) == n and source.factor == 1
    for t in range(n):
        half_diagonal[t], slope[t] = (source.diagonal[rows[t]] + slopes[rows[t]] ** 2) / 2, slopes[rows[t]]
        is_read = is_read and slope[t] == 0 and source.columns[t] == t
    for t in range(n):
        slots[t], spare[t] = source.places[t] if is_read else -1, t
    for g in range(groups):
        for t in range(n, width):
            sides[0, g, t], sides[1, g, t] = -FAR, FAR
    K, used[0] = (source.matrix32, n) if is_read else (pool[: n * width].reshape((n, width)), 0)
    active = Active(rows, sides[0], sides[1], layers, fall, half_diagonal, slope, K, slots, spare, used, multipliers)
    _classify(active, variables, np.int64(0), n)
    return active


@helper
def _carry_rows(old: Active, new: Active, kept: np.ndarray) -> None:
    """Narrow the rows of K that have been read. Both may lie in one pool, so they move in the order of their places."""
    owners = np.zeros(len(old.slots), np.int64)
    for t in range(len(kept)):
        if old.slots[kept[t]] >= 0:
            owners[old.slots[kept[t]]] = t + 1
    for place in range(len(owners)):
        if owners[place]:
            source, target = old.K[place], new.K[new.used[0]]
            for t in range(len(kept)):
                target[t] = source[np.uint64(kept[t])]
            for t in range(len(kept), len(target)):
                target[t] = 0
            new.slots[owners[place] - 1], new.used[0] = new.used[0], new.used[0] + 1


@helper
def restart(
    active: Active, variables: Variables, source: RowSource, slopes: np.ndarray, pool: np.ndarray, keep: np.ndarray
) -> tuple[Active, RowSource]:
    """Go on with the rows marked in `keep`, whose gradients are read again from `variables`."""
    rows, places, count = active.rows, np.empty(len(active.rows), np.int64), 0
    for t in range(len(rows)):
        active.fall[t], places[count], rows[count] = 0, t, rows[t]
        count += keep[t]
    if count == len(rows):
        _classify(active, variables, np.int64(0), count)
        return active, source
    fewer = start(rows[:count], variables, source, slopes, pool, active.multipliers)
    if active.used[0] < len(rows):  # copying every row costs more than reading again the few that will be used
        _carry_rows(active, fewer, places[:count])
    return fewer, narrowed(source, places[:count])
