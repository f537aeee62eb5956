"""Add-drop for forests: certified for every graph and all weights, in about 80 steps per edge.

A step adds a uniform edge, if it is absent, which gives a set H. If H has a cycle, it drops an edge of the
cycle in proportion to 1/w. Otherwise it keeps H with weight |H|, or drops an edge f of H with weight 1/w(f).
"""

from typing import NamedTuple, override

import numpy as np

from chordwood.core.streams import Stream, begin_draw, draw_index, record_work, uniform
from chordwood.graph.graph import Graph, wrap_topology
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.jit.intrinsics import assume_nonnegative_index, prefetch
from chordwood.spanning.dynamic import dispatch
from chordwood.spanning.dynamic.dispatch import DynamicForest
from chordwood.spanning.dynamic.down_up import OPERATIONS_PER_STEP, TOLERANCE, DownUpSampler
from chordwood.spanning.dynamic.resistances import NO_CYCLE, EdgeResistances
from chordwood.spanning.forests.mcmc import weighted_edge_set
from chordwood.spanning.forests.mcmc.weighted_edge_set import WeightedEdgeSet
from chordwood.spanning.kruskal import compute_maximum_spanning_forest
from chordwood.spanning.parents import RootedForest
from chordwood.utils.typing import NO_INDEX, IntArray

# Lower log-weights are clipped, so that sums of 1/w stay finite. Each changes the distribution by < 2⁻¹⁴⁴.
_MIN_LOG_WEIGHT = -100.0


class ForestState(NamedTuple):
    edges: EdgeResistances
    start: RootedForest
    forest: DynamicForest
    edge_set: WeightedEdgeSet


@jit_inline
def _sample_dropped_edge(
    edge_set: WeightedEdgeSet, edges: EdgeResistances, added_edge: int, variate: float, stream: Stream
) -> int:
    """Return the edge to drop from an acyclic H, which is `edge_set` plus `added_edge`, or NO_INDEX.

    Each edge f of H has an interval of length 1 + 1/w(f), of which the first 1 represents keeping H.
    """
    bound = weighted_edge_set.compute_total_bound(edge_set)
    added_length = 0.0 if added_edge == NO_INDEX else 1 + edges.resistances[added_edge]
    while True:
        target = variate * (bound + added_length)
        if target >= bound:
            return added_edge if target >= bound + 1 else NO_INDEX
        edge, interval_length = weighted_edge_set.find_edge(edge_set, target)
        offset = uniform(stream) * interval_length
        if offset < 1 + edges.resistances[edge]:
            return edge if offset >= 1 else NO_INDEX
        variate = uniform(stream)


@jit_inline
def _apply_step(state: ForestState, edge: int, stream: Stream) -> None:
    edges, _, forest, edge_set = state
    variate, added_edge, dropped_edge = uniform(stream), NO_INDEX, NO_CYCLE
    if edge_set.slots[edge] == NO_INDEX:
        # With or without a cycle, the highest variates drop the new edge again, so no search is needed.
        bound = weighted_edge_set.compute_total_bound(edge_set) + 1
        if variate * (bound + edges.resistances[edge]) >= bound:
            return
        added_edge, dropped_edge = edge, dispatch.add_edge(forest, edges, edge, variate)
    if dropped_edge == NO_CYCLE:
        dropped_edge = _sample_dropped_edge(edge_set, edges, added_edge, variate, stream)
        if dropped_edge != NO_INDEX:
            dispatch.cut_edge(forest, edges.endpoints, assume_nonnegative_index(dropped_edge))
    if added_edge != NO_INDEX:
        weighted_edge_set.insert_edge(edge_set, edge)
    if dropped_edge != NO_INDEX:
        weighted_edge_set.delete_edge(edge_set, assume_nonnegative_index(dropped_edge))


@jit_kernel
def _run_chain(
    state: ForestState, restart_count: int, step_count: int, buffer: IntArray, stream: Stream
) -> None:
    edges, forest, edge_count = state.edges, state.forest, len(state.edges.endpoints)
    for sample_index in range(len(buffer)):
        begin_draw(stream)
        if sample_index < restart_count:
            dispatch.load_edges(forest, state.start)
            weighted_edge_set.reset_edge_set(state.edge_set, state.start.parent_edge)
        # Proposals do not depend on the state, so they are sampled two steps ahead and prefetched.
        edge, next_edge = draw_index(stream, edge_count), draw_index(stream, edge_count)
        prefetched_edge = draw_index(stream, edge_count)
        for _ in range(step_count):
            prefetch(edges.endpoints, 2 * prefetched_edge)
            prefetch(edges.resistances, prefetched_edge)
            prefetch(state.edge_set.slots, prefetched_edge)
            previous_count = dispatch.get_operation_count(forest)
            _apply_step(state, assume_nonnegative_index(edge), stream)
            record_work(stream, OPERATIONS_PER_STEP + dispatch.get_operation_count(forest) - previous_count)
            edge, next_edge, prefetched_edge = next_edge, prefetched_edge, draw_index(stream, edge_count)
        dispatch.store_edges(forest, buffer[sample_index])
        record_work(stream, buffer.shape[1])


class ForestAddDropSampler(DownUpSampler):
    run_chain = staticmethod(_run_chain)

    def __init__(self, graph: Graph, tolerance: float = TOLERANCE) -> None:
        graph = wrap_topology(graph.topology, np.maximum(graph.log_weights, _MIN_LOG_WEIGHT))
        self._buckets = weighted_edge_set.assign_buckets(np.exp(-graph.log_weights))
        super().__init__(graph, graph.edge_count, compute_maximum_spanning_forest(graph, 0.0), tolerance)

    @override
    def create_state(self, forest: DynamicForest, start: RootedForest) -> ForestState:
        return ForestState(self.edges, start, forest, weighted_edge_set.create_edge_set(self._buckets))
