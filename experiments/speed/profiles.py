"""Where the time goes in the work that misses its goal, on one core."""

import argparse
import cProfile
import pstats
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import compare
import numpy as np
import pandas as pd
import samples
import workloads
from measuring import publish
from peers import FIT_BUDGET, best_time
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

import svmrepro
from svmrepro.data.builtin import boston
from svmrepro.solvers.warm_up import warm_up
from svmrepro.study import sklearn_search
from svmrepro.study.fitting import finished

# The functions whose own time is compiled code or BLAS, by what they do.
PARTS = {
    "kernel values": ("gaussians", "multiply", "_raise", "_tiles"),
    "moving them": ("mirror", "gather", "job", "fill"),
    "products": ("add_rows", "add_both_ways", "_knock_out"),
    "SMO": ("smo",),
    "active set": ("pivot", "_assemble", "_factor"),
    "definiteness": ("definiteness",),
}
Job = Callable[[], Any]


def boston_split() -> None:
    data, settings = boston(), {"gamma": 1 / 3.9, "solver": "native"}
    X, y, shares = minmax_scale(data.X, (-1, 1))[:481].copy(), data.y[:481], np.arange(1, 11) / 10
    for models in (
        [svmrepro.ConvexSVR(epsilon=3, **settings)],
        [svmrepro.ReducedConvexSVR(epsilon=3, nu=nu / 2, **settings) for nu in shares],
        [svmrepro.NuSVR(C=500, nu=nu, **settings) for nu in shares],
        [svmrepro.SVR(C=500, epsilon=epsilon, **settings) for epsilon in range(11)],
    ):
        shared, start = svmrepro.SharedGram(), None
        for model in models:
            start = model.fit(X, y, start=start, shared=shared).row_coef_


def nested_search(data: samples.Data) -> None:
    search = compare.search(svmrepro.SVR(tol=1e-3), data.X.shape[1])
    finished(sklearn_search.fit(search, data.X, data.y, None))


def jobs(files: list[Path], share: float) -> dict[str, Job]:
    random, rows = np.random.default_rng(0), round(4000 * share)
    text, wide = samples.text(random, rows)[0], samples.factors(random, rows * 3 // 4, 300)
    two, ten = samples.blobs(random, rows, 100, 2), samples.blobs(random, rows, 784, 10)
    on_text = svmrepro.SVC(gamma=1.0, tol=1e-3).fit(text.X, text.y)
    planes = svmrepro.SVC(kernel="linear", C=0.01, tol=1e-3).fit(ten.X, ten.y)
    sets = [samples.from_csv(path).head(round(count * share)) for path, count in zip(files, (800, 3200), strict=False)]
    return {
        "RBF on text: fit": partial(on_text.fit, text.X, text.y),
        "RBF on text: predict": partial(on_text.predict, text.X[:2000]),
        "RBF on 300 columns: fit": partial(svmrepro.SVR(tol=1e-3).fit, wide.X, wide.y),
        "Linear, ten classes, 784 columns: predict": partial(planes.predict, ten.X[:2000]),
        "Precomputed, easy: fit": partial(svmrepro.SVC(kernel="precomputed", tol=1e-3).fit, rbf_kernel(two.X), two.y),
        **{f"One split's search on {data.name}": partial(nested_search, data) for data in sets},
        "One split of the Boston table, native": boston_split,
        "A hard margin on classes that overlap": workloads.inseparable(round(9500 * share)),
    }


def profile(job: Job) -> dict[str, Any]:
    """The profiler slows Python and not compiled code, so the whole is timed without it."""
    whole, profiler = best_time(job, FIT_BUDGET), cProfile.Profile()
    profiler.runcall(job)
    own = dict.fromkeys(PARTS, 0.0)
    for (file, _, name), (_, _, seconds, *_) in pstats.Stats(profiler).stats.items():  # type: ignore[attr-defined]
        with suppress(StopIteration):
            own[next(part for part, names in PARTS.items() if name in names and "svmrepro" in file)] += seconds
    own["the rest"] = max(0.0, whole - sum(own.values()))
    shares = {part: seconds / sum(own.values()) for part, seconds in own.items()}
    return {"seconds": whole} | {part: f"{share:.0%}" * (share > 0.005) for part, share in shares.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="the two CSV files that compare.py was given")
    parser.add_argument("--share", type=float, default=1.0, help="of the rows, for a quick trial")
    parser.add_argument("--out", type=Path, default=Path("results/runs/speed"))
    options = parser.parse_args()
    warm_up()
    with threadpool_limits(1):
        table = pd.DataFrame({"work": name} | profile(job) for name, job in jobs(options.files, options.share).items())
    notes = 'Each job ran on one of them. "The rest" is Python and numpy\'s small calls.'
    publish(options.out / "profiles.md", "Where the time goes", table, notes=notes)


if __name__ == "__main__":
    main()
