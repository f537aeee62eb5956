"""Matrix Market, which stores a graph as its adjacency matrix."""

import io
from typing import IO

import numpy as np
lazy from scipy.io import mminfo, mmread

from chordwood.errors import InputError
from chordwood.graph.from_matrix import convert_matrix
from chordwood.graph.graph import Graph
from chordwood.io.files.input import decode_text, wrap_parser_errors
from chordwood.io.labels import number_vertices
from chordwood.io.tabular.writer import write_rows
from chordwood.utils.limits import check_graph_size

_PARSE_ERROR = "invalid Matrix Market file"


def read_matrix_market(data: bytes, weight: str | None) -> Graph:
    """Read a graph on `0..n-1`. In a symmetric file, repeated entries are parallel edges."""
    text = decode_text(data).strip().replace("\r\n", "\n").replace("\r", "\n") + "\n"
    if "\0" in text:
        raise InputError(f"{_PARSE_ERROR} (it contains a NUL character)")
    # Files from Network Repository start with a single percent sign.
    data = ("%%" + text.lstrip("%")).encode()
    with wrap_parser_errors(_PARSE_ERROR):
        row_count, column_count, entry_count, layout, field, symmetry = mminfo(io.BytesIO(data))
    if row_count != column_count or field == "complex" or symmetry not in ("general", "symmetric"):
        raise InputError(
            f"an adjacency matrix must be real and symmetric, "
            f"not {row_count} by {column_count}, {field}, {symmetry}"
        )
    check_graph_size(row_count, entry_count if symmetry == "symmetric" else entry_count // 2)
    if entry_count > len(data):
        raise InputError(
            f"the header declares {entry_count:,} entries, but the file is truncated at {len(data):,} bytes"
        )
    if entry_count == 0:
        return Graph([], vertices=row_count)
    with wrap_parser_errors(_PARSE_ERROR):
        matrix = mmread(io.BytesIO(data), spmatrix=False)
    if layout == "array" or symmetry == "general":
        return convert_matrix(matrix, weighted=weight is not None)
    # SciPy appends the transposed entries to those in the file.
    endpoints = np.sort(np.stack([matrix.col[:entry_count], matrix.row[:entry_count]], axis=1), axis=1)
    return Graph(endpoints, None if weight is None else matrix.data[:entry_count], vertices=row_count)


def write_matrix_market(graph: Graph, file: IO[bytes]) -> None:
    """Write the lower triangle, with one entry per edge. Labels are lost, with a warning."""
    try:
        weights = [graph.weights] if graph.is_weighted else []
    except InputError as error:
        raise InputError(
            f"Matrix Market cannot store log-weights, unlike .csv and .graphml: {error}"
        ) from None
    endpoints = number_vertices(graph.vertices, "Matrix Market", base=0)[0][graph.topology.endpoints] + 1
    file.write(f"%%MatrixMarket matrix coordinate {'real' if weights else 'pattern'} symmetric\n".encode())
    file.write(f"{graph.vertex_count} {graph.vertex_count} {graph.edge_count}\n".encode())
    write_rows(file, " ", [endpoints.max(axis=1), endpoints.min(axis=1), *weights])
