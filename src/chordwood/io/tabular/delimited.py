"""Splitting delimited text into cells.

Python's `csv` module defines the rows and their line numbers. Arrow's reader, which is ten times as
fast, parses everything after the first row if the text is regular enough for the two to agree.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from chordwood.errors import InputError, LimitError
from chordwood.io.tabular.arrow import Column, concatenate_columns, create_string_scalar, from_numpy
from chordwood.io.tabular.cells import PADDING, Cells, FirstRowFinder, is_empty, transpose_rows
from chordwood.io.tabular.rows import PREVIEW_ROW_COUNT, Row, get_modal_width, is_comment, is_number
from chordwood.utils.text import format_count

MAX_COLUMNS = 100_000
# In order of precedence: commas also occur in numbers, and spaces in names.
_DELIMITERS = "\t;,|"
_SNIFF_LINE_COUNT = 10
_MAX_PREVIEW_LINES = 10_000
_MIN_PARALLEL_BYTES = 4 << 20
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=([,;:|\t ])"?(?=[\r\n])', re.IGNORECASE)
_CODE_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')
# In whitespace-delimited text, a trailing comment counts as whitespace.
_QUOTED_CELL_OR_WHITESPACE = re.compile(rf"({_QUOTED_CELL.pattern})|(?<=\S)[ \t]++#\s.*|\t")
_TRAILING_DECIMAL_COMMA = re.compile(r"^([^\s,]+ +[^\s,]+ +\d+),(?=\d+$)")
# Appended to the input. It is returned as a row of its own unless a quote is unterminated.
_END_SENTINEL = "\ud800"


class _Record(NamedTuple):
    first_line: int
    last_line: int
    cells: Row


def split_cells(text: str, find_first_row: FirstRowFinder, delimiter: str | None = None) -> Cells:
    """Split `text`, starting at the row that `find_first_row` selects. `delimiter=" "` is any whitespace."""
    if text[:64].lstrip().startswith("```"):
        text = _CODE_FENCE.sub(lambda fence: re.sub(r"\S", "", fence[0]), text)
    if separator_line := _EXCEL_SEPARATOR_LINE.match(text):
        text, delimiter = text[separator_line.end() :], separator_line[1]
    delimiter = delimiter or _detect_delimiter(text)
    preview = _take_preview(_iter_records(text, delimiter), lambda record: record.cells[0])
    if not preview:
        raise InputError("the file has no rows")
    preview_rows = [record.cells for record in preview]
    start = find_first_row(preview_rows)
    first_row, width = _align_first_row(preview_rows[start:], is_quoted=text.startswith('"'))

    def iter_body() -> Iterator[_Record]:
        for record in islice(_iter_records(text, delimiter), start + 1, None):
            # A row that looks like a comment is data if it has the table's width.
            if len(record.cells) == width or not is_comment(record.cells[0]):
                yield _resize_record(record, width)

    def get_line_number(row_index: int) -> int:
        return next(islice(chain([preview[start]], iter_body()), row_index, None)).first_line

    first_row = _resize_record(preview[start]._replace(cells=first_row), width).cells
    if body := _split_with_arrow(text, preview[start].last_line, delimiter, width):
        columns = list(map(concatenate_columns, transpose_rows([first_row]), body, strict=True))
    else:
        columns = transpose_rows([first_row, *(record.cells for record in iter_body())])
    return Cells(columns, get_line_number, delimiter).drop_empty_columns()


def _take_preview[Item](items: Iterable[Item], get_text: Callable[[Item], str]) -> list[Item]:
    """Return the leading lines or records, up to `PREVIEW_ROW_COUNT` that are not comments."""
    preview, row_count = [], 0
    for item in islice(items, _MAX_PREVIEW_LINES):
        preview.append(item)
        row_count += not is_comment(get_text(item))
        if row_count == PREVIEW_ROW_COUNT:
            break
    return preview


def _detect_delimiter(text: str) -> str:
    """Return the delimiter of the first window of lines that agree on one, since titles may precede them."""
    non_blank_lines = (line[0] for line in _LINE.finditer(text) if not line[0].isspace())
    preview = _QUOTED_CELL.sub("x", "".join(_take_preview(non_blank_lines, str)))
    lines = [line for line in re.split(r"[\r\n]+", preview) if line.strip()]
    lines = [line for line in lines if not is_comment(line)] or lines[:PREVIEW_ROW_COUNT]
    lines = [_TRAILING_DECIMAL_COMMA.sub(r"\1.", line) for line in lines]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    windows = [lines[start : start + _SNIFF_LINE_COUNT] for start in range(len(lines) // 2 + 1)]
    for window in *windows, lines[:1]:
        if _is_whitespace_aligned(window):
            break
        # Mask all but the candidate delimiters, so that apostrophes and padding cannot mislead the sniffer.
        masked_text = re.sub(r"[^\t;,|\n]+", "x", re.sub(r"([;,|])\t(?=\S)", r"\1", "\n".join(window)))
        with suppress(csv.Error):
            return sniffer.sniff(masked_text, _DELIMITERS).delimiter
    return " "


def _is_whitespace_aligned(lines: list[str]) -> bool:
    """Return whether all lines have the same token count, with both tabs and spaces as separators."""
    text = " ".join(line.strip() for line in lines)
    if len({len(line.split()) for line in lines}) != 1 or len(lines) < 2 or re.search("[;,|]", text):
        return False
    has_uneven_tabs = len({line.count("\t") for line in lines}) > 1
    return has_uneven_tabs or (" " in lines[0].strip() and all(map(is_number, text.split())))


def _iter_records(text: str, delimiter: str) -> Iterator[_Record]:
    """Yield the non-empty rows, with trimmed cells."""
    lines: Iterable[str] = (line[0] for line in _LINE.finditer(text))
    if delimiter == " ":
        lines = (
            _QUOTED_CELL_OR_WHITESPACE.sub(lambda match: match[1] or " ", line).strip(" \r\n") + "\n"
            for line in lines
        )
    reader = csv.reader(chain(lines, [_END_SENTINEL]), delimiter=delimiter, skipinitialspace=True)
    line_number = 1
    try:
        for cells in reader:
            if cells == [_END_SENTINEL]:
                return
            if cells and cells[-1].endswith(_END_SENTINEL):
                raise InputError(f'line {line_number} has an unterminated quote (")')
            cells = [cell.strip(PADDING) for cell in cells]
            if any(cells):
                yield _Record(line_number, reader.line_num, cells)
            line_number = reader.line_num + 1
    except csv.Error as error:
        message = f"line {line_number} cannot be parsed ({error}); check for an unterminated quote"
        raise InputError(message) from None


def _align_first_row(rows: list[Row], is_quoted: bool) -> tuple[Row, int]:
    """Return the first row, padded to align with the following rows, and the table's width."""
    first_row, *body = rows
    width = get_modal_width(body or rows)
    if (column_count := max(width, len(first_row))) > MAX_COLUMNS:
        raise LimitError(
            f"a table may have at most {MAX_COLUMNS:,} columns, but this table has {column_count:,}; "
            "store variables in columns and observations in rows, or store a graph as an edge list"
        )
    if len(first_row) >= width:
        return first_row, len(first_row)
    complete_rows = [row for row in body if len(row) == width]
    if not any(any(row[len(first_row) :]) for row in complete_rows):
        return [*first_row, *[""] * (width - len(first_row))], width
    # R omits the header cell of its column of row names.
    names = {row[0] for row in complete_rows}
    has_row_names = (
        len(first_row) == width - 1
        and len(complete_rows) == len(body) == len(names)
        and (names.isdisjoint(first_row) or names <= set(first_row))
        and not any(re.fullmatch(r"-?\d*[.,]\d+", name) for name in names)
    )
    # Two unquoted names above three columns could also be an edge list with an unnamed weight column.
    if has_row_names and (is_quoted or len(first_row) > 2):
        return ["", *first_row], width
    return first_row, len(first_row)


