"""A dynamic forest as parent pointers. An operation is linear in a path's length, with a small constant."""

import math
from typing import NamedTuple

import numpy as np

from chordwood.jit.decorators import jit_inline
from chordwood.jit.intrinsics import assume_nonnegative_index, select_integer
from chordwood.spanning.dynamic.resistances import EQUAL_WEIGHTS, EXTREME_WEIGHTS, NO_CYCLE, EdgeResistances
from chordwood.spanning.parents import RootedForest, reroot_and_link_tree
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray, to_int64

# A term this far below the maximum, in log space, is lost to rounding in a sum.
_NEGLIGIBLE_LOG_RATIO = 60


class PointerForest(NamedTuple):
    """The forest, and the workspace of the latest path search."""

    rooted_forest: RootedForest
    visited_path: IntArray  # The ancestors of the two endpoints, interleaved at even and odd slots.
    visit_slot: IntArray  # Each vertex's slot in `visited_path`, valid only if that slot holds the vertex.
    cumulative_resistances: FloatArray  # Cumulative resistances along a cycle.
    operation_count: IntArray  # One element: the total number of pointers traversed.


def create_pointer_forest(vertex_count: int) -> PointerForest:
    parent, parent_edge, visit_slot = np.full((3, vertex_count), NO_INDEX, np.int32)
    rooted_forest, visited_path = RootedForest(parent, parent_edge), np.zeros(2 * vertex_count + 2, np.int32)
    return PointerForest(
        rooted_forest, visited_path, visit_slot, np.empty(vertex_count), np.zeros(1, np.int64)
    )


@jit_inline
def load_edges(forest: PointerForest, start: RootedForest) -> None:
    parent, parent_edge = forest.rooted_forest
    for vertex in range(len(start.parent)):
        parent[vertex], parent_edge[vertex] = start.parent[vertex], start.parent_edge[vertex]


@jit_inline
def store_edges(forest: PointerForest, row: IntArray) -> None:
    for vertex in range(len(row)):
        row[vertex] = forest.rooted_forest.parent_edge[vertex]


@jit_inline
def _is_common_ancestor(forest: PointerForest, vertex: int, slot: int) -> bool:
    """Return whether the ascent from the opposite endpoint has already visited `vertex`."""
    old_slot = to_int64(np.uint32(forest.visit_slot[vertex]))
    return old_slot < slot and (old_slot ^ slot) & 1 == 1 and forest.visited_path[old_slot] == vertex


@jit_inline
def _find_path(forest: PointerForest, u: int, v: int) -> tuple[bool, int, int]:
    """Ascend from both vertices in lockstep. Return whether they are connected, and each ascent's length.

    If they are connected, the two ascents form the path. Otherwise each ends at its root.
    """
    parent, slot = forest.rooted_forest.parent, 0
    u_length = v_length = 0
    while u != NO_INDEX or v != NO_INDEX:
        forest.visited_path[slot], forest.visited_path[slot + 1] = u, v
        if u != NO_INDEX:
            if _is_common_ancestor(forest, assume_nonnegative_index(u), slot):
                return True, slot >> 1, forest.visit_slot[u] >> 1
            forest.visit_slot[u], u_length = slot, slot >> 1
            u = parent[u]
        if v != NO_INDEX:
            if _is_common_ancestor(forest, assume_nonnegative_index(v), slot + 1):
                return True, forest.visit_slot[v] >> 1, slot >> 1
            forest.visit_slot[v], v_length = slot + 1, slot >> 1
            v = parent[v]
        slot = assume_nonnegative_index(slot + 2)
    return False, u_length, v_length


@jit_inline
def _get_path_child(forest: PointerForest, index: int, u_length: int) -> int:
    """Return the child endpoint of edge `index` of the latest path."""
    return forest.visited_path[2 * index if index < u_length else 2 * (index - u_length) + 1]


@jit_inline
def _select_cycle_edge(
    forest: PointerForest, edges: EdgeResistances, edge: int, u_length: int, length: int, variate: float
) -> int:
    """Return the path index that `variate` selects by resistance, or `length` if it selects `edge`."""
    if edges.weight_range == EQUAL_WEIGHTS:
        return int(variate * (length + 1))
    cumulative_resistances, parent_edge = forest.cumulative_resistances, forest.rooted_forest.parent_edge
    total, edge_resistance = 0.0, edges.resistances[edge]
    if edges.weight_range == EXTREME_WEIGHTS:
        maximum = edges.log_resistances[edge]
        for index in range(length):
            cumulative_resistances[index] = edges.log_resistances[
                parent_edge[_get_path_child(forest, index, u_length)]
            ]
            maximum = max(maximum, cumulative_resistances[index])
        for index in range(length):
            is_significant = cumulative_resistances[index] > maximum - _NEGLIGIBLE_LOG_RATIO
            total += math.exp(cumulative_resistances[index] - maximum) if is_significant else 0.0
            cumulative_resistances[index] = total
        edge_resistance = math.exp(edges.log_resistances[edge] - maximum)
    else:
        for index in range(length):
            total += edges.resistances[parent_edge[_get_path_child(forest, index, u_length)]]
            cumulative_resistances[index] = total
    target, selected_index = variate * (total + edge_resistance), 0
    for index in range(length):
        selected_index += cumulative_resistances[index] <= target
    return selected_index


@jit_inline
def add_edge(forest: PointerForest, edges: EdgeResistances, edge: int, variate: float) -> int:
    u, v = to_int64(edges.endpoints[edge, 0]), to_int64(edges.endpoints[edge, 1])
    is_connected, u_length, v_length = _find_path(forest, u, v)
    forest.operation_count[0] += u_length + v_length
    dropped_edge, reroots_u = NO_CYCLE, u_length <= v_length
    if is_connected:
        index = _select_cycle_edge(forest, edges, edge, u_length, u_length + v_length, variate)
        if index == u_length + v_length:
            return edge
        child = _get_path_child(forest, index, u_length)
        dropped_edge, reroots_u = forest.rooted_forest.parent_edge[child], index < u_length
        forest.rooted_forest.parent[child] = NO_INDEX
    reroot_and_link_tree(forest.rooted_forest, u if reroots_u else v, v if reroots_u else u, edge)
    return dropped_edge


@jit_inline
def find_first_path_edge(forest: PointerForest, u: int, v: int) -> int:
    """Return the first edge of the path from `u` to `v`, or NO_INDEX if they are disconnected."""
    is_connected, u_length, v_length = _find_path(forest, u, v)
    forest.operation_count[0] += u_length + v_length
    if not is_connected:
        return NO_INDEX
    return forest.rooted_forest.parent_edge[u if u_length else _get_path_child(forest, v_length - 1, 0)]


@jit_inline
def contains_edge(forest: PointerForest, endpoints: IntArray, edge: int) -> bool:
    parent_edge = forest.rooted_forest.parent_edge
    return parent_edge[endpoints[edge, 0]] == edge or parent_edge[endpoints[edge, 1]] == edge


@jit_inline
def cut_edge(forest: PointerForest, endpoints: IntArray, edge: int) -> None:
    (parent, parent_edge), u, v = forest.rooted_forest, endpoints[edge, 0], endpoints[edge, 1]
    child = select_integer(parent_edge[u] == edge, u, v)
    parent[child] = parent_edge[child] = NO_INDEX
