"""Metropolis moves on decomposable graphs that target exp(inverse_temperature · score + edge_offset · edges).

A toggle adds or deletes one edge. A swap transfers a connected set of neighbors from one vertex to another.
A flip replaces an edge by the one that its common neighbors lack.

Any kernel can call `sweep_replica(pass_by_reference(replica))`. If it changes the model's data between
sweeps, it must call `clear_score_cache`; `totals.score`, which no move reads, is then stale.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from chordwood.chordal import bit_graph
from chordwood.core import streams
from chordwood.core.streams import Stream, draw_index, uniform
from chordwood.graph.components import count_components
from chordwood.graph.topology import Topology
from chordwood.jit import bitset
from chordwood.jit.bitset import BitSet, clear_lowest_bit, count_bits, get_lowest_bit
from chordwood.jit.decorators import jit_callee, jit_inline
from chordwood.jit.intrinsics import assume_nonnegative_index, bits_to_float, float_to_bits, prevent_inlining
from chordwood.learning.models import score_cache
from chordwood.learning.models.base import Model
from chordwood.learning.models.dispatch import compute_edge_delta
from chordwood.learning.models.score_cache import COST_NS, PROPOSAL_COUNT
from chordwood.learning.prior import GraphPrior
from chordwood.numeric.extended_float import get_binary_exponent
from chordwood.utils.typing import FloatArray, IntArray, UInt64Array

_TOTALS_DTYPE = np.dtype([("score", "f8"), ("edge_count", "i8"), ("component_count", "i8")], align=True)
_VERTICES_PER_ROW_SCAN = 5
# A larger component is proposed for a swap with probability this / its size.
_SWAP_SIZE_THRESHOLD = 2
# `bits_to_uniform` ignores the low 11 bits of a word, so they decide whether to propose a swap.
_LOW_BITS_RANGE = 1 << 11
_SEARCH_BASE_NS, _PAIR_NS, _FLIP_NS, _VERTEX_NS, _EDGE_NS, _COMPONENT_VERTEX_NS = 20, 16, 25, 4, 4, 3


class ProposalRates(NamedTuple):
    """The probability of a swap at a scanned edge or addable pair, and the flips per edge in a sweep."""

    edge_swap: float = 0.15
    pair_swap: float = 0.01
    flip: float = 0.5


class MoveContext(NamedTuple):
    """The state that all replicas on one thread share."""

    model: Model
    cache: score_cache.ScoreCache
    log_odds: FloatArray  # The prior of each pair: +inf if it is required, and -inf if it is forbidden.
    max_clique_size: int
    rates: ProposalRates
    singletons: UInt64Array  # The bit set of each vertex, followed by that of all vertices.
    endpoints: IntArray  # Scratch space for an edge list.
    width: bitset.WidthTag


class Replica(NamedTuple):
    """A graph, its record from `create_totals`, and the parameters of its target distribution."""

    graph: bit_graph.BitGraph
    totals: Any
    inverse_temperature: float
    edge_offset: float
    context: MoveContext


def create_move_context(model: Model, prior: GraphPrior, stream: Stream, rates: ProposalRates) -> MoveContext:
    vertex_count = len(prior.names)
    loops = bit_graph.create_bit_graph(vertex_count, np.column_stack([np.arange(vertex_count)] * 2)).adjacency
    return MoveContext(
        model.create_workspace(),
        score_cache.create_score_cache(vertex_count, model.max_cache_slots, stream),
        np.where(prior.required, np.inf, prior.log_odds),
        prior.max_clique_size,
        rates,
        np.vstack([loops, np.bitwise_or.reduce(loops)]),
        np.zeros((math.comb(vertex_count, 2), 2), np.int64),
        (0,) * loops.shape[1],
    )


def create_totals(vertex_count: int, edges: IntArray, score: float = 0.0) -> Any:
    """Return the record of `score`, `edge_count` and `component_count` that the moves update."""
    return np.array([(score, len(edges), count_components(Topology(vertex_count, edges)))], _TOTALS_DTYPE)[0]


@jit_inline
def sweep_replica(replica: Replica) -> None:
    """Scan the pairs of a fixed fraction of the vertices, chosen at random, and then propose flips."""
    cache, vertex_count = replica.context.cache, len(replica.graph.adjacency)
    start_ns = cache.counters[COST_NS]
    for _ in range(1 + vertex_count // _VERTICES_PER_ROW_SCAN):
        _scan_row(replica, draw_index(cache.stream, vertex_count))
    if replica.context.rates.flip:
        _propose_flips(replica)
    streams.record_work(cache.stream, cache.counters[COST_NS] - start_ns)


@jit_inline
def is_accepted(uniform_variate: float, log_ratio: float) -> bool:
    """Apply the Metropolis rule. A lower bound on the variate's logarithm rejects most proposals."""
    lower_bound = get_binary_exponent(uniform_variate) * math.log(2)
    return log_ratio > lower_bound and (log_ratio >= 0 or uniform_variate < math.exp(log_ratio))


