"""`fit` and `predict` beside scikit-learn (LIBSVM) and scikit-learn-intelex, in one run and on the same cores."""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cases import Data, from_csv, generated, settings
from measuring import publish
from peers import Peers, Timing, best_time, installed, time_predictions

import svmrepro
from svmrepro.report.style import panels, pen
from svmrepro.study.warm_up import warm_up

RATIOS = {"fit, tol=1e-3": "fit", "fit, default tol": "fit_tight", "predict 10,000": "predict", "predict 1": "one_row"}


def time_case(data: Data, case: tuple[str, str, Any], peers: Peers, limit: float) -> dict[str, Any]:
    ours, peer_model, peer_settings = settings(data, *case)
    queries = data.X[np.random.default_rng(0).integers(len(data.X), size=10_000)]
    loose, tight = (getattr(svmrepro, case[0])(**ours, tol=tol) for tol in (1e-3, 1e-6))
    own = time_predictions(loose, best_time(lambda: loose.fit(data.X, data.y)), queries)
    exact = time_predictions(tight, best_time(lambda: tight.fit(data.X, data.y)), queries)

    # A peer is stopped once it cannot be the faster one, or is far behind us. Its time is then a lower bound.
    theirs: dict[str, Timing] = {}
    patience = max(limit, 10 * own.fit)
    for peer in installed():
        theirs[peer] = peers.time(patience, peer, peer_model, peer_settings, data.X, data.y, queries)
        patience = min(patience, max(1.0, theirs[peer].fit))
    fastest = min(theirs.values(), key=lambda timing: (timing.fit, timing.values is None))

    def apart(timing: Timing) -> float:
        if timing.values is None:
            return np.nan
        difference = timing.values - exact.values  # RC-SVR and ν-SVR differ by a constant
        return np.ptp(difference) / 2 if case[0] == "ReducedConvexSVR" else np.abs(difference).max()

    return {
        "data": data.name,
        "rows": len(data.y),
        "features": data.X.shape[1],
        "model": case[0],
        "kernel": case[1],
        "C": case[2],
        "ours_s": own.fit,
        "ours_tight_s": exact.fit,
        **{f"{peer}_s": timing.fit for peer, timing in theirs.items()},
        "peer_stopped": fastest.values is None,
        "fit": fastest.fit / own.fit,
        "fit_tight": fastest.fit / exact.fit,
        "predict": pd.Series([timing.predict for timing in theirs.values()]).min() / own.predict,
        "one_row": theirs["libsvm"].one_row / own.one_row,
        "certified": loose.verdict_ == tight.verdict_ == "optimal",
        "ours_apart": apart(own),
        "peer_apart": apart(fastest),
    }


def plot(results: pd.DataFrame, path: Path) -> None:
    figure, axes = panels(3, 3.4, 3.2, sharey=True)
    for ax, kernel in zip(axes, ("rbf", "poly", "linear"), strict=True):
        cases = results.query("kernel == @kernel and C == 1 and model in ('SVR', 'SVC')")
        peer, stopped = cases["ours_s"] * cases["fit"], cases["peer_stopped"]
        ax.loglog(cases["rows"], cases["ours_s"], linestyle="", label="svmrepro, tol=1e-3", **pen(0))
        ax.loglog(cases["rows"][~stopped], peer[~stopped], linestyle="", label="the faster peer", **pen(1))
        ax.loglog(
            cases["rows"][stopped],
            peer[stopped],
            "^",
            color=pen(1)["color"],
            fillstyle="none",
            label="peer stopped here",
        )
        ax.set(title=f"{kernel}, C = 1", xlabel="rows")
    axes[0].set_ylabel("seconds to fit")
    axes[0].legend()
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="CSV files: a header, all numeric, the target last")
    parser.add_argument("--seed", type=int, default=1, help="of the generated data")
    parser.add_argument(
        "--limit", type=float, default=3, help="stop a peer after these seconds, or ten times ours if longer"
    )
    parser.add_argument("--out", type=Path, default=Path("results/runs/speed"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    warm_up()
    peers, rows = Peers(), []
    for data in [*generated(options.seed), *map(from_csv, options.files)]:
        for case in data.models():
            rows.append(time_case(data, case, peers, options.limit))
            print(data.name, *case, *(f"{name} ×{rows[-1][name]:.1f}" for name in RATIOS.values()), flush=True)
    results = pd.DataFrame(rows)

    def mean(ratios: pd.Series) -> float:
        return np.exp(np.log(ratios).mean())

    overall = pd.DataFrame(
        [(name, results[key].count(), mean(results[key]), results[key].min()) for name, key in RATIOS.items()],
        columns=["speed-up of", "cases", "geometric mean", "worst"],
    )
    by_data = (
        results.groupby(["data", "rows", "features"])[["fit", "fit_tight", "predict"]]
        .agg(mean)
        .reset_index()
        .sort_values("rows")
    )
    worst = results.loc[
        sorted(
            {*results.nsmallest(4, "fit").index, *results.nsmallest(4, "fit_tight").index, results["predict"].idxmin()}
        )
    ]
    notes = (
        f"{results['certified'].sum()} of {len(results)} cases are certified. In "
        f"{results['peer_stopped'].sum()} both peers were "
        "stopped, so the ratio is a lower bound. The largest distance from our tight answer, in std(y): "
        f"ours at 1e-3, {results['ours_apart'].max():.1e} (median {results['ours_apart'].median():.1e}); "
        f"the faster peer, {results['peer_apart'].max():.1e} (median {results['peer_apart'].median():.1e}). "
        "The tables give all cases, each data set's geometric means, and the worst cases."
    )
    columns = ["data", "model", "kernel", "C", "fit", "fit_tight", "predict"]
    publish(options.out / "solvers.md", "The solver beside its peers", overall, by_data, worst[columns], notes=notes)
    results.to_csv(options.out / "solvers.csv", index=False, float_format="%.4g")
    plot(results, options.out / "solvers.png")
    if not results["certified"].all() or results["peer_apart"].median() > 1e-2:
        raise SystemExit("The answers do not agree: see solvers.csv.")


if __name__ == "__main__":
    main()
