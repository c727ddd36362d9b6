"""The native backend: decomposition, by SMO while that is cheap and by the active-set method once it is not."""

import math
from dataclasses import dataclass, replace

import numpy as np

from svmrepro.compute.memory import aligned
from svmrepro.compute.vectors import LANES
from svmrepro.qp import costs
from svmrepro.qp.active_set import MOST_FREE, optimise_exactly
from svmrepro.qp.certificate import snapped
from svmrepro.qp.features import FeatureGram
from svmrepro.qp.iterate import Iterate
from svmrepro.qp.low_rank import low_rank_copy
from svmrepro.qp.problem import Problem, Solution
from svmrepro.solvers import smo
from svmrepro.solvers.cvxopt import MOST_STEPS, Cvxopt
from svmrepro.solvers.feature_space import FeatureSpace

FEW_ROWS = 200  # up to which K is small enough to use, even where the kernel has explicit features
POLISHED_BELOW = 1e-5  # the tolerance below which so few rows always end on the active-set method
ALWAYS_EXACT = 64  # rows up to which the active-set method does all the work
NEW_LAZY_ROWS = 4096  # violators that enter the working set in a round, where rows of K are read lazily
NEW_ROWS = 384  # the same, where each costs a row of K at once
MOST_KEPT = 6000  # free rows that stay in it. With those that enter, they are fewer than pairs.MOST_ROWS
FULL_REDUCTION, PARTIAL_REDUCTION = 1e-5, 0.25  # of the gap in a round: with all violators in the set, and with some
FIRST_RANK_TEST = 1.5e4  # nanoseconds spent for each row, after which K is tested for low rank
STIFFNESS = 0.05  # δ's weight in SMO's block, beside K's
NEARLY_SOLVED = 0.01  # the violation below which one idle round of SMO is enough to give it up
PATIENCE = 6  # rounds without progress before the solver gives up


@dataclass(frozen=True)
class Native:
    """Our own backend, for any size and kernel. docs/solvers.md describes its methods."""

    def solve(self, problem: Problem, tol: float, max_iter: int | None, start: np.ndarray | None) -> Solution:
        if isinstance(problem.gram, FeatureGram) and len(problem.gram) > FEW_ROWS:
            return FeatureSpace().solve(problem, tol, max_iter, start)
        return _Decomposition(problem, tol, start).run(max_iter or 2**62)


