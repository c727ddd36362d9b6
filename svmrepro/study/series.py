"""The unit of work that every experiment is made of."""

import sysconfig
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

Row = dict[str, Any]  # one fit's `status`, its measures, and a `message` if something went wrong
UNUSABLE = ("failed", "no solution")  # statuses whose rows give no figures


@dataclass(frozen=True)
class Cell:
    """One row of a table."""

    labels: dict[str, Any]  # what the table shows of it; cells with the same `method` run together, in order
    key: str  # a hash of all that its fits depend on, except the trial's number


class Series:
    """Cells that share their data and their trials."""

    cells: list[Cell]
    trials: int
    notes: Sequence[str] = ()  # printed before the run, and under its table
    data_hash = ""

    def run(self, trial: int, cells: Sequence[int]) -> Iterator[Row | None]:
        """A row for each of these cells, in order. A None between them says that a long one is still advancing."""
        raise NotImplementedError


class Task(NamedTuple):
    series: int
    trial: int
    cells: tuple[int, ...]


def failure(message: str) -> Row:
    return {"status": "failed", "message": " ".join(message.split())[:400]}


def located(error: BaseException) -> str:
    """An unexpected error, with the last line of the user's own code that it passed through."""
    paths = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    theirs = [f" (at {path.name}, line {line})" for path, line in paths if _is_the_users(path)]
    return f"{type(error).__name__}: {error}{''.join(theirs[-1:])}"


def _is_the_users(path: Path) -> bool:
    homes = (Path(__file__).parents[1], sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
    return path.is_absolute() and not any(path.is_relative_to(home) for home in homes)