@jit_inline
def _get_neighbors(replica: Replica, vertex: int) -> BitSet:
    return bitset.load_bitset(replica.graph.adjacency, vertex, replica.context.width)


@jit_inline
def get_singleton(replica: Replica, vertex: int) -> BitSet:
    return bitset.load_bitset(replica.context.singletons, vertex, replica.context.width)


@jit_inline
def _compute_score_delta(context: MoveContext, u: int, v: int, common_neighbors: BitSet) -> float:
    """Return the change in log posterior from adding uv, whose endpoints share `common_neighbors`.

    It is infinite if a constraint forbids or requires the edge, so the moves need not check constraints.
    """
    cache, u, v = context.cache, assume_nonnegative_index(u), assume_nonnegative_index(v)
    key = bitset.hash_bitset(common_neighbors) + cache.zobrist_keys[u] + cache.zobrist_keys[v]
    hash_table, slot = cache.hash_table, score_cache.get_slot(cache, key)
    if hash_table[slot] != key:
        set_size = count_bits(common_neighbors)
        for index in range(set_size):
            cache.vertices[index] = get_lowest_bit(common_neighbors)
            common_neighbors = clear_lowest_bit(common_neighbors)
        cache.vertices[set_size], cache.vertices[set_size + 1] = min(u, v), max(u, v)
        delta = context.log_odds[u, v] if set_size + 2 <= context.max_clique_size else -np.inf
        if not math.isinf(delta):
            delta += compute_edge_delta(context.model, cache, set_size)
        hash_table[slot], hash_table[slot + 1] = key, float_to_bits(delta)
    return bits_to_float(np.int64(hash_table[slot + 1]))


@jit_inline
def _find_component(replica: Replica, seeds: BitSet, subgraph: BitSet) -> tuple[BitSet, BitSet]:
    """Return the component of the lowest seed in `subgraph`, and the union of its neighborhoods."""
    component, reached_set = seeds ^ clear_lowest_bit(seeds), _get_neighbors(replica, get_lowest_bit(seeds))
    frontier = reached_set & subgraph
    while frontier:
        reached_set |= _get_neighbors(replica, get_lowest_bit(frontier))
        component |= frontier ^ clear_lowest_bit(frontier)
        frontier = reached_set & subgraph & ~component
    return component, reached_set


@jit_inline
def find_addable_vertices(replica: Replica, u: int, candidates: BitSet) -> BitSet:
    """Return the `candidates` at distance 2 from u that an edge from u can join without breaking chordality.

    Each component of the vertices at distance 2 is adjacent to a clique of u's neighbors. That clique
    separates it from u, so its addable vertices are those adjacent to the whole clique.
    """
    neighbors = pending_set = second_neighbors = _get_neighbors(replica, u)
    while pending_set:
        second_neighbors |= _get_neighbors(replica, get_lowest_bit(pending_set))
        pending_set = clear_lowest_bit(pending_set)
    second_neighbors &= ~(neighbors | get_singleton(replica, u))
    addable_set, seeds = neighbors ^ neighbors, second_neighbors & candidates
    while seeds:
        component, reached_set = _find_component(replica, seeds, second_neighbors)
        seeds &= ~component
        separator = reached_set & neighbors
        while separator:
            component &= _get_neighbors(replica, get_lowest_bit(separator))
            separator = clear_lowest_bit(separator)
        addable_set |= component
    visited_count = count_bits(second_neighbors | neighbors)
    replica.context.cache.counters[COST_NS] += _SEARCH_BASE_NS + _VERTEX_NS * visited_count
    return addable_set & candidates


