"""Excel, Parquet, ARFF and LIBSVM's format. Each library is imported only when its format turns up."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from svmrepro.data.files.cells import likely_decimal
from svmrepro.data.files.grid import SAMPLE_ROWS, table_from_rows
from svmrepro.data.files.messages import listing, one_line, override
from svmrepro.data.files.table import Options, Table, check_bytes, check_shape, tidy
from svmrepro.errors import InputError


@contextmanager
def _reading(form: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library has its own exceptions for a damaged file
        raise InputError(f"it cannot be read as {form} ({one_line(error)}). Correct it or save it again.") from None


def read_excel(content: bytes, options: Options) -> Table:
    from python_calamine import CalamineWorkbook

    # Calamine announces a new default for merged cells, which are not used here.
    with _reading("Excel"), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        if content.startswith(b"PK"):
            check_bytes(sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = workbook.sheet_names
        if options.sheet is None:
            shapes = {name: ((sheet := workbook.get_sheet_by_name(name)).height, sheet.width) for name in names}
            filled = [name for name in names if min(shapes[name])] or names[:1]
            # A cover sheet comes first but is no table: it has one column, or very few rows beside another sheet.
            most_rows = max(height for height, _ in shapes.values())
            filled.sort(key=lambda name: shapes[name][1] < 2 or shapes[name][0] < min(20, most_rows / 2))
        else:
            filled = [_find_sheet(names, options.sheet)]
        sheet = workbook.get_sheet_by_name(filled[0])
        check_shape(sheet.height, sheet.width)
        first_row = 1 + (sheet.start or (0, 0))[0]
        values = sheet.to_python()
    # Real numbers are spelled with the mark that numbers typed as text use, so that one rule reads both.
    typed = (cell for row in values[:SAMPLE_ROWS] for cell in row if isinstance(cell, str))
    decimal = options.decimal or likely_decimal(typed)
    rows = ((number, [_spell(cell, decimal) for cell in row]) for number, row in enumerate(values, first_row))
    table = table_from_rows(rows, options, f"Excel, sheet {filled[0]!r}", "row")
    if filled[1:]:
        table.notes.append(f"Other sheets: {listing(filled[1:])}. To read one: {override('sheet', filled[1])}")
    return table


def _find_sheet(names: list[str], wanted: str | int) -> str:
    if isinstance(wanted, int) and -len(names) <= wanted < len(names):
        return names[wanted]
    for name in names:
        if tidy(name).casefold() == tidy(wanted).casefold():
            return name
    raise InputError(f"there is no sheet {wanted!r}. Set dataset.sheet to one of {listing(names, 20)}.")


def _spell(cell: object, decimal: str | None) -> str:
    return repr(cell).removesuffix(".0").replace(".", decimal or ".") if isinstance(cell, float) else str(cell)


def read_parquet(content: bytes) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with _reading("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(content))
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        check_bytes(sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)))
        stored = file.read()
        stored = stored.drop_columns([name for name in stored.column_names if name.startswith("__index_level_")])
        return _typed_table(stored.to_pandas(ignore_metadata=True), "Parquet")


def read_arff(text: str) -> Table:
    # SciPy's reader knows neither string attributes, sparse rows nor non-ASCII values; this one reads OpenML's files.
    from sklearn.externals import _arff

    # It would cut the fractions off `integer` attributes, which Weka keeps, and it refuses dates.
    attribute = r"""(?im)^([ \t]*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""
    text = re.sub(attribute + r"date\b.*", r"\1string", re.sub(attribute + r"integer\b.*", r"\1numeric", text))
    with _reading("ARFF"):
        parsed = _arff.load(text, return_type=_arff.DENSE_GEN)
        names = [name for name, _ in parsed["attributes"]]
        rows = []
        for row in parsed["data"]:
            rows.append(row)
            check_shape(len(rows), len(names))
    nominal = {name: "category" for name, kind in parsed["attributes"] if isinstance(kind, list)}
    return _typed_table(pd.DataFrame(rows, columns=names).astype(nominal), "ARFF")


def _typed_table(frame: pd.DataFrame, form: str) -> Table:
    declared = frozenset(tidy(name) for name, dtype in frame.dtypes.items() if dtype == "category")
    columns = [
        column.astype(float) if _fits_float(column) else column.astype("str").fillna("").str.strip()
        for _, column in frame.items()
    ]
    cells = pd.concat(columns, axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    return Table(cells, form, "data row", declared_text=declared)


def _fits_float(column: pd.Series) -> bool:
    """Very long integers are keys, which must stay distinct."""
    return column.dtype.kind == "f" or (column.dtype.kind in "iu" and not column.abs().max() > 2**53)


def read_libsvm(text: str) -> Table:
    from sklearn.datasets import load_svmlight_file

    with _reading("LIBSVM's format"):
        # Indices are kept as written, so that a second file lines up whichever of them it happens to use.
        features, labels = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    first = 0 if re.search(r"[ \t]0:", text) else 1
    check_shape(features.shape[0], features.shape[1] - first)
    cells = pd.DataFrame(
        np.column_stack([labels, features[:, first:].toarray()]),
        index=pd.RangeIndex(1, len(labels) + 1),
        columns=["label", *(f"feature{index}" for index in range(first, features.shape[1]))],
        copy=False,
    )
    return Table(cells, "LIBSVM's format", "data row", sparse=True)
