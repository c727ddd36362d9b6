"""Waiting times, awkward fits and large inputs: seconds and peak memory, each in a new process."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import samples
from measuring import Usage, command, measure, publish, run_in
from pyarrow import Table, csv
from sklearn.datasets import dump_svmlight_file

LIMIT = 60  # seconds after which a large or awkward call is stopped
CALLS = {
    "inseparable": ("A hard margin on {:,} rows of classes that overlap", 9500),
    "noise_free": ("NuSVR() on {:,} rows without noise", 20_000),
    "large_target": ("RC-SVR at ν = 1 on {:,} rows, with a target in the ten thousands", 2000),
    "rbf": ("ε-SVR, RBF, {:,} × 10", 40_000),
    "dense": ("ε-SVR, linear, {:,} × 20", 10**6),
    "sparse": ("SVC, linear, {:,} sparse rows × 200,000", 10**6),
    "comparison": ("compare() of two quick methods on five folds of {:,} rows", 10**6),
}

Line = tuple[str, float, float, str]  # what, seconds, peak MB, outcome


def _line(what: str, usage: Usage) -> Line:
    return what, usage.seconds, usage.megabytes, "stopped" if usage.output is None else ""


def waiting(scratch: Path, share: float) -> Iterator[Line]:
    cache, five = {"NUMBA_CACHE_DIR": str(scratch / "cache")}, "protocol.trials=5"
    yield _line("svmrepro --help", measure("-m", "svmrepro", "--help"))
    yield _line("A misspelt key", command(scratch / "typo", "protocol.trails=3", status=2))
    yield _line("The first run ever, which compiles: Boston, five splits", command(scratch / "first", five, **cache))
    yield _line("The same once compiled, in an empty folder", command(scratch / "second", five, **cache))
    fresh = {"NUMBA_CACHE_DIR": str(scratch / "empty")}
    fit = (
        "import numpy as np, svmrepro; X = np.linspace(0, 9, 300)[:, None]; svmrepro.SVR(C=100).fit(X, np.sin(X[:, 0]))"
    )
    yield _line("The first fit ever from Python, which compiles on one core", measure("-c", fit, **fresh))
    yield _line("The same once compiled", measure("-c", fit, **fresh))
    whole = ("solver=native", f"protocol.trials={max(2, round(100 * share))}")
    command(scratch / "whole", *whole)
    yield _line("The Boston table again, with every fit stored", command(scratch / "whole", *whole))
    yield _line("svmrepro report on it", measure("-m", "svmrepro", "report", run_in(scratch / "whole")))

    data = samples.waves(np.random.default_rng(0), 200)
    pd.DataFrame(data.X).add_prefix("x").assign(y=data.y).to_csv(scratch / "rows.csv", index=False)
    compare = ("experiment=compare", "dataset=file", f"dataset.path={scratch / 'rows.csv'}", "method=nu_svr")
    command(scratch / "model", *compare, "protocol.trials=2", "save_model=true", "tracking.enabled=false")
    predict = ("-m", "svmrepro", "predict", run_in(scratch / "model"), scratch / "rows.csv")
    yield _line("svmrepro predict, 200 rows", measure(*predict))


def calls(_: Path, share: float) -> Iterator[Line]:
    for name, (what, rows) in CALLS.items():
        rows = max(100, round(rows * share))
        usage = measure(Path(__file__).with_name("workloads.py"), name, rows, limit=LIMIT)
        seconds, outcome = (usage.output or f"{LIMIT} stopped").split(maxsplit=1)
        yield what.format(rows), float(seconds), usage.megabytes, outcome.strip()


def files(scratch: Path, share: float) -> Iterator[Line]:
    random, rows = np.random.default_rng(0), round(10**6 * share)
    csv.write_csv(Table.from_pydict({f"x{j}": random.normal(size=rows).round(4) for j in range(11)}), scratch / "a.csv")
    read = f"import svmrepro; svmrepro.load({str(scratch / 'a.csv')!r})"
    yield _line(f"Reading a CSV file of {rows:,} × 11", measure("-c", read, limit=LIMIT))

    data = samples.text(random, max(100, round(20_000 * share)), words=50_000)[0]
    dump_svmlight_file(data.X, data.y, str(scratch / "text.libsvm"), zero_based=False)
    compare = ("experiment=compare", "dataset=file", f"dataset.path={scratch / 'text.libsvm'}", "kernel=linear")
    usage = command(scratch / "text", *compare, "method=svc", "protocol.trials=2", limit=LIMIT)
    yield _line(f"The command on a LIBSVM file of {len(data.y):,} × 50,000: a tuned linear SVC, two splits", usage)


def main() -> None:
    parts = {"waiting": waiting, "calls": calls, "files": files}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=parts, default=list(parts), help="the parts to run")
    parser.add_argument("--share", type=float, default=1.0, help="of the rows and splits, for a quick trial")
    parser.add_argument("--out", type=Path, default=Path("results/runs/speed"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        command(Path(scratch, "compile"), "solver=native", "protocol.trials=1", "tracking.enabled=false")
        lines = [line for part in options.only for line in parts[part](Path(scratch), options.share)]
    notes = (
        "A command's time is the whole process's, and a fit's or a call's is its own. Memory includes Python and "
        f"making the data. Fits are at the default tol. A process is stopped after {LIMIT} s."
    )
    table = pd.DataFrame(lines, columns=["what", "seconds", "peak MB", "outcome"])
    publish(options.out / "limits.md", "Waiting times and large inputs", table, notes=notes)


if __name__ == "__main__":
    main()
