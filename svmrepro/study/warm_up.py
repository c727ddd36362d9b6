"""Compile or load the solver's loops once, before the workers start, and outside any fit's time limit."""

from functools import cache

import numpy as np

from svmrepro.models.hulls import ReducedConvexSVR


@cache
def warm_up() -> None:
    x = np.linspace(-1, 1, 100)[:, None]
    ReducedConvexSVR(epsilon=0.5, solver="native").fit(x, np.sin(9 * x[:, 0])).predict(x)
