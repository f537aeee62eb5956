"""Reduction of a graph to the form that every algorithm assumes, by deletion and contraction."""

from typing import NamedTuple

import numpy as np

from chordwood.errors import InputError
from chordwood.graph.components import compute_component_labels
from chordwood.graph.graph import Graph, wrap_topology
from chordwood.graph.topology import Topology, find_non_loop_edges
from chordwood.utils.typing import NO_INDEX, BoolArray, FloatArray, IntArray

# Beyond this magnitude, sums of log-weights round away the differences that determine the distribution.
_MAX_LOG_WEIGHT = 1e6
# The probability of exchanging two edges across a wider gap in log-weight underflows.
_MAX_GAP = 800.0


class ReducedGraph(NamedTuple):
    """A graph whose trees and forests are distributed as the non-required edges of the original's.

    Attributes:
        original: The input graph.
        minor: Its minor without self-loops and zero weights. Edges keep their order and log-weights.
        graph: `minor` with wide gaps between extreme log-weights narrowed, or `minor` itself if there is
            no extreme log-weight. Narrowing preserves the distribution, but not the partition function.
        edge_ids: The original index of each edge of `minor`, or None if no edge was removed.
        required: The mask of the original edges that were contracted, or None.
    """

    original_graph: Graph
    minor: Graph
    graph: Graph
    edge_ids: IntArray | None = None
    required: BoolArray | None = None

    def restore_edge_ids(self, edge_ids: IntArray) -> IntArray:
        """Map indices into `graph` to indices into `original_graph`. NO_INDEX is preserved."""
        if self.edge_ids is None:
            return edge_ids
        return np.append(self.edge_ids, np.int32(NO_INDEX))[edge_ids]

    def restore_edge_values(self, values: FloatArray, required_value: float = 0.0) -> FloatArray:
        """Return one value per original edge: `required_value` if it was contracted, and 0 if deleted."""
        if self.edge_ids is None:
            return values
        original_values = np.zeros(self.original_graph.edge_count)
        original_values[self.edge_ids] = values
        if self.required is not None:
            original_values[self.required] = required_value
        return original_values


def reduce_graph(
    graph: Graph, required: BoolArray | None = None, forbidden: BoolArray | None = None
) -> ReducedGraph:
    """Contract the `required` edges, whatever their weights, and delete those that no sample can contain.

    These are the `forbidden` edges, zero weights, and self-loops, including those that contraction creates.
    The components of the required edges are numbered in the order of their lowest vertex.
    """
    topology, log_weights = graph.topology, graph.log_weights
    non_loops = topology.get_cached_value(find_non_loop_edges)
    is_unconstrained = required is None and forbidden is None
    if is_unconstrained and non_loops is None and get_max_abs_log_weight(graph) <= _MAX_LOG_WEIGHT:
        return ReducedGraph(graph, graph, graph)
    _validate_masks(graph, required, forbidden)
    if required is not None and required.any():
        topology = _contract_edges(topology, required)
        non_loops = find_non_loop_edges(topology)
    is_kept = log_weights > -np.inf
    if non_loops is not None:
        is_kept &= non_loops
    if forbidden is not None:
        is_kept &= ~forbidden
    minor, edge_ids = graph, None
    if not is_kept.all():
        vertices = graph.vertices if topology is graph.topology else None
        minor = wrap_topology(topology.select_edges(is_kept), log_weights[is_kept], vertices)
        edge_ids = np.flatnonzero(is_kept).astype(np.int32)
    return ReducedGraph(graph, minor, _narrow_log_weights(minor), edge_ids, required)


def _validate_masks(graph: Graph, required: BoolArray | None, forbidden: BoolArray | None) -> None:
    for name, mask in ("required", required), ("forbidden", forbidden):
        if mask is not None and (mask.dtype != np.bool_ or mask.shape != (graph.edge_count,)):
            raise InputError(
                f"{name} must be a boolean mask of shape ({graph.edge_count},), not {mask.dtype} {mask.shape}"
            )
    if required is not None and forbidden is not None and (conflicts := required & forbidden).any():
        raise InputError(f"edge {conflicts.argmax()} is both required and forbidden")


def _contract_edges(topology: Topology, required: BoolArray) -> Topology:
    """Relabel the endpoints of every edge, so that the required edges become self-loops."""
    subgraph = Topology(topology.vertex_count, topology.endpoints[required])
    roots, vertex_map = np.unique(compute_component_labels(subgraph), return_inverse=True)
    if subgraph.edge_count > topology.vertex_count - len(roots):
        raise InputError("the required edges contain a cycle, so no forest or tree includes them all")
    return Topology(len(roots), vertex_map[topology.endpoints])


def _narrow_log_weights(graph: Graph) -> Graph:
    log_weights = graph.log_weights
    if get_max_abs_log_weight(graph) <= _MAX_LOG_WEIGHT:
        return graph
    positive_part, negative_part = (
        _narrow_gaps(log_weights.clip(min=0)),
        -_narrow_gaps(-log_weights.clip(max=0)),
    )
    return wrap_topology(
        graph.topology, np.where(log_weights > 0, positive_part, negative_part), graph.vertices
    )


def _narrow_gaps(magnitudes: FloatArray) -> FloatArray:
    distinct_values, ranks = np.unique(magnitudes, return_inverse=True)
    return np.cumsum(np.minimum(np.diff(distinct_values, prepend=0.0), _MAX_GAP))[ranks]


def _compute_log_weight_bounds(graph: Graph) -> tuple[float, float]:
    log_weights = graph.log_weights
    return (float(log_weights.min()), float(log_weights.max())) if len(log_weights) else (0.0, 0.0)


def get_log_weight_range(graph: Graph) -> float:
    """Return the maximum log-weight minus the minimum."""
    minimum, maximum = graph.get_cached_value(_compute_log_weight_bounds)
    return maximum - minimum


def get_max_abs_log_weight(graph: Graph) -> float:
    return max(map(abs, graph.get_cached_value(_compute_log_weight_bounds)))


def has_equal_weights(graph: Graph) -> bool:
    return get_log_weight_range(graph) == 0


def copy_log_weights(graph: Graph) -> FloatArray:
    """Return writable log-weights, since Numba would compile each kernel again for a read-only array."""
    return graph.log_weights.copy()
