"""A run's table, laid out as a paper would."""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd

from svmrepro.report.markup import Block, Bold, Document
from svmrepro.report.notes import notes_on
from svmrepro.report.record import Record
from svmrepro.report.summary import incomplete_cells

SYMBOLS = {"nu": "ν", "epsilon": "ε", "C": "C"}
MOST_ACROSS = 12  # cells that fit side by side

Column = Callable[[Any], str]


def figure(value: Any, digits: int = 3) -> str:
    """At least `digits` significant figures, in fixed notation where that is readable."""
    if pd.isna(value) or isinstance(value, str):
        return "" if pd.isna(value) else value
    if value and not 1e-3 <= abs(value) < 1e6:
        return f"{value:.{digits - 1}e}"
    return f"{value:.{max(0, digits - 1 - math.floor(math.log10(abs(value) or 1)))}f}"


def _shown(name: str, form: str | None = None, factor: float = 1) -> Column:
    def write(cell: Any) -> str:
        value = cell.get(name)
        return "" if pd.isna(value) else figure(value) if form is None else format(value * factor, form)

    return write


def _width(name: str) -> Column:
    """A width that is rounding, beside the size of the errors, is 0."""
    return lambda cell: "0" if abs(cell.get(name, math.nan)) < 1e-5 * math.sqrt(cell["mse"]) else figure(cell.get(name))


def _loss(cell: Any) -> str:
    factor = 1 if cell["loss"] == "mse" else 100
    text = " ± ".join(filter(None, (figure(cell.get(name, math.nan) * factor) for name in (cell["loss"], "std"))))
    return Bold(text) if cell["tied_with_best"] is True else text


def _gap(cell: Any) -> str:
    factor = 1 if cell["loss"] == "mse" else 100
    gap, low, high = (figure(cell[name] * factor, 2) for name in ("above_best", "interval_low", "interval_high"))
    return "" if not gap else "best" if cell["above_best"] == 0 else f"{gap} [{low}, {high}]"


def _unless_plain(cell: Any) -> str:
    return "" if cell["status"] in ("optimal", "unchecked") else cell["status"]


PAPER: dict[str, Column] = {
    "MSE": _shown("mse"),
    "  published MSE": _shown("published_mse", ".1f"),
    "  difference / SE": _shown("standard_errors", "+.1f"),
    "  verdict": _shown("verdict"),
    "STD": _shown("std"),
    "  published STD": _shown("published_std", ".1f"),
    "tube half-width": _width("tube_half_width"),
    "  published width": _shown("published_tube_half_width", "g"),
    "primal half-width": lambda cell: "" if cell["method"] == "c_svr" else _width("primal_half_width")(cell),
    "errors": _shown("error_fraction", ".2f"),
    "  published errors": _shown("published_error_fraction", ".1f"),
    "support vectors": _shown("sv_fraction", ".2f"),
    "  published SVs": _shown("published_sv_fraction", ".1f"),
    "status": _unless_plain,
}
COMPARISON: dict[str, Column] = {
    "loss": _loss,
    "above best [95%]": _gap,
    "p (Holm)": lambda cell: (
        "" if not cell["above_best"] > 0 else "<0.001" if cell["p_holm"] < 1e-3 else f"{cell['p_holm']:.3f}"
    ),
    "MAE": _shown("mae"),
    "R²": _shown("r2", ".3f"),
    "SVs": _shown("sv_fraction", ".0%"),
    "fit, ms": lambda cell: figure(1000 * cell.get("fit_seconds", math.nan), 2),
    "usual choice": _shown("usual_choice"),
    "status": _unless_plain,
}


def varying(cells: pd.DataFrame) -> list[str]:
    return [name for name in (*SYMBOLS, "parameters") if cells[name].nunique(dropna=False) > 1]


def setting(cell: Any, names: Any = (*SYMBOLS, "parameters")) -> str:
    """A cell's parameters in words."""
    given = [
        f"{SYMBOLS[name]} = {cell[name]:g}"
        for name in names
        if name in SYMBOLS and isinstance(cell[name], int | float) and pd.notna(cell[name])
    ]
    return ", ".join(given + [cell["parameters"]] * bool("parameters" in names and cell["parameters"]))


def name_of(cell: Any, table: pd.DataFrame) -> str:
    """A method's label, with its kernel if the table has several."""
    several = table["kernel"][table["kernel"] != ""].nunique() > 1
    return cell["label"] + f", {cell['kernel']}" * bool(several and cell["kernel"])


