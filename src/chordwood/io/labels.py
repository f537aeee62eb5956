"""The representation of vertex labels and edge weights in files."""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from chordwood.errors import DataWarning, InputError, emit_warning
from chordwood.graph.graph import Graph
from chordwood.graph.labels import Labels
from chordwood.utils.typing import FloatArray, IntArray

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
# A cell that a spreadsheet would evaluate. Leading apostrophes match too, so that escaping is invertible.
_FORMULA = re.compile(r"'*[=+\-@\s]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def warn_data_loss(format_name: str, lost_data: str) -> None:
    message = f"{format_name} cannot store {lost_data}; use .csv or .graphml to preserve them"
    emit_warning(DataWarning(message))


def parse_labels(strings: Sequence[str]) -> Labels:
    """Return integers if every string is a canonical decimal integer, and otherwise the strings."""
    return tuple(map(int, strings)) if all(map(_INTEGER.fullmatch, strings)) else tuple(strings)


def escape_formula(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `text` as a formula."""
    return "'" + text if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def unescape_formula(cell: str) -> str:
    """Invert `escape_formula`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def check_label_round_trip(labels: Labels, strings: Sequence[str], format_name: str) -> None:
    """Warn if parsing `strings` does not reproduce `labels`, and raise `InputError` if two collide."""
    parsed_labels = parse_labels(strings)
    if parsed_labels == tuple(labels):
        return
    original_labels: dict[Hashable, Hashable] = {}
    for label, parsed_label in zip(labels, parsed_labels, strict=True):
        if original_labels.setdefault(parsed_label, label) is not label:
            raise InputError(
                f"the labels {original_labels[parsed_label]!r} and {label!r} "
                f"would be identical in {format_name}"
            )
    parsed_label, label = next(
        (parsed_label, label) for parsed_label, label in original_labels.items() if parsed_label != label
    )
    message = (
        f"{format_name} does not preserve every label: {label!r:.60} will be read as {parsed_label!r:.60}"
    )
    emit_warning(DataWarning(message))


def number_vertices(labels: Labels, format_name: str, base: int) -> tuple[IntArray, bool]:
    """Return zero-based vertex numbers for a format that has no labels and numbers vertices from `base`.

    A permutation of `0..n-1` or `1..n` is numbered by rank. Other labels are lost, with a warning,
    and the returned flag is False.
    """
    vertex_count = len(labels)
    if isinstance(labels, range) and labels.step == 1 and labels.start in (0, base):
        return np.arange(vertex_count), True
    if all(isinstance(label, int | np.integer) for label in labels):
        for start in 0, 1:
            if set(labels) == set(range(start, vertex_count + start)):
                if start > base:
                    warn_data_loss(format_name, "labels, so vertex 1 will be read as 0")
                return np.array(labels, np.int64) - start, True
    warn_data_loss(format_name, "labels, so the vertices are numbered in order")
    return np.arange(vertex_count), False


def get_weight_columns(graph: Graph) -> dict[str, FloatArray]:
    """Return no column, `weight` or, if a weight is outside the float64 range, `log_weight`."""
    try:
        return {"weight": graph.weights} if graph.is_weighted else {}
    except InputError:
        return {"log_weight": graph.log_weights}
