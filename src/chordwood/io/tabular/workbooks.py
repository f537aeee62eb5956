"""Reading the sheets of Excel and OpenDocument workbooks."""

import io
import unicodedata
from typing import Any

lazy from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from chordwood.errors import InputError, LimitError
from chordwood.io.files.input import wrap_parser_errors
from chordwood.io.tabular.cells import PADDING, Cells, FirstRowFinder, transpose_rows
from chordwood.io.tabular.rows import PREVIEW_ROW_COUNT

MAX_CELLS = 100_000_000
# A sheet with this many times the cells of every other sheet is the data; the others are notes.
_MAIN_SHEET_RATIO = 10
_SIZE_ERROR = (
    f"the used range of a sheet may have at most {MAX_CELLS:,} cells; "
    "clear any cell far outside the table, or use CSV"
)


def is_workbook(data: bytes) -> bool:
    """Return whether `data` has the signature of a ZIP archive or an OLE compound file."""
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_sheet(data: bytes, sheet: str | int | None, find_first_row: FirstRowFinder) -> Cells:
    """Return the cells of `sheet`, or by default of the only visible sheet that contains a table."""
    with wrap_parser_errors("invalid workbook; if the file is a ZIP archive, extract it first"):
        worksheet = _load_worksheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), sheet)
    if (cell_count := _count_cells(worksheet)) > MAX_CELLS:
        raise LimitError(f"sheet {worksheet.name!r} has {cell_count:,} cells, but {_SIZE_ERROR}")
    numbered_rows = [
        (row_number, cells)
        for row_number, row in enumerate(worksheet.to_python(), (worksheet.start or (0, 0))[0] + 1)
        if row.count("") < len(row) and any(cells := list(map(_format_cell, row)))
    ]
    if not numbered_rows:
        raise InputError(f"sheet {worksheet.name!r} is empty")
    start = find_first_row([row for _, row in numbered_rows[:PREVIEW_ROW_COUNT]])
    row_numbers, rows = zip(*numbered_rows[start:], strict=True)
    return Cells(transpose_rows(rows), row_numbers.__getitem__).drop_empty_columns()


def _count_cells(worksheet: CalamineSheet) -> int:
    return worksheet.height * worksheet.width


def _load_worksheet(workbook: CalamineWorkbook, sheet: str | int | None) -> CalamineSheet:
    names = _select_sheet_names(workbook, sheet)
    try:
        worksheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except Exception as error:
        raise LimitError(_SIZE_ERROR) if "limit exceeded" in str(error) else error from None
    tables = [worksheet for worksheet in worksheets if min(worksheet.height, worksheet.width) > 1]
    largest_sheet = max(tables, key=_count_cells, default=worksheets[0])
    if sum(_count_cells(table) * _MAIN_SHEET_RATIO > _count_cells(largest_sheet) for table in tables) > 1:
        table_names = ", ".join(repr(table.name) for table in tables)
        raise InputError(
            f"the sheets {table_names} all contain tables; select one, as in sheet={largest_sheet.name!r}"
        )
    return largest_sheet


def _select_sheet_names(workbook: CalamineWorkbook, sheet: str | int | None) -> list[str]:
    """Return the name of `sheet` or, if it is None, of every visible worksheet."""
    if sheet is None:
        worksheets = (entry for entry in workbook.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet)
        return [entry.name for entry in worksheets if entry.visible == SheetVisibleEnum.Visible]
    names = workbook.sheet_names
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return [names[sheet]]
    for name in names:
        if name.strip().casefold() == str(sheet).strip().casefold():
            return [name]
    raise InputError(f"sheet={sheet!r} matches no sheet; the sheets are {', '.join(map(repr, names))}")


def _format_cell(value: Any) -> str:
    if isinstance(value, float):
        # An exponent marks the point in 1.234 as a decimal separator, whatever the string cells use.
        text = repr(value).removesuffix(".0")
        return text + "e0" if text[-4:-3] == "." and "e" not in text else text
    return unicodedata.normalize("NFC", str(value)).strip(PADDING)
