"""Chordality testing and clique trees."""

from collections.abc import Hashable
from functools import cached_property
from itertools import pairwise
from typing import Any, override

import numpy as np

from chordwood.chordal.maximum_cardinality_search import (
    build_clique_tree,
    compute_search_order,
    find_chordless_cycle,
    find_violating_vertex,
)
from chordwood.errors import NotChordalError
from chordwood.graph.convert import GraphLike, as_graph
from chordwood.graph.graph import Graph
from chordwood.graph.labels import Labels
from chordwood.utils.text import format_count
from chordwood.utils.typing import NO_INDEX, IntArray


def is_chordal(graph: GraphLike) -> bool:
    """Return whether every cycle of four or more vertices has a chord, in O(n + m) time.

    Weights, self-loops and parallel edges are ignored. To obtain a chordless cycle, call `clique_tree`.

    Examples:
        >>> is_chordal(Graph.complete(4)), is_chordal(Graph.grid(2, 2))
        (True, False)
    """
    return as_graph(graph, weight=None).topology.get_cached_value(find_violating_vertex) == NO_INDEX


def clique_tree(graph: GraphLike) -> CliqueTree:
    """Return the tree decomposition of a chordal graph into its maximal cliques, in O(n + m) time.

    Weights, self-loops and parallel edges are ignored.

    Raises:
        NotChordalError: The graph is not chordal. The error's `cycle` is a chordless cycle.

    Examples:
        >>> tree = clique_tree([("a", "b"), ("b", "c"), ("a", "c"), ("c", "d")])
        >>> sorted(tree.cliques), tree.parents.tolist(), tree.treewidth
        ([('a', 'b', 'c'), ('c', 'd')], [-1, 0], 2)
    """
    return CliqueTree(graph)


class CliqueTree:
    """A tree on the maximal cliques, in which the cliques that contain any one vertex form a subtree.

    A disconnected graph has one tree per component. Every clique comes after its parent.

    Attributes:
        graph: The graph, without weights.
        parents: The index in `cliques` of each clique's parent, or -1 for a root.
        offsets: Clique i is `members[offsets[i] : offsets[i + 1]]`.
        members: The vertex indices of all cliques, concatenated.
    """

    def __init__(self, graph: GraphLike) -> None:
        self.graph: Graph = as_graph(graph, weight=None)
        topology = self.graph.topology
        if topology.get_cached_value(find_violating_vertex) != NO_INDEX:
            raise NotChordalError([self.vertices[vertex] for vertex in find_chordless_cycle(topology)])
        self.offsets, self.members, self.parents = build_clique_tree(topology)

    @property
    def vertices(self) -> Labels:
        """The vertex labels of the graph."""
        return self.graph.vertices

    @cached_property
    def cliques(self) -> list[tuple[Hashable, ...]]:
        """The maximal cliques as labels, each in the order of `vertices`."""
        return _split_at_offsets(self._get_labels(self.members), self.offsets)

    @cached_property
    def clique_positions(self) -> list[tuple[int, ...]]:
        """The maximal cliques as indices into `vertices`."""
        return _split_at_offsets(self.members.tolist(), self.offsets)

    @cached_property
    def separators(self) -> list[tuple[Hashable, ...]]:
        """The intersection of each clique with its parent, as labels. It is empty for a root."""
        clique_indices = np.repeat(np.arange(len(self)), np.diff(self.offsets))
        min_clique_index = np.full(len(self.vertices), len(self))
        np.minimum.at(min_clique_index, self.members, clique_indices)
        in_parent = min_clique_index[self.members] < clique_indices
        offsets = np.concatenate([[0], np.cumsum(in_parent)])[self.offsets]
        return _split_at_offsets(self._get_labels(self.members[in_parent]), offsets)

    @property
    def treewidth(self) -> int:
        """The size of the largest clique minus one."""
        return int(np.diff(self.offsets).max(initial=0)) - 1

    @property
    def elimination_positions(self) -> IntArray:
        """`elimination_order` as an array of indices into `vertices`."""
        return self.graph.topology.get_cached_value(compute_search_order).order[::-1].astype(np.int64)

    @cached_property
    def elimination_order(self) -> list[Hashable]:
        """The labels in a perfect elimination order: the later neighbors of each vertex form a clique."""
        return self._get_labels(self.elimination_positions)

    def _get_labels(self, indices: IntArray) -> list[Hashable]:
        if self.vertices == range(len(self.vertices)):
            return indices.tolist()
        return list(map(self.vertices.__getitem__, indices.tolist()))

    def __len__(self) -> int:
        return len(self.parents)

    @override
    def __repr__(self) -> str:
        vertices = format_count(len(self.vertices), "vertex", "vertices")
        return f"<CliqueTree: {format_count(len(self), 'clique')} on {vertices}, treewidth {self.treewidth}>"


def _split_at_offsets(values: list[Any], offsets: IntArray) -> list[tuple[Any, ...]]:
    value_tuple = tuple(values)
    return [value_tuple[start:stop] for start, stop in pairwise(offsets.tolist())]
