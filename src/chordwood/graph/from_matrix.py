"""Conversion of adjacency matrices."""

from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array

from chordwood.errors import InputError
from chordwood.graph.graph import Graph, create_indexed_graph
from chordwood.graph.labels import Labels
from chordwood.utils.limits import check_graph_size

# Computed matrices, such as correlations, are symmetric only up to rounding error.
_SYMMETRY_TOLERANCE_ULPS = 4096
_MAX_SYMMETRY_TOLERANCE = 1e-5


def convert_matrix(matrix: Any, labels: Labels | None = None, *, weighted: bool = True) -> Graph:
    """Create one edge for each nonzero entry on or above the diagonal of a dense or sparse matrix."""
    shape: tuple[int, ...] = getattr(matrix, "shape", ())
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(
            f"an array is read as an adjacency matrix and must be square, not of shape {shape}; "
            "for an edge list use Graph(edges)"
        )
    if matrix.dtype.kind not in "fiub":
        raise InputError(f"an adjacency matrix must have a real dtype, not {matrix.dtype}")
    check_graph_size(shape[0])
    labels = range(shape[0]) if labels is None else labels
    epsilon = np.finfo(matrix.dtype if matrix.dtype.kind == "f" else float).eps
    tolerance = min(_SYMMETRY_TOLERANCE_ULPS * epsilon, _MAX_SYMMETRY_TOLERANCE)
    csr = csr_array(
        (matrix.filled(0) if isinstance(matrix, np.ma.MaskedArray) else matrix).astype(np.float64)
    )
    csr.sum_duplicates()
    csr.eliminate_zeros()
    if not weighted:
        csr.data[~np.isnan(csr.data)] = 1.0
    coo = csr.tocoo()
    if (is_invalid := ~((coo.data >= 0) & (coo.data < np.inf))).any():
        index = is_invalid.argmax()
        raise InputError(
            f"the entry ({labels[coo.row[index]]!r}, {labels[coo.col[index]]!r}) is {coo.data[index]}; "
            "weights must be finite and non-negative"
        )
    rows, columns = (abs(csr - csr.T) > tolerance * csr).nonzero()
    if len(rows):
        row, column = rows[0], columns[0]
        raise InputError(
            f"the matrix is not symmetric: ({labels[row]!r}, {labels[column]!r}) is {csr[row, column]}, "
            f"but ({labels[column]!r}, {labels[row]!r}) is {csr[column, row]}"
        )
    is_upper = coo.row <= coo.col
    endpoints = np.stack([coo.row[is_upper], coo.col[is_upper]], axis=1)
    return create_indexed_graph(endpoints, labels, coo.data[is_upper])
