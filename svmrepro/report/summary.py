"""From a row for each fit to a row for each cell: `table.csv`."""

import json
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from svmrepro.report import published
from svmrepro.report.record import Record
from svmrepro.report.statistics import LEVEL, against_best
from svmrepro.study.series import UNUSABLE

WORST = ("kkt_violation", "violation")  # summarised by their maximum; the other measures by their mean
MOST_COMPARED = 300  # cells on one data set, since the tests cover all their pairs


def _status(statuses: pd.Series, planned: int) -> str:
    counts = Counter(statuses)
    problems = {"missing": planned - len(statuses), "failed": counts["failed"]}
    if any(problems.values()):
        return "incomplete: " + ", ".join(f"{count} {what}" for what, count in problems.items() if count)
    if unsolved := counts["no solution"]:
        return "no solution" + f" in {unsolved} of {planned}" * (unsolved < planned)
    return "stationary" if counts["stationary"] else counts.most_common(1)[0][0]


def _choices(rows: pd.DataFrame) -> dict[str, str]:
    """The most frequent value of each tuned parameter, and how often a choice was on the edge of its grid."""
    choices = [json.loads(choice) for choice in rows["choice"].dropna()]
    usual = {
        name: Counter(str(choice[name]) for choice in choices).most_common(1)[0][0] for name in (choices or [{}])[0]
    }
    edges = Counter(edge for each in rows["edges"].dropna() for edge in each.split(", ") if edge)
    return {
        "usual_choice": ", ".join(f"{name}={value}" for name, value in usual.items()).replace("kernel.", ""),
        "at_edge": ", ".join(f"{edge} in {count}" for edge, count in edges.most_common()).replace("kernel.", ""),
    }


def _cell_summary(rows: pd.DataFrame, cell: pd.Series, measures: list[str]) -> dict[str, Any]:
    good = rows[~rows["status"].isin(UNUSABLE)]
    summary = {"status": _status(rows["status"], cell["planned"]), "trials": len(good)}
    for name in measures:
        summary[name] = (
            rows[name].max() if name == "violation" else good[name].max() if name in WORST else good[name].mean()
        )
        if name == cell.get("loss"):
            summary["std"] = good[name].std()
    return summary | (_choices(good) if "choice" in good else {})


def _tests(table: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Each whole cell against the best on the same data. A cell that lacks a split is not compared."""
    tests = pd.DataFrame(np.nan, table.index, ["rank", "above_best", "interval_low", "interval_high", "p_holm"])
    for _, cells in table[table["trials"] == table["planned"]].groupby(["part", "dataset"]):
        loss, chosen = cells["loss"].iloc[0], rows[rows["cell"].isin(cells.index)]
        tests.loc[cells.index, "rank"] = cells[loss].map("{:.6g}".format).astype(float).rank()
        if 1 < len(cells) <= MOST_COMPARED and cells["trials"].min() > 1:
            losses = chosen.pivot(index="cell", columns="trial", values=loss).loc[cells.index].to_numpy()
            step = (loss == "error") / chosen["test_rows"].mean()
            found = against_best(losses, (chosen["test_rows"] / chosen["train_rows"]).mean(), step)
            gap, half = found.difference, found.half_width
            tests.loc[cells.index, tests.columns[1:]] = np.column_stack([gap, gap - half, gap + half, found.p])
    return tests.assign(tied_with_best=(tests["p_holm"] >= LEVEL).where(tests["p_holm"].notna()))


def summarise(record: Record) -> pd.DataFrame:
    cells, rows = record.cells, record.rows
    losses = list(cells["loss"].unique()) if "loss" in cells else []
    rows = rows.assign(**{loss: np.nan for loss in losses if loss not in rows})
    measures = [name for name in rows.select_dtypes("number") if name not in ("cell", "trial")]
    places = rows.groupby("cell").indices
    summaries = [_cell_summary(rows.iloc[places.get(number, [])], cell, measures) for number, cell in cells.iterrows()]
    table = pd.concat([cells, pd.DataFrame(summaries)], axis=1)
    if not losses:
        return table
    beside = published.beside(table, record.provenance["published"])
    return pd.concat([table.drop(columns="published_protocol"), beside, _tests(table, rows)], axis=1)


def incomplete_cells(table: pd.DataFrame) -> int:
    return int(table["status"].str.startswith("incomplete").sum())
