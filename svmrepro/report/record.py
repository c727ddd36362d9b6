"""A run as it is stored: `rows.csv` and `provenance.json`. Everything else in its folder is a view of these."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TextIO

import pandas as pd

from svmrepro.errors import InputError
from svmrepro.report.provenance import read_provenance
from svmrepro.storage import replacing, write_text

TEXT_COLUMNS = ("status", "message", "choice", "edges", "drawing")


def write_csv(table: pd.DataFrame, path: Path | TextIO, append: bool = False) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def inert(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

    text = {name: table[name].map(inert) for name in table if not pd.api.types.is_numeric_dtype(table[name])}
    table.assign(**text).rename(columns=inert).to_csv(path, index=False, mode="a" if append else "w", header=not append)


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass
class Record:
    provenance: dict[str, Any]
    rows: pd.DataFrame  # `cell`, `trial`, `status` and the measures

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Each cell's labels, and the number of trials `planned` for it."""
        return pd.DataFrame(self.provenance["cells"])

    @property
    def config(self) -> dict[str, Any]:
        return self.provenance["config"]

    def save(self, folder: Path) -> None:
        labels = self.cells.drop(columns=["planned", "loss"], errors="ignore")
        with replacing(folder / "rows.csv") as partial:
            for start in range(0, max(1, len(self.rows)), 10_000):
                rows = self.rows.iloc[start : start + 10_000].reset_index(drop=True)
                write_csv(
                    pd.concat([labels.loc[rows["cell"]].reset_index(drop=True), rows], axis=1), partial, start > 0
                )
            self.provenance["rows_sha256"], self.provenance["measures"] = _file_hash(partial), list(self.rows)
        write_text(folder / "provenance.json", json.dumps(self.provenance, indent=1, ensure_ascii=False))

    @classmethod
    def load(cls, folder: Path) -> Self:
        provenance, path = read_provenance(folder), folder / "rows.csv"
        if not path.exists() or _file_hash(path) != provenance["rows_sha256"]:
            raise InputError(f"{path} is missing, cut short or edited. Write it again with: {provenance['command']}")
        text = dict.fromkeys(TEXT_COLUMNS, "str")
        return cls(
            provenance,
            pd.read_csv(path, usecols=provenance["measures"], dtype=text, keep_default_na=False, na_values=[""]),
        )
