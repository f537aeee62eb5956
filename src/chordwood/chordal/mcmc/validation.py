"""Checks that a chain is irreducible and that its initial state is in the support."""

import math

import numpy as np

from chordwood.chordal.clique_tree import CliqueTree
from chordwood.chordal.constraints import ChordalConstraints
from chordwood.chordal.limits import MAX_CHAIN_EDGES, MAX_CHAIN_VERTICES
from chordwood.errors import InputError, LimitError
from chordwood.graph.convert import GraphLike, as_graph
from chordwood.graph.graph import create_indexed_graph
from chordwood.utils.typing import NO_INDEX


def check_move(constraints: ChordalConstraints, move: str, keep_simplicial_count: bool) -> None:
    """Reject a move that is reducible on the support, and graphs that exceed the size limit."""
    if constraints.edge_count is not None:
        raise InputError(
            f"move={move!r} is not irreducible with edges={constraints.edge_count}; "
            "use sample(), which is exact, or control the density with edge_weight"
        )
    if move == "edge" and keep_simplicial_count:
        raise InputError("keep_simplicial_count=True requires move='simplicial', not move='edge'")
    has_only_trees = constraints.connected and constraints.max_clique_size == 2
    if move == "edge" and has_only_trees and constraints.vertex_count > 2:
        raise InputError("move='edge' is not irreducible on trees; use move='simplicial'")
    if constraints.vertex_count > MAX_CHAIN_VERTICES or constraints.max_edge_count > MAX_CHAIN_EDGES:
        raise LimitError(
            f"mcmc() supports at most {MAX_CHAIN_VERTICES:,} vertices at treewidth "
            f"{MAX_CHAIN_EDGES // MAX_CHAIN_VERTICES} and {math.isqrt(2 * MAX_CHAIN_EDGES):,} for unbounded "
            f"treewidth, not {constraints.vertex_count:,}; sample() supports larger graphs"
        )


def validate_start(constraints: ChordalConstraints, start: GraphLike) -> CliqueTree:
    """Return the clique tree of `start`. Labels in `0..n-1` are kept; others are numbered in order."""
    graph, vertices = as_graph(start, weight=None), range(constraints.vertex_count)
    endpoints, max_treewidth = graph.topology.endpoints, constraints.max_clique_size - 1
    if set(graph.vertices) <= set(vertices):
        endpoints = np.array(graph.vertices, np.int64)[endpoints]
    elif graph.vertex_count != len(vertices):
        raise InputError(f"start has {graph.vertex_count:,} vertices, but n={len(vertices)}")
    tree = CliqueTree(create_indexed_graph(endpoints[endpoints[:, 0] != endpoints[:, 1]], vertices))
    if tree.treewidth > max_treewidth:
        raise InputError(f"start has treewidth {tree.treewidth}, which exceeds max_treewidth={max_treewidth}")
    if constraints.connected and (component_count := np.count_nonzero(tree.parents == NO_INDEX)) > 1:
        raise InputError(f"start has {component_count} components on n={len(vertices)}, but connected=True")
    return tree


def count_simplicial_vertices(tree: CliqueTree) -> int:
    """Count the vertices that belong to exactly one maximal clique."""
    return int(np.count_nonzero(np.bincount(tree.members) == 1))


def get_irreducible_counts(constraints: ChordalConstraints) -> range:
    """Return the simplicial vertex counts at which the chain with `keep_simplicial_count` is irreducible.

    It is reducible on paths and stars. From treewidth 2 on it also is if deleting any simplicial vertex can
    create two, which requires three vertices for each. docs/sun-bezakova.md has the evidence for the others.
    """
    n, clique_size = constraints.vertex_count, constraints.max_clique_size
    if n <= 3:
        return range(1, n + 1)
    min_count = 3 if clique_size <= 2 else max(3, n // 3 + 1)
    return range(min_count, n - 1 if constraints.connected and clique_size < n - 1 else n + 1)


def is_irreducible(constraints: ChordalConstraints, start: CliqueTree) -> bool:
    return count_simplicial_vertices(start) in get_irreducible_counts(constraints)


def require_irreducible_chain(constraints: ChordalConstraints, start: CliqueTree) -> None:
    if not is_irreducible(constraints, start):
        simplicial_count, counts = count_simplicial_vertices(start), get_irreducible_counts(constraints)
        hint = f"pass a start with {counts[0]} to {counts[-1]} of them, or " if counts else ""
        raise InputError(
            f"the chain is not irreducible with {simplicial_count} simplicial vertices and "
            f"n={constraints.vertex_count}; {hint}omit keep_simplicial_count=True"
        )
