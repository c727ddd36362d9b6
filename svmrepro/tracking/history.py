"""Past runs, read from the tracking store alone."""

from datetime import datetime
from typing import Any

from svmrepro.errors import InputError
from svmrepro.report.layout import figure
from svmrepro.report.markup import Block, Document
from svmrepro.tracking.sending import CELL, RUN, all_runs

SETTINGS = ("experiment", "dataset", "kernel", "solver", "seed")


def parents(client: Any) -> list[Any]:
    """Our parent runs, newest first."""
    experiments, token = [], None
    while True:
        page = client.search_experiments(page_token=token)
        experiments += [experiment.experiment_id for experiment in page]
        if not (token := page.token):
            return list(all_runs(client, experiments, "metrics.cells >= 0 and tags.`svmrepro.format` != ''"))


def listing(client: Any) -> Document:
    rows = [
        [
            run.info.run_id[:8],
            f"{datetime.fromtimestamp(run.info.start_time / 1000):%Y-%m-%d %H:%M}",
            run.data.tags[RUN],
            *(run.data.params.get(name, "") for name in ("seed", "protocol.trials")),
            f"{run.data.metrics['cells']:.0f}",
            "complete" if run.info.status == "FINISHED" else "incomplete",
        ]
        for run in parents(client)
    ]
    header = ["id", "logged", "run", "seed", "trials", "cells", "state"]
    return Document("Runs", [Block("", header, rows)]) if rows else Document("This store holds no runs.", [])


def _find(runs: list[Any], wanted: str) -> Any:
    name = wanted.rstrip("/").rpartition("/")[2]
    found = [run for run in runs if run.info.run_id.startswith(wanted) or run.data.tags[RUN] == name]
    if len(found) != 1:
        raise InputError(f"{len(found)} runs match {wanted!r}. Give an id or a name that `svmrepro runs` shows.")
    return found[0]


def _cells(client: Any, parent: Any) -> list[Any]:
    children = all_runs(client, [parent.info.experiment_id], f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'")
    return sorted(
        (child for child in children if CELL in child.data.tags), key=lambda child: int(child.data.tags[CELL])
    )


def side_by_side(client: Any, wanted: list[str], metric: str | None) -> Document:
    """Cells are matched by method and parameters, and by data set or kernel where one run has several."""
    known = parents(client)
    runs = [_find(known, each) for each in wanted]
    cells = [_cells(client, run) for run in runs]
    metrics = sorted(
        set.intersection(*({name for child in children for name in child.data.metrics} for children in cells))
    )
    metric = metric or next((name for name in ("mse", "error", "violation") if name in metrics), "mse")
    if metric not in metrics:
        raise InputError(
            f"Not all of these runs have the metric {metric!r}. Choose --metric from: {', '.join(metrics)}."
        )

    def values(name: str, children: list[Any]) -> set[str]:
        return {child.data.params[name] for child in children if name in child.data.params}

    keys = [
        name for name in ("part", "dataset", "kernel") if any(len(values(name, children)) > 1 for children in cells)
    ]
    tables = [
        {", ".join([*filter(None, map(child.data.params.get, keys)), child.info.run_name]): child for child in children}
        for children in cells
    ]
    rows = []
    for name in dict.fromkeys(name for table in tables for name in table):
        shown = [_entry(table.get(name), metric) for table in tables]
        row, first = [name, shown[0][0]], shown[0][1]
        for text, value in shown[1:]:
            row += [text, "" if value is None or first is None else "+" * (value > first) + figure(value - first, 2)]
        rows.append(row)

    differing = [
        name
        for name in dict.fromkeys([*SETTINGS, *runs[0].data.params])
        if len({run.data.params.get(name) for run in runs}) > 1
    ]
    naming = [name for name in differing if name in SETTINGS] or differing[:2]
    titles = [" ".join(f"{name}={run.data.params.get(name)}" for name in naming) or run.info.run_id[:8] for run in runs]
    header = ["cell", titles[0], *(column for title in titles[1:] for column in (title, "difference"))]
    notes = [f"{title}: {run.data.tags[RUN]}" for title, run in zip(titles, runs, strict=True)]
    return Document(f"{metric}, and its difference from the first run", [Block("", header, rows)], notes)


def _entry(child: Any, metric: str) -> tuple[str, float | None]:
    """A cell that is not whole shows why, and gives no number to subtract."""
    status = child.data.tags.get("status", "incomplete") if child else ""
    if not child or status.startswith(("incomplete", "no solution")):
        return status, None
    return figure(child.data.metrics.get(metric), 4), child.data.metrics.get(metric)
