"""Maximum cardinality search (Tarjan and Yannakakis, 1984) and its applications, all in O(n + m) time.

The predecessors of a vertex are its neighbors that are visited before it. A graph is chordal if and only
if the predecessors of each vertex form a clique.
"""

from typing import NamedTuple

import numpy as np

from chordwood.graph.components import compute_component_labels
from chordwood.graph.topology import Adjacency, Topology, build_adjacency, get_arcs
from chordwood.graph.traversal import compute_distances
from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.jit.intrinsics import assume_nonnegative_index, prefetch
from chordwood.utils.typing import NO_INDEX, BoolArray, IntArray

# The columns of the per-vertex search state.
_RANK, _PREDECESSOR_COUNT, _LAST_PREDECESSOR = range(3)


class SearchOrder(NamedTuple):
    """The vertices in visiting order, and three arrays indexed by vertex. `rank` inverts `order`."""

    order: IntArray
    rank: IntArray
    predecessor_count: IntArray
    last_predecessor: IntArray


class _BucketQueue(NamedTuple):
    """Bucket c is a linked stack of `(vertex, next entry)`, for the vertices that had c visited neighbors."""

    heads: IntArray
    entries: IntArray


def compute_search_order(topology: Topology) -> SearchOrder:
    """Repeatedly visit a vertex with the most visited neighbors."""
    vertex_count = topology.vertex_count
    order = np.empty(vertex_count, np.int32)
    states = np.full((vertex_count, 3), [NO_INDEX, 0, NO_INDEX], np.int32)
    entries = np.empty((vertex_count + topology.edge_count, 2), np.int32)
    queue = _BucketQueue(np.full(vertex_count + 1, NO_INDEX, np.int32), entries)
    _visit_vertices(topology.get_cached_value(build_adjacency), order, states, queue)
    return SearchOrder(order, *states.T.copy())


@jit_inline
def _push_vertex(queue: _BucketQueue, bucket: int, entry_index: int, vertex: int) -> None:
    queue.entries[entry_index, 0], queue.entries[entry_index, 1] = vertex, queue.heads[bucket]
    queue.heads[bucket] = entry_index


@jit_kernel
def _visit_vertices(arcs: Adjacency, order: IntArray, states: IntArray, queue: _BucketQueue) -> None:
    # Cache misses dominate on large graphs, so the state of a vertex is contiguous and deletion is lazy:
    # a stale entry stays in its bucket and is skipped when popped.
    for vertex in range(len(order) - 1, -1, -1):
        _push_vertex(queue, 0, vertex, vertex)
    max_bucket, entry_count, rank, operation_count = 0, len(order), 0, 0
    while rank < len(order):
        while queue.heads[max_bucket] == NO_INDEX:
            max_bucket -= 1
        entry = queue.entries[queue.heads[max_bucket]]
        vertex, queue.heads[max_bucket] = entry[0], entry[1]
        if states[vertex, _RANK] != NO_INDEX:
            continue
        order[rank], states[vertex, _RANK] = vertex, rank
        for arc in get_arcs(arcs, vertex):
            neighbor = assume_nonnegative_index(arcs.neighbors[assume_nonnegative_index(arc)])
            prefetch(arcs.neighbors, arcs.indptr[neighbor])
            state = states[neighbor]
            if state[_RANK] == NO_INDEX and state[_LAST_PREDECESSOR] != vertex:
                state[_PREDECESSOR_COUNT], state[_LAST_PREDECESSOR] = state[_PREDECESSOR_COUNT] + 1, vertex
                _push_vertex(
                    queue, assume_nonnegative_index(state[_PREDECESSOR_COUNT]), entry_count, neighbor
                )
                entry_count += 1
        operation_count = _poll_vertex(arcs, vertex, operation_count)
        max_bucket, rank = max_bucket + 1, rank + 1


@jit_inline
def _poll_vertex(arcs: Adjacency, vertex: int, operation_count: int) -> int:
    return poll_interrupt(operation_count, 1 + arcs.indptr[vertex + 1] - arcs.indptr[vertex])


def find_violating_vertex(topology: Topology) -> int:
    """Return the first visited vertex whose predecessors are not a clique, or NO_INDEX."""
    search, arcs = topology.get_cached_value(compute_search_order), topology.get_cached_value(build_adjacency)
    all_vertices, marks = np.ones(topology.vertex_count, np.bool_), np.full_like(search.rank, NO_INDEX)
    return _find_missing_chord(arcs, search.rank, search.last_predecessor, all_vertices, marks)[0]


@jit_kernel
def _find_missing_chord(
    arcs: Adjacency, rank: IntArray, parent: IntArray, is_candidate: BoolArray, marks: IntArray
) -> tuple[int, int]:
    """Return (v, u) for the earliest v with an earlier candidate neighbor u not adjacent to parent[v]."""
    violating_vertex, witness, operation_count = NO_INDEX, NO_INDEX, 0
    for u in range(len(rank)):
        operation_count = _poll_vertex(arcs, u, operation_count)
        if not is_candidate[u]:
            continue
        marks[u] = u
        for arc in get_arcs(arcs, u):
            marks[arcs.neighbors[arc]] = u
        for arc in get_arcs(arcs, u):
            v = arcs.neighbors[arc]
            if rank[v] <= rank[u] or parent[v] == NO_INDEX or marks[parent[v]] == u:
                continue
            if violating_vertex == NO_INDEX or rank[v] < rank[violating_vertex]:
                violating_vertex, witness = v, u
    return violating_vertex, witness


