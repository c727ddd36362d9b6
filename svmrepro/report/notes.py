"""What a reader must know to trust a table."""

from collections.abc import Iterator

import pandas as pd

from svmrepro.report.published import AGREEMENT
from svmrepro.report.record import Record
from svmrepro.report.statistics import LEVEL

MOST_MESSAGES = 6


def _messages(record: Record) -> Iterator[str]:
    """One example for each method of why it failed or had no solution."""
    if "message" in record.rows:
        rows = record.rows.dropna(subset="message").join(record.cells["label"], on="cell")
        for (label, status), each in list(rows.groupby(["label", "status"], sort=False))[:MOST_MESSAGES]:
            example = "For example, on trial" if len(each) > 1 else "On trial"
            yield (
                f"{label}: {status} in {len(each):,} fit{'s' * (len(each) > 1)}. {example} "
                f"{each['trial'].iloc[0]}: {each['message'].iloc[0]}"
            )


def _published(record: Record, table: pd.DataFrame) -> Iterator[str]:
    if not record.provenance["published"]:
        return
    has_figures = table.filter(like="published_").notna().any(axis=1)
    if not has_figures.any() and not record.cells["published_protocol"].any():
        yield "No published figures are shown: the data, kernel or protocol differ from the published ones."
        return
    if has_figures.any():
        yield (
            "Published figures: "
            f"{'; '.join(table['published_source'][has_figures].fillna('source not given').unique())}."
        )
    if judged := int(table["verdict"].notna().sum()):
        yield (
            f"{(table['verdict'] == 'agrees').sum()} of {judged} published MSE cells agree: the difference is within "
            f"{AGREEMENT} standard errors, SE = sqrt(STD²/n + published STD²/published n)."
        )
    if without := [str(label) for label, found in has_figures.groupby(table["label"], sort=False) if not found.any()]:
        yield f"We hold no published figures for {', '.join(without)} at these settings."


def _certificates(record: Record, table: pd.DataFrame) -> Iterator[str]:
    counts = record.rows["status"].value_counts()
    if optimal := counts.get("optimal"):
        worst = record.rows["kkt_violation"][record.rows["status"] == "optimal"].max()
        yield (
            f"{optimal:,} fits are certified optimal; the worst KKT violation is {worst:.0e} (tol "
            f"= {record.config['tol']:g})."
        )
    if stationary := counts.get("stationary"):
        yield f"{stationary:,} fits are only stationary points, since their kernel is not positive semidefinite."
    if "definiteness_assumed" in table and table["definiteness_assumed"].any():
        yield "The kernel was tested for definiteness on a sample of the rows. For the rest it is assumed."


def _tuning(table: pd.DataFrame) -> Iterator[str]:
    for _, cell in table.iterrows() if "at_edge" in table else ():
        name = f"{cell['label']} on {cell['dataset']}" if table["dataset"].nunique() > 1 else cell["label"]
        if cell["at_edge"]:
            yield (
                f"{name} chose the edge of its grid ({cell['at_edge']} of {cell['trials']} splits): "
                "a wider one may do better."
            )
        if cell["failed_candidates"] > 0:
            yield (
                f"{name}: on average {cell['failed_candidates']:.2g} candidates a split failed to "
                "fit, and were passed over."
            )


def notes_on(record: Record, table: pd.DataFrame, has_bold: bool) -> list[str]:
    notes = list(_messages(record))
    if "loss" in table:
        notes += [*_published(record, table), *_certificates(record, table), *_tuning(table)]
        if has_bold:
            notes.append(
                f"Bold marks what cannot be told from the best at the {LEVEL:.0%} level: paired t-tests, corrected for "
                "overlapping splits (Nadeau and Bengio) and for all pairs (Holm; Bonferroni for the intervals)."
            )
        if table["planned"].max() == 1:
            notes.append("One split gives no standard deviation and no test.")
        if table["method"].isin(["c_svr", "rc_svr"]).any():
            notes.append(
                "C-SVR is Bi and Bennett's hard tube (C for convex) and RC-SVR their soft one. "
                "The classic model is ε-SVR."
            )
    return [*notes, *record.provenance["notes"]] + [f"Our assumption: {each}" for each in record.config["assumptions"]]
