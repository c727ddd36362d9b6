"""`fit` and `predict` beside LIBSVM, LIBLINEAR and scikit-learn-intelex, in one run and on the same cores."""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import samples
from cases import KINDS, Case, Sources
from matplotlib.figure import Figure
from measuring import publish
from peers import TOL, Task, Timing, peers_for, time_model, time_peer
from scipy.stats import gmean
from sklearn.metrics import r2_score
from sklearn.metrics.pairwise import rbf_kernel

import svmrepro
from svmrepro.solvers.warm_up import warm_up

QUERIES = 2000
RATIOS = {"fit": "fit", "fit_default": "fit, default tol", "predict": "predict 2,000", "one_row": "predict 1"}
FAR_BEHIND, FAR_BEHIND_LINEAR = 25, 8  # a peer is stopped at this multiple of our time
LONGEST = 5.0  # or after these seconds, if it is then well behind
SCORE_SLACK = 0.02  # by which our test score may be below the peer's: LIBLINEAR's model differs a little
SCORED_FROM = 900  # training rows, which leave 100 to test on


def time_case(case: Case) -> dict[str, Any]:
    (train, test), parameters = case.data.split(), case.parameters
    X, X_test = train.X, test.X
    if parameters["kernel"] == "precomputed":
        X, X_test = rbf_kernel(X), rbf_kernel(X_test, X)
    task = Task(X, train.y, X_test, X_test[np.arange(QUERIES) % len(test.y)])
    peer_model, peer_parameters = case.model, parameters
    if case.model == "ReducedConvexSVR":  # an untimed fit finds ε, and the ν-SVR that is the same model
        found = svmrepro.ReducedConvexSVR(**parameters).fit(X, train.y)
        peer_model, peer_parameters = "NuSVR", parameters | found.equivalent_nu_svr_
        parameters = parameters | {"epsilon": found.epsilon_, "intercept": "primal"}
    loose, tight = (getattr(svmrepro, case.model)(**parameters, **tol) for tol in ({"tol": TOL}, {}))
    own, exact = (time_model(model, task) for model in (loose, tight))

    theirs: dict[str, Timing] = {}
    far_behind = FAR_BEHIND_LINEAR if parameters["kernel"] == "linear" else FAR_BEHIND
    limit = max(min(far_behind * own.fit, LONGEST), 4 * own.fit)
    for name, peer in peers_for(peer_model, peer_parameters, train.classes).items():
        theirs[name] = time_peer(peer, task, limit)
        limit = min(limit, theirs[name].fit)  # the next need only run while it can be the fastest
    peer = min(theirs, key=lambda name: (theirs[name].fit, theirs[name].stopped))

    def score(timing: Timing) -> float:
        if timing.stopped:
            return np.nan
        if case.model == "OneClassSVM":
            return np.mean(timing.predicted == exact.predicted)
        return np.mean(timing.predicted == test.y) if train.classes else r2_score(test.y, timing.predicted)

    def apart(timing: Timing) -> float:
        if timing.stopped:
            return np.nan
        return np.median(np.abs(timing.values - exact.values))

    same_model = not (peer.startswith("liblinear") and train.classes > 2 and parameters.get("multiclass") != "ovr")
    shown = {key: value for key, value in case.parameters.items() if key in ("C", "nu", "multiclass")}
    kernel = parameters["kernel"] if isinstance(parameters["kernel"], str) else "callable"
    return {
        "data": train.name,
        "rows": len(train.y),
        "features": train.X.shape[1],
        "classes": train.classes or None,
        "model": " ".join([case.model, kernel, *(f"{key}={value}" for key, value in shown.items())]),
        "ours_s": own.fit,
        "ours_default_s": exact.fit,
        "peer": peer,
        "peer_s": theirs[peer].fit,
        "peer_stopped": theirs[peer].stopped,
        "fit": theirs[peer].fit / own.fit,
        "fit_default": theirs[peer].fit / exact.fit,
        "predict": pd.Series([timing.predict for timing in theirs.values()]).min() / own.predict,
        "one_row": pd.Series([timing.one_row for timing in theirs.values()]).min() / own.one_row,
        "certified": loose.verdict_ == tight.verdict_ == "optimal",
        "our_score": score(own),
        "peer_score": score(theirs[peer]),
        "ours_apart": apart(own),
        "peer_apart": apart(theirs[peer]) if same_model else np.nan,
    }


