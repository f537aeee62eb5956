"""Kruskal's algorithm. It finds the mode of a distribution, where the certified chains start."""

import numpy as np

from chordwood.graph.components import union_sets
from chordwood.graph.graph import Graph
from chordwood.jit.decorators import jit_kernel
from chordwood.utils.typing import NO_INDEX, IntArray


def compute_maximum_spanning_forest(graph: Graph, log_weight_above: float = -np.inf) -> IntArray:
    """Return the maximum-weight forest of the edges above a log-weight, as a sample row of n slots."""
    candidates = np.flatnonzero(graph.log_weights > log_weight_above)
    return build_greedy_forest(graph, candidates[np.argsort(-graph.log_weights[candidates], kind="stable")])


def build_greedy_forest(graph: Graph, candidates: IntArray) -> IntArray:
    """Add each edge in `candidates` in order, unless it closes a cycle."""
    row = np.full(graph.vertex_count, NO_INDEX, np.int32)
    _add_acyclic_edges(graph.topology.endpoints, candidates, np.arange(len(row), dtype=np.int32), row)
    return row


@jit_kernel
def _add_acyclic_edges(endpoints: IntArray, candidates: IntArray, parent: IntArray, row: IntArray) -> None:
    edge_count = 0
    for edge in candidates:
        if union_sets(parent, endpoints[edge, 0], endpoints[edge, 1]):
            row[edge_count] = edge
            edge_count += 1
