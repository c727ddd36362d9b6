"""What the methods cost, in nanoseconds of one core. The model is fixed, and never timed, so a run repeats exactly."""

import math

from svmrepro.compute.jit import also_compiled

SMO_STEP, SMO_ENTRY = 60.0, 0.35  # for a step, and for each row that it scans
ROUND = 2e5  # the bookkeeping around a call of the active-set method
CHOLESKY = 0.012  # times the cube of the order
BLOCK_ENTRY = 2.0  # gathering a value of K in float64
PIVOT, PIVOT_ENTRY = 2000.0, 0.25  # for a pivot, and for each free variable and row of its block
PIVOTS_A_VIOLATOR, PIVOTS_A_FREE = 2.0, 0.2
LATER_ROUND_ENTRY = 6.0  # for each violator that its block has no room for, and each row whose gradient follows
INTERIOR_ENTRY = 3.0  # a whole interior-point solve, for each row and each pair of features
BLOCK_MARGIN = 400  # the rows of the active-set method's block beyond the free ones
MOST_FREE = 5000  # the factor and its block take 0.5 GB at this size


@also_compiled
def smo_steps(steps: int, rows: int) -> float:
    return steps * (SMO_STEP + SMO_ENTRY * rows)


@also_compiled
def active_set(free: int, violators: int, rows: int) -> float:
    """Finishing by the active-set method."""
    block, pivots = min(rows, free + BLOCK_MARGIN), PIVOTS_A_VIOLATOR * violators + PIVOTS_A_FREE * free
    cost = ROUND + CHOLESKY * float(free) ** 3 + BLOCK_ENTRY * block**2 + pivots * (PIVOT + PIVOT_ENTRY * free * block)
    cost += LATER_ROUND_ENTRY * max(0, violators - BLOCK_MARGIN) * rows
    return cost if free <= MOST_FREE else math.inf
