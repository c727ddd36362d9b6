"""A backend on Clarabel (the `clarabel` extra). It uses only the public interface, as a plug-in of yours would."""

from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
from scipy import sparse

from svmrepro.errors import InputError
from svmrepro.qp.gram import Gram
from svmrepro.qp.problem import Problem, Solution, require_convex, require_dense_size


@dataclass(frozen=True)
class Clarabel:
    def check(self, gram: Gram) -> None:
        """Optional in a backend: an experiment calls it before any fit."""
        if not find_spec("clarabel"):
            raise InputError("solver=clarabel needs its library: pip install clarabel")
        require_dense_size(len(gram), "Clarabel")
        require_convex(gram, "Clarabel")

    def solve(self, problem: Problem, tol: float, max_iter: int | None, start: np.ndarray | None) -> Solution:
        self.check(problem.gram)
        import clarabel

        P, q, G, h, A, b = problem.standard_form()
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_iter, settings.max_threads = False, max_iter or 200, 1
        settings.tol_gap_abs = 1e-14  # the hull models' optimum is tiny
        cones = [clarabel.ZeroConeT(len(b)), clarabel.NonnegativeConeT(len(h))]
        constraints = sparse.vstack([A, G], format="csc")
        result = clarabel.DefaultSolver(
            sparse.triu(P, format="csc"), q, constraints, np.append(b, h), cones, settings
        ).solve()
        return problem.solution_from(np.array(result.x), result.iterations)
