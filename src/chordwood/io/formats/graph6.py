"""graph6: one simple graph per line, with six bits of its adjacency matrix per character.

NumPy packs the bits, because NetworkX runs a Python loop over all pairs of vertices.
"""

from typing import IO

import numpy as np

from chordwood.errors import InputError, LimitError
from chordwood.graph.graph import Graph
from chordwood.io.files.input import decode_text
from chordwood.io.labels import number_vertices, warn_data_loss
from chordwood.utils.limits import check_graph_size

MAX_VERTICES = 50_000
_HEADER = ">>graph6<<"
_ASCII_OFFSET = 63
# The largest six-bit digit. As a prefix, it marks a vertex count of several digits.
_MAX_DIGIT = 63


def check_graph6_size(vertex_count: int) -> None:
    """Raise `LimitError` if `vertex_count` exceeds the limit, since the line length is quadratic in it."""
    if vertex_count > MAX_VERTICES:
        raise LimitError(
            f"graph6 is limited to {MAX_VERTICES:,} vertices, not {vertex_count:,}; use .csv or .gr"
        )


def _count_matrix_digits(vertex_count: int) -> int:
    return (vertex_count * (vertex_count - 1) // 2 + 5) // 6


def read_graph6(data: bytes) -> Graph:
    """Read one graph, with the vertices `0..n-1`."""
    lines = decode_text(data).lstrip().removeprefix(_HEADER).split()
    if len(lines) != 1:
        raise InputError(f"expected one graph6 graph, found {len(lines):,}; store one graph per file")
    digits = np.frombuffer(lines[0].encode(), np.uint8) - np.uint8(_ASCII_OFFSET)
    if digits.max() > _MAX_DIGIT:
        raise InputError(
            f"character {(digits > _MAX_DIGIT).argmax() + 1} is not valid graph6; sparse6 is not supported"
        )
    start, stop = (0, 1) if digits[0] < _MAX_DIGIT else (1, 4) if digits[1:2].sum() < _MAX_DIGIT else (2, 8)
    vertex_count = sum(digit << 6 * index for index, digit in enumerate(digits[start:stop].tolist()[::-1]))
    check_graph6_size(vertex_count)
    if len(digits) != (expected_length := stop + _count_matrix_digits(vertex_count)):
        raise InputError(
            f"a graph6 graph on {vertex_count} vertices has {expected_length} characters, not {len(digits)}"
        )
    matrix_digits = digits[stop:]
    check_graph_size(vertex_count, int(np.bitwise_count(matrix_digits).sum()))
    nonzero_indices = np.flatnonzero(matrix_digits)
    digit_indices, bit_indices = np.unpackbits(matrix_digits[nonzero_indices, None], axis=1)[:, 2:].nonzero()
    pair_indices = 6 * nonzero_indices[digit_indices] + bit_indices
    column_offsets = np.cumsum(np.arange(vertex_count + 1)) - np.arange(vertex_count + 1)
    pair_indices = pair_indices[pair_indices < column_offsets[-1]]
    columns = np.searchsorted(column_offsets, pair_indices, side="right") - 1
    return Graph(np.stack([pair_indices - column_offsets[columns], columns], axis=1), vertices=vertex_count)


def write_graph6(graph: Graph, file: IO[bytes]) -> None:
    """Write one line. Labels, weights, self-loops and parallel edges are lost, with a warning."""
    vertex_count = graph.vertex_count
    check_graph6_size(vertex_count)
    endpoints = number_vertices(graph.vertices, "graph6", base=0)[0][graph.topology.endpoints]
    rows, columns = endpoints.min(axis=1), endpoints.max(axis=1)
    pair_indices = (columns * (columns - 1) // 2 + rows)[rows < columns]
    digits = np.zeros(_count_matrix_digits(vertex_count), np.uint8)
    np.bitwise_or.at(digits, pair_indices // 6, (32 >> pair_indices % 6).astype(np.uint8))
    if graph.is_weighted:
        warn_data_loss("graph6", "weights")
    if np.bitwise_count(digits).sum() < len(endpoints):
        warn_data_loss("graph6", "self-loops or parallel edges")
    count_digits = [vertex_count]
    if vertex_count >= _MAX_DIGIT:
        count_digits = [_MAX_DIGIT, *(vertex_count >> shift & _MAX_DIGIT for shift in (12, 6, 0))]
    digits += _ASCII_OFFSET
    file.write(bytes(digit + _ASCII_OFFSET for digit in count_digits) + digits.tobytes() + b"\n")
