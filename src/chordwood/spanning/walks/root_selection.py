"""Roots for Wilson's algorithm. Any root is correct, but a central one of high degree is hit soonest."""

import numpy as np

from chordwood.graph.components import compute_component_labels, count_components
from chordwood.graph.topology import Topology, build_adjacency
from chordwood.graph.traversal import compute_distances
from chordwood.spanning.walks.alias_table import compute_degrees
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray

_CENTRALITY_EXPONENT = 0.25
_MAX_SPARSE_EDGES_PER_VERTEX = 3
_MAX_STEPS_PER_VERTEX = 100


def select_roots(topology: Topology, log_degrees: FloatArray) -> IntArray:
    """Return one root in each component."""
    priority = log_degrees + topology.get_cached_value(_compute_log_centrality)
    if topology.get_cached_value(count_components) == 1:
        return priority.argmax(axis=0, keepdims=True)
    labels = topology.get_cached_value(compute_component_labels)
    sorted_vertices = np.lexsort((-priority, labels))
    return sorted_vertices[np.diff(labels[sorted_vertices], prepend=NO_INDEX) != 0]


def _compute_log_centrality(topology: Topology) -> FloatArray:
    """Score each vertex by its distance from the boundary, taken as the vertices of below-average degree."""
    is_boundary = topology.get_cached_value(compute_degrees) < 2 * topology.edge_count / topology.vertex_count
    distances = compute_distances(topology.get_cached_value(build_adjacency), is_boundary.nonzero()[0])
    return _CENTRALITY_EXPONENT * np.log(np.maximum(distances + 1.0, 1.0))


def has_large_diameter(topology: Topology) -> bool:
    """Return whether a walk, which takes d² steps to cover a distance d, needs many steps per vertex."""
    if topology.edge_count > _MAX_SPARSE_EDGES_PER_VERTEX * topology.vertex_count:
        return False
    eccentricity = int(compute_distances(topology.get_cached_value(build_adjacency), [0]).max())
    return eccentricity**2 > _MAX_STEPS_PER_VERTEX * topology.vertex_count
