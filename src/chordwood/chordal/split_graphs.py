"""Uniform split graphs: a clique, an independent set, and any edges across the cut between them.

Above `MAX_UNCERTIFIED_VERTICES` this distribution, connected or not, is within total variation distance
2⁻⁵³ of the uniform one on chordal graphs. docs/chordal-method.md states the bound and its assumptions.
"""

import math
from typing import NamedTuple, override

import numpy as np

from chordwood.chordal.bit_graph import make_bit_mask
from chordwood.chordal.constraints import ChordalConstraints
from chordwood.chordal.limits import MAX_SPLIT_VERTICES, RECURSIVE_LIMIT
from chordwood.chordal.samples import select_row_layout
from chordwood.core.estimate import Guarantee
from chordwood.core.sampler import Sampler
from chordwood.core.streams import Stream, begin_draw, draw_index, draw_random_bits, record_work, uniform
from chordwood.errors import LimitError
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.jit.intrinsics import popcount
from chordwood.numeric.search import search_cumulative
from chordwood.utils.typing import FloatArray, IntArray, UInt64Array

MAX_UNCERTIFIED_VERTICES = 400
# A clique size farther than this from n/2 has less than 2⁻¹⁶⁰⁰ of the total weight.
_MAX_SIZE_DEVIATION = 40
_VERTEX_COST_NS = 20


def _compute_clique_size_weights(n: int) -> tuple[int, FloatArray]:
    """Return the least relevant clique size k, and log(C(n, k) 2^(k(n-k))) from it on, relative to n // 2."""
    mode = n // 2
    sizes = np.arange(max(0, mode - _MAX_SIZE_DEVIATION), min(n, mode + _MAX_SIZE_DEVIATION) + 1)
    log_ratios = np.log((n - sizes[:-1]) / sizes[1:]) + math.log(2) * (n - 2 * sizes[:-1] - 1)
    lower_tail, upper_tail = np.split(log_ratios, [mode - sizes[0]])
    return int(sizes[0]), np.concatenate([-np.cumsum(lower_tail[::-1])[::-1], [0], np.cumsum(upper_tail)])


def compute_log_split_count(n: int) -> float:
    """Return the logarithm of the number of ways to choose a clique and its cut edges on `n` vertices."""
    k = n // 2
    log_mode = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1) + k * (n - k) * math.log(2)
    return log_mode + float(np.logaddexp.reduce(_compute_clique_size_weights(n)[1]))


class _SplitProposal(NamedTuple):
    vertex_count: int
    connected: bool
    min_clique_size: int
    cumulative_weights: FloatArray


class _Partition(NamedTuple):
    """Two bit sets with 32 vertices per word, as in a sample row."""

    clique: UInt64Array
    independent_set: UInt64Array


class SplitSampler(Sampler):
    """Certified samples, in O(n²/32) operations each."""

    method = "split"
    guarantee = Guarantee.CERTIFIED

    def __init__(self, vertex_count: int, connected: bool) -> None:
        if vertex_count > MAX_SPLIT_VERTICES:
            raise LimitError(
                f"method='split' supports at most {MAX_SPLIT_VERTICES:,} vertices, not {vertex_count:,}; "
                f"max_treewidth=5 supports {RECURSIVE_LIMIT.max_vertex_counts[5]:,}"
            )
        self._layout = select_row_layout(ChordalConstraints(vertex_count, vertex_count, False))
        min_size, log_weights = _compute_clique_size_weights(vertex_count)
        with np.errstate(under="ignore"):
            self._proposal = _SplitProposal(vertex_count, connected, min_size, np.cumsum(np.exp(log_weights)))
        self.width, self.cost = self._layout.width, self._layout.width + _VERTEX_COST_NS * vertex_count

    @override
    def fill(self, buffer: IntArray, stats: IntArray, stream: Stream) -> None:
        partition = _Partition(*np.empty((2, self._layout.words_per_vertex), np.uint64))
        _fill_samples(self._proposal, partition, buffer, stream)


@jit_kernel
def _fill_samples(proposal: _SplitProposal, partition: _Partition, buffer: IntArray, stream: Stream) -> None:
    vertex_count = proposal.vertex_count
    for sample_index in range(len(buffer)):
        begin_draw(stream)
        adjacency, is_accepted = buffer[sample_index, 1:], False
        while not is_accepted:
            _sample_partition(proposal, partition, stream)
            buffer[sample_index, 0] = _sample_edges(vertex_count, partition, adjacency, stream)
            # A graph is proposed once for each of its split partitions.
            is_accepted = draw_index(stream, _count_partitions(vertex_count, partition, adjacency)) == 0
            if is_accepted and proposal.connected:
                is_accepted = not _has_isolated_vertex(vertex_count, partition, adjacency)


