"""The probability w / (1 + w) that a forest contains an edge, given that the edge closes no cycle."""

import numpy as np

from chordwood.graph.graph import Graph
from chordwood.graph.topology import count_non_isolated_vertices
from chordwood.utils.typing import FloatArray, UInt64Array

_MAX_THRESHOLD = np.nextafter(2.0**64, 0)
_MAX_EXP_ARGUMENT = 709.0


def compute_bernoulli_probabilities(graph: Graph) -> FloatArray:
    return 1 / (1 + np.exp(np.minimum(-graph.log_weights, _MAX_EXP_ARGUMENT)))


def compute_bernoulli_thresholds(graph: Graph) -> UInt64Array:
    """Return the thresholds below which 64 random bits propose each edge."""
    probabilities = graph.get_cached_value(compute_bernoulli_probabilities)
    return np.minimum(probabilities * 2.0**64, _MAX_THRESHOLD).astype(np.uint64)


def compute_expected_edge_density(graph: Graph) -> float:
    """Return the expected number of proposed edges per non-isolated vertex. A forest has fewer than 1."""
    expected_count = float(graph.get_cached_value(compute_bernoulli_probabilities).sum())
    return expected_count / graph.topology.get_cached_value(count_non_isolated_vertices)
