"""A dynamic forest as Sleator and Tarjan's link-cut trees. Each operation costs amortized O(log n).

Nodes `0..n-1` are the vertices, and each forest edge is allocated one of the nodes `n..2n-1`. A splay tree
holds one path, and every node stores the total resistance of its subtree. Node 2n is the null node.
"""

from typing import Any, NamedTuple

import numpy as np

from chordwood.jit.decorators import jit_callee, jit_inline
from chordwood.jit.intrinsics import assume_nonnegative_index
from chordwood.numeric.extended_float import (
    EXTENDED_ZERO,
    ExtendedArray,
    ExtendedFloat,
    add_extended,
    divide_extended,
    exp_extended,
    extended_to_float,
    load_extended,
)
from chordwood.spanning.dynamic.resistances import NO_CYCLE, EdgeResistances
from chordwood.spanning.parents import RootedForest
from chordwood.utils.typing import NO_INDEX, IntArray, to_int64

_NODE_DTYPE = np.dtype(
    [
        *((name, np.uint32) for name in ("left", "right", "parent", "is_reversed")),
        *((name, np.float64) for name in ("value", "total")),
        *((name, np.int64) for name in ("value_exponent", "total_exponent")),
    ]
)


class LinkCutForest(NamedTuple):
    """The nodes and their allocation to edges."""

    nodes: Any
    resistances: ExtendedArray
    node_edges: IntArray  # The edge of node n + i, or NO_INDEX.
    edge_nodes: IntArray  # The node of each forest edge.
    free_list: IntArray  # The number of unallocated edge nodes, followed by those nodes.


def create_link_cut_forest(vertex_count: int, edges: EdgeResistances) -> LinkCutForest:
    nodes = np.zeros(2 * vertex_count + 1, _NODE_DTYPE).view(np.recarray)
    arrays = (np.empty(length, np.int32) for length in (vertex_count, len(edges.endpoints), vertex_count + 1))
    return LinkCutForest(nodes, exp_extended(edges.log_resistances), *arrays)


@jit_inline
def _get_total(node: Any) -> ExtendedFloat:
    return node.total, node.total_exponent


@jit_inline
def _reset_node(nodes: Any, index: int, resistance: ExtendedFloat, parent: int) -> None:
    node = nodes[index]
    node.left = node.right = len(nodes) - 1
    node.parent, node.is_reversed = parent, 0
    node.value, node.value_exponent = resistance
    node.total, node.total_exponent = resistance


@jit_inline
def _assign_node(forest: LinkCutForest, index: int, edge: int, parent: int) -> None:
    forest.node_edges[index - len(forest.node_edges)], forest.edge_nodes[edge] = edge, index
    _reset_node(forest.nodes, index, load_extended(forest.resistances, edge), parent)


@jit_inline
def _update_total(nodes: Any, node: Any) -> None:
    child_total = add_extended(_get_total(nodes[node.left]), _get_total(nodes[node.right]))
    node.total, node.total_exponent = add_extended(child_total, (node.value, node.value_exponent))


@jit_inline
def _push_reversal(nodes: Any, node: Any) -> None:
    if node.is_reversed:
        node.left, node.right, node.is_reversed = node.right, node.left, 0
        nodes[node.left].is_reversed ^= 1
        nodes[node.right].is_reversed ^= 1


@jit_inline
def _has_splay_parent(nodes: Any, index: int) -> bool:
    parent = nodes[nodes[index].parent]
    return (parent.left == index) | (parent.right == index)


@jit_inline
def _rotate_node(nodes: Any, index: int) -> None:
    """Rotate a node above its parent. The node's total is stale until `_expose_node` updates it."""
    node = nodes[index]
    parent_index = node.parent
    parent = nodes[parent_index]
    grandparent = nodes[parent.parent]
    grandparent.left = index if grandparent.left == parent_index else grandparent.left
    grandparent.right = index if grandparent.right == parent_index else grandparent.right
    if parent.left == index:
        parent.left = inner_child = node.right
        node.right = parent_index
    else:
        parent.right = inner_child = node.left
        node.left = parent_index
    node.parent, parent.parent, nodes[inner_child].parent = parent.parent, index, parent_index
    _update_total(nodes, parent)


@jit_callee
def _splay_node(nodes: Any, index: int) -> None:
    node = nodes[index]
    while _has_splay_parent(nodes, index):
        parent = to_int64(node.parent)
        if _has_splay_parent(nodes, parent):
            grandparent = nodes[nodes[parent].parent]
            _push_reversal(nodes, grandparent)
            _push_reversal(nodes, nodes[parent])
            _push_reversal(nodes, node)
            is_zig_zig = (grandparent.left == parent) == (nodes[parent].left == index)
            _rotate_node(nodes, parent if is_zig_zig else index)
        else:
            _push_reversal(nodes, nodes[parent])
            _push_reversal(nodes, node)
        _rotate_node(nodes, index)
    _push_reversal(nodes, node)