@jit_inline
def _sample_partition(proposal: _SplitProposal, partition: _Partition, stream: Stream) -> None:
    """Sample the clique size, then a uniform vertex set of that size."""
    cumulative_weights = proposal.cumulative_weights
    size_offset = search_cumulative(
        cumulative_weights, len(cumulative_weights), uniform(stream) * cumulative_weights[-1]
    )
    remaining_count = proposal.min_clique_size + size_offset
    for word in range(len(partition.clique)):
        partition.clique[word] = partition.independent_set[word] = 0
    for vertex in range(proposal.vertex_count):
        in_clique = draw_index(stream, proposal.vertex_count - vertex) < remaining_count
        partition.clique[vertex >> 5] |= np.uint64(in_clique) << np.uint64(vertex & 31)
        partition.independent_set[vertex >> 5] |= np.uint64(not in_clique) << np.uint64(vertex & 31)
        remaining_count -= in_clique


@jit_inline
def _contains_vertex(vertex_set: UInt64Array, vertex: int) -> bool:
    return vertex_set[vertex >> 5] & make_bit_mask(vertex & 31) != 0


@jit_inline
def _mask_higher_vertices(vertex: int) -> np.uint64:
    return ~np.uint64(1) << np.uint64(vertex & 31)


@jit_inline
def _sample_edges(vertex_count: int, partition: _Partition, adjacency: IntArray, stream: Stream) -> int:
    """Write the clique's edges, and each cut edge with probability 1/2. Return the edge count."""
    word_count, edge_count = len(partition.clique), 0
    for vertex in range(vertex_count):
        row = adjacency[vertex * word_count : (vertex + 1) * word_count]
        in_clique, mask = _contains_vertex(partition.clique, vertex), _mask_higher_vertices(vertex)
        clique_mask = -np.uint64(in_clique)
        complement = partition.independent_set if in_clique else partition.clique
        for word in range(vertex >> 5):
            row[word] = 0
        for word in range(vertex >> 5, word_count):
            bits = (partition.clique[word] & clique_mask | complement[word] & draw_random_bits(stream)) & mask
            row[word], mask = np.int64(bits) << 32 >> 32, ~np.uint64(0)
            edge_count += popcount(bits)
        record_work(stream, word_count)
    return edge_count


@jit_inline
def _count_cut_pairs(vertex: int, is_adjacent: bool, partition: _Partition, adjacency: IntArray) -> int:
    """Count the neighbors of `vertex` across the cut, or its non-neighbors unless `is_adjacent`, up to 2."""
    word_count, pair_count, mask = len(partition.clique), 0, _mask_higher_vertices(vertex)
    complement = partition.independent_set if _contains_vertex(partition.clique, vertex) else partition.clique
    for word in range(vertex >> 5, word_count):
        neighbors = np.uint64(adjacency[vertex * word_count + word])
        pair_count += popcount((neighbors if is_adjacent else ~neighbors) & complement[word] & mask)
        if pair_count >= 2:
            return 2
        mask = ~np.uint64(0)
    for u in range(vertex):
        if _contains_vertex(complement, u):
            pair_count += (adjacency[u * word_count + (vertex >> 5)] >> (vertex & 31)) & 1 == is_adjacent
        if pair_count == 2:
            break
    return pair_count


@jit_inline
def _count_partitions(vertex_count: int, partition: _Partition, adjacency: IntArray) -> int:
    """Count the partitions of the graph into a clique and an independent set.

    A cut edge constrains its endpoint in the clique, and a cut non-edge constrains its other endpoint. An
    unconstrained vertex can change sides, or swap with a vertex across the cut that has one constraint.
    """
    clique_free = clique_swappable = independent_free = independent_swappable = 0
    for vertex in range(vertex_count):
        in_clique = _contains_vertex(partition.clique, vertex)
        constraint_count = _count_cut_pairs(vertex, in_clique, partition, adjacency)
        if in_clique:
            clique_free += constraint_count == 0
            clique_swappable += constraint_count == 1
        else:
            independent_free += constraint_count == 0
            independent_swappable += constraint_count == 1
    return 1 + clique_free * (1 + independent_swappable) + independent_free * (1 + clique_swappable)


@jit_inline
def _has_isolated_vertex(vertex_count: int, partition: _Partition, adjacency: IntArray) -> bool:
    """Test the independent set. For n ≥ 2, a split graph without an isolated vertex there is connected."""
    for vertex in range(vertex_count):
        has_cut_edge = _count_cut_pairs(vertex, True, partition, adjacency) > 0
        if not has_cut_edge and not _contains_vertex(partition.clique, vertex):
            return True
    return False
