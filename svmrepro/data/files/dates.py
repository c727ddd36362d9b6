"""Recognising dates, and turning a time column into numbers that sort the rows."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from svmrepro.data.files.cells import Converter
from svmrepro.errors import InputError

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
CLOCK = r"\d\d?(?::\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?|\.\d\d\.\d\d)"
YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b"
DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}|\d\d?[- ]{MONTH}[- ]\d{{2,4}}|{MONTH} \d\d?,? \d{{4}}"
)


def are_dates(values: pd.Index) -> bool:
    return values[:1000].str.lower().str.fullmatch(rf"(?:{DATE})(?:[t ].*)?|{CLOCK}").mean() > 0.9


def read_time(converter: Converter, names: list[str], day_first: bool | None) -> np.ndarray:
    """Several columns, such as a date and a time of day, are read as one."""
    parts = [converter.convert(name, None if len(names) == 1 else True) for name in names]
    for part in parts:
        require_values(converter, part, "time")
    if parts[0].dtype == float:
        return parts[0].to_numpy()
    text = parts[0].astype("str")
    for part in parts[1:]:
        text = text + " " + part.astype("str")
    plain = text.str.replace(r" (\d\d?)\.(\d\d)\.(\d\d)$", r" \1:\2:\3", regex=True)
    if plain.str.match(YEAR_LAST).all():
        # Put the year first, so that no parser is left to guess the order of day and month.
        plain = plain.str.replace(r"^(\d\d?[-/.]\d\d?[-/.])(69|[7-9]\d)\b", r"\g<1>19\2", regex=True)
        plain = plain.str.replace(r"^(\d\d?[-/.]\d\d?[-/.])(\d\d)\b", r"\g<1>20\2", regex=True)
        orders = [r"\3-\2-\1", r"\3-\1-\2"] if day_first is None else [r"\3-\2-\1" if day_first else r"\3-\1-\2"]
        readings = [_parse(plain.str.replace(YEAR_LAST, order, regex=True)) for order in orders]
    else:
        readings = [_parse(plain)]
    best, *others = sorted(readings, key=lambda reading: reading.isna().sum())
    if best.isna().any():
        raise InputError(
            f"{converter.locate(text, best.isna())}, which is not a date like the others. "
            "Write dates as 2024-01-31, or name another column as dataset.time."
        )
    if others and others[0].notna().all() and not best.equals(others[0]):
        raise InputError(
            f"{converter.locate(text, best != others[0])}, where the day or the month may come first. "
            "Add dataset.day_first=true or dataset.day_first=false"
        )
    return (best - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()


def _parse(text: pd.Series) -> pd.Series:
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    with warnings.catch_warnings(action="ignore"):
        # One example is not enough: "May" fits both the short and the long name of a month.
        forms = {guess_datetime_format(value) for value in text[dates.isna()].drop_duplicates().head(100)}
    for form in sorted(form for form in forms if form and not form.startswith(("%Y-%d", "%m", "%d/", "%d.", "%d-%m"))):
        dates = dates.fillna(pd.to_datetime(text, format=form, errors="coerce", utc=True))
    return dates


def require_values(converter: Converter, column: pd.Series, key: str) -> None:
    if column.isna().any():
        raise InputError(
            f"{converter.table.unit} {column.isna().idxmax()}: column {column.name!r} has no value, "
            f"but dataset.{key} needs one in every row. Fill it in or delete the row."
        )
