"""The statistical type of each variable: declared by `variable_types`, or inferred from the column."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, cast, get_args

import numpy as np
import pandas
lazy from scipy.special import ndtri

from chordwood.errors import InputError, InputTypeError
from chordwood.learning.data.columns import Columns, ColumnType, normalize_label, resolve_name
from chordwood.utils.text import format_list
from chordwood.utils.typing import FloatArray
from chordwood.utils.validation import require_choice

type VariableType = Literal["continuous", "ordinal", "nominal"]

# A numeric column is ordinal if one tied value fills more than this fraction of it,
_MAX_TIED_FRACTION = 0.1
# or if ties hide more latent variance than this many times the sampling error 1/√n of a correlation.
_MAX_HIDDEN_VARIANCE = 0.5


def apply_declared_types(
    columns: Columns, variable_types: Any
) -> tuple[Columns, dict[Hashable, VariableType]]:
    """Recode the columns that `variable_types` names, and return their types."""
    if variable_types is None or (isinstance(variable_types, Mapping) and not variable_types):
        return columns, {}
    if not isinstance(variable_types, Mapping):
        raise InputTypeError(f"variable_types must map column names to types, not {variable_types!r:.60}")
    columns = Columns(columns.names, list(columns.types), dict(columns.levels), columns.values.copy("F"))
    declared_types = {}
    for name, declaration in variable_types.items():
        index = columns.names.index(resolve_name(name, columns.names, "variable_types"))
        if isinstance(declaration, str) or not isinstance(declaration, Iterable):
            choices = get_args(VariableType.__value__)
            declared_types[name] = require_choice(f"variable_types for {name!r}", declaration, choices)
            _apply_named_type(columns, index, declared_types[name])
        elif isinstance(declaration, set | frozenset):
            raise InputTypeError(f"variable_types for {name!r} is a set, which has no order; pass a list")
        else:
            declared_types[name] = "ordinal"
            _apply_level_order(columns, index, list(map(normalize_label, declaration)))
    return columns, cast(dict[Hashable, VariableType], declared_types)


def _get_labels(columns: Columns, index: int) -> tuple[list[Any], np.ndarray]:
    """Return a column's distinct labels, and each cell's index among them or -1."""
    codes, values = pandas.factorize(columns.values[:, index])
    levels = columns.levels.get(columns.names[index])
    return [value if levels is None else levels[int(value)] for value in values.tolist()], codes


def _apply_named_type(columns: Columns, index: int, variable_type: VariableType) -> None:
    name, column_type = columns.names[index], columns.types[index]
    labels, codes = _get_labels(columns, index)
    values: Any = None
    if variable_type == "nominal":
        if column_type is ColumnType.NUMERIC:
            values, columns.levels[name] = np.unique(labels, return_inverse=True)[1], tuple(sorted(labels))
        columns.types[index] = ColumnType.CATEGORICAL
    elif column_type is ColumnType.DATETIME:
        values, columns.types[index] = pandas.Series(labels).rank().to_numpy() - 1, ColumnType.ORDERED
        columns.levels[name] = tuple(sorted(labels))
    elif column_type is ColumnType.CATEGORICAL and len(labels) > 2:
        values = pandas.to_numeric(pandas.Series(labels, dtype=object), errors="coerce").to_numpy(np.float64)
        if np.isnan(values).any():
            raise InputError(
                f"column {name!r} has the unordered levels {format_list(labels)}, so it cannot be "
                f"{variable_type}; list its levels in order in variable_types"
            )
        columns.types[index] = ColumnType.NUMERIC
        del columns.levels[name]
    if values is not None:
        columns.values[:, index] = np.append(values, np.nan)[codes]


def _apply_level_order(columns: Columns, index: int, levels: list[Any]) -> None:
    name, (labels, codes) = columns.names[index], _get_labels(columns, index)
    ranks = {_get_match_key(level): rank for rank, level in enumerate(levels)}
    if len(ranks) < len(levels):
        raise InputError(f"variable_types for {name!r} repeats a level: {format_list(levels)}")
    if unlisted := [label for label in labels if _get_match_key(label) not in ranks]:
        raise InputError(
            f"column {name!r} has the values {format_list(unlisted)}, which variable_types does not list"
        )
    columns.values[:, index] = np.append([ranks[_get_match_key(label)] for label in labels], np.nan)[codes]
    columns.types[index], columns.levels[name] = ColumnType.ORDERED, tuple(levels)


def _get_match_key(label: Any) -> str:
    """Return the same text for 2, 2.0 and "2", since a command line supplies levels as text."""
    return str(label).removesuffix(".0")


def infer_variable_type(column_type: ColumnType, values: FloatArray) -> VariableType:
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    if column_type is not ColumnType.NUMERIC:
        return "ordinal" if column_type is ColumnType.ORDERED or len(counts) == 2 else "nominal"
    if counts.max(initial=1) == 1:
        return "continuous"
    fractions = counts / counts.sum()
    densities = np.exp(-(ndtri(np.cumsum(fractions)[:-1]) ** 2) / 2) / np.sqrt(2 * np.pi)
    hidden_variance = 1 - (np.diff(densities, prepend=0, append=0) ** 2 / fractions).sum()
    is_coarse = (
        fractions.max() > _MAX_TIED_FRACTION or hidden_variance * np.sqrt(counts.sum()) > _MAX_HIDDEN_VARIANCE
    )
    return "ordinal" if is_coarse else "continuous"
