"""Reading data tables from delimited text, workbooks and Parquet."""

import copy
import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
lazy import pandas

from chordwood.errors import DataWarning, InputError, emit_warning
from chordwood.io.files.input import FilePath, decode_text, prefix_errors_with_path, read_bytes
from chordwood.io.labels import unescape_formula
from chordwood.io.tabular.cells import Cells
from chordwood.io.tabular.column_types import convert_column, strip_unit
from chordwood.io.tabular.delimited import split_cells
from chordwood.io.tabular.numbers import MISSING_TOKENS, DecimalSeparator, parse_numbers
from chordwood.io.tabular.parquet import is_parquet, read_parquet
from chordwood.io.tabular.rows import Row, find_complete_row, get_modal_width, is_comment, is_number
from chordwood.io.tabular.workbooks import is_workbook, read_sheet

_SUMMARY_LABEL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)
# A first row of at least this many integers is a header if they are increasing, or consecutive.
_MIN_INCREASING_NAMES = 8
_MIN_CONSECUTIVE_NAMES = 3


def read_table(
    path: FilePath,
    *,
    sheet: str | int | None = None,
    text: Collection[str] = (),
    decimal: DecimalSeparator | None = None,
) -> pandas.DataFrame:
    """Read a table with one column per variable, as input for `learn`.

    The delimiter, encoding, decimal separator, title rows, row names and missing values are detected.
    If one is ambiguous, or a numeric column has a non-numeric cell, the `InputError` names the line
    and the cause. Time and memory are linear in the file size.

    Args:
        path: CSV, TSV or other delimited text, an Excel or OpenDocument workbook, or Parquet. It may
            be compressed with gzip, bzip2, xz or Zstandard. `"-"` is standard input.
        sheet: A workbook's sheet, by name or zero-based index. Required if several contain tables.
        text: Columns to read as strings, without type inference.
        decimal: The decimal separator, `"."` or `","`. By default it is detected.

    Examples:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     path = pathlib.Path(directory, "trial.csv")
        ...     _ = path.write_text("Trial 7;\\n\\ndose;effect\\n0,5;12\\n1,25;n/a\\n")
        ...     read_table(path).to_dict("list")
        {'dose': [0.5, 1.25], 'effect': [12.0, nan]}
    """
    with prefix_errors_with_path(path):
        data = read_bytes(path)
        if is_workbook(data):
            cells = read_sheet(data, sheet, _find_first_row)
        elif sheet is not None:
            raise InputError(f"sheet={sheet!r} was passed, but the file is not a workbook")
        elif is_parquet(data):
            return read_parquet(data)
        else:
            cells = split_cells(decode_text(data), _find_first_row)
        return _create_frame(cells, [text] if isinstance(text, str) else text, decimal)


def _find_first_row(rows: Sequence[Row]) -> int:
    """Return the index of the first row after any titles and comments."""
    complete_index = find_complete_row(rows)
    complete_row = rows[complete_index]
    body = [row for row in rows[complete_index + 1 :] if len(row) >= len(complete_row)]
    if not any(_is_data_cell(complete_row, index, body) for index in range(len(complete_row))):
        return complete_index
    width = get_modal_width(rows)
    for index, row in enumerate(rows[:complete_index]):
        if not (is_comment(row[0]) and len(row) != width) and sum(map(bool, row)) > 1:
            return index
    return complete_index


def _is_data_cell(row: Row, index: int, body: Sequence[Row]) -> bool:
    """Return whether `row[index]` is numeric or recurs in its column, which is rare for a column name."""
    cell = row[index]
    return is_number(cell) or any(cell and body_row[index] == cell and body_row != row for body_row in body)


def _has_header(rows: Sequence[Row]) -> bool:
    first_row, *body = rows
    present_indices = (index for index, cell in enumerate(first_row) if cell not in MISSING_TOKENS)
    if not all(_is_data_cell(first_row, index, body) for index in present_indices):
        return True
    # Years, doses and pandas' default column names are integers, but they are strictly increasing.
    has_index = not first_row[0]
    names = first_row[has_index:]
    if not all(re.fullmatch(r"\d{1,9}", name) for name in names):
        return False
    steps = np.diff(list(map(int, names)))
    is_consecutive = len(names) >= _MIN_CONSECUTIVE_NAMES and steps.max() == 1
    return bool((steps > 0).all()) and (has_index or len(names) >= _MIN_INCREASING_NAMES or is_consecutive)


def _create_frame(cells: Cells, text_columns: Collection[str], decimal: str | None) -> pandas.DataFrame:
    has_header = _has_header(cells.get_preview())
    header = [unescape_formula(" ".join(cell.split())) if has_header else "" for cell in cells.get_row(0)]
    names = [name or f"V{index + 1}" for index, name in enumerate(header)]
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{cells.format_location(0)}: duplicate column name {duplicates[0]!r}")
    cells = _drop_summary_rows(cells.drop_rows(cells.find_rows(cells.get_row(0))) if has_header else cells)
    if not len(cells):
        raise InputError(f"no data rows follow the header {names!r:.80}")
    has_index = has_header and not header[0] and len(names) > 1
    inferred_names = {
        index: name for index, name in enumerate(names) if name not in text_columns and index >= has_index
    }
    stripped_columns = [
        strip_unit(column) if index in inferred_names else column
        for index, column in enumerate(cells.columns)
    ]
    cells = copy.replace(cells, columns=stripped_columns)
    numbers = parse_numbers(cells, inferred_names, decimal)
    columns = {
        name: convert_column(cells, index, name, numbers.get(index)) for index, name in enumerate(names)
    }
    row_names = columns.pop(names[0]) if has_index else None
    frame = pandas.DataFrame(columns)
    return frame if row_names is None else frame.set_axis(pandas.Index(row_names))


def _drop_summary_rows(cells: Cells) -> Cells:
    """Drop trailing rows of totals or means, which are not observations."""
    while len(cells) >= 3 and _SUMMARY_LABEL.fullmatch(label := cells.columns[0][-1].as_py()):
        if cells.columns[0].to_pylist().count(label) > 1:
            break
        location = cells.format_location(len(cells) - 1)
        emit_warning(DataWarning(f"dropped the summary row at {location} ({label!r})"))
        cells = cells.slice_rows(0, -1)
    return cells
