"""Connected components by union-find. A component's label is its lowest vertex."""

import numpy as np

from chordwood.graph.topology import Topology
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.utils.typing import NO_INDEX, IntArray


def compute_component_labels(topology: Topology) -> IntArray:
    """Return the component label of each vertex."""
    labels = np.empty((1, topology.vertex_count), np.int32)
    label_components(topology.endpoints, np.array([topology.edge_count]), labels)
    return labels[0]


def count_components(topology: Topology) -> int:
    labels = topology.get_cached_value(compute_component_labels)
    return int(np.count_nonzero(labels == np.arange(topology.vertex_count)))


@jit_inline
def reset_sets(parent: IntArray) -> None:
    """Make each vertex a singleton set."""
    for vertex in range(len(parent)):
        parent[vertex] = vertex


@jit_inline
def find_root(parent: IntArray, vertex: int) -> int:
    """Return the representative of `vertex`, with path halving."""
    while parent[vertex] != vertex:
        parent[vertex] = parent[parent[vertex]]
        vertex = parent[vertex]
    return vertex


@jit_inline
def union_sets(parent: IntArray, u: int, v: int) -> bool:
    """Merge the sets of `u` and `v` under the lower root. Return False if they were already one set."""
    u, v = find_root(parent, u), find_root(parent, v)
    parent[max(u, v)] = min(u, v)
    return u != v


@jit_inline
def _compress_paths(parent: IntArray) -> None:
    # One pass suffices, because a parent never has a higher index than its child.
    for vertex in range(len(parent)):
        parent[vertex] = parent[parent[vertex]]


@jit_inline
def label_subgraph_components(endpoints: IntArray, edge_ids: IntArray, labels: IntArray) -> None:
    """Label the components of the subgraph `edge_ids`, skipping indices that are not rows of `endpoints`."""
    reset_sets(labels)
    for edge in edge_ids:
        if NO_INDEX < edge < len(endpoints):
            union_sets(labels, endpoints[edge, 0], endpoints[edge, 1])
    _compress_paths(labels)


@jit_kernel
def label_components(endpoints: IntArray, edge_counts: IntArray, labels: IntArray) -> None:
    """Label the components of several graphs whose edges are concatenated in `endpoints`."""
    edge = 0
    for graph_index in range(len(labels)):
        parent = labels[graph_index]
        reset_sets(parent)
        for _ in range(edge_counts[graph_index]):
            union_sets(parent, endpoints[edge, 0], endpoints[edge, 1])
            edge += 1
        _compress_paths(parent)
