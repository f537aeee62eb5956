"""Conversion of a frame or an array to one float matrix with a type for each column."""

import difflib
import enum
import os
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas

from chordwood.errors import InputError, InputTypeError
from chordwood.utils.text import format_list
from chordwood.utils.typing import BoolArray, FloatArray

# Text columns of numbers with at most this many distinct values are category codes.
MAX_CODED_LEVELS = 5
# A text column is a mistyped numeric one if it has this many fractional numbers per non-numeric value.
_FRACTIONS_PER_TYPO = 10


class ColumnType(enum.Enum):
    NUMERIC = enum.auto()
    ORDERED = enum.auto()
    CATEGORICAL = enum.auto()
    DATETIME = enum.auto()


class Columns(NamedTuple):
    """Named columns.

    Attributes:
        levels: The labels of each column that is not numeric.
        values: Numbers, or indices into `levels`. A missing cell is NaN.
    """

    names: list[Hashable]
    types: list[ColumnType]
    levels: dict[Hashable, tuple[Hashable, ...]]
    values: FloatArray

    def has_type(self, column_type: ColumnType) -> BoolArray:
        return np.array([item is column_type for item in self.types], np.bool_)

    def select_names(self, mask: BoolArray) -> list[Hashable]:
        return [self.names[index] for index in np.flatnonzero(mask)]


def as_frame(data: Any) -> pandas.DataFrame:
    """Convert a table to a pandas frame with distinct column names."""
    if isinstance(data, str | os.PathLike):
        raise InputTypeError(f"data must be a table, not a path; use learn(read_table({os.fspath(data)!r}))")
    if hasattr(data, "to_pandas"):
        data = data.to_pandas()
    try:
        frame = data if isinstance(data, pandas.DataFrame) else pandas.DataFrame(data, copy=False)
    except (TypeError, ValueError) as error:
        raise InputTypeError(
            f"data must be a pandas or Polars frame, a 2-D array or a Covariance ({error})"
        ) from None
    if frame.columns.has_duplicates:
        duplicates = frame.columns[frame.columns.duplicated()].unique().tolist()
        raise InputError(f"duplicate column name {format_list(duplicates)}; rename the columns")
    return frame


def resolve_name(name: Any, names: Collection[Hashable], parameter: str) -> Hashable:
    """Return `name` if it is in `names`, or raise an error that suggests the closest match."""
    if isinstance(name, Hashable) and name in names:
        return name
    names_by_text = {str(candidate): candidate for candidate in names}
    matches = difflib.get_close_matches(str(name), names_by_text, 1)
    hint = (
        f"did you mean {names_by_text[matches[0]]!r}?" if matches else f"the columns are {format_list(names)}"
    )
    raise InputError(f"{parameter} names {name!r}, which is not a variable; {hint}")


def resolve_names(argument: Any, names: Sequence[Hashable], parameter: str) -> list[Hashable]:
    """Return the distinct columns in `argument`, which is one name or several."""
    if argument is None:
        return []
    is_single = isinstance(argument, str) or not isinstance(argument, Iterable)
    return list(
        dict.fromkeys(
            resolve_name(name, names, parameter) for name in ([argument] if is_single else argument)
        )
    )


def has_label_column(frame: pandas.DataFrame) -> bool:
    """Return whether the first column holds row labels or row numbers."""
    if frame.shape[1] < 2:
        return False
    column_type, _, values = _encode_column(frame.iloc[:, 0])
    observed = values[~np.isnan(values)]
    if len(observed) < 3 or len(pandas.unique(observed)) < len(observed):
        return False
    if column_type is not ColumnType.NUMERIC:
        return 2 * len(observed) > len(values)
    if frame.columns[0] in ("", "Unnamed: 0"):
        return bool((observed == np.rint(observed)).all())
    if len(observed) <= MAX_CODED_LEVELS or not _is_integer_range(observed):
        return False
    # Row numbers may be permuted by sorting, but in a table of ranks every column is such a permutation.
    second_type, _, second_values = _encode_column(frame.iloc[:, 1])
    return second_type is not ColumnType.NUMERIC or not _is_integer_range(second_values)


def _is_integer_range(values: FloatArray) -> bool:
    values = np.sort(values)
    return bool(values[0] == np.rint(values[0]) and (np.diff(values) == 1).all())


def encode_columns(frame: pandas.DataFrame) -> Columns:
    """Convert each column to floats. The result may share the frame's memory."""
    names = frame.columns.tolist()
    if all(dtype.kind in "fiu" for dtype in set(frame.dtypes)):
        return Columns(names, [ColumnType.NUMERIC] * len(names), {}, frame.astype(np.float64).to_numpy())
    columns = Columns(names, [], {}, np.empty(frame.shape, order="F"))
    for index, (name, column) in enumerate(frame.items()):
        column_type, levels, columns.values[:, index] = _encode_column(column)
        columns.types.append(column_type)
        if column_type is not ColumnType.NUMERIC:
            columns.levels[name] = levels
    return columns


def normalize_label(label: Any) -> Any:
    """Strip whitespace from text. Blank text is a missing value."""
    return (label.strip() or None) if isinstance(label, str) else label


def _encode_column(column: pandas.Series) -> tuple[ColumnType, tuple[Hashable, ...], FloatArray]:
    if column.dtype.kind in "fiu":
        return ColumnType.NUMERIC, (), column.to_numpy(np.float64, na_value=np.nan)
    if column.dtype.kind == "c":
        raise InputError(f"column {column.name!r} has the complex dtype {column.dtype}; pass real numbers")
    try:
        codes, uniques = pandas.factorize(column)
    except TypeError, NotImplementedError:
        raise InputError(f"the cells of column {column.name!r} must be scalar values") from None
    labels = pandas.Series(list(map(normalize_label, uniques)), dtype=object)
    may_hold_numbers = column.dtype.kind in "OUS" and not isinstance(column.dtype, pandas.CategoricalDtype)
    if may_hold_numbers and pandas.api.types.infer_dtype(labels) != "boolean":
        numbers = pandas.to_numeric(labels, errors="coerce").to_numpy(np.float64)
        non_numeric = labels[np.isnan(numbers) & labels.notna()].tolist()
        has_text = any(isinstance(label, str) for label in labels)
        if not non_numeric and (len(labels) > MAX_CODED_LEVELS or not has_text):
            return ColumnType.NUMERIC, (), np.append(numbers, np.nan)[codes]
        if 0 < _FRACTIONS_PER_TYPO * len(non_numeric) <= np.count_nonzero(numbers > np.floor(numbers)):
            raise InputError(
                f"column {column.name!r} is numeric except for {format_list(non_numeric, 3)}; "
                "correct those cells or leave them empty"
            )
    level_indices, levels = pandas.factorize(labels)
    is_ordered = getattr(column.dtype, "ordered", False)
    if is_ordered or len(levels) == 2:
        # The sign of a two-level variable must not depend on the order of the rows.
        categories = list(map(normalize_label, column.dtype.categories)) if is_ordered else None
        sorted_levels = sorted(levels, key=str if categories is None else categories.index)
        ranks = pandas.Index(sorted_levels, dtype=object).get_indexer(levels)
        level_indices, levels = np.append(ranks, -1)[level_indices], sorted_levels
    values = np.append(np.where(level_indices < 0, np.nan, level_indices), np.nan)[codes]
    column_type = ColumnType.ORDERED if is_ordered else ColumnType.CATEGORICAL
    return ColumnType.DATETIME if column.dtype.kind in "mM" else column_type, tuple(levels), values
