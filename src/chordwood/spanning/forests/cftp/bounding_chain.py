"""Dai's bounding updates (Algorithms 2, 4 and 5) for the swap chain.

The forest of every coupled chain contains all lower edges and only upper edges. Where Dai refers to a
neighbor j of i, this module refers to an edge at i, so that parallel edges need not be merged.
"""

from typing import NamedTuple

import numpy as np

from chordwood.graph.graph import Graph
from chordwood.graph.topology import Adjacency, build_adjacency, get_arcs
from chordwood.jit.decorators import jit_callee, jit_inline
from chordwood.spanning.dynamic.parent_pointer import (
    PointerForest,
    contains_edge,
    create_pointer_forest,
    cut_edge,
    find_first_path_edge,
)
from chordwood.spanning.forests.mcmc.swap import SwapMove, link_move_edge
from chordwood.spanning.reduction import copy_log_weights
from chordwood.utils.typing import NO_INDEX, BoolArray, FloatArray, IntArray, to_int64


class Bounds(NamedTuple):
    """The graph, the lower and upper bounds on the edge set, and the workspace of a breadth-first search."""

    endpoints: IntArray
    log_weights: FloatArray
    arcs: Adjacency
    lower_forest: PointerForest
    upper_mask: BoolArray
    is_visited: BoolArray
    queue: IntArray


def create_bounds(graph: Graph) -> Bounds:
    """Return the trivial bounds, in which no edge is lower and every edge is upper."""
    endpoints, arcs = graph.topology.endpoints, graph.topology.get_cached_value(build_adjacency)
    lower_forest, upper_mask = create_pointer_forest(graph.vertex_count), np.ones(graph.edge_count, np.bool_)
    is_visited, queue = np.zeros(graph.vertex_count, np.bool_), np.empty(graph.vertex_count, np.int32)
    return Bounds(endpoints, copy_log_weights(graph), arcs, lower_forest, upper_mask, is_visited, queue)


@jit_inline
def _set_upper_edge(bounds: Bounds, edge: int, is_upper: bool) -> int:
    """Return the change in the number of upper edges."""
    change = int(is_upper) - int(bounds.upper_mask[edge])
    bounds.upper_mask[edge] = is_upper
    return change


@jit_inline
def _remove_swappable_edges(bounds: Bounds, tail: int, log_threshold: float) -> int:
    """Remove the lower edges at `tail` that some chain may swap out (Dai's D). Return the change."""
    change = 0
    for arc in get_arcs(bounds.arcs, tail):
        edge = bounds.arcs.edge_ids[arc]
        if bounds.log_weights[edge] <= log_threshold and contains_edge(
            bounds.lower_forest, bounds.endpoints, edge
        ):
            cut_edge(bounds.lower_forest, bounds.endpoints, edge)
            change -= 1
    return change


@jit_callee
def _update_connected_pair(bounds: Bounds, move: SwapMove) -> tuple[bool, int, int]:
    """Apply `move` if lower edges connect its endpoints, so that all chains agree.

    Return whether they do, and the changes in the numbers of lower and upper edges.
    """
    if contains_edge(bounds.lower_forest, bounds.endpoints, move.edge):
        if move.log_threshold >= 0:
            return True, 0, 0
        cut_edge(bounds.lower_forest, bounds.endpoints, move.edge)
        return True, -1, _set_upper_edge(bounds, move.edge, False)
    swap_edge = find_first_path_edge(bounds.lower_forest, move.tail, move.head)
    if swap_edge == NO_INDEX or bounds.log_weights[swap_edge] > move.log_threshold:
        return swap_edge != NO_INDEX, 0, 0
    cut_edge(bounds.lower_forest, bounds.endpoints, swap_edge)
    link_move_edge(bounds.lower_forest, move)
    return True, 0, _set_upper_edge(bounds, swap_edge, False) + _set_upper_edge(bounds, move.edge, True)


