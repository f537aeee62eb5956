"""The move of Sun and Bezáková (2020), corrected: detach a simplicial vertex and attach it to another clique.

The paper proposes a random vertex set, which is rarely a clique, and omits the Metropolis-Hastings ratio,
which biases the distribution from treewidth 2 on. Here a clique is extended by one common neighbor at a
time. In the graph without the vertex, let c_i be the number of candidates for vertex i + 1. A clique of size
s is proposed, in one of its s! orders, with probability 1/(c_0 ... c_{s-1}), so its importance weight is
β^s c_0 ... c_{s-1} / s!. The current clique is weighted in a uniformly random order.
"""

from typing import NamedTuple

import numpy as np

from chordwood.chordal import bit_graph
from chordwood.chordal.bit_graph import BitGraph
from chordwood.core.streams import Stream, draw_index, uniform
from chordwood.jit.decorators import jit_callee, jit_inline
from chordwood.jit.intrinsics import assume_nonnegative_index, popcount
from chordwood.utils.typing import IntArray, UInt64Array

# A product of this many candidate counts cannot overflow.
_FACTORS_PER_LOGARITHM = 32


class MoveContext(NamedTuple):
    """The parameters of a chain, and two buffers for the neighborhood of the simplicial vertex."""

    min_degree: int
    max_treewidth: int
    log_edge_weight: float
    keep_simplicial_count: bool
    current_clique: IntArray
    proposed_clique: IntArray


@jit_callee
def run_simplicial_step(graph: BitGraph, move: MoveContext, stream: Stream) -> None:
    """Take one step, which reads only the adjacency rows of the two cliques and their neighbors."""
    vertex = draw_index(stream, len(graph.adjacency))
    degree = bit_graph.find_common_neighbors(graph, vertex, vertex)
    if degree > move.max_treewidth or not bit_graph.can_delete_edge(graph):
        return
    current_clique = move.current_clique[:degree]
    proposed_clique = move.proposed_clique[: _propose_degree(degree, move, stream)]
    _shuffle_vertices(graph.common_neighbors, current_clique, stream)
    _toggle_edges(graph, vertex, current_clique)
    log_ratio = _compute_log_weight(graph, vertex, proposed_clique, True, stream)
    log_ratio -= _compute_log_weight(graph, vertex, current_clique, False, stream)
    log_ratio += move.log_edge_weight * (len(proposed_clique) - len(current_clique))
    is_accepted = log_ratio >= 0 or uniform(stream) < np.exp(log_ratio)
    if is_accepted and move.keep_simplicial_count:
        is_accepted = _count_simplicial_decrease(graph, proposed_clique) == _count_simplicial_decrease(
            graph, current_clique
        )
    _toggle_edges(graph, vertex, proposed_clique if is_accepted else current_clique)


@jit_inline
def _propose_degree(degree: int, move: MoveContext, stream: Stream) -> int:
    """Propose symmetrically: a uniform degree, or one within ±1, since dense graphs reject most degrees."""
    choice = draw_index(stream, 6)
    if choice >= 3:
        return move.min_degree + draw_index(stream, move.max_treewidth - move.min_degree + 1)
    return min(max(degree + choice - 1, move.min_degree), move.max_treewidth)


@jit_inline
def _shuffle_vertices(vertex_set: UInt64Array, out: IntArray, stream: Stream) -> None:
    """Write the elements of `vertex_set` to `out` in uniformly random order (inside-out Fisher-Yates)."""
    vertex_count = 0
    for word in range(len(vertex_set)):
        bits = vertex_set[word]
        while bits:
            index = draw_index(stream, vertex_count + 1)
            out[vertex_count] = out[index]
            out[index], bits = bit_graph.pop_lowest_bit(word, bits)
            vertex_count += 1


@jit_inline
def _toggle_edges(graph: BitGraph, vertex: int, clique: IntArray) -> None:
    for neighbor in clique:
        bit_graph.toggle_edge(graph, vertex, neighbor)


@jit_callee
def _compute_log_weight(
    graph: BitGraph, vertex: int, clique: IntArray, resample: bool, stream: Stream
) -> float:
    """Return log(c_0 ... c_{s-1} / s!), possibly -inf, along `clique`, which `resample` overwrites."""
    if len(clique) == 0:
        return 0.0
    candidate_count = len(graph.adjacency) - 1
    if resample:
        rank = draw_index(stream, candidate_count)
        clique[0] = rank + (rank >= vertex)
    log_weight, product, candidates = 0.0, float(candidate_count), graph.common_neighbors
    for index in range(1, len(clique)):
        row, candidate_count = graph.adjacency[assume_nonnegative_index(clique[index - 1])], 0
        for word in range(len(candidates)):
            candidates[word] = row[word] & candidates[word] if index > 1 else row[word]
            candidate_count += popcount(candidates[word])
        if candidate_count == 0:
            return -np.inf
        if resample:
            clique[index] = _select_vertex(candidates, draw_index(stream, candidate_count))
        product *= candidate_count / (index + 1)
        if index % _FACTORS_PER_LOGARITHM == 0:
            log_weight, product = log_weight + np.log(product), 1.0
    return log_weight + np.log(product)


@jit_inline
def _select_vertex(vertex_set: UInt64Array, rank: int) -> int:
    """Return the element of `vertex_set` that has `rank` smaller elements."""
    word = 0
    while rank >= popcount(vertex_set[word]):
        rank -= popcount(vertex_set[word])
        word += 1
    bits = vertex_set[word]
    for _ in range(rank):
        bits = bit_graph.pop_lowest_bit(word, bits)[1]
    return bit_graph.pop_lowest_bit(word, bits)[0]


@jit_callee
def _count_simplicial_decrease(graph: BitGraph, clique: IntArray) -> int:
    """Count the vertices that a new vertex on `clique` makes non-simplicial: those with another neighbor."""
    decrease = 0
    for vertex in clique:
        degree = bit_graph.find_common_neighbors(graph, vertex, vertex)
        decrease += degree >= len(clique) and bit_graph.can_delete_edge(graph)
    return decrease
