"""Imputing, encoding and scaling, learnt from training rows alone.

This is numpy because a ColumnTransformer takes longer to fit than the SVM that follows it.
"""

from typing import Self

import numpy as np
import pandas as pd

MOST_CATEGORIES = 100  # of a column; rarer values share the all-zero code with unseen ones


def categories_of(X: pd.DataFrame) -> dict[str, list[str] | None]:
    """Each column's text values, or None for a numeric column."""
    return {
        name: [str(value) for value in X[name].cat.categories] if X[name].dtype == "category" else None for name in X
    }


def as_numbers(X: pd.DataFrame, categories: dict[str, list[str] | None]) -> np.ndarray:
    """The named columns as one array, with text as its place among the categories, or −1."""
    columns = [
        X[name].to_numpy(float, na_value=np.nan) if known is None else pd.Index(known).get_indexer(X[name].astype(str))
        for name, known in categories.items()
    ]
    return np.column_stack(columns).astype(float, copy=False)


class Preprocessor:
    """Numbers get the median where missing, then `scaling`. Text becomes a 0/1 column for each value."""

    def __init__(self, is_text: np.ndarray, scaling: str) -> None:
        self.is_text, self.scaling = is_text, scaling

    def fit(self, X: np.ndarray) -> Self:
        numbers = X[:, ~self.is_text]
        self.median = (
            np.nanmedian(np.where(np.isnan(numbers).all(axis=0), 0, numbers), axis=0)
            if np.isnan(numbers).any()
            else np.median(numbers, axis=0)
        )
        numbers = np.where(np.isnan(numbers), self.median, numbers)
        low, high = numbers.min(axis=0), numbers.max(axis=0)
        if self.scaling == "range":
            self.centre, spread = (low + high) / 2, (high - low) / 2
        elif self.scaling == "standard":
            self.centre, spread = numbers.mean(axis=0), numbers.std(axis=0)
        else:
            self.centre, spread = np.zeros(len(low)), np.ones(len(low))
        # A column that never varied in training gives no scale for the test rows, so it is silenced.
        self.factor = np.divide(1, spread, out=np.zeros(len(low)), where=(high > low) | (self.scaling == "none"))
        self.codes = []
        for column in X[:, self.is_text].T:
            codes, first, counts = np.unique(column[column >= 0], return_index=True, return_counts=True)
            self.codes.append(codes[np.lexsort((first, -counts))[:MOST_CATEGORIES]])
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        numbers = X[:, ~self.is_text]
        scaled = (np.where(np.isnan(numbers), self.median, numbers) - self.centre) * self.factor
        indicators = [column[:, None] == codes for column, codes in zip(X[:, self.is_text].T, self.codes, strict=True)]
        return np.ascontiguousarray(np.hstack([scaled, *indicators]))
