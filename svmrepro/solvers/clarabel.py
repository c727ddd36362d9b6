"""A backend on Clarabel (the `clarabel` extra). It uses only the public interface, as a plug-in of yours would."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from svmrepro.errors import InputError
from svmrepro.qp.problem import Problem, Solution


@dataclass(frozen=True)
class Clarabel:
    def solve(self, problem: Problem, tol: float, max_iter: int | None, start: np.ndarray | None) -> Solution:
        try:
            import clarabel
        except ImportError:
            raise InputError("solver=clarabel needs its library: pip install clarabel") from None

        problem.require_convex("Clarabel")
        P, q, G, h, A, b = problem.standard_form()
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_iter, settings.max_threads = False, max_iter or 200, 1
        settings.tol_gap_abs = 1e-14  # the hull models' optimum is tiny
        cones = [clarabel.ZeroConeT(len(b)), clarabel.NonnegativeConeT(len(h))]
        constraints = sparse.vstack([A, G], format="csc")
        result = clarabel.DefaultSolver(sparse.triu(P, format="csc"), q, constraints, np.append(b, h), cones, settings).solve()
        return problem.solution_from(np.array(result.x), result.iterations)
