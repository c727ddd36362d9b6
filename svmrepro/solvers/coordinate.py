"""Dual coordinate descent on K = ΦΦ'. A step on one variable costs as much as its row has non-zeros.

The method and its shrinking are from Hsieh, Chang, Lin, Keerthi and Sundararajan, "A Dual Coordinate Descent Method
for Large-scale Linear SVM" (ICML 2008). One variable cannot move alone and keep a sum, so the equalities enter
through an augmented Lagrangian, whose multipliers move after each sweep.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmrepro.compute import vectors
from svmrepro.compute.jit import compiled_with, helper
from svmrepro.compute.threads import LONGEST_CHUNK
from svmrepro.compute.vectors import prefetch
from svmrepro.qp.features import FeatureGram, sampled_entries
from svmrepro.qp.gram import MOST_FEATURES
from svmrepro.qp.iterate import Iterate
from svmrepro.qp.problem import Problem

# All that a step reads of its row lies together, in one row of a table: these three, then five for each layer.
FIRST, END, DIAGONAL, LAYERS = range(4)
X, LOWER, UPPER, TARGET, GROUP, FIELDS = range(6)

# Nanoseconds of one core, by a fixed model, so that a run repeats exactly.
ROW_COST, SPARSE_COST, DENSE_COST = 35.0, 1.1, 0.2
SHORTEST_RUN = 4e5  # between returns to Python

LEAST_PENALTY = 0.016  # on a sum's excess, as a share of a typical Kᵢᵢ
SHRINKING = 0.2  # a row rests while its bound holds it by this share of the largest violation
HOT = 0.2  # rows that violate by this share of the largest get sweeps of their own
PATIENCE = 5000  # products with K. After so much work, the violation must halve as often as the work quadruples
MOST_HEAVY = 100  # columns that may be scaled down
RELAXATION, HOT_RELAXATION = 1.5, 1.7  # steps grow to these multiples of the exact one, as in SOR

u64 = np.uint64  # an unsigned index needs no check for wrapping around

PROGRESS = np.dtype(
    [(name, np.int64) for name in ("sweeps", "active", "moving")]
    + [(name, float) for name in ("spent", "violation", "spent_when_whole", "violation_when_whole")]
    + [(name, float) for name in ("delta", "delta_from_x", "stiffness", "least_penalty")]
    + [("seed", u64)],
    align=True,
)
SUM = np.dtype([(name, float) for name in ("multiplier", "excess", "last_excess", "penalty")])
HEAVY = np.dtype([("column", np.int64)] + [(name, float) for name in ("share", "product", "last_w")])


class _State(NamedTuple):
    """What the loops read and write."""

    values: np.ndarray  # of Φ, row after row
    columns: np.ndarray  # of each value; empty where Φ is dense
    table: np.ndarray
    w: np.ndarray  # Φ'c
    order: np.ndarray  # the active rows come first; when none is left, all wake
    sums: np.ndarray  # a SUM for each group; `multiplier` includes the penalty's pull
    heavy: np.ndarray  # a HEAVY for each column that was scaled down; `product` is its entry of Φ'c
    progress: np.ndarray  # one PROGRESS


@helper
def _shuffle(rows: np.ndarray, seed: Any) -> Any:
    """Returns the next seed. numpy's generator would cost as much as a step on a short row."""
    for t in range(len(rows)):
        seed = seed * u64(6364136223846793005) + u64(1442695040888963407)
        other = u64(t) + (((seed >> u64(32)) * u64(len(rows) - t)) >> u64(32))
        rows[t], rows[other] = rows[other], rows[t]
    return seed


@helper
def _sweep(state: _State, rows: np.ndarray, relaxation: float, violations: np.ndarray) -> tuple[float, int]:
    """Step on each row. Returns the largest violation that was met, and how many rows moved.

    A row's violation is negative where its bounds hold it.
    """
    values, columns, table, w, _, sums, _, progress = state
    now, n, width, is_sparse = progress[0], len(rows), table.shape[1], len(columns) > 0
    delta, stiffness, largest, moved, entries, gained = now.delta, now.stiffness, 0.0, 0, 0.0, 0.0
    for t in range(n):
        later, following = np.int64(rows[min(t + 6, n - 1)]) * width, np.int64(table[rows[min(t + 2, n - 1)], FIRST])
        prefetch(table, later)
        prefetch(table, later + width - 1)
        for line in range(4):
            prefetch(values, following + 16 * line)
            prefetch(values, following + 16 * line + 8)
            prefetch(columns, (following + 16 * line) * is_sparse)

        i = rows[t]
        first, end, Kc = u64(table[i, FIRST]), u64(table[i, END]), 0.0
        if is_sparse:
            for k in range(first, end):
                Kc += values[k] * w[columns[k]]
        else:
            for k in range(end - first):
                Kc += values[first + k] * w[k]

        change, violation = 0.0, -np.inf
        for at in range(LAYERS, width, FIELDS):
            x, lower, upper = table[i, u64(at + X)], table[i, u64(at + LOWER)], table[i, u64(at + UPPER)]
            target, group = table[i, u64(at + TARGET)], sums[u64(table[i, u64(at + GROUP)])]
            rate = delta * target - Kc - table[i, DIAGONAL] * change - group.multiplier
            violation = max(violation, rate if x < upper else -np.inf, -rate if x > lower else -np.inf)
            curvature = table[i, DIAGONAL] + group.penalty + stiffness * target * target
            new = min(max(x + rate * (relaxation / curvature), lower), upper)
            table[i, u64(at + X)], step = new, new - x
            group.multiplier += group.penalty * step
            group.excess += step
            change, gained, delta = change + step, gained + target * step, delta - stiffness * target * step

        violations[t], largest = violation, max(largest, violation)
        moved += change != 0
        entries += (end - first) * (1.0 + (change != 0))
        if change != 0 and is_sparse:
            for k in range(first, end):
                w[columns[k]] += change * values[k]
        elif change != 0:
            for k in range(end - first):
                w[k] += change * values[first + k]
    now.delta = delta
    now.delta_from_x -= gained
    now.spent += (n + 1) * ROW_COST + entries * (SPARSE_COST if is_sparse else DENSE_COST)
    return largest, moved