class _Decomposition:
    def __init__(self, problem: Problem, tol: float, start: np.ndarray | None) -> None:
        self.problem, self.tol = problem, tol
        self.stiffness = 0.0
        if problem.shift is not None:
            self.stiffness = min(1.0, STIFFNESS * problem.gram.scale / (problem.unit or 1.0) ** 2)
        if start is None:  # twice the rows that it takes to make up the sums
            problem.gram.expect(2 * int(np.abs(problem.totals).sum() / np.mean(problem.upper - problem.lower)))
        else:
            problem.gram.expect(np.count_nonzero(start))
        self.point = Iterate.near(problem, start)
        self.exact_method_works = problem.gram.definiteness != "indefinite"
        self.smo_needs = 0.0  # nanoseconds, by its own last estimate
        self.spent, self.next_rank_test = 0.0, FIRST_RANK_TEST * (len(problem.gram) + 5000)
        self.pool = np.empty(0, np.float32)

    def run(self, limit: int) -> Solution:
        point, steps, idle, exact = self.point, 0, 0.0, False
        least_gap = least_objective = least_residual = math.inf
        for _ in range(2000 + len(self.problem.gram) // 10):
            if point.drift and (point.is_settled(self.tol) or point.drift > 0.2 * point.gap):
                point.refresh()
            if point.is_settled(self.tol) or steps >= limit or idle >= PATIENCE:
                break
            low_rank = self._low_rank_copy()
            exact = not low_rank and self.exact_method_works and self._exact_method_pays()
            if exact:
                if point.drift > 0.02 * point.gap:
                    point.refresh()
                taken = optimise_exactly(point, self.tol, limit - steps, 0.005 * point.gap * (point.violators() > 200))
                self.exact_method_works = taken > 0
                self.spent += costs.active_set(int(np.count_nonzero(point.free)), taken // 2, len(point.free))
            elif low_rank:
                taken = self._interior_round(low_rank, limit - steps)
                point, least_gap, least_objective = self.point, math.inf, math.inf
            else:
                taken = self._smo_round(limit - steps)
            steps += taken
            improved = point.gap < 0.9 * least_gap or point.objective < least_objective - 1e-12 * abs(point.objective)
            improved |= abs(point.residual) < 0.9 * least_residual  # the objective may rise while δ settles
            idle = 0 if improved else idle + (1 if exact else 0.1)
            if not exact and idle > (0 if point.violation < NEARLY_SOLVED else 1):
                self.smo_needs = math.inf  # float32 has done what it can
            least_gap, least_objective = min(least_gap, point.gap), min(least_objective, point.objective)
            least_residual = min(least_residual, abs(point.residual))
        polishes = len(self.problem.gram) <= FEW_ROWS and self.tol < POLISHED_BELOW and self.exact_method_works
        if polishes and not exact and 0 < steps < limit - 1:
            steps += optimise_exactly(point, self.tol, limit - steps - 1)
        return Solution(point.x, steps, point.delta)

    def _exact_method_pays(self) -> bool:
        point, m = self.point, len(self.problem.gram)
        if m <= ALWAYS_EXACT or not self.smo_needs:
            return m <= ALWAYS_EXACT
        if m <= FEW_ROWS:  # the last digits cost little
            return True
        free, violators = int(np.count_nonzero(point.free)), point.violators()
        return free <= MOST_FREE and 2 * self.smo_needs > costs.active_set(free, violators, m)

    def _low_rank_copy(self) -> FeatureGram | None:
        """Where K has low rank to within rounding, SMO can crawl for ever while an interior-point method is quick."""
        m = len(self.problem.gram)
        if not self.next_rank_test < self.spent < math.inf or not self.exact_method_works:
            return None
        budget, self.next_rank_test = min(10 * self.spent, 3 * self.smo_needs), 4 * self.spent
        if found := low_rank_copy(self.problem.gram, math.sqrt(budget / (costs.INTERIOR_ENTRY * m))):
            self.next_rank_test = math.inf
        return found

    def _interior_round(self, gram: FeatureGram, limit: int) -> int:
        found = Cvxopt(1e-9).solve(replace(self.problem, gram=gram), self.tol, min(limit, MOST_STEPS), None)
        if np.isfinite(found.x).all():
            self.point, self.smo_needs = snapped(Iterate(self.problem, found.x, found.delta)), math.inf
        return found.iterations

    def _smo_round(self, limit: int) -> int:
        point, problem, gram = self.point, self.problem, self.problem.gram
        if len(gram) > gram.lazy_rows and point.moves:  # before the first step, every row may violate
            gram.expect(np.count_nonzero(point.c) + point.violators())
        pull = self.stiffness * point.residual
        if pull and len(gram) > gram.lazy_rows and point.gap < abs(pull) * (problem.unit or 1.0):
            point.delta += pull  # before the working set is chosen, since this makes the violators
            point.survey()
        rows = self._working_set()
        variables, whole = point.restricted(rows), len(rows) == len(gram)
        if len(self.pool) < len(rows) * (len(rows) + LANES):
            most = min(2 * len(rows), len(gram))
            self.pool = aligned((most * (most + LANES),), np.float32)
        holds_all = whole or (
            point.violators() < len(rows) / 20 and abs(point.residual) < NEARLY_SOLVED * (problem.unit or 1.0)
        )
        reduction = FULL_REDUCTION if holds_all else PARTIAL_REDUCTION
        gap = point.gap or self.stiffness * abs(point.residual) * (problem.unit or 1.0) or 1.0
        steps, point.delta, spent, self.smo_needs = smo.smo(
            gram.row_source(rows),
            variables,
            np.array([*point.multipliers, gap]),
            smo.Penalty(self.stiffness, problem.target[0, rows], point.delta, point.residual, holds_all),
            smo.Goal(0.8 * self.tol, float(problem.unit or 0), reduction, limit, self.exact_method_works),
            self.pool,
        )
        self.spent += spent
        if not (whole or point.x.any()):  # the first rows are a sample, of which it may be that all were needed
            gram.expect(np.count_nonzero(variables.x.any(axis=0)) * len(gram) // len(rows))
        point.move(rows, variables.x, allowed_error=0.0 if holds_all else 0.05 * point.gap)
        return steps

    def _working_set(self) -> np.ndarray:
        point, lazy_rows = self.point, self.problem.gram.lazy_rows
        free = int(np.count_nonzero(point.free))
        if len(point.free) <= lazy_rows:
            return np.arange(len(point.free))
        if free > MOST_KEPT:
            return point.working_set(np.zeros_like(point.free), MOST_KEPT)
        more = min(NEW_LAZY_ROWS, max(1500, 4 * point.violators())) if lazy_rows else max(NEW_ROWS, free // 4)
        return point.working_set(point.free, more)
