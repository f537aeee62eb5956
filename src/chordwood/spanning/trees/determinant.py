"""Exact spanning trees from the matrix-tree determinant, for weights of any magnitude.

The vertices are eliminated once, and each sample restores them in reverse order. Before v is restored, the
tree spans the graph in which fill replaces v's star. The tree edges outside that fill have the same
distribution in the graph with the star. So remove the edges that are v's fill, and join v to each resulting
component by one edge, chosen by weight. A sample costs about one pass over the sparsity pattern.
"""

from typing import NamedTuple, override

import numpy as np

from chordwood.core.sampler import Sampler
from chordwood.core.streams import Stream, begin_draw, record_work, uniform
from chordwood.graph.graph import Graph
from chordwood.graph.topology import get_arcs
from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.numeric.extended_float import (
    ExtendedArray,
    add_extended,
    create_extended_zeros,
    divide_extended,
    extended_to_float,
    load_extended,
    multiply_extended,
    store_extended,
)
from chordwood.spanning.laplacian.elimination import Elimination, compute_transition, eliminate_vertices
from chordwood.spanning.laplacian.symbolic import SymbolicFactor, count_multiplications, get_entries
from chordwood.spanning.parents import RootedForest, reroot_and_link_tree
from chordwood.utils.typing import NO_INDEX, IntArray

# A change to these estimates alters the seeded output of `method="auto"`.
_SETUP_NS_PER_MULTIPLICATION, _SETUP_NS_PER_ENTRY = 2.0, 20.0
_SAMPLE_NS_PER_ENTRY, _SAMPLE_NS_PER_VERTEX = 8.0, 80.0


class ComponentWorkspace(NamedTuple):
    """The partial tree, in which an edge that is fill from vertex v is stored as `_encode_fill(v)`."""

    tree: RootedForest
    # At a root, the weight seen so far between that vertex and the root's component.
    total_weights: ExtendedArray
    cached_root: IntArray  # The root of each vertex, valid where `cache_stamp` is the vertex being restored.
    cache_stamp: IntArray
    selected_entry: IntArray  # At a root, the entry selected so far.
    roots: IntArray  # The roots of the components to join.


def create_component_workspace(vertex_count: int) -> ComponentWorkspace:
    parent, parent_edge, *arrays = np.empty((6, vertex_count), np.int32)
    return ComponentWorkspace(RootedForest(parent, parent_edge), create_extended_zeros(vertex_count), *arrays)


@jit_inline
def _encode_fill(vertex: int) -> int:
    return NO_INDEX - 1 - vertex


@jit_inline
def _find_entry(row_indices: IntArray, previous_entry: int, end: int, neighbor: int) -> int:
    """Return the entry in `range(previous_entry + 1, end)` whose row is `neighbor`, or NO_INDEX."""
    low_index, high_index = (
        previous_entry + 1,
        min(end - 1, previous_entry + neighbor - row_indices[previous_entry]),
    )
    if row_indices[high_index] == neighbor:  # Consecutive row indices need no search.
        return high_index
    while low_index < high_index:
        middle_index = (low_index + high_index) >> 1
        low_index, high_index = (
            (middle_index + 1, high_index)
            if row_indices[middle_index] < neighbor
            else (low_index, middle_index)
        )
    return low_index if low_index < end and row_indices[low_index] == neighbor else NO_INDEX


@jit_callee
def _sample_term(elimination: Elimination, vertex: int, entry: int, stream: Stream) -> int:
    """Sample by weight one of the edges, or one of the fill terms, that sum to the weight of `entry`."""
    pattern, edge_weights, entry_weights, _ = elimination
    arcs, neighbor = pattern.arcs, pattern.row_indices[entry]
    total, remainder, term = load_extended(entry_weights, entry), uniform(stream), NO_INDEX
    for arc in get_arcs(arcs, vertex):
        if arcs.neighbors[arc] == neighbor:
            term = arcs.edge_ids[arc]
            remainder -= extended_to_float(divide_extended(load_extended(edge_weights, term), total))
            if remainder < 0:
                return term
    for update in range(pattern.update_indptr[vertex + 1] - 1, pattern.update_indptr[vertex] - 1, -1):
        column, vertex_entry = pattern.updating_columns[update], pattern.updating_entries[update]
        neighbor_entry = _find_entry(pattern.row_indices, vertex_entry, pattern.indptr[column + 1], neighbor)
        if neighbor_entry != NO_INDEX:
            term, transition = _encode_fill(column), compute_transition(elimination, column, vertex_entry)
            fill = multiply_extended(transition, load_extended(entry_weights, neighbor_entry))
            remainder -= extended_to_float(divide_extended(fill, total))
            if remainder < 0:
                break
    return term


