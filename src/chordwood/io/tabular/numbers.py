"""Parsing numbers with a decimal point or comma and optional digit grouping."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chordwood.errors import InputError
from chordwood.io.tabular.arrow import Column, create_string_array, from_numpy, to_numpy
from chordwood.io.tabular.cells import Cells
from chordwood.utils.typing import BoolArray, FloatArray
from chordwood.utils.validation import require_choice

type DecimalSeparator = Literal[".", ","]

# Missing values in any column.
MISSING_TOKENS = (
    *("", ".", "?", "NA", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "\\N"),
    *("#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
# Missing values in numeric columns only, because they are also common category names.
_NUMERIC_MISSING_TOKENS = tuple(
    convert_case(token.lower())
    for token in (*MISSING_TOKENS, "-", "--", "–", "—", "..", "none", "missing", "-nan")
    for convert_case in (str.lower, str.upper, str.title)
)

# Maps each decimal separator to its group separator. In the template, they are D and G.
_GROUP_SEPARATORS = frozendict({".": ",", ",": "."})
_NUMBER_TEMPLATE = (
    r"^[-+]?((\d+|[1-9]\d{0,2}([G '’]\d{3})+)(D\d*)?|D\d+)([eE][-+]?\d+)?$|^[-+]?(?i:inf|infinity)$"
)


class ParsedNumbers(NamedTuple):
    """The values of a column, with NaN for missing and non-numeric cells."""

    values: FloatArray
    is_non_numeric: BoolArray


class _NumberFormatMatches:
    """The cells of a column that are valid numbers under each decimal separator."""

    def __init__(self, column: Column) -> None:
        self.column = column = _normalize_digits(column)
        self.is_missing = _is_missing(column)
        self.masks: dict[str, BoolArray] = {}
        for decimal, group in _GROUP_SEPARATORS.items():
            pattern = _NUMBER_TEMPLATE.replace("G", group).replace("D", re.escape(decimal))
            self.masks[decimal] = to_numpy(pc.match_substring_regex(column, pattern), bool)
        self.is_numeric = bool(2 * (self.masks["."] | self.masks[","]).sum() >= (~self.is_missing).sum())

    def infer_separator(self) -> str | None:
        """Return the decimal separator that the most cells require, or None if no cell requires one."""
        counts = {
            decimal: int((self.masks[decimal] & ~self.masks[group]).sum())
            for decimal, group in _GROUP_SEPARATORS.items()
        }
        return max(counts, key=counts.__getitem__) if any(counts.values()) else None

    def find_separator(self, decimal: str) -> BoolArray:
        """Return a mask of the cells in which `decimal` occurs as a valid decimal separator."""
        return self.masks[decimal] & to_numpy(pc.match_substring(self.column, decimal), bool)

    def parse_values(self, decimal: str) -> ParsedNumbers:
        is_valid = self.masks[decimal]
        digits = self.column.take(from_numpy(np.flatnonzero(is_valid)))
        digits = pc.replace_substring_regex(digits, f"[{_GROUP_SEPARATORS[decimal]} '’]", "")
        values = np.full(len(is_valid), np.nan)
        values[is_valid] = to_numpy(pc.replace_substring(digits, decimal, "."), np.float64)
        return ParsedNumbers(values, ~is_valid & ~self.is_missing)


def parse_numbers(cells: Cells, names: Mapping[int, str], decimal: str | None) -> dict[int, ParsedNumbers]:
    """Parse the columns whose indices are the keys of `names`.

    An ambiguous cell such as `1,234` is resolved by the other cells of its column, then by the other
    columns, and last by the delimiter. If it remains ambiguous, this raises `InputError`.
    """
    if decimal is not None:
        require_choice("decimal", decimal, _GROUP_SEPARATORS)
    default = decimal or ("," if cells.delimiter == ";" else ".")
    alternative = _GROUP_SEPARATORS[default]
    parsed_numbers = {
        index: numbers
        for index in names
        if (numbers := _parse_ungrouped_numbers(cells.columns[index], default))
    }
    matches = {
        index: _NumberFormatMatches(cells.columns[index]) for index in names if index not in parsed_numbers
    }
    # If the alternative separator occurs, the parsed columns are evidence, and may be ambiguous themselves.
    if not decimal and any(
        match.is_numeric and match.find_separator(alternative).any() for match in matches.values()
    ):
        matches |= {index: _NumberFormatMatches(cells.columns[index]) for index in parsed_numbers}
    separators = {match.infer_separator() for match in matches.values() if match.is_numeric} - {None}
    table_separator = separators.pop() if len(separators) == 1 else None
    for index, match in matches.items():
        separator = decimal or match.infer_separator() or table_separator
        if not separator and match.is_numeric and (is_ambiguous := match.find_separator(alternative)).any():
            row_index = int(is_ambiguous.argmax())
            raise InputError(
                f"{cells.format_location(row_index)}, column {names[index]!r}: the {alternative!r} in "
                f"{match.column[row_index].as_py()!r} may be a decimal or a thousands separator; "
                "pass decimal='.' or decimal=','"
            )
        parsed_numbers[index] = match.parse_values(separator or default)
    return {index: parsed_numbers[index] for index in names}


def _parse_ungrouped_numbers(column: Column, decimal: str) -> ParsedNumbers | None:
    """Parse a column that has only missing values and ungrouped numbers, or return None."""
    if decimal == ",":
        if pc.any(pc.match_substring(column, ".")).as_py():
            return None
        column = pc.replace_substring(column, ",", ".")
    is_non_numeric = np.zeros(len(column), bool)
    with suppress(pa.ArrowInvalid):
        return ParsedNumbers(to_numpy(column, np.float64), is_non_numeric)
    with suppress(pa.ArrowInvalid):
        row_indices, values = np.flatnonzero(~_is_missing(column)), np.full(len(column), np.nan)
        values[row_indices] = to_numpy(column.take(from_numpy(row_indices)), np.float64)
        return ParsedNumbers(values, is_non_numeric)
    return None


def _is_missing(column: Column) -> BoolArray:
    return to_numpy(pc.is_in(column, create_string_array({*MISSING_TOKENS, *_NUMERIC_MISSING_TOKENS})), bool)


def _normalize_digits(column: Column) -> Column:
    """Convert full-width digits, no-break spaces and the minus sign U+2212 to ASCII."""
    if pc.all(pc.string_is_ascii(column), min_count=0).as_py():
        return column
    return create_string_array(
        unicodedata.normalize("NFKC", cell).replace("−", "-") for cell in column.to_pylist()
    )


def check_numeric_cells(
    cells: Cells, column_index: int, name: str, is_invalid: BoolArray, hint: str = ""
) -> None:
    """Raise `InputError` for the first cell of a numeric column that `is_invalid` selects."""
    if is_invalid.any():
        row_index, invalid_count = int(is_invalid.argmax()), int(is_invalid.sum())
        cell = cells.columns[column_index][row_index].as_py()
        cause = f"{cell!r:.60} is not a number" if cell else "the value is missing"
        total = f" ({invalid_count:,} invalid cells in this column)" if invalid_count > 1 else ""
        raise InputError(f"{cells.format_location(row_index)}, column {name!r}: {cause}{total}{hint}")