def _listing(title: str, cells: pd.DataFrame, columns: dict[str, Column]) -> Block:
    """A line for each cell. Columns that are empty throughout are left out."""
    written = {name.strip(): [write(cell) for _, cell in cells.iterrows()] for name, write in columns.items()}
    kept = {name: column for name, column in written.items() if any(column)}
    return Block(title, list(kept), [list(row) for row in zip(*kept.values(), strict=True)])


def _across(title: str, cells: pd.DataFrame) -> Block:
    """One method, with a column for each value of its parameter."""
    across = varying(cells)
    fixed = setting(cells.iloc[0], [name for name in (*SYMBOLS, "parameters") if name not in across])
    if across == ["nu"] and cells["method"].iloc[0] == "rc_svr":  # ν-SVR's ν matches twice RC-SVR's
        header = ["2ν", *(f"{2 * nu:g}" for nu in cells["nu"])]
    elif across and across[0] in SYMBOLS:
        header = [SYMBOLS[across[0]], *("auto" if pd.isna(value) else f"{value:g}" for value in cells[across[0]])]
    else:
        header = ["", *(cells["parameters"] if across else ["value"])]
    rows = [[name.strip(), *(write(cell) for _, cell in cells.iterrows())] for name, write in PAPER.items()]
    return Block(", ".join(filter(None, [title, fixed])), header, [row for row in rows if any(row[1:])])


def _ranks(table: pd.DataFrame) -> Block:
    """One table for several data sets. A method that is not whole on one of them ranks last there."""
    table = table.assign(
        name=[", ".join(filter(None, [name_of(cell, table), setting(cell)])) for _, cell in table.iterrows()]
    )
    on = table.groupby(["part", "dataset"], sort=False)["rank"]
    table["rank"] = table["rank"].fillna((on.transform("count") + on.transform("size") + 1) / 2)
    sets, rows = list(table["dataset"].unique()), []
    for name, cells in table.groupby("name", sort=False):
        losses = {cell["dataset"]: _unless_plain(cell) or _loss(cell) for _, cell in cells.iterrows()}
        rows.append([str(name), *(losses.get(dataset, "") for dataset in sets), f"{cells['rank'].mean():.2f}"])
    return Block("All data sets", ["method", *sets, "mean rank"], sorted(rows, key=lambda row: float(row[-1])))


def _fits(table: pd.DataFrame, tuned: bool) -> list[Block]:
    blocks, naming = [], {"method": lambda cell: name_of(cell, table), "parameters": setting}
    for (part, dataset), cells in table.groupby(["part", "dataset"], sort=False):
        title, loss = ", ".join(filter(None, [dataset, part])), cells["loss"].iloc[0]
        methods = [each for _, each in cells.groupby(["method", "kernel"], sort=False)]
        if tuned or loss != "mse":
            heading = {"loss": "MSE ± std" if loss == "mse" else "error, % ± std"}
            blocks.append(
                _listing(title, cells, naming | {heading.get(name, name): write for name, write in COMPARISON.items()})
            )
        elif not part and all(len(each) <= MOST_ACROSS and len(varying(each)) <= 1 for each in methods):
            blocks += [_across(f"{name_of(each.iloc[0], table)} on {title}", each) for each in methods]
        else:
            blocks.append(_listing(title, cells, naming | PAPER))
    return blocks + ([_ranks(table)] if table["dataset"].nunique() > 1 and not table["part"].any() else [])


def _others(table: pd.DataFrame) -> list[Block]:
    """Theorems and scenes: whatever their rows measured."""
    forms = {"support_vectors": "g", "worst_violation": ".1e"}
    table = table.rename(columns={"violation": "worst_violation"})
    hidden = ("method", "label", "planned", "trials", "status")
    measures = {name.replace("_", " "): _shown(name, forms.get(name)) for name in table if name not in hidden}
    cases = {"cases": _shown("trials", "d")} if table["planned"].max() > 1 else {}
    columns = {"": _shown("label")} | cases | measures | {"status": _shown("status")}
    if cases:
        return [_listing("", table, columns)]
    return [_listing(str(name), cells, columns) for name, cells in table.groupby("method", sort=False)]


def document_of(record: Record, table: pd.DataFrame) -> Document:
    blocks = _fits(table, record.config["tuning"]["enabled"]) if "loss" in table else _others(table)
    lacking = incomplete_cells(table)
    warning = (
        f"INCOMPLETE: {lacking} of {len(table)} cells lack fits, and their figures cover only the rest. "
        "Repeat the command to fit what is missing."
    )
    bold = any(isinstance(cell, Bold) for block in blocks for row in block.rows for cell in row)
    return Document(record.config["title"], blocks, notes_on(record, table, bold), warning if lacking else "")
