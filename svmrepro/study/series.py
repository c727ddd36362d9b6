"""The unit of work that every experiment is made of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

Row = dict[str, Any]  # one fit's `status`, its measures, and a `message` if something went wrong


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
