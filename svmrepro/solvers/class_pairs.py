"""SMO on many small pairs of classes. Each kernel value is computed once, and serves every pair that needs it."""

from threading import get_ident
from typing import Any

import numpy as np

from svmrepro.compute import row_source, vectors
from svmrepro.compute import tiles as tile_loops
from svmrepro.compute.jit import compiled, compiled_with, in_place
from svmrepro.compute.memory import aligned
from svmrepro.compute.row_source import RowSource
from svmrepro.compute.threads import LONGEST_CHUNK, WORTH_A_THREAD, in_parallel
from svmrepro.compute.vectors import LANES
from svmrepro.qp import class_pairs, costs
from svmrepro.qp.class_pairs import PairPoints, PairProblems, Tiles, measure
from svmrepro.qp.features import FeatureGram
from svmrepro.qp.gram import Gram, Tiling
from svmrepro.qp.iterate import NEAR_BOUND, Variables
from svmrepro.qp.tiled_gram import COSTLY
from svmrepro.solvers import pairs as pair_steps
from svmrepro.solvers import smo
from svmrepro.solvers.native import FEW_ROWS, FULL_REDUCTION, POLISHED_BELOW

RUN = 320  # rows to which consecutive classes are joined, so that a tile is worth a call
LARGEST_CLASS = 700  # beyond it, computing only the rows that a pair asks for is faster
LARGEST_COSTLY_CLASS = 1400  # the same, where kernel values cost more than copying them
LARGEST_LINEAR_CLASS = 300  # the same, where the kernel has explicit features
ROUNDS = 4
STEPS_A_ROW = 50
POLISHED = 1e-10

Job = tuple[int, int, np.ndarray]  # two runs, and the pairs that have a class in each


def solve_pairs(
    problems: PairProblems, gram: Gram, order: np.ndarray, tol: float, cache_bytes: float, start: np.ndarray | None
) -> tuple[PairPoints, np.ndarray]:
    """The points, and which pairs they prove optimal. The rest are too large or too hard, and need `solve`.

    `order` lists the rows of `gram` by class. `start` is a guess at c[slot, row], in that order.
    """
    points, starts = PairPoints.zeros(problems), problems.starts
    if start is not None:
        points.c[...] = start
    if len(gram) <= 3 * FEW_ROWS and tol < POLISHED_BELOW:  # the last digits cost little, as in the native solver
        tol = min(tol, POLISHED)
    largest = LARGEST_COSTLY_CLASS if gram.value_cost > COSTLY else LARGEST_CLASS
    largest = LARGEST_LINEAR_CLASS if isinstance(gram, FeatureGram) else largest
    run_of = _runs(np.diff(starts), min(largest, cache_bytes / (16 * len(gram))))
    row_runs, count = np.repeat(run_of, np.diff(starts)), run_of.max() + 1
    runs = [(row_runs == run).nonzero()[0] for run in range(count)]
    if jobs := _jobs(run_of[problems.classes], count):
        _Batch(problems, points, gram.tiling([order[rows] for rows in runs]), runs, tol).run(jobs, gram.value_cost)
    return points, points.violation <= tol


def _runs(sizes: np.ndarray, largest: float) -> np.ndarray:
    """The number of each class's run; −1 for a class of more than `largest` rows."""
    run_of, run, rows = np.full(len(sizes), -1), -1, np.inf
    for own, size in enumerate(sizes.tolist()):
        if size > largest:
            rows = np.inf
        else:
            run, rows = (run + 1, size) if rows + size > min(RUN, 2 * largest) else (run, rows + size)
            run_of[own] = run
    return run_of


