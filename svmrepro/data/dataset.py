"""What every data source returns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

Task = Literal["regression", "classification"]


@dataclass(frozen=True)
class Dataset:
    """Rows as they were read. Nothing is encoded, imputed or scaled until a training split is known."""

    name: str
    X: pd.DataFrame  # string column names; float64 with NaN for missing, or `category` for text
    y: np.ndarray  # float64 for regression, any labels for classification; never missing
    task: Task = "regression"
    target: str = "y"
    groups: np.ndarray | None = None  # an integer a row: rows that share one stay on one side of a split
    time: np.ndarray | None = None  # a number a row that sorts the rows by time
    is_test: np.ndarray | None = None  # true for the rows of a fixed test file
    layout: tuple[str, ...] = ()  # every column of the file, in order
    notes: tuple[str, ...] = ()  # what was read and what was left out, printed before the run


def spelled(values: pd.Series) -> pd.Series:
    """One spelling for each category, whichever format stored it."""
    text = values.astype("str").str.normalize("NFC").str.strip().str.replace(r"^(-?[0-9]+)\.00?$", r"\1", regex=True)
    return text.mask(text.str.lower().isin(["true", "false"]), text.str.lower())
