"""From rows of strings, as text files and spreadsheets have them, to a table with named columns."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from svmrepro.data.files.cells import likely_decimal
from svmrepro.data.files.header import Row, find_layout
from svmrepro.data.files.messages import counted, listing
from svmrepro.data.files.table import Options, Table, check_shape
from svmrepro.errors import InputError

SAMPLE_ROWS = 200
CELLS_PER_BATCH = 200_000
SUMMARY_LABEL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def table_from_rows(rows: Iterable[Row], options: Options, form: str, unit: str) -> Table:
    filled = (row for row in rows if "".join(row[1]).strip())
    sample = [(line, [cell.strip() for cell in cells]) for line, cells in islice(filled, SAMPLE_ROWS)]
    if not sample:
        raise InputError("it is empty. Check that the export finished.")
    check_shape(1, max(len(cells) for _, cells in sample))
    if "\0" in "".join(sample[0][1]):
        raise InputError("it is not a table in a known format. If it is UTF-16 text, add dataset.encoding=utf-16")
    layout = find_layout(sample, options, unit)
    skipped = [line for line, _ in sample[: layout.start] if line != layout.header_line]
    body = _even_rows(chain(sample[layout.start :], filled), layout.width, layout.least_width, unit, skipped)
    cells = _to_frame(body, layout.width)
    if len(cells) > 2 and _ends_in_summary(cells):
        skipped.append(cells.index[-1])
        cells = cells.iloc[:-1]
    names = layout.names or [""] * layout.width
    while len(names) > 1 and not names[-1] and not (cells.iloc[:, len(names) - 1] != "").any():
        names.pop()  # left by a separator at the end of each line
    table = Table(
        cells.iloc[:, : len(names)].set_axis(names, axis=1),
        form if layout.header_line else f"{form}, no header",
        unit,
        has_header=bool(layout.header_line),
        likely_decimal=likely_decimal(cell for _, row in sample[layout.start :] for cell in row[:200]),
    )
    if (options.decimal or table.likely_decimal) == ",":
        table.form += ", decimal commas"
    if skipped:
        names_from = f" The names are from {unit} {layout.header_line} (dataset.header)." if layout.names else ""
        table.notes.append(f"Skipped as a title, units, a comment or totals: {unit} {listing(skipped)}.{names_from}")
    return table


def _even_rows(rows: Iterable[Row], width: int, least_width: int, unit: str, skipped: list[int]) -> Iterator[Row]:
    rows = iter(rows)
    for line, cells in rows:
        if len(cells) == width:
            yield line, cells
        elif cells[0].startswith(("#", "```")):
            skipped.append(line)
        elif len(cells) >= least_width and not "".join(cells[width:]).strip():
            yield line, (cells + [""] * width)[:width]
        elif len(cells) == 1 and " " in cells[0] and all(len(below) == 1 for _, below in rows):
            skipped.append(line)  # a footnote, with nothing but footnotes below it
        else:
            raise InputError(
                f"{unit} {line} has {counted(len(cells), 'cell')} where {width} are expected. "
                "Complete or delete it, quote values that hold the separator, or set dataset.separator."
            )


def _to_frame(rows: Iterator[Row], width: int) -> pd.DataFrame:
    """Packs the cells batch by batch, since Python's strings take several times the memory."""
    lines: list[int] = []
    batches = []
    while True:
        batch: list[str] = []
        for line, cells in islice(rows, CELLS_PER_BATCH // width + 1):
            lines.append(line)
            batch += cells
        if not batch:
            break
        check_shape(len(lines), width)
        batches.append(pc.utf8_trim(pa.array(batch, pa.large_string()), " \t\n\0\xa0"))
    flat = pa.chunked_array(batches, pa.large_string()).combine_chunks()
    del batches
    columns = {j: pd.array(flat.take(np.arange(j, len(flat), width)), dtype="str") for j in range(width)}
    return pd.DataFrame(columns, index=np.array(lines), copy=False)


def _ends_in_summary(cells: pd.DataFrame) -> bool:
    position, label = next(((j, cell) for j, cell in enumerate(cells.iloc[-1]) if cell), (0, ""))
    return bool(SUMMARY_LABEL.fullmatch(label)) and (cells.iloc[:, position] == label).sum() == 1