def find_chordless_cycle(topology: Topology) -> list[int]:
    """Return a chordless cycle of a non-chordal graph, through its first violating vertex v.

    The vertices visited before v induce a chordal graph. So such a cycle passes from a neighbor of v through
    one component of the non-neighbors, and returns to a second neighbor that is not adjacent to the first.
    """
    search, arcs = topology.get_cached_value(compute_search_order), topology.get_cached_value(build_adjacency)
    violating_vertex, endpoints = topology.get_cached_value(find_violating_vertex), topology.endpoints
    is_visited = search.rank < search.rank[violating_vertex]
    is_adjacent = np.zeros(topology.vertex_count, np.bool_)
    is_adjacent[arcs.neighbors[arcs.indptr[violating_vertex] : arcs.indptr[violating_vertex + 1]]] = True
    neighbors, non_neighbors = is_visited & is_adjacent, is_visited & ~is_adjacent
    subgraph = Topology(topology.vertex_count, endpoints[non_neighbors[endpoints].all(axis=1)])
    labels = compute_component_labels(subgraph)

    # The boundary of a component is a clique if and only if its last vertex is adjacent to the others.
    max_rank = np.full_like(search.rank, NO_INDEX)
    for tails, heads in endpoints.T, endpoints.T[::-1]:
        is_boundary = non_neighbors[tails] & neighbors[heads]
        np.maximum.at(max_rank, labels[tails[is_boundary]], search.rank[heads[is_boundary]])
    targets = np.where(max_rank == NO_INDEX, NO_INDEX, search.order[max_rank])[labels]
    rank, marks = non_neighbors.astype(np.int32), np.full_like(search.rank, NO_INDEX)
    inner_vertex, source = _find_missing_chord(arcs, rank, targets, neighbors, marks)

    is_blocked = labels != labels[inner_vertex]
    is_blocked[targets[inner_vertex]] = False
    distances, parents = compute_distances(arcs, [source], is_blocked), np.empty_like(search.rank)
    for tails, heads in endpoints.T, endpoints.T[::-1]:
        on_shortest_path = distances[tails] + 1 == distances[heads]
        parents[heads[on_shortest_path]] = tails[on_shortest_path]
    cycle = [violating_vertex, targets.item(inner_vertex)]
    while cycle[-1] != source:
        cycle.append(parents.item(cycle[-1]))
    return cycle


def build_clique_tree(topology: Topology) -> tuple[IntArray, IntArray, IntArray]:
    """Return the `offsets`, `members` and `parents` of a chordal graph's `CliqueTree`.

    A clique continues while each vertex has one more predecessor than the previous one (Blair and Peyton).
    """
    search, arcs = topology.get_cached_value(compute_search_order), topology.get_cached_value(build_adjacency)
    predecessor_counts = search.predecessor_count[search.order]
    starts_clique = np.diff(predecessor_counts, prepend=0) <= 0
    ends_clique, clique_by_rank = np.roll(starts_clique, -1), np.cumsum(starts_clique) - 1
    parent_vertices = search.last_predecessor[search.order[starts_clique]]
    parents = np.where(parent_vertices == NO_INDEX, NO_INDEX, clique_by_rank[search.rank[parent_vertices]])
    offsets = np.concatenate([[0], np.cumsum(predecessor_counts[ends_clique] + 1)])
    cursors = np.full(topology.vertex_count, NO_INDEX, np.int64)
    cursors[search.order[ends_clique]] = offsets[:-1]
    clique_vertices = np.empty(offsets[-1], np.int64)
    _fill_cliques(arcs, search.rank, cursors, np.full_like(search.rank, NO_INDEX), clique_vertices)
    return offsets, clique_vertices, parents


@jit_kernel
def _fill_cliques(arcs: Adjacency, rank: IntArray, cursors: IntArray, marks: IntArray, out: IntArray) -> None:
    # A clique consists of its representative, the last vertex visited, and that vertex's predecessors.
    operation_count = 0
    for vertex in range(len(rank)):
        _append_to_clique(vertex, vertex, cursors, marks, out)
        for arc in get_arcs(arcs, vertex):
            if rank[arcs.neighbors[arc]] > rank[vertex]:
                _append_to_clique(assume_nonnegative_index(arcs.neighbors[arc]), vertex, cursors, marks, out)
        operation_count = _poll_vertex(arcs, vertex, operation_count)


@jit_callee
def _append_to_clique(
    representative: int, vertex: int, cursors: IntArray, marks: IntArray, out: IntArray
) -> None:
    if cursors[representative] != NO_INDEX and marks[representative] != vertex:
        out[cursors[representative]] = marks[representative] = vertex
        cursors[representative] += 1
