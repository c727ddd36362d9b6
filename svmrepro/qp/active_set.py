"""A primal active-set method on a block of rows: Newton steps on the free variables, one Cholesky factor updated.

It follows Scheinberg, "An Efficient Implementation of an Active Set Method for SVMs" (JMLR 2006).
The factor is of H = K + ρ·[same group] + λ on the free variables. ρ changes nothing along steps that keep the
sums. λ is at rounding level: along a direction where K is singular the step is huge, and ends on a bound.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from svmrepro.compute import tiles
from svmrepro.compute.jit import compiled, compiled_with, helper, in_place
from svmrepro.compute.threads import LONGEST_CHUNK, cores
from svmrepro.compute.tiles import add_four_rows, add_rows
from svmrepro.qp.costs import BLOCK_MARGIN, MOST_FREE
from svmrepro.qp.iterate import Iterate, Variables

ROOM_TO_GROW = 400
ADDED_AT_ONCE = 4  # violators freed for each update of the gradients; more where many are free already


class Block(NamedTuple):
    """The problem on the working set. The variables and the target are flat, one layer after another."""

    K: np.ndarray
    variables: Variables
    target: np.ndarray  # zeros where there is no δ
    groups: int


class _Factor(NamedTuple):
    """R'R = H on the variables that `free` lists. Both arrays have room to grow."""

    R: np.ndarray
    free: np.ndarray
    rho: float
    ridge: float  # λ, as a share of the diagonal


@compiled
def _assemble(K: np.ndarray, rows: np.ndarray, groups: np.ndarray, rho: float, ridge: float, H: np.ndarray) -> None:
    """Write the upper triangle of H, for variables in these rows and groups."""
    for a in range(len(rows)):
        kernel_row, out, later_rows, later_groups = K[rows[a]], H[a, a:], rows[a:], groups[a:]
        for b in range(len(out)):
            out[b] = kernel_row[np.uint64(later_rows[b])] + (rho if later_groups[b] == groups[a] else 0.0)
        out[0] *= 1 + ridge


@in_place
def _forward(R: np.ndarray, b: np.ndarray) -> None:
    """b ← R⁻ᵀ b"""
    for first in range(0, len(b), 4):  # four rows share each pass over b
        end = min(first + 4, len(b))
        for i in range(first, end):
            b[i] /= R[i, i]
            for j in range(i + 1, end):
                b[j] -= b[i] * R[i, j]
        if end < len(b):
            rows = first, first + 1, first + 2, first + 3
            add_four_rows(R, rows, (-b[first], -b[first + 1], -b[first + 2], -b[first + 3]), end, b[end:])


@in_place
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@in_place
def _argmax(values: np.ndarray) -> int:
    best, highest = 0, values[0]
    for t in range(len(values)):
        if values[t] > highest:
            best, highest = t, values[t]
    return best


@helper
def _newton_step(R: np.ndarray, W: np.ndarray, residual: float, step: np.ndarray) -> float:
    """Write the step that keeps the sums, and return the change in δ.

    The rows of W are R⁻ᵀ times: each group's indicator, the target (zero without δ), and the negative gradient.
    """
    f, groups = len(step), len(W) - 2
    Q = W[:, :f].copy()
    for g in range(groups):  # Gram–Schmidt: the normal equations would square a poor condition number
        length = _dot(Q[g], Q[g])
        for later in range(g + 1, len(Q) if length > 0 else 0):
            share = _dot(Q[g], Q[later]) / length
            for a in range(f):
                Q[later, a] -= share * Q[g, a]
    target, neg_gradient = Q[groups], Q[groups + 1]
    # The target's direction can be 1e12 long. Splitting the gradient along it, twice over, avoids a cancellation.
    length, along = _dot(target, target), 0.0
    for _ in range(2 if length > 0 else 0):
        share = _dot(target, neg_gradient) / length
        along += share
        for a in range(f):
            neg_gradient[a] -= share * target[a]
    delta_step, kept = (residual - along * length) / (1 + length), (residual + along) / (1 + length)
    for i in range(f - 1, -1, -1):
        step[i] = (neg_gradient[i] + kept * target[i] - _dot(step[i + 1 :], R[i, i + 1 :])) / R[i, i]
    return delta_step


@helper
def _remove(R: np.ndarray, W: np.ndarray, free: np.ndarray, gone: int) -> None:
    """Delete a column of the factor, and rotate what is left back into a triangle."""
    f = len(free)
    for a in range(gone, f - 1):
        free[a] = free[a + 1]
    carry = R[gone, gone + 1 : f].copy()
    for i in range(gone):
        row = R[i, gone:f]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(gone, f - 1):
        above, below, out = carry[i - gone :], R[i + 1, i + 1 :], R[i, i:]
        length = math.sqrt(above[0] ** 2 + below[0] ** 2)
        cos, sin = above[0] / length, below[0] / length
        for j in range(len(above)):
            out[j], above[j] = cos * above[j] + sin * below[j], cos * below[j] - sin * above[j]
        for p in range(len(W)):
            W[p, i], W[p, i + 1] = cos * W[p, i] + sin * W[p, i + 1], cos * W[p, i + 1] - sin * W[p, i]