@jit_callee
def _expose_node(nodes: Any, index: int) -> None:
    """Make the path from the root to a node one splay tree, rooted at that node."""
    previous_node, current_node = len(nodes) - 1, index
    while current_node != len(nodes) - 1:
        _splay_node(nodes, assume_nonnegative_index(current_node))
        nodes[current_node].right = previous_node
        _update_total(nodes, nodes[current_node])
        previous_node, current_node = current_node, to_int64(nodes[current_node].parent)
    _splay_node(nodes, index)
    _update_total(nodes, nodes[index])


@jit_inline
def _expose_path(nodes: Any, u: int, v: int) -> bool:
    """Make `u` the root of its tree and expose `v`. Return whether they are connected."""
    _expose_node(nodes, u)
    nodes[u].is_reversed ^= 1
    _expose_node(nodes, v)
    return nodes[u].parent != len(nodes) - 1


@jit_inline
def _find_edge_node(nodes: Any, index: int, target: float, unit: ExtendedFloat) -> int:
    """Descend to the edge node at cumulative resistance `target * unit`."""
    while True:
        node = nodes[index]
        left_total = extended_to_float(divide_extended(_get_total(nodes[node.left]), unit))
        value = extended_to_float(divide_extended((node.value, node.value_exponent), unit))
        right_total = extended_to_float(divide_extended(_get_total(nodes[node.right]), unit))
        # The tests for zero keep rounding errors from selecting a subtree without resistance.
        if target < left_total or value + right_total == 0:
            index = to_int64(node.left)
        elif target < left_total + value or right_total == 0:
            return index
        else:
            index, target = to_int64(node.right), max(target - left_total - value, 0.0)


@jit_callee
def load_edges(forest: LinkCutForest, start: RootedForest) -> None:
    vertex_count, null, free_count = len(start.parent), len(forest.nodes) - 1, 0
    _reset_node(forest.nodes, null, EXTENDED_ZERO, null)
    for vertex in range(vertex_count):
        is_root = start.parent[vertex] == NO_INDEX
        _reset_node(forest.nodes, vertex, EXTENDED_ZERO, null if is_root else vertex_count + vertex)
        if is_root:
            free_count += 1
            forest.node_edges[vertex], forest.free_list[free_count] = NO_INDEX, vertex_count + vertex
        else:
            _assign_node(forest, vertex_count + vertex, start.parent_edge[vertex], start.parent[vertex])
    forest.free_list[0] = free_count


@jit_inline
def store_edges(forest: LinkCutForest, row: IntArray) -> None:
    for slot in range(len(row)):
        row[slot] = forest.node_edges[slot]


@jit_callee
def add_edge(forest: LinkCutForest, edges: EdgeResistances, edge: int, variate: float) -> int:
    nodes, u, v = forest.nodes, to_int64(edges.endpoints[edge, 0]), to_int64(edges.endpoints[edge, 1])
    if not _expose_path(nodes, u, v):
        index = nodes[u].parent = forest.free_list[forest.free_list[0]]
        forest.free_list[0] -= 1
        _assign_node(forest, index, edge, v)
        return NO_CYCLE
    cycle_total = add_extended(_get_total(nodes[v]), load_extended(forest.resistances, edge))
    if variate >= extended_to_float(divide_extended(_get_total(nodes[v]), cycle_total)):
        return edge
    index = _find_edge_node(nodes, v, variate, cycle_total)
    _splay_node(nodes, index)
    dropped_edge = forest.node_edges[index - len(forest.node_edges)]
    # The subpath that starts at the root `u` stays attached to this node, which becomes a child of `v`.
    nodes[nodes[index].right].parent = len(nodes) - 1
    _assign_node(forest, index, edge, v)
    return dropped_edge


@jit_callee
def cut_edge(forest: LinkCutForest, endpoints: IntArray, edge: int) -> None:
    nodes, index = forest.nodes, to_int64(forest.edge_nodes[edge])
    _expose_path(nodes, to_int64(endpoints[edge, 0]), to_int64(endpoints[edge, 1]))
    _splay_node(nodes, index)
    nodes[nodes[index].left].parent = nodes[nodes[index].right].parent = len(nodes) - 1
    forest.node_edges[index - len(forest.node_edges)] = NO_INDEX
    forest.free_list[0] += 1
    forest.free_list[forest.free_list[0]] = index
