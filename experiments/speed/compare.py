"""`experiment=compare` with default settings, and beside GridSearchCV on the same grids, splits and cores."""

import argparse
import tempfile
import time
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from measuring import command, publish, table_of
from sklearn import svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmrepro.cli.configuration import packaged
from svmrepro.data.files import load_file
from svmrepro.settings import Protocol, Tuning
from svmrepro.study.splits import Splitter

METHODS = {"nu_svr": svm.NuSVR, "epsilon_svr": svm.SVR}


def grid_searches(path: Path, trials: int) -> list[float]:
    """The test MSE of each method on each split."""
    data, tuning, losses = load_file(path), Tuning(), []
    X, splitter = data.X.to_numpy(), Splitter(data, Protocol(trials=trials), seed=0)
    factors = yaml.safe_load(packaged("conf/kernel/rbf.yaml").read_text())["search"]["gamma_factor"]
    for name, estimator in METHODS.items():
        search = yaml.safe_load(packaged(f"conf/method/{name}.yaml").read_text(encoding="utf-8"))[name]["search"]
        grid = {
            f"regressor__{estimator.__name__.lower()}__{key}": values
            for key, values in (search | {"gamma": np.divide(factors, X.shape[1])}).items()
        }
        model = TransformedTargetRegressor(
            make_pipeline(StandardScaler(), estimator(cache_size=2000)), transformer=StandardScaler()
        )
        for trial in range(trials):
            train, test = splitter.split(trial)
            folds = [
                [np.searchsorted(train, rows) for rows in fold]
                for fold in splitter.inner_folds(train, tuning.folds, tuning.rows, trial)
            ]
            found = GridSearchCV(model, grid, cv=folds, scoring="neg_mean_squared_error", n_jobs=-1).fit(
                X[train], data.y[train]
            )
            losses.append(-found.score(X[test], data.y[test]))
    return losses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="CSV files: all numeric, the target last")
    parser.add_argument(
        "--against", type=int, nargs="*", default=[10], help="for each file, the splits to run beside GridSearchCV"
    )
    parser.add_argument("--out", type=Path, default=Path("results/runs/speed"))
    options = parser.parse_args()
    defaults, against = [], []
    with tempfile.TemporaryDirectory() as scratch:
        command(Path(scratch, "compile"), "solver=native", "protocol.trials=1", "tracking.enabled=false")
        for path, trials in zip_longest(options.files, options.against[: len(options.files)]):
            compare = ("experiment=compare", "dataset=file", f"dataset.path={path}")
            defaults.append((path.stem, *command(Path(scratch, path.stem), *compare)))
            if trials:
                folder = Path(scratch, f"{path.stem}-two")
                ours = command(folder, *compare, f"method=[{','.join(METHODS)}]", f"protocol.trials={trials}").seconds
                mse = table_of(folder).set_index("method")["mse"][list(METHODS)].mean()
                began, losses = time.perf_counter(), grid_searches(path, trials)
                theirs = time.perf_counter() - began
                against.append((path.stem, trials, ours, theirs, theirs / ours, f"{mse:.5g}", f"{np.mean(losses):.5g}"))
    columns = [
        "ν-SVR and ε-SVR on",
        "splits",
        "our whole command, s",
        "GridSearchCV, s",
        "speed-up",
        "our test MSE",
        "its test MSE",
    ]
    tables = (
        pd.DataFrame(defaults, columns=["default settings on", "seconds", "peak MB"]),
        pd.DataFrame(against, columns=columns),
    )
    publish(options.out / "compare.md", "A tuned comparison", *tables)


if __name__ == "__main__":
    main()
