"""An edge order with a small frontier, independent of the order of the input.

The frontier is the set of vertices that have both processed and unprocessed edges. Vertices are ranked
greedily, each time the one that enlarges the frontier least, and the best of several attempts is kept. A
change to any constant here alters seeded output.
"""

from typing import NamedTuple

import numpy as np

from chordwood.core import streams
from chordwood.core.streams import Stream
from chordwood.graph.topology import (
    Adjacency,
    Topology,
    build_adjacency,
    compute_pair_keys,
    get_arcs,
    has_parallel_edges,
)
from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray, to_int64

MAX_WIDTH = 16
# The approximate growth of the number of states per unit of width, used only to compare orders.
_STATE_GROWTH = 3.0
_MIN_ATTEMPTS, _MAX_ATTEMPTS, _MAX_SEARCH_OPERATIONS = 2, 300, 30_000_000
# The search stops at this many states per ranked vertex, where it has cost a tenth of what the states will.
_STATES_PER_RANKED_VERTEX = 100
# At a vertex of high degree, only this many neighbors are scored.
_MAX_SCORED_ARCS = 64
# A candidate gains 1 for each frontier vertex that it removes, and less for each that it only helps remove.
_PARTIAL_GAIN = 0.4
# It loses 1 if it joins the frontier, plus a term that saturates with its number of unranked neighbors.
_DEGREE_PENALTY, _HALF_PENALTY_DEGREE = 0.1, 3
# Successive attempts cycle through increasing amounts of random noise in the priorities.
_NOISE_UNIT, _NOISE_PERIOD = 0.025, 5


class OrderSearch(NamedTuple):
    """A partial order of the vertices."""

    arcs: Adjacency
    rank: IntArray
    unranked_degree: IntArray  # The number of each vertex's neighbors that have no rank yet.
    cursor: IntArray  # The first arc of each frontier vertex that may lead to such a neighbor.
    gain: FloatArray  # The gain of ranking a candidate next, while it is being scored.
    frontier: IntArray


class VertexOrder(NamedTuple):
    """The rank of each vertex, and an estimate of the number of states under that order."""

    rank: IntArray
    state_count: float


@jit_inline
def _get_candidate_arcs(search: OrderSearch, vertex: int) -> range:
    arcs, cursor = search.arcs, search.cursor
    while search.rank[arcs.neighbors[cursor[vertex]]] != NO_INDEX:
        cursor[vertex] += 1
    return range(cursor[vertex], min(arcs.indptr[vertex + 1], cursor[vertex] + _MAX_SCORED_ARCS))


@jit_callee
def _select_next_vertex(search: OrderSearch, width: int, noise: float, stream: Stream) -> int:
    best_vertex, best_priority = NO_INDEX, -np.inf
    for vertex in search.frontier[:width]:
        degree = search.unranked_degree[vertex]
        for arc in _get_candidate_arcs(search, vertex):
            search.gain[search.arcs.neighbors[arc]] += 1.0 if degree == 1 else _PARTIAL_GAIN / degree
    for vertex in search.frontier[:width]:
        for arc in _get_candidate_arcs(search, vertex):
            candidate = search.arcs.neighbors[arc]
            if search.rank[candidate] == NO_INDEX and search.gain[candidate]:
                degree = search.unranked_degree[candidate]
                penalty = 1 + _DEGREE_PENALTY * degree / (degree + _HALF_PENALTY_DEGREE) if degree else 0
                priority = search.gain[candidate] - penalty + noise * streams.uniform(stream)
                if priority > best_priority:
                    best_vertex, best_priority = candidate, priority
            search.gain[candidate] = 0
        streams.record_work(stream, 4 * _MAX_SCORED_ARCS)
    return best_vertex


@jit_callee
def _rank_vertices(
    search: OrderSearch, seeds: IntArray, start: int, noise: float, max_states: float, stream: Stream
) -> float:
    """Return the estimated number of states, or infinity once it reaches `max_states`."""
    arcs, width, state_count, seed_index = search.arcs, 0, 0.0, 0
    for vertex in range(len(search.rank)):
        search.rank[vertex], search.cursor[vertex] = NO_INDEX, arcs.indptr[vertex]
        search.unranked_degree[vertex] = len(get_arcs(arcs, vertex))
    for rank in range(len(search.rank)):
        while search.rank[seeds[seed_index]] != NO_INDEX:
            seed_index += 1
        seed = seeds[seed_index] if rank else start
        vertex = _select_next_vertex(search, width, noise, stream) if width else seed
        search.rank[vertex], search.frontier[width] = rank, vertex
        for arc in get_arcs(arcs, vertex):
            search.unranked_degree[arcs.neighbors[arc]] -= 1
        peak_width, width = width + 1, 0
        for frontier_vertex in search.frontier[:peak_width]:
            search.frontier[width] = frontier_vertex
            width += search.unranked_degree[frontier_vertex] > 0
        layer_count = len(get_arcs(arcs, vertex)) - search.unranked_degree[vertex]
        state_count += layer_count * _STATE_GROWTH ** ((peak_width + width) / 2 - 1)
        if width == MAX_WIDTH or state_count >= max_states:
            return np.inf
    return state_count


@jit_kernel
def _run_attempts(
    search: OrderSearch, seeds: IntArray, attempt_count: int, best_rank: IntArray, stream: Stream
) -> float:
    streams.begin_draw(stream)
    min_states = np.inf
    for attempt in range(attempt_count):
        start = to_int64(seeds[streams.draw_index(stream, min(len(seeds), 1 + attempt * attempt))])
        noise = _NOISE_UNIT * (attempt % _NOISE_PERIOD) ** 2
        state_count = _rank_vertices(search, seeds, start, noise, min_states, stream)
        if state_count < min_states:
            min_states = state_count
            for vertex in range(len(best_rank)):
                best_rank[vertex] = search.rank[vertex]
        if _STATES_PER_RANKED_VERTEX * (attempt + 1) * len(seeds) > min_states:
            break
    return min_states


def _build_simple_adjacency(topology: Topology) -> Adjacency:
    if not topology.get_cached_value(has_parallel_edges):
        return topology.get_cached_value(build_adjacency)
    _, edge_ids = np.unique(compute_pair_keys(topology.endpoints, topology.vertex_count), return_index=True)
    return build_adjacency(Topology(topology.vertex_count, topology.endpoints[edge_ids]))


def compute_greedy_order(topology: Topology, attempt_count: int = 1) -> VertexOrder:
    """Return the best order of `attempt_count`. Its `state_count` is infinite if all reach MAX_WIDTH."""
    arcs = topology.get_cached_value(_build_simple_adjacency)
    rank, unranked_degree, cursor, best_rank = np.empty((4, topology.vertex_count), np.int32)
    gain, frontier = np.zeros(topology.vertex_count), np.empty(MAX_WIDTH + 1, np.int32)
    search = OrderSearch(arcs, rank, unranked_degree, cursor, gain, frontier)
    seeds, stream = np.argsort(np.diff(arcs.indptr), kind="stable"), streams.open_stream(streams.PILOT_KEY)
    state_count = _run_attempts(search, seeds, attempt_count, best_rank, stream)
    return VertexOrder(best_rank, state_count)


def search_best_order(topology: Topology) -> VertexOrder:
    """Make as many greedy attempts as the size of the graph allows."""
    extra_attempts = _MAX_SEARCH_OPERATIONS // (topology.vertex_count + topology.edge_count)
    return compute_greedy_order(topology, min(_MAX_ATTEMPTS, _MIN_ATTEMPTS + extra_attempts))
