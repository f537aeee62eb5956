"""The rules that find the endpoint and weight columns of an edge table from its column names."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from chordwood.errors import InputError
from chordwood.graph.labels import index_labels

# All names are in the form that `normalize_name` returns, and in order of precedence.
LOG_WEIGHT_NAME = "logweight"
WEIGHT_NAMES = ("weight", LOG_WEIGHT_NAME, "weights", "edgeweight", "w", "wt", "value", "strength")
_STANDARD_ENDPOINT_NAMES = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("u", "v"),
    ("node1", "node2"),
)
_ENDPOINT_NAMES = (
    *_STANDARD_ENDPOINT_NAMES,
    *(("src", "dest"), ("src", "tgt"), ("src", "target"), ("source", "destination"), ("source", "dest")),
    *(("origin", "destination"), ("start", "end"), ("tail", "head"), ("parent", "child"), ("i", "j")),
    *(("sender", "receiver"), ("sender", "recipient"), ("ego", "alter"), ("quelle", "ziel"), ("von", "nach")),
)
_ENDPOINT_SUFFIX = re.compile(r"(?<=..)(node|vertex)?(id|name|label)?$")
_SAMPLE_NAME = "sample"
_ROW_INDEX_NAMES = ("", "unnamed0")
_IDENTIFIER_NAMES = (*_ROW_INDEX_NAMES, "id", "index", "edgeid", _SAMPLE_NAME)


class EdgeColumns(NamedTuple):
    """The column indices of an edge table."""

    source: int
    target: int
    weight: int | None = None
    is_log_weight: bool = False


def normalize_name(name: Hashable) -> str:
    """Return a column or attribute name without case, whitespace or punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def get_weight_names(weight: Hashable | None) -> tuple[str, ...]:
    """Return the normalized names that the argument `weight` selects, in order of precedence."""
    return () if weight is None else WEIGHT_NAMES if weight == "weight" else (normalize_name(weight),)


def find_endpoint_columns(names: Sequence[Hashable]) -> tuple[int, int] | None:
    """Return the indices of the source and target columns, if `names` has a recognized pair."""
    keys = [normalize_name(name) for name in names]
    for candidates in keys, [_ENDPOINT_SUFFIX.sub("", key, count=1) for key in keys]:
        for source, target in _ENDPOINT_NAMES:
            if source in candidates and target in candidates:
                return candidates.index(source), candidates.index(target)
    return None


def select_edge_columns(
    names: Sequence[Hashable], weight: Hashable | None, is_numeric: Callable[[int], bool]
) -> EdgeColumns:
    """Select the columns by name. Without recognized names, the endpoints are the first two columns.

    Raises `InputError` if there is no weight column and `is_numeric(index)` holds for an unused column.
    """
    keys = [normalize_name(name) for name in names]
    endpoints = find_endpoint_columns(names) or ()
    matches = (keys.index(key) for key in get_weight_names(weight) if key in keys)
    weight_index = next((index for index in matches if index not in endpoints), None)
    if weight_index is None and weight not in (None, "weight"):
        raise InputError(f"weight={weight!r} matches no column; the columns are {names!r:.200}")
    unused_indices = [
        index for index in range(len(names)) if index != weight_index and index not in endpoints
    ]
    if not endpoints:
        if len(unused_indices) > 2:  # A weight column is not an endpoint, even if weight=None.
            unused_indices = [
                index for index in unused_indices if keys[index] not in (*_ROW_INDEX_NAMES, "weight")
            ]
        if len(unused_indices) < 2:
            raise InputError(f"an edge table requires two vertex columns, but the columns are {names!r:.200}")
        endpoints, unused_indices = (unused_indices[0], unused_indices[1]), unused_indices[2:]
    if weight_index is not None:
        return EdgeColumns(*endpoints, weight_index, keys[weight_index] == LOG_WEIGHT_NAME)
    for index in unused_indices:
        if weight is not None and keys[index] not in _IDENTIFIER_NAMES and is_numeric(index):
            raise InputError(
                f"column {names[index]!r} is numeric and may contain weights; "
                f"pass weight={names[index]!r} to use it, or weight=None to ignore it"
            )
    return EdgeColumns(*endpoints)


def match_standard_columns(
    names: Sequence[Hashable], weight: Hashable | None, is_numeric: Callable[[int], bool]
) -> EdgeColumns | None:
    """Select the columns without aliases, or return None if `select_edge_columns` must decide.

    Data frames try this first, because they often have attribute columns that an alias would match.
    """
    *keys, weight_key = (name.strip().lower() if isinstance(name, str) else name for name in (*names, weight))
    indices = index_labels(keys)
    is_log_weight = weight == "weight" and weight not in indices and "log_weight" in indices
    weight_index = None if weight is None else indices.get("log_weight" if is_log_weight else weight_key)
    pairs = ([indices[key] for key in pair] for pair in _STANDARD_ENDPOINT_NAMES if {*pair} <= indices.keys())
    endpoints = next(pairs, [index for index in range(len(names)) if index != weight_index][:2])
    unused_indices = [index for index in range(len(names)) if index not in endpoints]
    lacks_weight = weight is not None and weight_index is None
    is_unresolved = lacks_weight and (
        weight != "weight" or (len(unused_indices) == 1 and is_numeric(*unused_indices))
    )
    if len(endpoints) < 2 or is_unresolved:
        return None
    return EdgeColumns(endpoints[0], endpoints[1], weight_index, is_log_weight)


def check_single_sample(names: Sequence[Hashable], count_distinct: Callable[[int], int]) -> None:
    """Raise `InputError` if `count_distinct(index)` exceeds 1 for a column named `sample`."""
    for index, name in enumerate(names):
        if normalize_name(name) == _SAMPLE_NAME and (sample_count := count_distinct(index)) > 1:
            raise InputError(
                f"the table contains {sample_count:,} samples, not one graph; "
                "write one file per sample with -o g{i}.csv"
            )