@helper
def _select(rows: np.ndarray, violations: np.ndarray, threshold: float, out: np.ndarray) -> int:
    count = 0
    for t in range(len(rows)):
        out[count] = rows[t]
        count += violations[t] > threshold
    return count


@compiled_with(vectors)
def _descend(state: _State, tolerance: float, unit: float, most_spent: float, most_sweeps: int) -> bool:
    """Sweep until a limit, or until the active rows are optimal within `tolerance`, which returns True.

    `unit` is the problem's, or 0 for half the difference of the two multipliers.
    """
    order, sums, now = state.order, state.sums, state.progress[0]
    m = len(order)
    violations, hot = np.empty(m), np.empty_like(order)
    while now.spent < most_spent and now.sweeps < most_sweeps:
        if now.active == 0:
            now.active = m
            for t in range(m):
                order[t] = t
        began, rows = now.spent, order[: now.active]
        if now.active == m or now.sweeps % 2:  # long steps pay only where an order repeats
            now.seed = _shuffle(rows, now.seed)
        largest, now.moving = _sweep(state, rows, min(1.15 + now.sweeps / 50, RELAXATION), violations)
        now.sweeps, now.violation = now.sweeps + 1, largest
        if now.active == m:
            now.spent_when_whole, now.violation_when_whole = now.spent, largest
        count = _select(rows, violations, HOT * largest, hot)
        now.active = _select(rows, violations, -SHRINKING * largest, order)

        # Similar rows undo each other's steps, and are the last to settle. They get up to half of the time.
        until, worst = 2 * now.spent - began, largest
        while 1 < count < len(rows) / 4 and now.spent < until:
            worst = _sweep(state, hot[:count], HOT_RELAXATION, violations)[0]
            count = _select(hot[:count], violations, HOT * max(worst, HOT * largest), hot)

        pull = now.stiffness * (now.delta_from_x - now.delta)
        now.delta += pull
        unsettled = max(largest, abs(pull) * unit)
        for h in range(len(state.heavy)):
            heavy = state.heavy[h]
            heavy.product += state.w[heavy.column] - heavy.last_w
            state.w[heavy.column] += heavy.product - heavy.share * state.w[heavy.column]
            heavy.last_w = state.w[heavy.column]
        for g in range(len(sums)):
            group = sums[g]
            pull = group.penalty * group.excess
            # With few free variables a sum hardly answers to its multiplier, which must then move further.
            lags = group.excess * group.last_excess > 0.6 * group.last_excess**2 and abs(pull) > 0.3 * largest
            group.multiplier += pull
            group.penalty = min(
                max((2.0 if lags else 0.7) * group.penalty, now.least_penalty), 1e12 * now.least_penalty
            )
            if lags and group.penalty > 8 * now.least_penalty:  # the rows that could answer may be at rest
                now.active = 0
            group.last_excess, unsettled = group.excess, max(unsettled, abs(pull))

        scale = now.delta * unit if unit else (sums[-1].multiplier - sums[0].multiplier) / 2
        whole = m * ROW_COST + len(state.values) * (SPARSE_COST if len(state.columns) else DENSE_COST)
        waited = (now.spent - now.spent_when_whole) / whole
        if unsettled <= tolerance * scale:
            now.active = 0  # if that proves wrong, go on with all the rows
            if len(rows) == m or whole > SHORTEST_RUN:  # else a sweep costs less than the caller's check
                return True
        if waited > 10 or (waited > 1 and unsettled < 0.1 * now.violation_when_whole):
            now.active = 0
    return False


