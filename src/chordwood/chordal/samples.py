"""The encoding of a sampled graph as one row of 32-bit words, and `ChordalSamples`, which decodes it.

A row holds the edge count, then the higher neighbors of each vertex in the smaller of two formats: one bit
set per vertex, or CSR (the end offset of each vertex's list, then the sorted lists). Both are canonical, so
equal graphs have equal rows and the edge order reveals nothing about how a graph was generated.
"""

from typing import NamedTuple, override

import numpy as np

from chordwood.chordal.bit_graph import pop_lowest_bit
from chordwood.chordal.constraints import ChordalConstraints
from chordwood.core.samples import Provenance, Samples
from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.jit.intrinsics import assume_nonnegative_index
from chordwood.utils.limits import check_result_size
from chordwood.utils.typing import IntArray


class RowLayout(NamedTuple):
    """The shape of a row of `width` words. `words_per_vertex` is 0 for the CSR format."""

    vertex_count: int
    edge_capacity: int
    words_per_vertex: int
    width: int


def select_row_layout(constraints: ChordalConstraints) -> RowLayout:
    vertex_count, word_count = constraints.vertex_count, -(-constraints.vertex_count // 32)
    capacity = constraints.max_edge_count if constraints.edge_count is None else constraints.edge_count
    if vertex_count * word_count <= vertex_count + capacity:
        return RowLayout(vertex_count, capacity, word_count, 1 + vertex_count * word_count)
    return RowLayout(vertex_count, capacity, 0, 1 + vertex_count + capacity)


class RowEncoder(NamedTuple):
    """One thread's buffer for the edges (u, v) of a graph, with u < v, and the workspace to sort them."""

    endpoints: IntArray
    lower_neighbors: IntArray
    indptr: IntArray
    words_per_vertex: int


def create_row_encoder(layout: RowLayout) -> RowEncoder:
    endpoints = np.empty((layout.edge_capacity, 2), np.int32)
    lower_neighbors = np.empty(0 if layout.words_per_vertex else layout.edge_capacity, np.int32)
    indptr = np.empty(layout.vertex_count + 1, np.int32)
    return RowEncoder(endpoints, lower_neighbors, indptr, layout.words_per_vertex)


@jit_callee
def encode_row(encoder: RowEncoder, edge_count: int, row: IntArray) -> None:
    """Encode the first `edge_count` edges of `encoder.endpoints`, which may be in any order."""
    for index in range(len(row)):
        row[index] = 0
    row[0] = edge_count
    if encoder.words_per_vertex:
        for edge in range(edge_count):
            u, v = encoder.endpoints[edge, 0], encoder.endpoints[edge, 1]
            row[assume_nonnegative_index(1 + u * encoder.words_per_vertex + (v >> 5))] |= 1 << (v & 31)
    else:
        _encode_csr(encoder, edge_count, row[1:])


@jit_inline
def _encode_csr(encoder: RowEncoder, edge_count: int, row: IntArray) -> None:
    """Apply two counting sorts: by the higher endpoint, then by the lower."""
    endpoints, indptr, vertex_count = encoder.endpoints, encoder.indptr, len(encoder.indptr) - 1
    for vertex in range(vertex_count + 1):
        indptr[vertex] = 0
    for edge in range(edge_count):
        row[assume_nonnegative_index(endpoints[edge, 0])] += 1
        indptr[assume_nonnegative_index(endpoints[edge, 1])] += 1
    offset = 0
    for vertex in range(vertex_count):
        indptr[vertex + 1] += indptr[vertex]
        row[vertex], offset = offset, offset + row[vertex]
    for edge in range(edge_count):
        v = assume_nonnegative_index(endpoints[edge, 1])
        indptr[v] -= 1
        encoder.lower_neighbors[assume_nonnegative_index(indptr[v])] = endpoints[edge, 0]
    for v in range(vertex_count):
        for index in range(indptr[v], indptr[v + 1]):
            u = assume_nonnegative_index(encoder.lower_neighbors[assume_nonnegative_index(index)])
            row[assume_nonnegative_index(vertex_count + row[u])] = v
            row[u] += 1


@jit_kernel
def _decode_rows(buffer: IntArray, vertex_count: int, words_per_vertex: int, endpoints: IntArray) -> None:
    edge = 0
    for sample_index in range(len(buffer)):
        row, start = buffer[sample_index, 1:], edge
        for u in range(vertex_count):
            for word in range(words_per_vertex):
                bits = np.uint64(np.uint32(row[u * words_per_vertex + word]))
                while bits:
                    bit_index, bits = pop_lowest_bit(0, bits)
                    endpoints[edge, 0], endpoints[edge, 1] = u, 32 * word + bit_index
                    edge += 1
            while not words_per_vertex and edge - start < row[u]:
                v = row[assume_nonnegative_index(vertex_count + edge - start)]
                endpoints[edge, 0], endpoints[edge, 1] = u, v
                edge += 1


class ChordalSamples(Samples):
    """Sampled chordal graphs on the vertices `0..n-1`. The edges (u, v) of each are sorted, with u < v."""

    def __init__(self, layout: RowLayout, buffer: IntArray, provenance: Provenance) -> None:
        super().__init__(range(layout.vertex_count), buffer, provenance)
        self._layout = layout

    @property
    @override
    def edge_counts(self) -> IntArray:
        return self._buffer[:, 0].astype(np.int64)

    @override
    def _unpack_endpoints(self) -> IntArray:
        edge_count = int(self.edge_counts.sum())
        check_result_size(8 * edge_count, "call this method on slices of the samples")
        endpoints = np.empty((edge_count, 2), np.int32)
        _decode_rows(self._buffer, self._layout.vertex_count, self._layout.words_per_vertex, endpoints)
        return endpoints