@in_place
def _price(variables: Variables, free: np.ndarray, groups: int, descent_rate: np.ndarray) -> float:
    """Centre each group's gradients on its multiplier, and write how much each bound variable wants to leave.

    Returns how far the free variables are from their multiplier.
    """
    x, lower, upper, group, neg_gradient = variables
    for g in range(groups):
        total, count = 0.0, 0
        for v in free:
            if group[v] == g:
                total, count = total + neg_gradient[v], count + 1
        if count == 0:  # any multiplier will do that lets a violating pair show
            for v in range(len(x)):
                if group[v] == g and x[v] > lower[v] and (count == 0 or neg_gradient[v] < total):
                    total, count = neg_gradient[v], 1
        for v in range(len(x) if count else 0):
            neg_gradient[v] -= total / count if group[v] == g else 0.0
    for v in range(len(x)):
        descent_rate[v] = max(neg_gradient[v] if x[v] < upper[v] else 0.0, -neg_gradient[v] if x[v] > lower[v] else 0.0)
    imbalance = 0.0
    for v in free:
        imbalance, descent_rate[v] = max(imbalance, abs(neg_gradient[v])), 0.0
    return imbalance


@compiled_with(tiles)
def pivot(
    block: Block, factor: _Factor, f: int, residual: float, tolerance: float, limit: int
) -> tuple[int, int, float, float, bool]:
    """Take up to `limit` steps from f free variables. Returns the new f, the steps, δ's change, δ's residual and
    whether the block is solved."""
    (K, variables, target, groups), (R, free, rho, ridge) = block, factor
    x, lower, upper, group, neg_gradient = variables
    n, capacity = len(K), len(R)
    W, steps, descent_rate = np.zeros((groups + 2, capacity)), np.empty(capacity), np.empty(len(x))
    column, unsent, Kd = np.empty(capacity), np.zeros(n), np.empty(n)
    row_of, changed, changes, zero = np.empty(len(x), np.int64), np.empty(n, np.int64), np.empty(n), np.int64(0)
    for v in range(len(x)):
        row_of[v] = v % n
    _price(variables, free[:f], groups, descent_rate)
    for p in range(groups + 2):
        for a in range(f):
            v = free[a]
            W[p, a] = neg_gradient[v] if p > groups else target[v] if p == groups else 1.0 * (group[v] == p)
        _forward(R, W[p, :f])
    pull, moved, unsent_delta, refinements, careful = W[groups + 1], 0.0, 0.0, 0, 0

    for taken in range(1, limit + 1):
        step = steps[:f]
        delta_step = _newton_step(R, W, residual, step)
        for g in range(groups):  # rounding must not leak into the sums
            total, count = 0.0, 0
            for a in range(f):
                if group[free[a]] == g:
                    total, count = total + step[a], count + 1
            for a in range(f):
                if group[free[a]] == g:
                    step[a] = step[a] - total / count if count > 1 else 0.0
        blocker: Any = np.int64(-1)  # a literal would compile `_remove` twice
        length = 1.0
        for a in range(f):
            room = (upper[free[a]] if step[a] > 0 else lower[free[a]]) - x[free[a]]
            if abs(room) < length * abs(step[a]):
                length, blocker = abs(room / step[a]), a
        for a in range(f):
            v = free[a]
            new = (upper[v] if step[a] > 0 else lower[v]) if a == blocker else x[v] + length * step[a]
            new = min(max(new, lower[v]), upper[v])
            unsent[row_of[v]] += new - x[v]
            residual -= target[v] * (new - x[v])
            x[v], pull[a] = new, pull[a] * (1 - length)
        unsent_delta, residual = unsent_delta + length * delta_step, residual - length * delta_step
        if blocker >= 0:
            _remove(R, W, free[:f], blocker)
            f -= 1
            if taken < limit:
                continue  # the free gradients only shrank, and the others can wait

        count = 0
        for row in range(n):
            changed[count], changes[count], Kd[row], unsent[row] = row, unsent[row], 0.0, 0.0
            count += changes[count] != 0
        careful = 0 if count else careful + 1  # until something moves: variables freed together can block each other
        add_rows(K, changed[:count], changes, zero, Kd)
        for first in range(0, len(x), n):
            neg_gradients, targets = neg_gradient[first:], target[first:]
            for t in range(n):
                neg_gradients[t] += unsent_delta * targets[t] - Kd[t]
        moved, unsent_delta = moved + unsent_delta, 0.0
        if blocker >= 0:
            break

        imbalance, added = _price(variables, free[:f], groups, descent_rate), 0
        if imbalance > tolerance / 4:  # refine: rounding and λ left the free gradients uneven
            for a in range(f):
                pull[a] = neg_gradient[free[a]]
            _forward(R, pull[:f])
        while added < (1 if careful else max(ADDED_AT_ONCE, f // 64)) and f < capacity:
            v = _argmax(descent_rate)
            if not descent_rate[v] > max(tolerance / 2, 2 * imbalance):
                break
            free[f], descent_rate[v] = v, 0.0
            for a in range(f + 1):
                column[a] = K[v % n, row_of[free[a]]] + (rho if group[free[a]] == group[v] else 0.0)
            column[f] *= 1 + ridge
            _forward(R, column[:f])
            R[f, f] = math.sqrt(max(column[f] - _dot(column[:f], column), ridge * abs(column[f])))
            for a in range(f):
                R[a, f] = column[a]
            for p in range(groups + 2):
                entry = neg_gradient[v] if p > groups else target[v] if p == groups else 1.0 * (group[v] == p)
                W[p, f] = (entry - _dot(column[:f], W[p])) / R[f, f]
            f, added = f + 1, added + 1
        refinements = 0 if added else refinements + 1
        if not added and (not imbalance > tolerance / 4 or refinements > 5):
            return f, taken, moved, residual, True
    return f, limit, moved, residual, False


def _factor(K: np.ndarray, inside: np.ndarray, group: np.ndarray) -> _Factor | None:
    """The factor on these variables, for the least λ that rounding allows; None if K is indefinite."""
    rho, free = (
        float(np.abs(K.diagonal()).mean()) or 1.0,
        np.zeros(min(len(group), len(inside) + ROOM_TO_GROW), np.int64),
    )
    free[: len(inside)] = inside
    for ridge in (2e-14, 1e-12, 1e-10, 1e-8, 1e-5):
        H = np.empty((len(inside), len(inside)))
        _assemble(K, inside % len(K), group[inside], rho, ridge, H)
        with cores.lent_to_blas(len(H) ** 3 / 100):
            if len(H) and lapack.dpotrf(H.T, lower=True, overwrite_a=True, clean=False)[1]:
                continue
        R = np.empty((len(free), len(free)))
        R[: len(H), : len(H)] = H
        return _Factor(R, free, rho, ridge)
    return None


def optimise_block(block: Block, residual: float, tolerance: float, limit: int) -> tuple[int, float]:
    """Improve the block's variables. Returns the steps taken, which are 0 if the method cannot run, and δ's change."""
    x, lower, upper, group, _ = block.variables
    room = np.minimum(x - lower, upper - x)
    # Those nearest to a bound come last in the factor, where they are cheapest to remove.
    inside = (-room).argsort(kind="stable")[: min(np.count_nonzero(room), MOST_FREE)]
    factor, f, taken, change, done = _factor(block.K, inside, group), len(inside), 0, 0.0, False
    while factor is not None and taken < limit and not done:
        batch = min(limit - taken, 20 + int(10 * LONGEST_CHUNK / (len(block.K) * len(factor.R))))
        f, steps, moved, residual, done = pivot(block, factor, f, residual, tolerance, batch)
        change, taken = change + moved, taken + steps
    return taken, change


def optimise_exactly(
    point: Iterate, tol: float, limit: int, allowed_error: float = 0.0, new_rows: int = BLOCK_MARGIN
) -> int:
    """Optimise over the free rows and at least `new_rows` others. Returns the steps: 0 if the method cannot run."""
    problem, free_rows = point.problem, int(np.count_nonzero(point.free))
    if free_rows > MOST_FREE:
        return 0
    rows = point.working_set(point.free, max(new_rows, min(free_rows // 2, 4 * point.violators(), 1000)))
    variables = Variables(*(array.reshape(-1) for array in point.restricted(rows)))
    target = np.zeros(len(variables.x)) if problem.shift is None else problem.target.take(rows, axis=1).reshape(-1)
    block = Block(problem.gram.block(rows), variables, target, len(problem.totals))
    # Aim well below `tol`: the last digits cost a step or two, and make the answer independent of the start.
    tolerance = max(min(tol / 2, 1e3 * tol**2) * abs(point.unit), 4 * point.rounding)
    taken, change = optimise_block(block, point.residual, tolerance, min(limit, 50 + 10 * len(rows)))
    if taken:
        point.delta += change
        point.move(rows, variables.x.reshape(len(point.x), -1), allowed_error)
    return taken
