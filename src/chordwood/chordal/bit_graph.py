"""Single-edge updates of a chordal graph whose adjacency matrix is stored as bit sets, in n²/8 bytes.

Let C be the common neighbors of u and v. Deleting uv preserves chordality if and only if C is a clique,
and adding it does if and only if C separates u from v. In both cases C ∪ {u, v} is the only maximal clique
that contains the edge, so a bound on the treewidth is a bound on |C|.
"""

from typing import NamedTuple

import numpy as np

from chordwood.jit.decorators import jit_callee, jit_inline
from chordwood.jit.intrinsics import assume_nonnegative_index, count_trailing_zeros, popcount
from chordwood.utils.typing import IntArray, UInt64Array


class BitGraph(NamedTuple):
    """A graph and the workspace of its chordality tests. A vertex set is a row of 64-bit words."""

    adjacency: UInt64Array  # Row v is the set of neighbors of v.
    common_neighbors: UInt64Array  # The result of the last `find_common_neighbors`.
    unvisited_vertices: UInt64Array  # The vertices that the breadth-first search may still enter.
    queue: IntArray


def create_bit_graph(vertex_count: int, endpoints: IntArray | None = None) -> BitGraph:
    """Create the graph with these `(m, 2)` endpoints, or with no edges."""
    word_count = max(1, -(-vertex_count // 64))
    adjacency = np.zeros((vertex_count, word_count), np.uint64)
    if endpoints is not None:
        tails, heads = np.concatenate([endpoints, endpoints[:, ::-1]]).T
        np.bitwise_or.at(adjacency, (tails, heads >> 6), np.uint64(1) << (heads & 63).astype(np.uint64))
    common_neighbors, unvisited_vertices = np.zeros(word_count, np.uint64), np.zeros(word_count, np.uint64)
    return BitGraph(adjacency, common_neighbors, unvisited_vertices, np.zeros(vertex_count, np.int64))


@jit_inline
def make_bit_mask(vertex: int) -> np.uint64:
    """Return the mask of `vertex` within word `vertex >> 6` of a set."""
    return np.uint64(1) << np.uint64(vertex & 63)


@jit_inline
def pop_lowest_bit(word_index: int, bits: np.uint64) -> tuple[int, np.uint64]:
    """Return the lowest vertex in the nonzero `bits` of word `word_index`, and the remaining bits."""
    return assume_nonnegative_index(64 * word_index + count_trailing_zeros(bits)), bits & (
        bits - np.uint64(1)
    )


@jit_inline
def has_edge(graph: BitGraph, u: int, v: int) -> bool:
    return (
        graph.adjacency[assume_nonnegative_index(u), assume_nonnegative_index(v >> 6)] & make_bit_mask(v) != 0
    )


@jit_inline
def toggle_edge(graph: BitGraph, u: int, v: int) -> None:
    """Add uv if it is absent and delete it otherwise, without testing chordality."""
    graph.adjacency[assume_nonnegative_index(u), assume_nonnegative_index(v >> 6)] ^= make_bit_mask(v)
    graph.adjacency[assume_nonnegative_index(v), assume_nonnegative_index(u >> 6)] ^= make_bit_mask(u)


@jit_inline
def find_common_neighbors(graph: BitGraph, u: int, v: int) -> int:
    """Fill `graph.common_neighbors` and return its size. If that is zero, uv is or would be a bridge."""
    u, v, neighbor_count = assume_nonnegative_index(u), assume_nonnegative_index(v), 0
    for word in range(len(graph.common_neighbors)):
        graph.common_neighbors[word] = graph.adjacency[u, word] & graph.adjacency[v, word]
        neighbor_count += popcount(graph.common_neighbors[word])
    return neighbor_count


@jit_callee
def can_delete_edge(graph: BitGraph) -> bool:
    """Return whether the result of `find_common_neighbors` is a clique, so that the edge can be deleted."""
    common_neighbors = graph.common_neighbors
    for word in range(len(common_neighbors)):
        bits = common_neighbors[word]
        while bits:
            vertex, bits = pop_lowest_bit(word, bits)
            if bits & ~graph.adjacency[vertex, word]:
                return False
            for higher_word in range(word + 1, len(common_neighbors)):
                if common_neighbors[higher_word] & ~graph.adjacency[vertex, higher_word]:
                    return False
    return True


@jit_callee
def can_add_edge(graph: BitGraph, u: int, v: int) -> bool:
    """Return whether adding the non-edge uv preserves chordality. Call `find_common_neighbors` first.

    Without a common neighbor this searches the entire component of u, so a caller that knows the graph to
    be connected should skip the call: the result is False.
    """
    # A shortest path that avoids the common neighbors closes a cycle with each of them, so its vertices
    # are adjacent to all of them.
    unvisited_vertices = graph.unvisited_vertices
    for word in range(len(unvisited_vertices)):
        unvisited_vertices[word] = ~np.uint64(0)
    for word in range(len(unvisited_vertices)):
        bits = graph.common_neighbors[word]
        while bits:
            vertex, bits = pop_lowest_bit(word, bits)
            for column in range(len(unvisited_vertices)):
                unvisited_vertices[column] &= graph.adjacency[vertex, column]
    return not _has_path(graph, u, v)


@jit_inline
def _has_path(graph: BitGraph, source: int, target: int) -> bool:
    unvisited_vertices, queue = graph.unvisited_vertices, graph.queue
    unvisited_vertices[assume_nonnegative_index(source >> 6)] &= ~make_bit_mask(source)
    queue[0], head, tail = source, 0, 1
    while head < tail:
        vertex = assume_nonnegative_index(queue[head])
        head += 1
        if has_edge(graph, vertex, target):
            return True
        for word in range(len(unvisited_vertices)):
            bits = graph.adjacency[vertex, word] & unvisited_vertices[word]
            unvisited_vertices[word] ^= bits
            while bits:
                queue[tail], bits = pop_lowest_bit(word, bits)
                tail += 1
    return False


@jit_callee
def list_edges(graph: BitGraph, endpoints: IntArray) -> int:
    """Write the edges (u, v) with u < v to `endpoints`, sorted, and return their number."""
    edge_count = 0
    for u in range(len(graph.adjacency)):
        for word in range(u >> 6, len(graph.common_neighbors)):
            bits = graph.adjacency[u, word]
            while bits:
                v, bits = pop_lowest_bit(word, bits)
                if v > u:
                    endpoints[edge_count, 0], endpoints[edge_count, 1] = u, v
                    edge_count += 1
    return edge_count