def _lightened(gram: FeatureGram) -> tuple[FeatureGram, np.ndarray]:
    """Scale down the few columns that outweigh all the rest, as an unscaled count does beside tf-idf.

    Such a column would make every step tiny. Like δ, it keeps a share of its stiffness, and a multiplier does the rest.
    """
    if gram.Phi.shape[1] <= MOST_FEATURES:  # Newton's method stands by
        return gram, np.zeros(0, HEAVY)
    *_, columns, values = sampled_entries(gram.Phi)
    columns, places = np.unique(columns, return_inverse=True)
    weights = np.bincount(places, values**2)
    order = np.argsort(-weights)
    rest = weights[order[::-1]].cumsum()[::-1][1 : min(MOST_HEAVY, len(order) // 4) + 1]
    count = int(np.flatnonzero((rest > 0) & (weights[order[: len(rest)]] > 2 * rest)).max(initial=-1)) + 1
    heavy, factors = np.zeros(count, HEAVY), np.ones(gram.Phi.shape[1] * (count > 0))
    if not count:
        return gram, heavy
    heavy["column"], heavy["share"] = columns[order[:count]], 0.1 * rest[count - 1] / count / weights[order[:count]]
    factors[heavy["column"]] = np.sqrt(heavy["share"])
    return FeatureGram(gram.Phi @ sparse.diags_array(factors)), heavy


class CoordinateDescent:
    """Its x keeps the bounds, and keeps the sums only in the limit. A step is a sweep over the active rows."""

    def __init__(self, problem: Problem, gram: FeatureGram, start: Iterate | None) -> None:
        gram, heavy = _lightened(gram)
        Phi, (m, width), self._unit = gram.Phi, gram.Phi.shape, float(problem.unit or 0)
        if sparse.issparse(Phi):
            values, columns, firsts = Phi.data, Phi.indices.astype(np.int32, copy=False), Phi.indptr
        else:
            values, columns, firsts = Phi.reshape(-1), np.empty(0, np.int32), np.arange(m + 1) * width
        values, columns = (np.require(array, requirements=["C", "W"]) for array in (values, columns.view(np.uint32)))
        table = np.zeros((m, LAYERS + FIELDS * len(problem.target)))
        table[:, FIRST], table[:, END], table[:, DIAGONAL] = firsts[:-1], firsts[1:], gram.diagonal
        fields = table[:, LAYERS:].reshape(m, -1, FIELDS).T
        fields[LOWER], fields[UPPER] = problem.lower, problem.upper
        fields[TARGET], fields[GROUP] = problem.target, problem.group
        sums, progress = np.zeros(len(problem.totals), SUM), np.zeros(1, PROGRESS)
        self.x, self.w, self.multipliers, self._now = fields[X], np.zeros(width), sums["multiplier"], progress[0]

        now, penalty = self._now, max(LEAST_PENALTY, 1 / (width + 1)) * gram.median_diagonal
        sums["penalty"] = now["least_penalty"] = penalty
        if start is None:
            sums["excess"], sums["multiplier"] = -problem.totals, -penalty * problem.totals
            now["delta"] = problem.shift is None
        else:
            self.x[...], self.w, sums["multiplier"], now["delta"] = (
                start.x,
                start.c @ Phi,
                start.multipliers,
                start.delta,
            )
        heavy["product"] = heavy["last_w"] = self.w[heavy["column"]]
        if problem.shift is not None:
            # Single steps cannot follow the stiff term δ²/2. They see this share of it, and δ is a multiplier.
            now["stiffness"] = min(1.0, penalty / self._unit**2)
            now["delta_from_x"] = problem.shift - np.vdot(problem.target, self.x)
        self._state = _State(values, columns, table, self.w, np.empty(m, np.uint32), sums, heavy, progress)
        self.steps, self.spent, self.moving, self.delta, self.exhausted = 0, 0.0, m, float(now["delta"]), False
        self._gram, self._box = gram, float(np.mean(problem.upper[0] - problem.lower[0]))
        self._most_violation, self._least_violation, self._spent_by_then = 0.0, np.inf, 0.0

    def likely_cost(self) -> float:
        """The cost so far; and while most steps cancel each other, that of crossing the box at their pace too."""
        m, width = self._gram.Phi.shape
        if self.steps < 3 or self.moving < max(m / 4, 4 * width):
            return self.spent
        sweeps = 20 + 16 * self._box * self._gram.median_diagonal / (self._most_violation or np.inf)  # as measured
        return self.spent + sweeps * self._gram.product_cost * self.moving / m

    def advance(self, tolerance: float, most_steps: int) -> bool:
        """Sweep for a quarter as long as so far. Returns whether the active rows are optimal within `tolerance`."""
        now, until = self._now, self.spent + min(LONGEST_CHUNK, max(self.spent / 4, SHORTEST_RUN))
        converged = _descend(self._state, float(tolerance), self._unit, until, self.steps + most_steps)
        self.steps, self.moving = int(now["sweeps"]), int(now["moving"])
        self.spent, self.delta = float(now["spent"]), float(now["delta"])
        self._most_violation = max(self._most_violation, float(now["violation"]))
        if now["violation"] < self._least_violation / 2:
            self._least_violation, self._spent_by_then = now["violation"], self.spent
        self.exhausted = self.spent > max(PATIENCE * self._gram.product_cost, 4 * self._spent_by_then)
        return converged
