"""Large fits, compiling, start-up, long sweeps and large files: seconds and peak memory, each in a new process."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import Usage, command, measure, publish

from svmrepro.study.store import Store

FIT = """
import numpy as np, svmrepro
from sklearn.datasets import make_friedman1
from sklearn.preprocessing import scale
X, y = {data}
assert svmrepro.SVR(kernel={kernel!r}).fit(scale(X), scale(y)).verdict_ == "optimal"
"""
WARM_UP = "import time; from svmrepro.study.warm_up import warm_up; t = time.time(); warm_up(); print(time.time() - t)"
TINY_FITS = ("dataset=sinc", "dataset.rows=45", "kernel=rbf", "solver=native", "method=nu_svr")


def fits(files: list[Path]) -> Iterator[tuple[str, Usage]]:
    for path in files:
        data = f"(table := np.loadtxt({str(path)!r}, delimiter=',', skiprows=1))[:, :-1], table[:, -1]"
        yield f"ε-SVR, RBF, {path.stem}", measure("-c", FIT.format(data=data, kernel="rbf"))
    for kernel, rows, columns in (
        ("linear", 10**5, 20),
        ("linear", 10**6, 20),
        ("rbf", 20_000, 10),
        ("rbf", 200_000, 10),
    ):
        data = f"make_friedman1({rows}, {columns}, noise=1, random_state=2)"
        yield f"ε-SVR, {kernel}, {rows:,} × {columns}", measure("-c", FIT.format(data=data, kernel=kernel))


def seconds_of(*arguments: str, **environment: str) -> tuple[float, str]:
    began = time.perf_counter()
    output = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, env=os.environ | environment
    ).stdout
    return time.perf_counter() - began, output


def start_up(scratch: Path) -> Iterator[tuple[str, Usage]]:
    for name in ("compiling", "loading the compiled code in a later process"):
        yield name, Usage(float(seconds_of("-c", WARM_UP, NUMBA_CACHE_DIR=str(scratch / "cache"))[1]), np.nan)
    for argument in ("--help", "protocol.trails=3"):
        yield f"svmrepro {argument}", Usage(seconds_of("-m", "svmrepro", argument)[0], np.nan)


def sweeps(scratch: Path) -> Iterator[tuple[str, Usage]]:
    for trials in (1000, 10_000):
        yield (
            f"a sweep of {10 * trials:,} small fits",
            command(scratch / str(trials), *TINY_FITS, f"protocol.trials={trials}"),
        )
    yield "the same again: reading, reporting, MLflow", command(scratch / "10000", *TINY_FITS, "protocol.trials=10000")
    store, row = Store(scratch / "store"), dict.fromkeys("abcdefghijkl", np.pi)
    began = time.perf_counter()
    for trial in range(100_000):
        store.add(str(trial % 10), trial, row)
    yield "storing 100,000 rows", Usage(time.perf_counter() - began, np.nan)
    for workers in (1, 2):
        yield (
            f"Boston on cvxopt, 200 splits, n_jobs={workers}",
            command(scratch / f"n{workers}", f"n_jobs={workers}", "protocol.trials=200"),
        )


def files(scratch: Path) -> Iterator[tuple[str, Usage]]:
    for rows in (10**5, 10**6):
        pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 11)).round(4)).add_prefix("x").to_csv(
            scratch / "large.csv", index=False
        )
        yield (
            f"reading a CSV of {rows:,} × 11",
            measure("-c", f"from svmrepro.data.files import load_file; load_file({str(scratch / 'large.csv')!r})"),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, help="CSV files to fit as well: a header, all numeric, the target last"
    )
    parser.add_argument("--out", type=Path, default=Path("results/runs/speed"))
    options = parser.parse_args()
    measure("-c", WARM_UP)
    with tempfile.TemporaryDirectory() as folder:
        parts = (start_up(Path(folder)), fits(options.files), sweeps(Path(folder)), files(Path(folder)))
        rows = [(name, *usage) for part in parts for name, usage in part]
    table = pd.DataFrame(rows, columns=["what", "seconds", "peak MB"])
    publish(
        options.out / "limits.md",
        "Large and long",
        table,
        notes="Fits are at the default tol, and include starting Python.",
    )


if __name__ == "__main__":
    main()
