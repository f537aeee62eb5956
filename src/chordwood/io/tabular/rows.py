"""Heuristics on the leading rows of a file, before it is split into columns."""

import re
from collections import Counter
from collections.abc import Sequence

type Row = list[str]

PREVIEW_ROW_COUNT = 100
COMMENT_PREFIXES = ("#", "%")
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")


def is_number(cell: str) -> bool:
    """Return whether `cell` has the syntax of a number in any locale."""
    return _NUMBER.fullmatch(cell) is not None


def is_comment(text: str) -> bool:
    """Return whether a line, or its first cell, starts with a comment prefix."""
    return text.startswith(COMMENT_PREFIXES)


def get_modal_width(rows: Sequence[Row]) -> int:
    """Return the most frequent row length, ignoring comments. Ties go to the earlier row."""
    data_rows = [row for row in rows if not is_comment(row[0])] or rows
    [(width, _)] = Counter(len(row) for row in data_rows if len(row) > 1).most_common(1) or [(1, 0)]
    return width


def find_complete_row(rows: Sequence[Row]) -> int:
    """Return the index of the first non-comment row that fills every used column, except for row names."""
    width = get_modal_width(rows)
    used_columns = {index for row in rows if len(row) == width for index, cell in enumerate(row) if cell}
    required_columns = sorted(used_columns)[len(used_columns) > 2 :]
    used_width = max(used_columns, default=0) + 1
    for row_index, row in enumerate(rows):
        has_valid_width = (width <= len(row) and not any(row[width:])) or len(row) == used_width
        if has_valid_width and all(row[index] for index in required_columns) and not is_comment(row[0]):
            return row_index
    return 0
