"""A fitted model with its preprocessing, as it is saved."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from svmrepro.data.dataset import spelled
from svmrepro.errors import InputError
from svmrepro.study.preprocessing import Preprocessor, as_numbers


@dataclass
class Predictor:
    target: str
    categories: dict[str, list[str] | None]
    preprocessor: Preprocessor
    model: Any
    target_scale: tuple[float, float] | None  # the mean and standard deviation that the target was standardised by

    def predict(self, table: pd.DataFrame) -> np.ndarray:
        """Columns are matched by name. The result is in the target's own units or labels."""
        if missing := [name for name in self.categories if name not in table]:
            raise InputError(f"The model needs the columns {', '.join(missing)}. Add them to the table.")
        table = table.assign(
            **{name: _as_known(table[name], known) for name, known in self.categories.items() if known}
        )
        predicted = self.model.predict(self.preprocessor.transform(as_numbers(table, self.categories)))
        return predicted if self.target_scale is None else self.target_scale[0] + self.target_scale[1] * predicted


def _as_known(column: pd.Series, known: list[str]) -> pd.Series:
    """A text column in the training data's spellings. Another reader may have made numbers of it, and 01 into 1."""
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        values, keys = column.astype(float), pd.to_numeric(pd.Series(known), errors="coerce")
    else:
        values, keys = spelled(column), spelled(pd.Series(known))
    found = values.map({key: text for key, text in zip(keys, known, strict=True) if pd.notna(key)})
    if len(unseen := column[found.isna() & column.notna()]):
        warnings.warn(
            f"{column.name!r} has {len(unseen)} values that training never saw, such as {str(unseen.iloc[0])!r}. "
            "They count as missing.",
            stacklevel=3,
        )
    return found
