"""Symbolic Cholesky factorization: the sparsity pattern that results from eliminating the vertices."""

from typing import NamedTuple

import numpy as np

from chordwood.errors import LimitError
from chordwood.graph.topology import Adjacency, Topology, build_adjacency, get_arcs
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.spanning.laplacian.minimum_degree import compute_elimination_order
from chordwood.utils.typing import NO_INDEX, IntArray

MAX_ENTRIES = 100_000_000
MAX_MULTIPLICATIONS = 5e10


class SymbolicFactor(NamedTuple):
    """The pattern of the Laplacian's Cholesky factor, with the vertices renumbered in elimination order."""

    arcs: Adjacency
    indptr: IntArray  # The entries of column v are `range(indptr[v], indptr[v + 1])`.
    update_indptr: IntArray  # The updates of column k are `range(update_indptr[k], update_indptr[k + 1])`.
    # The row of each entry, ascending in each column: v's neighbors when it is eliminated.
    row_indices: IntArray
    updating_columns: IntArray  # For each update, an earlier column that has an entry in row k.
    updating_entries: IntArray  # For each update, that entry.


def compute_pattern(topology: Topology) -> SymbolicFactor | None:
    """Return the pattern under a minimum-degree order, or None beyond MAX_ENTRIES or MAX_MULTIPLICATIONS."""
    vertex_count = topology.vertex_count
    order = compute_elimination_order(topology, MAX_ENTRIES, MAX_MULTIPLICATIONS)
    if order is None:
        return None
    parent, scratch, rank = np.empty((3, vertex_count), np.int32)
    # A postorder of the elimination tree improves memory locality.
    _build_elimination_tree(topology.get_cached_value(build_adjacency), order, rank, parent, scratch)
    _rank_in_postorder(order, parent, scratch, rank)
    arcs = build_adjacency(Topology(vertex_count, rank[topology.endpoints]))
    _build_elimination_tree(arcs, np.arange(vertex_count, dtype=np.int32), rank, parent, scratch)

    column_counts, update_indptr = np.zeros((2, vertex_count + 1), np.int32)
    empty_pattern = SymbolicFactor(arcs, column_counts, update_indptr, *np.zeros((3, 0), np.int32))
    if not _traverse_row_subtrees(empty_pattern, parent, scratch, column_counts[1:]):
        return None
    indptr = np.cumsum(column_counts, dtype=np.int32)
    pattern = SymbolicFactor(arcs, indptr, update_indptr, *np.empty((3, indptr[-1]), np.int32))
    if count_multiplications(pattern) > MAX_MULTIPLICATIONS:
        return None
    _traverse_row_subtrees(pattern, parent, scratch, indptr[:-1].copy())
    return pattern


def require_pattern(topology: Topology, hint: str) -> SymbolicFactor:
    """Return the cached pattern, or raise a `LimitError` that ends in `hint`."""
    if (pattern := topology.get_cached_value(compute_pattern)) is None:
        raise LimitError(
            f"factorizing the Laplacian of this graph ({topology.edge_count:,} edges) would exceed the limit "
            f"of {MAX_ENTRIES:,} entries or {MAX_MULTIPLICATIONS:.0e} operations; {hint}"
        )
    return pattern


def count_multiplications(pattern: SymbolicFactor) -> float:
    """Return the number of multiplications in one numeric factorization."""
    return float(np.square(np.diff(pattern.indptr), dtype=np.float64).sum()) / 2


@jit_inline
def get_entries(pattern: SymbolicFactor, vertex: int) -> range:
    return range(pattern.indptr[vertex], pattern.indptr[vertex + 1])


@jit_inline
def get_updates(pattern: SymbolicFactor, vertex: int) -> range:
    return range(pattern.update_indptr[vertex], pattern.update_indptr[vertex + 1])


@jit_kernel
def _build_elimination_tree(
    arcs: Adjacency, order: IntArray, rank: IntArray, parent: IntArray, ancestor: IntArray
) -> None:
    """Run Liu's algorithm. A vertex's parent is the first of its remaining neighbors to be eliminated."""
    for index in range(len(order)):
        rank[order[index]] = index
    for vertex in order:
        parent[vertex], ancestor[vertex] = NO_INDEX, vertex
        for arc in get_arcs(arcs, vertex):
            node = arcs.neighbors[arc]
            while rank[node] < rank[vertex]:
                next_node, ancestor[node] = ancestor[node], vertex
                if next_node == node:
                    parent[node], next_node = vertex, vertex
                node = next_node


@jit_kernel
def _rank_in_postorder(order: IntArray, parent: IntArray, scratch: IntArray, rank: IntArray) -> None:
    """`scratch` holds the size of each subtree, and then the highest unassigned rank within it."""
    scratch[:] = 1
    for vertex in order:
        if parent[vertex] != NO_INDEX:
            scratch[parent[vertex]] += scratch[vertex]
    next_root_rank = len(order) - 1
    for index in range(len(order) - 1, -1, -1):
        vertex = order[index]
        if parent[vertex] == NO_INDEX:
            rank[vertex], next_root_rank = next_root_rank, next_root_rank - scratch[vertex]
        else:
            rank[vertex] = scratch[parent[vertex]]
            scratch[parent[vertex]] -= scratch[vertex]
        scratch[vertex] = rank[vertex] - 1


@jit_kernel
def _traverse_row_subtrees(
    pattern: SymbolicFactor, parent: IntArray, last_row: IntArray, cursor: IntArray
) -> bool:
    """Find each row's entries on the tree paths from its earlier neighbors. An empty pattern only counts."""
    entry_count = 0
    for vertex in range(len(parent)):
        last_row[vertex] = vertex
        for arc in get_arcs(pattern.arcs, vertex):
            column = pattern.arcs.neighbors[arc]
            while column < vertex and last_row[column] != vertex:
                if len(pattern.row_indices):
                    pattern.row_indices[cursor[column]] = vertex
                    pattern.updating_columns[entry_count] = column
                    pattern.updating_entries[entry_count] = cursor[column]
                last_row[column] = vertex
                cursor[column] += 1
                entry_count += 1
                column = parent[column]
        if entry_count > MAX_ENTRIES:
            return False
        poll_interrupt(pattern.update_indptr[vertex], entry_count - pattern.update_indptr[vertex])
        pattern.update_indptr[vertex + 1] = entry_count
    return True
