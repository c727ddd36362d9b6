"""The whole Boston command, MLflow included, beside the usual way of making the same table on the same cores."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from cvxopt import matrix, solvers, spmatrix
from joblib import Parallel, delayed
from measuring import command, publish, table_of
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVR, NuSVR

from svmrepro.data.builtin import boston
from svmrepro.settings import Protocol
from svmrepro.study.splits import Splitter

GAMMA, EPSILON, C = 1 / 3.9, 3.0, 500


def textbook_hull(K: np.ndarray, y: np.ndarray, D: float) -> tuple[np.ndarray, float]:
    """c and b from cvxopt's `qp` on the dual as written, with sparse constraints and tight tolerances."""
    m, y_mean = len(y), y.mean()
    y = y - y_mean
    Q, n = K + np.outer(y, y), 2 * m
    G = spmatrix([-1.0] * n + [1.0] * n, range(2 * n), [*range(n)] * 2)
    A = spmatrix(1.0, [0] * m + [1] * m, range(n))
    options = {"show_progress": False, "abstol": 1e-13, "reltol": 1e-13, "feastol": 1e-11}
    P, q, h = matrix(np.block([[Q, -Q], [-Q, Q]])), matrix(2 * EPSILON * np.append(y, -y)), matrix(np.repeat([0, D], n))
    u, v = np.reshape(solvers.qp(P, q, G, h, A, matrix([1.0, 1.0]), options=options)["x"], (2, m))
    c = (v - u) / (y @ (u - v) + 2 * EPSILON)
    return c, (u + v) @ (y - K @ c) / 2 + y_mean


def usual_split(trial: int) -> list[float]:
    data = boston()
    train, test = Splitter(data, Protocol("random", 100, 25), seed=0).split(trial)
    X = MinMaxScaler((-1, 1)).fit(data.X.iloc[train]).transform(data.X)
    K, y = rbf_kernel(X, X[train], GAMMA), data.y[train]
    hulls = [textbook_hull(K[train], y, D) for D in [1.0, *(20 / (step * len(y)) for step in range(1, 11))]]
    classic = [NuSVR(nu=step / 10, C=C, gamma=GAMMA) for step in range(1, 11)]
    classic += [SVR(epsilon=epsilon, C=C, gamma=GAMMA) for epsilon in range(11)]
    predictions = [K[test] @ c + b for c, b in hulls] + [model.fit(X[train], y).predict(X[test]) for model in classic]
    return [np.mean((each - data.y[test]) ** 2) for each in predictions]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--usual-splits", type=int, default=100, help="time the usual way on fewer splits, and scale up"
    )
    parser.add_argument("--out", type=Path, default=Path("results/runs/speed"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        command(Path(scratch, "compile"), "solver=native", "protocol.trials=1", "tracking.enabled=false")
        ours = {solver: command(Path(scratch, solver), f"solver={solver}") for solver in ("cvxopt", "native")}
        fits = {
            solver: table_of(Path(scratch, solver), "rows.csv").pivot(index="trial", columns="cell", values="mse")
            for solver in ours
        }
    began = time.perf_counter()
    usual = np.array(Parallel(n_jobs=-1)(delayed(usual_split)(trial) for trial in range(options.usual_splits)))
    seconds = (time.perf_counter() - began) * 100 / options.usual_splits

    def apart(mse: np.ndarray) -> float:
        return np.abs(mse.mean(axis=0) - fits["cvxopt"][: len(mse)].mean().to_numpy()).max()

    rows = [("the usual way", seconds, 1.0, None, apart(usual))]
    rows += [
        (f"solver={name}", use.seconds, seconds / use.seconds, use.megabytes, apart(fits[name].to_numpy()))
        for name, use in ours.items()
    ]
    columns = ["way", "seconds", "speed-up", "peak MB", "largest difference of a cell's MSE from cvxopt's"]
    notes = f"The usual way ran {options.usual_splits} of the 100 splits. Each command started from an empty folder."
    publish(options.out / "boston.md", "The Boston table", pd.DataFrame(rows, columns=columns), notes=notes)


if __name__ == "__main__":
    main()