@jit_inline
def _scan_row(replica: Replica, u: int) -> None:
    """Update, in order of v, each pair uv that is an edge or can become one."""
    cache, all_vertices = replica.context.cache, get_singleton(replica, len(replica.graph.adjacency))
    pending_set = all_vertices ^ get_singleton(replica, u)
    unreachable_set, are_components_stale = pending_set ^ pending_set, True
    while pending_set:
        if are_components_stale:
            unreachable_set ^= unreachable_set
            if replica.totals.component_count > 1:
                component = _find_component(replica, get_singleton(replica, u), all_vertices)[0]
                unreachable_set = all_vertices ^ component
                cache.counters[COST_NS] += _COMPONENT_VERTEX_NS * count_bits(component)
        candidates = find_addable_vertices(replica, u, pending_set)
        candidates |= (_get_neighbors(replica, u) | unreachable_set) & pending_set
        pair_count = 0
        while candidates:
            pair_count += 1
            if _update_pair(replica, u, get_lowest_bit(candidates)):
                break
            candidates = clear_lowest_bit(candidates)
        cache.counters[PROPOSAL_COUNT] += pair_count
        cache.counters[COST_NS] += _PAIR_NS * pair_count
        if not candidates:
            return
        pending_set &= bitset.mask_above_lowest_bit(candidates)
        # Only a move on a pair without common neighbors changes the components.
        v = get_lowest_bit(candidates)
        are_components_stale = not _get_neighbors(replica, u) & _get_neighbors(replica, v)


@jit_inline
def _update_pair(replica: Replica, u: int, v: int) -> bool:
    """Propose a toggle and, at random, swaps. Return whether the graph changed."""
    context, graph, totals = replica.context, replica.graph, replica.totals
    is_edge, has_changed = bit_graph.has_edge(graph, u, v), False
    word = streams.draw_random_bits(context.cache.stream)
    if not is_edge or bit_graph.find_common_neighbors(graph, u, v) < 2 or bit_graph.can_delete_edge(graph):
        common_neighbors, sign = (
            _get_neighbors(replica, u) & _get_neighbors(replica, v),
            -1.0 if is_edge else 1.0,
        )
        delta = sign * _compute_score_delta(context, u, v, common_neighbors)
        log_ratio = replica.inverse_temperature * delta + sign * replica.edge_offset
        if is_accepted(streams.bits_to_uniform(word), log_ratio):
            bit_graph.toggle_edge(graph, u, v)
            totals.score += delta
            totals.edge_count += int(sign)
            totals.component_count -= 0 if common_neighbors else int(sign)
            is_edge, has_changed = not is_edge, True
    swap_rate = context.rates.edge_swap if is_edge else context.rates.pair_swap
    if np.int64(word) & (_LOW_BITS_RANGE - 1) < _LOW_BITS_RANGE * swap_rate:
        has_changed |= _propose_swaps(replica, u, v)
    return has_changed