def summary(groups: dict[str, pd.DataFrame]) -> pd.DataFrame:
    def cell(ratios: pd.Series) -> str:
        return f"{gmean(ratios.dropna()):.1f} ({ratios.min():.2g})" if ratios.count() else ""

    return pd.DataFrame(
        {"work": name, "cases": len(cases), "peer stopped": cases["peer_stopped"].sum()}
        | {title: cell(cases[key]) for key, title in RATIOS.items()}
        | {"fit, held out": cell(cases["fit"][cases["held_out"]])}
        for name, cases in groups.items()
    )


def plot(groups: dict[str, pd.DataFrame], path: Path) -> None:
    figure = Figure((7, 1.2 + 0.3 * len(groups)), layout="constrained")
    ax = figure.subplots()
    for stopped, marker, label in ((False, "o", "a case"), (True, ">", "at least: the peer was stopped")):
        points = [
            (ratio, line)
            for line, cases in enumerate(groups.values())
            for ratio in cases["fit"][cases["peer_stopped"] == stopped]
        ]
        ax.semilogx(*np.reshape(points, (-1, 2)).T, marker, color="C0", alpha=0.6, fillstyle="none", label=label)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set_yticks(range(len(groups)), groups)
    ax.set(xlabel="the fastest peer's time to fit, over ours", ylim=(len(groups) - 0.5, -0.5))
    ax.xaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    figure.savefig(path, dpi=130)


def report(results: pd.DataFrame, out: Path) -> None:
    kinds = {KINDS[str(kind)][0]: cases for kind, cases in results.groupby("kind", sort=False)}
    linear = results[results["kind"].str.startswith("linear")]
    worst = pd.concat(cases.nsmallest(1, "fit").assign(kind=name) for name, cases in kinds.items())
    accuracy = pd.DataFrame(
        {
            "work": name,
            "our distance": cases["ours_apart"].max(),
            "the peer's distance": cases["peer_apart"].max(),
            "least of our score minus the peer's": (cases["our_score"] - cases["peer_score"]).min(),
        }
        for name, cases in kinds.items()
    )
    notes = (
        f"{results['certified'].sum()} of {len(results)} cases are certified at both tolerances. "
        "The first table gives the fastest peer's time over ours: the geometric mean, and the worst case in brackets. "
        "The second gives the worst fit of each kind, and the third compares the answers. "
        "[The method](../../experiments/speed/README.md) defines the columns."
    )
    publish(
        out / "solvers.md",
        "The solver beside its peers",
        summary(kinds | ({"All linear": linear} if len(linear) else {})),
        worst[["kind", "data", "rows", "features", "model", "ours_s", "peer", "peer_s", "fit"]],
        accuracy,
        notes=notes,
    )
    results.to_csv(out / "solvers.csv", index=False, float_format="%.4g")
    plot(kinds, out / "solvers.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="CSV files with a numeric target or two classes")
    parser.add_argument("--classes", nargs="*", type=Path, default=[], help="CSV files with more classes")
    parser.add_argument("--texts", nargs="*", type=Path, default=[], help="folders of files in fortune's format")
    parser.add_argument("--held-out", nargs="*", default=[], help="names of the sets that no tuning has seen")
    parser.add_argument("--only", nargs="*", choices=KINDS, default=list(KINDS), help="the kinds of work to run")
    parser.add_argument("--seed", type=int, default=0, help="of the generated data; the solver was tuned on 0")
    parser.add_argument("--rows", type=int, default=10**9, help="use at most this many of each set, for a quick trial")
    parser.add_argument("--out", type=Path, default=Path("results/runs/speed"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    sources = Sources(
        options.seed,
        [samples.from_csv(path) for path in options.files],
        [samples.from_csv(path, has_classes=True) for path in options.classes],
        [data for folder in options.texts for data in samples.from_texts(folder)],
    )
    warm_up()
    rows = []
    for kind in options.only:
        for case in KINDS[kind][1](sources):
            case.data = case.data.head(options.rows)
            rows.append(row := {"kind": kind, **time_case(case), "held_out": case.data.name in options.held_out})
            print(
                f"{kind}: {row['data']} {row['rows']}×{row['features']}, {row['model']}: {row['ours_s']:.3g} s,",
                f"against {row['peer']}{' (stopped)' * row['peer_stopped']}",
                *(f"{key} ×{row[key]:.2g}" for key in RATIOS),
                flush=True,
            )
    results = pd.DataFrame(rows)
    report(results, options.out)
    scored = results[results["rows"] >= SCORED_FROM]
    if not results["certified"].all() or (scored["our_score"] < scored["peer_score"] - SCORE_SLACK).any():
        raise SystemExit("A fit is not certified, or predicts worse than its peer: see solvers.csv.")


if __name__ == "__main__":
    main()
