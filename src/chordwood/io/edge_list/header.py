"""Detection of the header row of an edge list."""

import re
from collections.abc import Sequence

import pyarrow.compute as pc

from chordwood.errors import InputError
from chordwood.graph.edge_columns import WEIGHT_NAMES, find_endpoint_columns, normalize_name
from chordwood.io.tabular.arrow import concatenate_columns
from chordwood.io.tabular.cells import Cells, contains_any_cell
from chordwood.io.tabular.rows import Row, find_complete_row, get_modal_width, is_comment, is_number

# Such as gene1 and gene2, or "Node A" and "Node B".
_PAIRED_NAMES = re.compile(r"(.+?)(?:1 \1[2]|a \1b|0 \1[1])")


def find_first_row(rows: Sequence[Row]) -> int:
    """Return the index at which an edge list or a matrix starts. Titles are skipped only above a header."""
    if is_standard_header(rows[0]):
        return 0
    index = find_complete_row(rows)
    if find_endpoint_columns(rows[index]) or _has_names_above_numbers(rows[index], rows[index + 1 :]):
        return index
    width = get_modal_width(rows)
    return next((index for index, row in enumerate(rows) if len(row) == width or not is_comment(row[0])), 0)


def _has_names_above_numbers(first_row: Row, body: Sequence[Row]) -> bool:
    """Return whether both endpoint columns, or any later column, have a name above numeric cells."""
    body = [row for row in body if len(row) == len(first_row) and not is_comment(row[0])]
    is_named = [
        bool(re.search(r"[^\W\d]", cell))
        and any(row[index] for row in body)
        and all(is_number(row[index]) for row in body if row[index])
        for index, cell in enumerate(first_row)
    ]
    return not any(map(is_number, first_row)) and (any(is_named[2:]) or is_named[:2] == [True, True])


def is_standard_header(row: Row) -> bool:
    """Return whether `row` is unambiguously the header of an edge list."""
    keys = set(map(normalize_name, row))
    return {"source", "target"} <= keys or ({"from", "to"} <= keys and len(row) > 2)


def has_header(cells: Cells) -> bool:
    """Return whether the first row names the columns. Raises `InputError` if it could also be an edge."""
    first_row, *body = cells.get_preview()
    keys = [normalize_name(cell) for cell in first_row]
    if is_standard_header(first_row) or keys[1] == "weight":
        return True
    if len(first_row) > 2 and (keys[0] == "weight" or cells.has_row_numbers()):
        return True
    if any(map(is_number, first_row)) or not first_row[1]:
        return False
    endpoints = concatenate_columns(*(column[1:] for column in cells.columns[:2]))
    if contains_any_cell(endpoints, first_row[:2]):
        return False
    has_weight_name = any(key in WEIGHT_NAMES for key in keys[2:])
    if has_weight_name or find_endpoint_columns(first_row) or _has_names_above_numbers(first_row, body):
        return True
    patterns = {_get_label_pattern(cell) for row in body for cell in row[:2]}
    if not body or any(_get_label_pattern(cell) in patterns for cell in first_row[:2]):
        return False
    if _PAIRED_NAMES.fullmatch(" ".join(keys[:2])):
        return True
    if pc.count_distinct(endpoints).as_py() == len(endpoints):
        return False  # The graph is a matching, so an isolated first edge is expected.
    raise InputError(
        f"{cells.format_location(0)} ({first_row[0]!r:.40}, {first_row[1]!r:.40}) may be a header or an "
        "isolated edge; name the columns source and target, or pass header=True or header=False"
    )


def _get_label_pattern(label: str) -> str:
    """Return a pattern that labels of one series share, such as `n7` and `n12`, or `a` and `b`."""
    return "." if len(label) == 1 else re.sub(r"\d+", "0", label)
