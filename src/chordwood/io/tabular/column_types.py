"""Type inference and conversion for the columns of a data table."""

import re
import unicodedata
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chordwood.errors import DataWarning, emit_warning
from chordwood.io.labels import unescape_formula
from chordwood.io.tabular.arrow import Column
from chordwood.io.tabular.cells import Cells
from chordwood.io.tabular.numbers import MISSING_TOKENS, ParsedNumbers, check_numeric_cells
from chordwood.io.tabular.rows import is_number
from chordwood.utils.typing import FloatArray

# Spelling variants are merged only in columns with at most this many distinct values.
_MAX_CATEGORY_COUNT = 50
_CASE_INSENSITIVE_CODES = ("no", "y", "n", "m", "f", "ja", "si", "sí", "non", "nee", "on", "off", "ok")
# Values with a unit are categories, such as doses, up to this many distinct values.
_MAX_UNIT_LEVELS = 5
# Integers mixed with codes such as `3+` are categories up to this many distinct integers.
_MAX_ORDINAL_LEVELS = 10
_UNIT_PREVIEW_ROW_COUNT = 20
_NUMBER_WITH_UNIT = r"^(?P<prefix>[$€£¥]?) ?(?P<number>[-+−]?[\d.,]*\d) ?(?P<suffix>[%$€£¥°]|°?\pL{0,3})$"


def strip_unit(column: Column) -> Column:
    """Remove a unit that all values share, as in `12.5%` or `$3`, unless the values are categorical."""
    preview = [cell for cell in column[:_UNIT_PREVIEW_ROW_COUNT].to_pylist() if cell not in MISSING_TOKENS]
    if not preview or is_number(preview[0]) or not any(map(str.isdigit, preview[0])):
        return column
    groups = pc.extract_regex(column, _NUMBER_WITH_UNIT)
    prefix, number, suffix = (pc.struct_field(groups, name) for name in ("prefix", "number", "suffix"))
    unit_count = pc.count_distinct(pc.binary_join_element_wise(prefix, suffix, "")).as_py()
    if unit_count > 1 or pc.count_distinct(number).as_py() <= _MAX_UNIT_LEVELS:
        return column
    return pc.coalesce(number, column)


def convert_column(cells: Cells, index: int, name: str, numbers: ParsedNumbers | None) -> Any:
    """Return a column as integers, floats, booleans or strings. `numbers=None` disables type inference."""
    column = cells.columns[index]
    if numbers is None or _is_categorical(column, numbers):
        return _convert_strings(column, name, infer_categories=numbers is not None)
    hint = f"; correct the cell, leave it empty if it is missing, or pass text={name!r} to keep strings"
    check_numeric_cells(cells, index, name, numbers.is_non_numeric, hint)
    values = numbers.values
    return values.astype(np.int64) if (np.abs(values) < 2**53).all() and _is_integral(values) else values


def _is_categorical(column: Column, numbers: ParsedNumbers) -> bool:
    """Return whether the non-numeric cells are categories or names, and not errors in a numeric column."""
    if not numbers.is_non_numeric.any():
        return False
    values = numbers.values[~np.isnan(numbers.values)]
    if len(values) < numbers.is_non_numeric.sum():
        return True
    # Ordinal levels such as 0, 1, 2 and 3+.
    token_counts = Counter(column.filter(pa.array(numbers.is_non_numeric)).to_pylist())
    is_ordinal = all(count > 1 and re.search(r"\d", token) for token, count in token_counts.items())
    return is_ordinal and len(np.unique(values)) <= _MAX_ORDINAL_LEVELS and _is_integral(values)


def _is_integral(values: FloatArray) -> bool:
    return bool((values == np.rint(values)).all())


def _convert_strings(column: Column, name: str, infer_categories: bool) -> Any:
    """Return strings with missing values. `infer_categories` detects booleans and spelling variants."""
    levels, counts = pc.value_counts(column).flatten()
    strings = [None if level in MISSING_TOKENS else unescape_formula(level) for level in levels.to_pylist()]
    if infer_categories and all(str(string).lower() in ("true", "false") for string in strings):
        return pc.equal(pc.utf8_lower(column), "true").to_numpy(zero_copy_only=False)
    if infer_categories and len(strings) <= _MAX_CATEGORY_COUNT:
        frequency_order = np.argsort(-counts.to_numpy(), kind="stable")
        if replacements := _map_spelling_variants([strings[index] for index in frequency_order]):
            changes = ", ".join(f"{variant!r} as {level!r}" for variant, level in replacements.items())
            message = f"column {name!r}: read {changes}; pass text={name!r} to keep them distinct"
            emit_warning(DataWarning(message))
        strings = [replacements.get(string, string) for string in strings]
    return pa.array(strings, pa.string()).take(pc.index_in(column, levels)).to_pandas()


def _map_spelling_variants(levels_by_frequency: list[str | None]) -> dict[str | None, str]:
    """Map `Yes` and `YES.` to the more frequent `yes`. Case-sensitive codes, such as `Aa`, stay distinct."""
    groups = defaultdict(list)
    for level in filter(None, levels_by_frequency):
        groups[unicodedata.normalize("NFKC", level).casefold().removesuffix(".")].append(level)
    return {
        variant: canonical_spelling
        for key, (canonical_spelling, *variants) in groups.items()
        if len(groups) > 1 and (key in _CASE_INSENSITIVE_CODES or (len(set(key)) > 2 and key[0].isalpha()))
        for variant in variants
    }
