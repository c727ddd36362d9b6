"""A point of the problem, and how far it is from the optimality conditions."""

import math
from typing import NamedTuple, Self

import numpy as np

from svmrepro.compute.jit import compiled
from svmrepro.qp.problem import Problem

TOO_CLOSE_TO_CERTIFY = 1e-9  # hulls nearer than this, in Iterate.distance, meet unless the fit is certified anyway
NO_DISTANCE = 1e-13  # a squared distance between hulls below this share of K's size is rounding
NEAR_BOUND = 1e-12  # so is a distance from a bound below this share of the variable's size
NO_ROOM = 1e-11  # and a sum within this share of what its bounds allow


class Variables(NamedTuple):
    """The arrays that describe the variables, by layer and row."""

    x: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    group: np.ndarray
    neg_gradient: np.ndarray


@compiled
def _survey(
    variables: Variables, target: np.ndarray, delta: float, Kc: np.ndarray, sizes: np.ndarray, rates: np.ndarray,
    highest: np.ndarray, free: np.ndarray,
) -> tuple[float, float, float, float]:  # fmt: skip
    """Write the negative gradients, and mark the `free` rows. For each group, write two lines of `rates` and each
    line's `highest`: how fast the objective falls as a row's best variable rises, and as its best one sinks.

    Returns Σ target · x, c'Kc, the rounding of Kc, and Σ |c| · ‖row‖ in feature space.
    """
    x, lower, upper, group, neg_gradient = variables
    c = np.zeros(len(Kc))
    linear, quadratic, rounding, reach = 0.0, 0.0, 0.0, 0.0
    for layer in range(len(x)):
        values, low, high, member, pull = x[layer], lower[layer], upper[layer], group[layer], neg_gradient[layer]
        for t in range(len(Kc)):
            pull[t] = delta * target[layer, t] - Kc[t]
            linear += target[layer, t] * values[t]
            c[t] += values[t]
            free[t] |= (values[t] > low[t]) & (values[t] < high[t])
        for g in range(len(rates) // 2):
            up, down = rates[2 * g], rates[2 * g + 1]
            for t in range(len(Kc)):
                rise = pull[t] if (member[t] == g) & (values[t] < high[t]) else -np.inf
                sink = -pull[t] if (member[t] == g) & (values[t] > low[t]) else -np.inf
                up[t], down[t] = (max(up[t], rise), max(down[t], sink)) if layer else (rise, sink)
    for t in range(len(Kc)):
        quadratic, rounding = quadratic + Kc[t] * c[t], rounding + (sizes[0, t] * c[t]) ** 2
        reach += sizes[1, t] * abs(c[t])
    for side in range(len(rates)):
        best = -np.inf
        for t in range(len(Kc)):
            if rates[side, t] > best:
                best = rates[side, t]
        highest[side] = best
    return linear, quadratic, math.sqrt(rounding), reach


@compiled
def _restore_sums(x: np.ndarray, lower: np.ndarray, upper: np.ndarray, group: np.ndarray, totals: np.ndarray) -> None:
    """Make each group's sum right, on flat arrays. Free variables give way first, and zeros last."""
    for g in range(len(totals)):
        need, size, least, most = totals[g], 0.0, 0.0, 0.0
        for v in range(len(x)):
            if group[v] == g:
                need, size = need - x[v], size + abs(x[v])
                least, most = least + lower[v], most + upper[v]
        if min(most - totals[g], totals[g] - least) <= NO_ROOM * abs(totals[g]):  # as at ν = 1
            for v in range(len(x)):
                if group[v] == g:
                    x[v] = upper[v] if most - totals[g] < totals[g] - least else lower[v]
            continue
        for stage in range(3):
            for v in range(len(x)):
                if abs(need) <= 1e-14 * size:
                    break
                if group[v] == g and (lower[v] < x[v] < upper[v], x[v] != 0, True)[stage]:
                    moved = min(max(x[v] + need, lower[v]), upper[v])
                    need, x[v] = (0.0 if lower[v] < moved < upper[v] else need - (moved - x[v])), moved


@compiled
def _store(
    new: np.ndarray, rows: np.ndarray, x: np.ndarray, lower: np.ndarray, upper: np.ndarray, change: np.ndarray
) -> None:
    """x[:, rows] = new, with whatever is within rounding of a bound set on it. Adds to `change` that of c[rows]."""
    largest = 0.0
    for layer in range(len(x)):
        for i in range(len(rows)):
            largest = max(largest, abs(new[layer, i]))
    for layer in range(len(x)):
        for i in range(len(rows)):
            row = rows[i]
            value, low, high = new[layer, i], lower[layer, row], upper[layer, row]
            near = NEAR_BOUND * min(largest, high - low)
            value = low if value - low <= near else high if high - value <= near else value
            change[i] += value - x[layer, row]
            x[layer, row] = value


class Iterate:
    """Feasible x and δ, with Kc and the figures that follow from them kept up to date.

    Attributes:
        neg_gradient: δ · target − Kc, for each variable.
        multipliers: Of each group's sum. At the optimum, the negative gradient of the group's free variables.
        gap: The most by which a variable that can rise has a higher negative gradient than one that can fall.
        unit: What the gap is measured in.
        residual: By how much δ misses its definition.
        rounding: How far double precision, in the kernel's values and in their sum, leaves a gradient uncertain.
        drift: How far updates in single precision do, since the last `refresh`.
        free: Whether each row has a variable strictly between its bounds.
    """

    def __init__(self, problem: Problem, x: np.ndarray, delta: float | None = None) -> None:
        self.problem, self.x = problem, np.minimum(np.maximum(x, problem.lower), problem.upper, order="C")
        flat = (array.reshape(-1) for array in (self.x, problem.lower, problem.upper, problem.group))
        _restore_sums(*flat, problem.totals)
        _store(self.x, np.arange(len(problem.gram)), self.x, problem.lower, problem.upper, np.zeros(len(problem.gram)))
        if problem.shift is None:
            self.delta = 1.0
        else:
            self.delta = float(problem.shift - np.vdot(problem.target, self.x) if delta is None else delta)
        self.moves = 0
        self.refresh()

    @classmethod
    def near(cls, problem: Problem, c: np.ndarray | None) -> Self:
        """A feasible point whose c is as given, as far as the constraints allow."""
        x, stretch = np.zeros(problem.target.shape), 0.0
        if c is not None and c.any():
            stretch = _stretch(problem, c)
            rest = c * stretch
            for layer, (lower, upper) in enumerate(zip(problem.lower, problem.upper, strict=True)):
                x[layer] = np.clip(rest, lower, upper)
                rest = rest - x[layer]
        if len(x) == len(problem.totals) == 2:
            # What both sums lack goes on the same rows in both layers, where it leaves c alone.
            lacking = min(problem.totals[0] - x[0].sum(), x[1].sum() - problem.totals[1])
            room = np.minimum(problem.upper[0] - x[0], x[1] - problem.lower[1])
            overlap = np.minimum(np.maximum(lacking - (room.cumsum() - room), 0), room)
            x[0] += overlap
            x[1] -= overlap
        return cls(problem, x, delta=stretch)  # since x = δc in the hull models

    def refresh(self) -> None:
        """Compute Kc anew in double precision."""
        self.Kc, self.drift = self.problem.gram.times(self.c), 0.0
        self.survey()

    def move(self, rows: np.ndarray, new: np.ndarray, allowed_error: float = 0.0) -> None:
        """Set x[:, rows]. Kc follows in single precision if that adds less than `allowed_error`."""
        change, gram = np.zeros(len(rows)), self.problem.gram
        _store(new, rows, self.x, self.problem.lower, self.problem.upper, change)
        error, moved = gram.float32_error * math.sqrt(change @ change), change.nonzero()[0]
        self.moves += 1
        if not 0 < error < allowed_error:
            return self.refresh()
        self.Kc += gram.columns_times(rows[moved], change[moved], float32=True)
        self.drift = math.hypot(self.drift, error)
        self.survey()

    def survey(self) -> None:
        """Bring the figures up to date with x, δ and Kc."""
        problem, self.neg_gradient = self.problem, np.empty(self.x.shape)
        self.descent_rates = np.empty((2 * len(problem.totals), len(self.Kc)))
        variables = Variables(self.x, problem.lower, problem.upper, problem.group, self.neg_gradient)
        highest, self.free = np.empty(len(self.descent_rates)), np.zeros(len(self.Kc), bool)
        linear, quadratic, self.rounding, self._reach = _survey(
            variables, problem.target, self.delta, self.Kc, problem.gram.sizes, self.descent_rates, highest, self.free
        )
        ends = list(zip(highest[::2].tolist(), (-highest[1::2]).tolist(), strict=True))
        self.gap = max(0.0, *(rise - fall for rise, fall in ends))
        # With no free variable a multiplier is an interval: take its middle, or the end that it has.
        self.multipliers = [
            fall if rise == -math.inf else rise if fall == math.inf else (rise + fall) / 2 for rise, fall in ends
        ]
        self.unit = (
            (self.multipliers[1] - self.multipliers[0]) / 2 if problem.unit is None else self.delta * problem.unit
        )
        if problem.shift is None:
            self.objective, self.residual = quadratic / 2 - linear, 0.0
        else:
            self.objective, self.residual = (quadratic + self.delta**2) / 2, problem.shift - linear - self.delta

    @property
    def c(self) -> np.ndarray:
        return np.add.reduce(self.x)

    @property
    def violation(self) -> float:
        """The worst breach of the optimality conditions, in the problem's unit."""
        if not (self.unit > 0 and math.isfinite(self.objective)):
            return math.inf
        return max(self.gap / self.unit, abs(self.residual) / 2 / (self.problem.unit or 1.0))

    @property
    def distance(self) -> float:
        """The squared distance of the two hull points that x describes, as a share of K's size."""
        if not self.problem.between_hulls:
            return math.inf
        squared = 2 * self.objective + self.residual * (2 * self.delta + self.residual)
        if self._reach == 0 and squared > 0:  # K and its rounding play no part
            return math.inf
        # A wild row counts only as far as it has weight.
        gram, total = self.problem.gram, self.problem.totals[0]
        return abs(squared) / max(gram.median_diagonal * total**2, (self._reach / 2) ** 2)

    @property
    def separates(self) -> bool:
        """Whether the hulls are shown to be apart. Within a tolerance alone, hulls that touch would pass."""
        uncertainty = (
            0.0 if self.problem.shift is None else 2 * self.gap + abs(self.delta * self.residual) - self.objective
        )
        return (uncertainty <= 0 or self.problem.gram.definiteness == "indefinite") and self.distance >= NO_DISTANCE

    def is_settled(self, tol: float) -> bool:
        """Whether there is nothing left to do: the point is optimal, or shows that the hulls meet."""
        if self.violation <= tol and self.separates:
            return True
        if (distance := self.distance) < NO_DISTANCE or self.problem.unit is not None:
            return distance < NO_DISTANCE
        # Between two classes' hulls, the optimum's unit is its objective, which is below ours.
        return distance < TOO_CLOSE_TO_CERTIFY and tol * self.objective < self._least_gap()

    def _least_gap(self) -> float:
        """What rounding leaves of the gap at best. Where K's values are alike, Kc is a small sum of large terms."""
        gram = self.problem.gram
        mean_value = gram.scale - gram.variance(np.ones(len(gram)))
        return max(self.rounding / 2, 1e-16 * min(mean_value, gram.median_diagonal) * np.abs(self.x).sum())

    def violators(self, multipliers: np.ndarray | None = None) -> int:
        """How many variables sit at a bound that they want to leave, by our own multipliers or by better ones."""
        thresholds = np.multiply.outer(self.multipliers if multipliers is None else multipliers, (1, -1)).reshape(-1, 1)
        return int(np.count_nonzero((self.descent_rates > thresholds) & ~self.free))

    def working_set(self, keep: np.ndarray, more: int) -> np.ndarray:
        """The rows marked in `keep`, and about `more` that most want to rise or fall in each group."""
        if np.count_nonzero(keep) + more >= len(keep) - min(len(keep) / 5, 400):  # nearly all: spare the choosing
            return np.arange(len(keep))
        # Partitioning is slow on a mass of ties, so rows that cannot move are left out first.
        sides = [((rates > -np.inf) & ~keep).nonzero()[0] for rates in self.descent_rates]
        chosen, each = keep.copy(), max(1, more // max(1, sum(len(side) > 0 for side in sides)))
        for side, (candidates, descent_rate) in enumerate(zip(sides, self.descent_rates, strict=True)):
            if len(candidates) > each:
                descent_rates = descent_rate[candidates]
                # The worst violators are often neighbours, and one of them would do for all. So while there are
                # many, take them from a sample, with the very worst to make sure of progress.
                many = np.count_nonzero(descent_rates > (-1) ** side * self.multipliers[side // 2])
                stride = max(1, int(many) // (4 * each))
                chosen[candidates[descent_rates.argmax()]] = True
                first = self.moves % stride
                candidates = candidates[first::stride][descent_rates[first::stride].argpartition(-each)[-each:]]
            chosen[candidates] = True
        return chosen.nonzero()[0]

    def restricted(self, rows: np.ndarray) -> Variables:
        """Copies of the variables of these rows."""
        arrays = self.x, self.problem.lower, self.problem.upper, self.problem.group, self.neg_gradient
        return Variables(*(array.take(rows, axis=1) for array in arrays))


def _stretch(problem: Problem, c: np.ndarray) -> float:
    """The factor that carries a neighbour's coefficients over: those that sat on its bound land on ours."""
    bound = np.where(c > 0, problem.upper.sum(axis=0), problem.lower.sum(axis=0))
    fill = np.divide(c, bound, out=np.zeros(len(c)), where=bound != 0)
    if not fill.any():
        return 1.0
    was_bounded = np.count_nonzero(fill > fill.max() * (1 - 1e-9)) > 1
    factor = 1 / fill.max() if was_bounded or problem.between_hulls else 1.0
    return min(factor, 2 * problem.totals[0] / np.abs(c).sum()) if problem.between_hulls else factor