def _resize_record(record: _Record, width: int) -> _Record:
    """Add or remove trailing empty cells to reach `width`. Any other mismatch raises `InputError`."""
    cells = record.cells
    if len(cells) == width:
        return record
    if not any(cells[min(width, len(cells) - 1) :]):
        return record._replace(cells=[*cells, *[""] * width][:width])
    hint = "; quote any cell that contains the delimiter" if len(cells) > width else ""
    cell_count = format_count(len(cells), "cell")
    raise InputError(f"line {record.first_line} has {cell_count}, expected {width:,}: {cells!r:.80}{hint}")


def _split_with_arrow(text: str, skip_line_count: int, delimiter: str, width: int) -> list[Column] | None:
    """Return the columns after the skipped lines, or None if the text requires the `csv` module."""
    has_quotes = '"' in text
    if (has_quotes and f'{delimiter} "' in text) or (delimiter == " " and "\t" in text):
        return None
    offset = sum(len(line[0].encode()) for line in islice(_LINE.finditer(text), skip_line_count))
    names = list(map(str, range(width)))
    use_threads, block_size = len(text) >= _MIN_PARALLEL_BYTES, max(1 << 20, width << 12)
    try:
        columns = pyarrow.csv.read_csv(
            pa.py_buffer(text.encode())[offset:],
            pyarrow.csv.ReadOptions(column_names=names, use_threads=use_threads, block_size=block_size),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=has_quotes),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        ).columns
    except pa.ArrowInvalid:
        return None
    if has_quotes and (not text.endswith(("\n", "\r")) or any(map(_has_irregular_quotes, columns))):
        return None
    # Searching the text for padding is much faster than trimming every cell.
    if has_quotes or any(char in text for char in PADDING if char not in f"\r\n{delimiter}"):
        columns = [pc.utf8_trim(column, PADDING) for column in columns]
    if delimiter == " " and any(is_empty(column).any() for column in columns):
        return None
    if (is_blank := is_empty(columns[0])).any():
        is_blank &= is_empty(pc.binary_join_element_wise(*columns, create_string_scalar("")))
        columns = [column.take(from_numpy(np.flatnonzero(~is_blank))) for column in columns]
    return columns


def _has_irregular_quotes(column: Column) -> bool:
    """Return whether a cell spans lines, as after an unterminated quote, or has a quote after padding."""
    return bool(pc.any(pc.match_substring_regex(column, '[\r\n]|^ +"')).as_py())
