"""Detection and conversion of adjacency matrices in delimited text and worksheets."""

from collections import Counter

import numpy as np

from chordwood.errors import InputError
from chordwood.graph.from_matrix import convert_matrix
from chordwood.graph.graph import Graph
from chordwood.io.labels import parse_labels, unescape_formula
from chordwood.io.tabular.cells import Cells, is_empty
from chordwood.io.tabular.numbers import DecimalSeparator, check_numeric_cells, parse_numbers
from chordwood.io.tabular.rows import Row, is_number

# A numeric square with at most this many rows could also be an edge list.
_MAX_AMBIGUOUS_ROW_COUNT = 4


def try_convert_matrix(cells: Cells, weighted: bool, decimal: DecimalSeparator | None) -> Graph | None:
    """Return the graph of an adjacency matrix, or None if `cells` is not one."""
    if (detected_matrix := _detect_matrix(cells)) is None:
        return None
    entries, labels = detected_matrix
    matrix = np.empty((len(labels), len(labels)))
    is_blank = np.empty(matrix.shape, bool)
    for index, numbers in parse_numbers(entries, dict(enumerate(labels)), decimal).items():
        matrix[index], is_blank[index] = numbers.values, is_empty(entries.columns[index])
        is_blank[index, index] |= np.isnan(matrix[index, index]) and not numbers.is_non_numeric[index]
        check_numeric_cells(entries, index, labels[index], np.isnan(matrix[index]) & ~is_blank[index])
    # An empty cell takes the value of its transpose, so one triangle is sufficient.
    matrix[is_blank] = 0
    matrix[is_blank] = matrix.T[is_blank]
    return convert_matrix(matrix.T, parse_labels(list(map(unescape_formula, labels))), weighted=weighted)


def _detect_matrix(cells: Cells) -> tuple[Cells, Row] | None:
    """Return the entries and labels of a matrix with row and column labels, column labels or no labels."""
    height, width = len(cells), len(cells.columns)
    if height > 2 * width or min(height, width) < 2:
        return None
    first_row = cells.get_row(0)
    for label_index in 0, width - 1:
        if entries := _align_labeled_rows(cells, label_index):
            return entries, first_row[:label_index] + first_row[label_index + 1 :]
    if width < 3 or not all(is_number(cell) for row in cells.get_preview()[1:] for cell in row):
        return None
    if height == width and cells.has_row_numbers():
        # R names the columns of an unlabeled matrix V1, V2, ..., and its rows 1, 2, ...
        entries = cells.drop_column(0).slice_rows(1)
        labels = cells.columns[0][1:].to_pylist()
        if first_row[1:] == [f"V{label}" for label in labels] and _is_unambiguous_matrix(entries):
            return entries, labels
    if height == width and all(map(is_number, first_row)) and _is_unambiguous_matrix(cells):
        return cells, list(map(str, range(width)))
    if height == width + 1 and all(first_row) and _is_unambiguous_matrix(cells.slice_rows(1)):
        return cells.slice_rows(1), first_row
    return None


def _align_labeled_rows(cells: Cells, label_index: int) -> Cells | None:
    """Return the entries with rows in column order, if the column at `label_index` repeats the header."""
    column_labels, row_labels = cells.get_row(0), cells.columns[label_index][1:].to_pylist()
    corner = column_labels.pop(label_index)
    # In an edge list, the corner cell would be a vertex or a weight.
    if corner and (len(column_labels) < 2 or is_number(corner) or not is_number(cells.get_row(1)[1] or "0")):
        return None
    # An edge list under pandas' default column names 0, 1 and 2.
    if len(column_labels) < min(len(row_labels), 4) and cells.has_row_numbers():
        return None
    if set(column_labels) != set(row_labels):
        column_labels = [label.casefold() for label in column_labels]
        row_labels = [label.casefold() for label in row_labels]
    column_counts, row_counts = Counter(column_labels), Counter(row_labels)
    if column_counts != row_counts:
        if len(column_counts & row_counts) > 2:
            unmatched_labels = list(column_counts - row_counts | row_counts - column_counts)
            raise InputError(
                f"the rows and columns of the matrix have different labels: {unmatched_labels!r:.80}"
            )
        return None
    row_indices = {label: index for index, label in enumerate(row_labels, 1)}
    return cells.drop_column(label_index).take_rows(np.array([row_indices[label] for label in column_labels]))


def _is_unambiguous_matrix(square: Cells) -> bool:
    """Return whether a numeric square is large, or symmetric with a constant diagonal."""
    if len(square) > _MAX_AMBIGUOUS_ROW_COUNT:
        return True
    entries = np.array(square.get_preview())
    return bool((entries == entries.T).all()) and len(set(entries.diagonal())) == 1