@jit_callee
def _propose_swaps(replica: Replica, u: int, v: int) -> bool:
    """Propose to transfer each component of the vertices adjacent to exactly one of u and v to the other.

    This preserves chordality, the common neighbors, those components and the edge count.
    """
    prevent_inlining()
    context, cache, has_changed = replica.context, replica.context.cache, False
    u_neighbors, v_neighbors = _get_neighbors(replica, u), _get_neighbors(replica, v)
    exclusive_neighbors = (u_neighbors ^ v_neighbors) & ~(
        get_singleton(replica, u) | get_singleton(replica, v)
    )
    cache.counters[COST_NS] += _SEARCH_BASE_NS + _PAIR_NS * count_bits(exclusive_neighbors)
    while exclusive_neighbors:
        component = _find_component(replica, exclusive_neighbors, exclusive_neighbors)[0]
        exclusive_neighbors ^= component
        set_size = count_bits(component)
        if set_size > _SWAP_SIZE_THRESHOLD and draw_index(cache.stream, set_size) >= _SWAP_SIZE_THRESHOLD:
            continue
        cache.counters[PROPOSAL_COUNT] += 1
        source, target = (u, v) if component & u_neighbors else (v, u)
        delta, pending_set, visited_set = 0.0, component, u_neighbors & v_neighbors
        while pending_set:
            vertex = _select_max_cardinality_vertex(replica, pending_set, visited_set)
            clique = _get_neighbors(replica, vertex) & visited_set
            added_delta = _compute_score_delta(context, target, vertex, clique)
            delta += added_delta - _compute_score_delta(context, source, vertex, clique)
            visited_set |= get_singleton(replica, vertex)
            pending_set ^= get_singleton(replica, vertex)
        if is_accepted(uniform(cache.stream), replica.inverse_temperature * delta):
            replica.totals.score += delta
            has_changed = True
            while component:
                bit_graph.toggle_edge(replica.graph, source, get_lowest_bit(component))
                bit_graph.toggle_edge(replica.graph, target, get_lowest_bit(component))
                component = clear_lowest_bit(component)
    return has_changed


@jit_inline
def _select_max_cardinality_vertex(replica: Replica, candidates: BitSet, visited_set: BitSet) -> int:
    """Return the next vertex of a maximum cardinality search. Its visited neighbors form a clique."""
    max_key = 0
    while candidates:
        vertex, candidates = get_lowest_bit(candidates), clear_lowest_bit(candidates)
        max_key = max(max_key, count_bits(_get_neighbors(replica, vertex) & visited_set) << 16 | vertex)
    return max_key & 0xFFFF


@jit_inline
def _propose_flips(replica: Replica) -> None:
    """For uniform edges xy whose common neighbors lack exactly one edge uv, propose to replace xy by uv."""
    context, cache, endpoints = replica.context, replica.context.cache, replica.context.endpoints
    edge_count = bit_graph.list_edges(replica.graph, endpoints)
    flip_count = int(context.rates.flip * edge_count + uniform(cache.stream))
    cache.counters[PROPOSAL_COUNT] += flip_count
    cache.counters[COST_NS] += _FLIP_NS * flip_count + _EDGE_NS * edge_count
    for _ in range(flip_count):
        edge = assume_nonnegative_index(draw_index(cache.stream, edge_count))
        x, y = endpoints[edge, 0], endpoints[edge, 1]
        common_neighbors = pending_set = _get_neighbors(replica, x) & _get_neighbors(replica, y)
        missing_count = u = v = 0
        while pending_set and missing_count < 2:
            vertex, pending_set = get_lowest_bit(pending_set), clear_lowest_bit(pending_set)
            non_neighbors = pending_set & ~_get_neighbors(replica, vertex)
            if non_neighbors:
                missing_count += count_bits(non_neighbors)
                u, v = vertex, get_lowest_bit(non_neighbors)
        if missing_count == 1:
            new_common = common_neighbors ^ get_singleton(replica, u) ^ get_singleton(replica, v)
            new_common |= get_singleton(replica, x) | get_singleton(replica, y)
            delta = _compute_score_delta(context, u, v, new_common)
            delta -= _compute_score_delta(context, x, y, common_neighbors)
            if is_accepted(uniform(cache.stream), replica.inverse_temperature * delta):
                bit_graph.toggle_edge(replica.graph, x, y)
                bit_graph.toggle_edge(replica.graph, u, v)
                endpoints[edge, 0], endpoints[edge, 1] = u, v
                replica.totals.score += delta
