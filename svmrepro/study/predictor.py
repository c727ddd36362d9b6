"""A fitted model with its preprocessing, as it is saved."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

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
        predicted = self.model.predict(self.preprocessor.transform(as_numbers(table, self.categories)))
        return predicted if self.target_scale is None else self.target_scale[0] + self.target_scale[1] * predicted
