"""What every format is read into, the options for reading, and the size limits."""

import difflib
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from svmrepro.data.files.messages import listing
from svmrepro.errors import InputError

MAX_BYTES = 2**30
MAX_CELLS = 100_000_000
MAX_COLUMNS = 50_000


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows by {columns:,} columns is beyond the limit of {MAX_COLUMNS:,} columns and "
            f"{MAX_CELLS:,} cells, zeros included. Save a sample of the rows or fewer columns."
        )


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it holds more than the limit of {MAX_BYTES / 2**30:g} GiB. Save a sample of the rows.")


def as_list(value: Any) -> list:
    """Hydra gives nothing, one value, or its own kind of list."""
    if value is None:
        return []
    return [value] if isinstance(value, str | int | float) else list(value)


def tidy(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


@dataclass(frozen=True)
class Options:
    missing: Any = ()
    sheet: str | int | None = None
    header: str | bool | int = "auto"
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"dataset.decimal is a point or a comma, not {self.decimal!r}.")
        if not (
            self.header in ("auto", True) or self.header is False or (type(self.header) is int and self.header > 0)
        ):
            raise InputError(f"dataset.header is auto, true, false or a line number from 1, not {self.header!r}.")

    @property
    def missing_codes(self) -> list[str]:
        return [tidy(code) for code in as_list(self.missing)]


def _loosely(name: str) -> str:
    return name.casefold().replace("_", " ")


@dataclass
class Table:
    cells: pd.DataFrame  # strings, or float64 where the format has types; the index counts lines or rows from 1
    form: str  # how the file was read, for the notes
    unit: str = "row"  # what the index counts
    has_header: bool = True
    sparse: bool = False  # the label comes first, and an absent column is all zeros
    declared_text: frozenset[str] = frozenset()  # categories by the file's own word, even if they look like numbers
    likely_decimal: str | None = None  # the mark that the file uses where it is unmistakable
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        names = pd.Index([tidy(name) or f"column{number}" for number, name in enumerate(self.cells.columns)])
        if names.has_duplicates:
            raise InputError(
                f"more than one column is named {listing(map(repr, names[names.duplicated()].unique()))}. "
                "Rename them in the file or, if that line is data, add dataset.header=false"
            )
        if self.cells.empty:
            raise InputError("it has no data rows. Check that the export finished.")
        self.cells.columns = names

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def match(self, name: object) -> str | None:
        """The column of this name, forgiving letter case and spaces where only one column fits."""
        wanted = tidy(name)
        if wanted in self.cells.columns:
            return wanted
        alike = [other for other in self.names if _loosely(other) == _loosely(wanted)]
        return alike[0] if len(alike) == 1 else None

    def find(self, key: str, wanted: Any) -> list[str]:
        """The columns that `dataset.<key>` names or numbers."""
        return list(dict.fromkeys(self._find_one(key, item) for item in as_list(wanted)))

    def _find_one(self, key: str, wanted: Any) -> str:
        names = self.names
        is_number = type(wanted) is int
        if is_number and -len(names) <= wanted < len(names):
            return names[wanted]
        if name := self.match(wanted):
            return name
        lowered = {name.lower(): name for name in names}
        text = tidy(wanted).lower()
        close = difflib.get_close_matches(text, lowered, n=1) or [name for name in lowered if text in name]
        hint = f" Did you mean {lowered[close[0]]!r}?" if close and not is_number else ""
        raise InputError(
            f"dataset.{key} asks for column {wanted!r}, which is not there.{hint} "
            f"The columns, numbered 0 to {len(names) - 1}, are {listing(names, 20)}."
        )
