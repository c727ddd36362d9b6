"""Sequential minimal optimisation (Platt, 1998) on a working set, with shrinking (Joachims, 1999)."""

import math
from typing import NamedTuple

import numpy as np

from svmrepro.compute import row_source, tiles, vectors
from svmrepro.compute.jit import compiled_with, in_place
from svmrepro.compute.row_source import RowSource
from svmrepro.compute.vectors import LANES
from svmrepro.qp import costs
from svmrepro.qp.iterate import Variables
from svmrepro.solvers import pairs
from svmrepro.solvers.pairs import FAR

STEPS_A_SURVEY = 48
SURVEY_STEPS, RESTART_STEPS = 4, 20  # what these cost, in steps
WORTH_SHRINKING = 0.75  # the share of the rows that may be left
MOST_RELAXATION = 1.85  # a step of up to twice the best one still descends
SETTLING = 8  # times the cost of the active-set method, after which SMO stops waiting for δ to settle
HEAD_START = 0.3  # SMO spends this share of the active-set method's cost before it gives way
LONGEST_CALL = 4e8  # nanoseconds; Ctrl-C is noticed between calls


class Goal(NamedTuple):
    """When `smo` stops."""

    tol: float  # the gap, as a share of the problem's unit
    unit: float  # that unit at δ = 1; 0 for half the difference of the two multipliers
    reduction: float  # the share of the first gap below which float32 is not trusted
    steps: int
    may_give_way: bool  # whether to stop once the active-set method looks cheaper


class Penalty(NamedTuple):
    """The term δ²/2 of the hull models, which is too stiff for pair steps. They see only the share `stiffness` of it,
    and δ is then the multiplier of an augmented Lagrangian (Hestenes, 1969). Without the term, `stiffness` is 0."""

    stiffness: float
    target: np.ndarray  # for each row
    delta: float
    residual: float  # of δ's definition
    settles: bool  # whether to drive that to 0. With violators left out of the working set, δ would overshoot


@in_place
def _total(target: np.ndarray, x: np.ndarray) -> float:
    total = 0.0
    for layer in range(len(x)):
        for t in range(len(target)):
            total += target[t] * x[layer, t]
    return total


@compiled_with(vectors, tiles, row_source, costs, pairs)
def smo(
    source: RowSource, variables: Variables, multipliers: np.ndarray, penalty: Penalty, goal: Goal, pool: np.ndarray
) -> tuple[int, float, float, float]:
    """Improve `variables.x`, on at most pairs.MOST_ROWS rows. `variables.neg_gradient` and `multipliers` are used up.

    `multipliers` holds a guess at each group's, and then the size of the gap. `pool` has room for the block in
    float32, with its rows padded to a multiple of LANES.

    Returns the steps, δ, the nanoseconds spent by the cost model, and how many more SMO is likely to need.
    """
    stiffness, target, delta, residual, settles = penalty
    x, groups, n = variables.x, len(multipliers) - 1, len(target)
    rows, slopes, total = np.empty(n, np.int64), np.empty(n), _total(target, x)
    for t in range(n):
        rows[t], slopes[t] = t, math.sqrt(stiffness * source.scale) * target[t]
    active = pairs.start(rows, variables, source, slopes, pool, multipliers)
    ends, floors, centres, keep = (
        np.empty((groups, 2), np.float32),
        np.empty(groups, np.float32),
        np.empty(groups),
        np.empty(n + LANES, np.int32),
    )
    least_gap, steps, restarted_at, spent, stalled = goal.reduction * multipliers[-1], 0, 0, 0.0, False
    boldness, boldest, last_pull = 1.0, np.inf, 0.0  # it grows while δ's moves set no pair moving
    mark, marked_at, last_halving = np.inf, 0.0, 0.0  # the gap when it last halved, the time then, and how long it took

    while True:
        rows, unit = active.rows, multipliers[-1]
        gap, kept, free, violators = pairs.survey(active, ends, keep)
        gap, pull = gap * unit, 0.0
        for g in range(groups):
            high, low = ends[g, 0], ends[g, 1]
            middle = low if high < -FAR / 2 else high if low > FAR / 2 else (high + low) / 2
            centres[g] = multipliers[g] + unit * middle if abs(middle) < FAR / 2 else 0.0
        if stiffness:
            moved = _total(target, x) - total
            total, delta, residual = total + moved, delta - stiffness * moved, residual - (1 - stiffness) * moved
            if settles and abs(residual) > max(goal.tol * goal.unit, least_gap / (stiffness * goal.unit)):
                pull = min(1.0, boldness * stiffness) * residual
        wanted = goal.tol * (delta * goal.unit if goal.unit else (centres[-1] - centres[0]) / 2)
        tolerance = max(wanted, least_gap)

        if gap < mark / 2:
            mark, marked_at, last_halving = gap, spent, spent - marked_at
        halving = max(last_halving, spent - marked_at)
        remaining = halving * math.log2(max(1.0, gap / max(wanted, 1e-9 * gap, 1e-300)))
        finish = costs.active_set(free, violators, n) if goal.may_give_way else np.inf
        if stiffness and spent > SETTLING * finish:  # δ's moves reopen the gap, so its halvings promise too much
            remaining = max(remaining, spent)
        if steps >= goal.steps or spent > LONGEST_CALL or min(remaining, spent / HEAD_START) > finish:
            return steps, delta, spent, remaining
        if not pull and (gap <= tolerance or stalled):
            return steps, delta, spent, remaining

        if gap > max(tolerance, abs(pull) * goal.unit / 2) and not stalled:
            pull = 0.0  # δ moves only once the pairs have caught up with its last move
        repaid = 2 * (steps - restarted_at) >= min(free, active.used[0])
        shrinks = not pull and repaid and 0 < kept < WORTH_SHRINKING * len(rows) - LANES / 2
        if pull or shrinks or 0 < gap < 1e-3 * unit:  # float32 gradients start again from order 1
            for t in range(len(rows)):
                keep[t] |= not shrinks
                for layer in range(len(x)):
                    variables.neg_gradient[layer, rows[t]] += pull * target[rows[t]] - unit * active.fall[t]
            for g in range(groups):
                multipliers[g] = centres[g]
            multipliers[-1], delta, residual = max(gap, abs(pull) * goal.unit), delta + pull, residual - pull
            if pull:
                if pull * last_pull < 0:  # δ overshot, and could swing for ever
                    boldest = max(1.0, min(boldest, 1 / stiffness) / 4)
                boldness = min(4 * boldness, 1 / stiffness, boldest) if steps < restarted_at + 4 else 1.0
                last_pull = pull
                least_gap, mark = max(least_gap, goal.reduction * multipliers[-1]), max(mark, multipliers[-1])
            active, source = pairs.restart(active, variables, source, slopes, pool, keep)
            spent, stalled, restarted_at = spent + costs.smo_steps(RESTART_STEPS, len(rows)), False, steps
            continue

        for g in range(groups):
            floors[g] = ends[g, 1] if (ends[g, 0] - ends[g, 1]) * unit > max(tolerance, gap / 4) else np.inf
        # As in successive over-relaxation, the slower the convergence, the further a step should overshoot.
        relaxation = MOST_RELAXATION - (MOST_RELAXATION - 1) / (1 + halving / costs.smo_steps(free + 1, len(rows)))
        taken = pairs.take_steps(active, variables, source, floors, min(STEPS_A_SURVEY, goal.steps - steps), relaxation)
        steps, spent, stalled = steps + taken, spent + costs.smo_steps(taken + SURVEY_STEPS, len(rows)), taken == 0
