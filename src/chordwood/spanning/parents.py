"""Conversion of a forest's edges to parent pointers.

Every sampler of trees or forests writes a sample as a row of n slots. Each slot holds an edge index or
NO_INDEX, in any order.
"""

from typing import NamedTuple

import numpy as np

from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.utils.typing import NO_INDEX, IntArray


class RootedForest(NamedTuple):
    """For each vertex, its parent and the edge to it. Both are NO_INDEX at a root."""

    parent: IntArray
    parent_edge: IntArray


def root_forest(endpoints: IntArray, row: IntArray) -> RootedForest:
    """Root each component of one forest."""
    forest = RootedForest(np.empty_like(row), np.empty_like(row))
    root_forests(endpoints, row[None], forest.parent[None], forest.parent_edge, np.empty_like(row))
    return forest


@jit_kernel
def root_forests(
    endpoints: IntArray, buffer: IntArray, parents: IntArray, parent_edge: IntArray, degree: IntArray
) -> None:
    """Fill `parents` for each row of `buffer`. On return, `parent_edge` describes the last row."""
    for sample_index in range(len(buffer)):
        _prune_leaves(endpoints, buffer[sample_index], parents[sample_index], parent_edge, degree)


@jit_callee
def _prune_leaves(
    endpoints: IntArray, row: IntArray, parent: IntArray, edge_xor: IntArray, degree: IntArray
) -> None:
    """Each vertex stores the XOR of its edge indices, which at a leaf is the edge to its parent."""
    for vertex in range(len(parent)):
        parent[vertex], edge_xor[vertex], degree[vertex] = NO_INDEX, 0, 0
    for edge in row:
        if edge != NO_INDEX:
            for side in range(2):
                degree[endpoints[edge, side]] += 1
                edge_xor[endpoints[edge, side]] ^= edge
    for start in range(len(parent) - 1, -1, -1):
        leaf = start
        while leaf >= start and degree[leaf] == 1:
            edge = edge_xor[leaf]
            neighbor = endpoints[edge, 0] ^ endpoints[edge, 1] ^ leaf
            parent[leaf], degree[leaf] = neighbor, 0
            degree[neighbor] -= 1
            edge_xor[neighbor] ^= edge
            leaf = neighbor
    for vertex in range(len(parent)):
        if parent[vertex] == NO_INDEX:
            edge_xor[vertex] = NO_INDEX


@jit_inline
def reroot_and_link_tree(forest: RootedForest, vertex: int, parent: int, edge: int) -> int:
    """Reroot a tree at `vertex` and link it to `parent` by `edge`. Return the reversed path's length."""
    path_length = 0
    while vertex != NO_INDEX:
        old_parent, old_edge = forest.parent[vertex], forest.parent_edge[vertex]
        forest.parent[vertex], forest.parent_edge[vertex] = parent, edge
        vertex, parent, edge = old_parent, vertex, old_edge
        path_length += 1
    return path_length