@jit_inline
def _find_tree_root(workspace: ComponentWorkspace, start: int, stamp: int) -> int:
    """Return the root of `start`, and cache it along the path for other queries with the same `stamp`."""
    parent, ancestor = workspace.tree.parent, start
    while workspace.cache_stamp[ancestor] != stamp and parent[ancestor] != NO_INDEX:
        ancestor = parent[ancestor]
    root = workspace.cached_root[ancestor] if workspace.cache_stamp[ancestor] == stamp else ancestor
    while start != NO_INDEX and workspace.cache_stamp[start] != stamp:
        workspace.cached_root[start], workspace.cache_stamp[start] = root, stamp
        start = parent[start]
    return root


@jit_inline
def _sample_entry_per_component(
    elimination: Elimination, workspace: ComponentWorkspace, vertex: int, stream: Stream
) -> int:
    """Run reservoir sampling with one reservoir at each root. Return the number of components."""
    component_count = 0
    for entry in get_entries(elimination.pattern, vertex):
        root = _find_tree_root(workspace, elimination.pattern.row_indices[entry], vertex)
        weight = total = load_extended(elimination.entry_weights, entry)
        if workspace.selected_entry[root] == NO_INDEX:
            workspace.roots[component_count] = root
            component_count += 1
        else:
            total = add_extended(weight, load_extended(workspace.total_weights, root))
        store_extended(workspace.total_weights, root, total)
        if uniform(stream) < extended_to_float(divide_extended(weight, total)):
            workspace.selected_entry[root] = entry
    return component_count


@jit_inline
def _sample_entry(elimination: Elimination, vertex: int, stream: Stream) -> int:
    entry, remainder = elimination.pattern.indptr[vertex] - 1, uniform(stream)
    while remainder >= 0 and entry + 1 < elimination.pattern.indptr[vertex + 1]:
        entry += 1
        remainder -= extended_to_float(compute_transition(elimination, vertex, entry))
    return entry


@jit_callee
def restore_tree(
    elimination: Elimination, workspace: ComponentWorkspace, row: IntArray, stream: Stream
) -> None:
    """Sample a tree into `row`."""
    pattern, tree, selected_entry = elimination.pattern, workspace.tree, workspace.selected_entry
    for vertex in range(len(row) - 1, -1, -1):
        tree.parent[vertex] = tree.parent_edge[vertex] = NO_INDEX
        workspace.cache_stamp[vertex] = selected_entry[vertex] = NO_INDEX
        entry_count = pattern.indptr[vertex + 1] - pattern.indptr[vertex]
        component_count = min(1, entry_count)
        for entry in get_entries(pattern, vertex):
            if tree.parent_edge[pattern.row_indices[entry]] == _encode_fill(vertex):
                tree.parent[pattern.row_indices[entry]] = NO_INDEX
                component_count += 1
        if component_count > 1:
            component_count = _sample_entry_per_component(elimination, workspace, vertex, stream)
        elif component_count:
            workspace.roots[0], selected_entry[vertex] = vertex, _sample_entry(elimination, vertex, stream)
        for root in workspace.roots[:component_count]:
            entry, selected_entry[root] = selected_entry[root], NO_INDEX
            term = _sample_term(elimination, vertex, entry, stream)
            # The restored vertex becomes the root, which keeps later paths short.
            record_work(
                stream, reroot_and_link_tree(tree, pattern.row_indices[entry], vertex, term) + entry_count
            )
    for vertex in range(len(row)):
        row[vertex] = tree.parent_edge[vertex]


@jit_kernel
def _sample_trees(
    elimination: Elimination, workspace: ComponentWorkspace, buffer: IntArray, stream: Stream
) -> None:
    for sample_index in range(len(buffer)):
        begin_draw(stream)
        restore_tree(elimination, workspace, buffer[sample_index], stream)


def estimate_determinant_ns(pattern: SymbolicFactor) -> tuple[float, float]:
    """Return the cost of the setup and of each sample."""
    entry_count = len(pattern.row_indices)
    return (
        _SETUP_NS_PER_MULTIPLICATION * count_multiplications(pattern) + _SETUP_NS_PER_ENTRY * entry_count,
        _SAMPLE_NS_PER_ENTRY * entry_count + _SAMPLE_NS_PER_VERTEX * len(pattern.indptr),
    )


class DeterminantSampler(Sampler):
    method = "determinant"

    def __init__(self, graph: Graph) -> None:
        self.elimination = graph.get_cached_value(eliminate_vertices)
        self.width, self.cost = graph.vertex_count, estimate_determinant_ns(self.elimination.pattern)[1]

    @override
    def fill(self, buffer: IntArray, stats: IntArray, stream: Stream) -> None:
        _sample_trees(self.elimination, create_component_workspace(self.width), buffer, stream)