def _jobs(runs_of_pairs: np.ndarray, count: int) -> list[Job]:
    """The pairs between each two runs."""
    pairs = (runs_of_pairs.min(axis=1) >= 0).nonzero()[0]
    keys = runs_of_pairs[pairs] @ [count, 1]
    order = keys.argsort(kind="stable")
    distinct, firsts = np.unique(keys[order], return_index=True)
    groups = zip(distinct.tolist(), np.split(pairs[order], firsts)[1:], strict=True)
    return [(key // count, key % count, some) for key, some in groups]


class _Batch:
    """Holds K within each run. The tile between two runs lives only while their pairs are solved."""

    def __init__(self, problems: PairProblems, points: PairPoints, tiling: Tiling, runs: list[np.ndarray], tol: float):
        self.problems, self.points, self.tiling, self.tol = problems, points, tiling, tol
        self.starts, self.squares = [int(rows[0]) for rows in runs], [np.empty((len(rows), len(rows))) for rows in runs]
        self.longest = max(map(len, runs))
        self.room: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}  # by thread: fresh memory is slow

    def run(self, jobs: list[Job], value_cost: float) -> None:
        work, runs = self.longest**2 * (2 + value_cost), range(len(self.squares))
        each = LONGEST_CHUNK if work > WORTH_A_THREAD else work  # so that the cores take one job at a time
        in_parallel(lambda part: [self.tiling(run, run, self.squares[run]) for run in runs[part]], len(runs), each)

        def solve_some(part: slice) -> None:
            for job in jobs[part]:
                self._solve(*job)

        in_parallel(solve_some, len(jobs), each)

    def _solve(self, a: int, b: int, pairs: np.ndarray) -> None:
        if get_ident() not in self.room:
            n = 2 * self.longest
            self.room[get_ident()] = np.empty(n * n // 4), np.empty(n * n, "f4"), aligned((n * (n + LANES),), "f4")
        for_tile, for_both, pool = self.room[get_ident()]
        problems, points, first, second = self.problems, self.points, self.squares[a], self.squares[b]
        between = first if a == b else for_tile[: len(first) * len(second)].reshape(len(first), -1)
        if a != b:
            self.tiling(a, b, between)
        tiles, split = Tiles(first, between, second, (self.starts[a], self.starts[b])), 0 if a == b else len(first)
        K = for_both[: (split + len(second)) ** 2].reshape(split + len(second), -1)
        scale = _join(tiles, split, K)
        tile_loops.mirror(K, 0, split, split, len(K))
        _make_feasible(problems, pairs, points.c)
        measure(problems, tiles, pairs, points)
        for _ in range(ROUNDS):
            if not len(pairs := pairs[points.violation[pairs] > self.tol]):
                break
            _improve(problems, K, scale, tiles.starts, split, pairs, points, 0.8 * self.tol, pool)
            measure(problems, tiles, pairs, points)


@in_place
def _copy(tile: np.ndarray, scale: float, out: np.ndarray, top: int, left: int) -> None:
    for r in range(len(tile)):
        source, target = tile[r], out[top + r, left:]
        for t in range(len(source)):
            target[t] = scale * source[t]


@compiled
def _join(tiles: Tiles, split: int, K: np.ndarray) -> float:
    """Write scale · K on both runs, and return that scale. The second begins at K[split], with nothing to its left."""
    trace = 0.0
    for r in range(len(tiles.second)):
        trace += tiles.second[r, r]
    scale = len(tiles.second) / trace if trace > 0 else 1.0
    _copy(tiles.second, scale, K, split, split)
    if split:
        zero: Any = np.int64(0)  # a literal would compile `_copy` again
        _copy(tiles.first, scale, K, zero, zero)
        _copy(tiles.between, scale, K, zero, split)
    return scale


@in_place
def _move_sum(c: np.ndarray, t: float, bounds: np.ndarray, need: float) -> None:
    """Add `need` to the sum of t · c. Free variables give way first."""
    for only_free in (True, False):
        for r in range(len(c)):
            a = t * c[r]
            if abs(need) > NEAR_BOUND * bounds[r] and (0 < a < bounds[r] or not only_free):
                moved = min(max(a + need, 0.0), bounds[r])
                c[r], need = t * moved, need - (moved - a)


@compiled
def _make_feasible(problems: PairProblems, pairs: np.ndarray, c: np.ndarray) -> None:
    """Bring a guess within the bounds, and onto the sums."""
    starts, sums = problems.starts, np.empty(2)
    for pair in pairs:
        i, j = problems.classes[pair, 0], problems.classes[pair, 1]
        for side, own, slot, t in ((0, i, j - 1, 1.0), (1, j, i, -1.0)):
            total, sums[side] = 0.0, 0.0
            for row in range(starts[own], starts[own + 1]):
                total += max(t * c[slot, row], 0.0)
            factor = t / total if problems.between_hulls and total > 0 else t
            for row in range(starts[own], starts[own + 1]):
                c[slot, row] = t * min(max(factor * c[slot, row], 0.0), problems.bounds[slot, row])
                sums[side] += t * c[slot, row]
        wanted = 1.0 if problems.between_hulls else min(sums[0], sums[1])
        for side, own, slot, t in ((0, i, j - 1, 1.0), (1, j, i, -1.0)):
            first, stop = starts[own], starts[own + 1]
            _move_sum(c[slot, first:stop], t, problems.bounds[slot, first:stop], wanted - sums[side])


@compiled_with(vectors, tile_loops, row_source, costs, pair_steps, smo, class_pairs)
def _improve(
    problems: PairProblems, K: np.ndarray, scale: float, run_starts: tuple[int, int], split: int, pairs: np.ndarray,
    points: PairPoints, tol: float, pool: np.ndarray,
) -> None:  # fmt: skip
    """A call of SMO for each pair, from its measured point. The second run's rows begin at K[split]."""
    starts, hulls = problems.starts, problems.between_hulls
    no_matrix, no_points = np.empty((0, 0)), np.empty((0, 0), np.float32)
    for pair in pairs:
        i, j = problems.classes[pair, 0], problems.classes[pair, 1]
        size = starts[i + 1] - starts[i]
        n = size + starts[j + 1] - starts[j]
        x, lower, upper, neg_gradient = np.empty((1, n)), np.empty((1, n)), np.empty((1, n)), np.empty((1, n))
        group, places, diagonal = np.empty((1, n), np.int8), np.empty(n, np.int64), np.empty(n)
        for v in range(n):
            slot, row, t = (j - 1, starts[i] + v, 1.0) if v < size else (i, starts[j] + v - size, -1.0)
            bound = t * problems.bounds[slot, row]
            x[0, v], lower[0, v], upper[0, v] = points.c[slot, row], min(bound, 0.0), max(bound, 0.0)
            neg_gradient[0, v], group[0, v] = (0.0 if hulls else t) - points.Kc[slot, row], hulls and t < 0
            places[v] = row - run_starts[0] if v < size else row - run_starts[1] + split
            diagonal[v] = K[places[v], places[v]]
        multipliers = np.empty(3 if hulls else 2)
        multipliers[0], multipliers[1] = points.multipliers[pair, 0], points.multipliers[pair, 1]
        multipliers[-1] = points.gap[pair] or 1.0
        points.steps[pair] += smo.smo(
            RowSource(diagonal, scale, 1.0, places, places, no_matrix, K, no_points, 0.0),
            Variables(x, lower, upper, group, neg_gradient),
            multipliers,
            smo.Penalty(0.0, diagonal, 1.0, 0.0, False),  # with no stiffness, its target is not used
            smo.Goal(tol, 0.0 if hulls else 1.0, FULL_REDUCTION, STEPS_A_ROW * n, True),
            pool,
        )[0]
        largest = 0.0
        for v in range(n):
            largest = max(largest, abs(x[0, v]))
        for v in range(n):  # what is within rounding of a bound goes on it
            slot, row = (j - 1, starts[i] + v) if v < size else (i, starts[j] + v - size)
            value, low, high = x[0, v], lower[0, v], upper[0, v]
            near = NEAR_BOUND * min(largest, high - low)
            points.c[slot, row] = low if value - low <= near else high if high - value <= near else value
