"""The unweighted structure of a graph, and the representations derived from it."""

from typing import NamedTuple

import numpy as np

from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.utils.caching import CachedProperties
from chordwood.utils.typing import NO_INDEX, BoolArray, IntArray


class Topology(CachedProperties):
    """An undirected multigraph on `range(vertex_count)`, shared by graphs that differ only in weights."""

    def __init__(self, vertex_count: int, endpoints: IntArray) -> None:
        self.vertex_count = vertex_count
        self.edge_count = len(endpoints)
        self.endpoints: IntArray = np.ascontiguousarray(endpoints, np.int32)
        self._last_selection: tuple[BoolArray, Topology] | None = None

    def select_edges(self, edge_mask: BoolArray) -> Topology:
        """Return the spanning subgraph with the edges in `edge_mask`. The latest result is cached."""
        selection = self._last_selection
        if selection is None or not np.array_equal(selection[0], edge_mask):
            selection = edge_mask, Topology(self.vertex_count, self.endpoints[edge_mask])
            self._last_selection = selection
        return selection[1]


class Adjacency(NamedTuple):
    """CSR adjacency with two arcs per edge. The arcs from v are `range(indptr[v], indptr[v + 1])`."""

    indptr: IntArray
    neighbors: IntArray
    edge_ids: IntArray


@jit_inline
def get_arcs(arcs: Adjacency, vertex: int) -> range:
    return range(arcs.indptr[vertex], arcs.indptr[vertex + 1])


def build_adjacency(topology: Topology) -> Adjacency:
    """Group the arcs by tail vertex, in edge order within each group."""
    arc_count = 2 * topology.edge_count
    indptr = np.zeros(topology.vertex_count + 1, np.int32)
    arcs = Adjacency(indptr, np.empty(arc_count, np.int32), np.empty(arc_count, np.int32))
    _sort_arcs_by_tail(topology.endpoints, arcs)
    return arcs


@jit_kernel
def _sort_arcs_by_tail(endpoints: IntArray, arcs: Adjacency) -> None:
    indptr = arcs.indptr
    for edge in range(len(endpoints)):
        indptr[endpoints[edge, 0]] += 1
        indptr[endpoints[edge, 1]] += 1
    for vertex in range(1, len(indptr)):
        indptr[vertex] += indptr[vertex - 1]
    for edge in range(len(endpoints) - 1, -1, -1):
        for side in range(2):
            tail = endpoints[edge, side]
            arc = indptr[tail] - 1
            indptr[tail] = arc
            arcs.neighbors[arc] = endpoints[edge, 1 - side]
            arcs.edge_ids[arc] = edge


def find_non_loop_edges(topology: Topology) -> BoolArray | None:
    """Return a mask of the edges that are not self-loops, or None if there is no self-loop."""
    edge_mask = topology.endpoints[:, 0] != topology.endpoints[:, 1]
    return None if edge_mask.all() else edge_mask


def count_non_isolated_vertices(topology: Topology) -> int:
    has_edge = np.zeros(topology.vertex_count, np.bool_)
    has_edge[topology.endpoints] = True
    return int(np.count_nonzero(has_edge))


def compute_pair_keys(endpoints: IntArray, vertex_count: int) -> IntArray:
    """Encode each unordered pair of vertices as one integer."""
    u, v = endpoints.T
    return np.minimum(u, v).astype(np.int64) * vertex_count + np.maximum(u, v)


def has_parallel_edges(topology: Topology) -> bool:
    keys = np.sort(compute_pair_keys(topology.endpoints, topology.vertex_count))
    return bool((keys[1:] == keys[:-1]).any())


def build_edge_index_matrix(topology: Topology) -> IntArray:
    """Return an n × n array with the index of an edge between each pair of vertices, or NO_INDEX."""
    matrix = np.full((topology.vertex_count, topology.vertex_count), NO_INDEX, np.int32)
    _scatter_edge_indices(topology.endpoints, matrix)
    return matrix


@jit_kernel
def _scatter_edge_indices(endpoints: IntArray, matrix: IntArray) -> None:
    for edge in range(len(endpoints)):
        u, v = endpoints[edge, 0], endpoints[edge, 1]
        matrix[u, v] = matrix[v, u] = edge


def is_complete(topology: Topology) -> bool:
    """Return whether the graph is simple and complete."""
    vertex_count = topology.vertex_count
    return (
        topology.edge_count == vertex_count * (vertex_count - 1) // 2
        and np.count_nonzero(topology.get_cached_value(build_edge_index_matrix) == NO_INDEX) == vertex_count
    )