@jit_callee
def update_lower_bound(bounds: Bounds, move: SwapMove) -> int:
    """Apply Algorithm 2, and return the change in the number of lower edges."""
    is_connected, change, _ = _update_connected_pair(bounds, move)
    if is_connected:
        return change
    change, maximum = _remove_swappable_edges(bounds, move.tail, move.log_threshold), 0.0
    for arc in get_arcs(bounds.arcs, move.tail):
        maximum = max(maximum, bounds.log_weights[bounds.arcs.edge_ids[arc]])
    if move.log_threshold < maximum:
        return change
    link_move_edge(bounds.lower_forest, move)
    return change + 1


@jit_inline
def _compute_upper_range(bounds: Bounds, move: SwapMove) -> tuple[float, float]:
    """Return the range of 0 and the log-weights of the other upper edges at the tail."""
    minimum = maximum = 0.0
    for arc in get_arcs(bounds.arcs, move.tail):
        edge = bounds.arcs.edge_ids[arc]
        if bounds.upper_mask[edge] and edge != move.edge:
            minimum, maximum = min(minimum, bounds.log_weights[edge]), max(maximum, bounds.log_weights[edge])
    return minimum, maximum


@jit_inline
def _search_swap_edges(bounds: Bounds, move: SwapMove) -> tuple[bool, float, float]:
    """Find the upper edges at the tail that start an upper path to the head (Dai's B).

    Return whether there is one, and the range of 0 and their log-weights.
    """
    arcs, queue_start, queue_end, upper_range = bounds.arcs, 0, 1, _compute_upper_range(bounds, move)
    has_swap_edge, minimum, maximum = False, 0.0, 0.0
    bounds.queue[0], bounds.is_visited[move.head] = move.head, True
    while queue_start < queue_end and not (has_swap_edge and (minimum, maximum) == upper_range):
        for arc in get_arcs(arcs, bounds.queue[queue_start]):
            edge, neighbor = arcs.edge_ids[arc], arcs.neighbors[arc]
            if not bounds.upper_mask[edge] or bounds.is_visited[neighbor] or edge == move.edge:
                continue
            if neighbor == move.tail:
                has_swap_edge, log_weight = True, bounds.log_weights[edge]
                minimum, maximum = min(minimum, log_weight), max(maximum, log_weight)
            else:
                bounds.queue[queue_end], bounds.is_visited[neighbor] = neighbor, True
                queue_end += 1
        bounds.lower_forest.operation_count[0] += len(get_arcs(arcs, bounds.queue[queue_start]))
        queue_start += 1
    for vertex in bounds.queue[:queue_end]:
        bounds.is_visited[vertex] = False
    return has_swap_edge, minimum, maximum


@jit_callee
def update_bounds(bounds: Bounds, move: SwapMove) -> int:
    """Apply Algorithms 4 and 5, and return the change in the number of upper edges that are not lower."""
    is_connected, lower_change, upper_change = _update_connected_pair(bounds, move)
    if is_connected:
        return upper_change - lower_change
    has_swap_edge, minimum, maximum = _search_swap_edges(bounds, move)
    if move.log_threshold < minimum:
        return _set_upper_edge(bounds, move.edge, False)
    if has_swap_edge:
        log_threshold = move.log_threshold if move.log_threshold < maximum else np.inf
        lower_change = _remove_swappable_edges(bounds, move.tail, log_threshold)
    if move.log_threshold >= maximum:
        for arc in get_arcs(bounds.arcs, move.tail):
            edge, neighbor = bounds.arcs.edge_ids[arc], to_int64(bounds.arcs.neighbors[arc])
            if (
                has_swap_edge
                and bounds.upper_mask[edge]
                and _is_connected(bounds.lower_forest, neighbor, move.head)
            ):
                upper_change += _set_upper_edge(bounds, edge, False)
        link_move_edge(bounds.lower_forest, move)
        lower_change += 1
    return upper_change + _set_upper_edge(bounds, move.edge, True) - lower_change


@jit_inline
def _is_connected(forest: PointerForest, u: int, v: int) -> bool:
    return u == v or find_first_path_edge(forest, u, v) != NO_INDEX
