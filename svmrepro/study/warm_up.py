"""Compile or load the solver's loops once, before the workers start, and outside any fit's time limit."""

from functools import cache

import numpy as np

from svmrepro.models.hulls import ReducedConvexSVR


@cache
def warm_up() -> None:
    x = np.linspace(-1, 1, 900)[:, None]
    y = np.sin(9 * x[:, 0])
    # Between them these use a stored, a tiled and a narrow Gram matrix.
    for rows, settings in (
        (slice(0, None, 9), {}),
        (slice(0, None, 9), {"cache_size": 0.01}),
        (slice(None), {"kernel": "poly", "coef0": 1.0}),
    ):
        ReducedConvexSVR(epsilon=1.0, solver="native", **settings).fit(x[rows], y[rows]).predict(x)
