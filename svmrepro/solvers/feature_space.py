"""The backend for K = ΦΦ'. It keeps w = Φ'c and no kernel values, so time and memory follow the non-zeros of Φ."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svmrepro.errors import InputError
from svmrepro.qp import costs
from svmrepro.qp.active_set import optimise_exactly
from svmrepro.qp.features import FeatureGram
from svmrepro.qp.iterate import NO_DISTANCE, Iterate
from svmrepro.qp.problem import Problem, Solution
from svmrepro.solvers.coordinate import CoordinateDescent
from svmrepro.solvers.proximal import ProximalNewton, newton_cost

Method = CoordinateDescent | ProximalNewton

BEFORE_NEWTON = 0.8  # the share of the cost of Newton's method that is first risked on coordinate descent
FEWEST_NEW_ROWS = 120  # in a block of the active-set method. Few features leave few rows on the margin
WARM_BUDGET = 10  # products with K: a warm start goes straight to the active-set method if that costs less


@dataclass(frozen=True)
class FeatureSpace:
    """The solver for a kernel with explicit features.

    Coordinate descent runs first, and gives way to Newton's method if it crawls. The active-set method finishes
    either once it would cost less than they have. All costs come from a fixed model, so a run repeats exactly.
    """

    def solve(self, problem: Problem, tol: float, max_iter: int | None, start: np.ndarray | None) -> Solution:
        if not isinstance(problem.gram, FeatureGram):
            raise InputError("This solver needs a kernel with explicit features. Use solver=native.")
        gram, search = problem.gram, _Search(problem, problem.gram, tol, max_iter or 2**62)
        near = None if start is None else Iterate.near(problem, start)
        allowance = BEFORE_NEWTON * newton_cost(problem, gram)
        if near is not None:
            moving = int(np.count_nonzero(near.free)) + 2 * near.violators()
            search.judge(near, moving, min(allowance, WARM_BUDGET * gram.product_cost))
        if not search.over:
            descent = CoordinateDescent(problem, gram, near)
            search.run(descent, gives_way=lambda: descent.likely_cost() > allowance)
            if not search.over and allowance < math.inf:
                search.run(ProximalNewton(problem, gram, descent.x.copy()), gives_way=lambda: False)
        return Solution(search.best.x, search.steps, search.best.delta)


class _Search:
    """Runs methods, and keeps the best point that they reach."""

    best: Iterate

    def __init__(self, problem: Problem, gram: FeatureGram, tol: float, limit: int) -> None:
        self.problem, self.gram, self.tol, self.limit = problem, gram, tol, limit
        self.steps, self.over, self.least_violation, self.spent_finishing = 0, False, math.inf, 0.0
        self.new_rows = min(costs.BLOCK_MARGIN, FEWEST_NEW_ROWS + 2 * gram.Phi.shape[1] + len(gram) // 50)

    def run(self, method: Method, gives_way: Callable[[], bool]) -> None:
        """Judge the method's point whenever it may be optimal, or cheap to finish."""
        tolerance, self.spent_finishing = self.tol / 2, 0.0
        while not (self.over or method.exhausted or gives_way()):
            self.steps -= method.steps
            converged = method.advance(tolerance, self.limit - self.steps - method.steps)
            self.steps += method.steps
            budget = method.spent - self.spent_finishing
            last = method.exhausted or self.steps >= self.limit
            if last or converged or self._finishing_cost(method.moving) < budget or self._hulls_touch(method):
                self.judge(self._feasible(method), method.moving, budget)
                tolerance /= 2 if converged else 1

    def judge(self, point: Iterate, moving: int, budget: float) -> None:
        """Keep a point if it is the best. First try to finish it, if that fits the budget."""
        until = self.spent_finishing + 3 * budget if self._finishing_cost(moving) < budget else 0.0
        while self.spent_finishing < until and not self._is_final(point):
            free = int(np.count_nonzero(point.free))
            pivots = optimise_exactly(point, self.tol, self.limit - self.steps, new_rows=self.new_rows)
            self.steps += pivots
            self.spent_finishing += self._finishing_cost(free, pivots)
        self.over = self._is_final(point)
        if point.is_settled(self.tol) or not point.violation > self.least_violation:
            self.best, self.least_violation = point, point.violation

    def _is_final(self, point: Iterate) -> bool:
        return point.is_settled(self.tol) or self.steps >= self.limit or 0 < point.gap < point.rounding

    def _finishing_cost(self, free: int, pivots: int | None = None) -> float:
        """Nanoseconds for a round of the active-set method. By default each free variable takes a pivot."""
        if free > costs.MOST_FREE:
            return math.inf
        gram, rows = self.gram, min(len(self.gram), free + self.new_rows)
        pivot = costs.PIVOT + costs.PIVOT_ENTRY * (min(free, gram.Phi.shape[1]) * rows + free**2 / 2)
        setting_up = costs.ROUND + gram.product_cost + gram.block_cost(rows) + costs.CHOLESKY * free**3
        return setting_up + pivot * (free if pivots is None else pivots)

    def _hulls_touch(self, method: Method) -> bool:
        problem = self.problem
        if not problem.between_hulls:
            return False
        delta = 0.0 if problem.shift is None else method.delta
        return bool(method.w @ method.w + delta**2 < NO_DISTANCE * self.gram.median_diagonal * problem.totals[0] ** 2)

    def _feasible(self, method: Method) -> Iterate:
        """The method's point, with what each sum lacks shared among its free variables."""
        problem, x = self.problem, method.x.copy()
        room = np.minimum(x - problem.lower, problem.upper - x)
        for g, total in enumerate(problem.totals):
            member = problem.group == g
            shares = room * member
            x += shares * ((total - (x * member).sum()) / (shares.sum() or 1.0))
        return Iterate(problem, x, method.delta)
