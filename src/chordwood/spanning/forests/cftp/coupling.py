"""Dai's coupling from the past, with a lower chain (Algorithm 3) or with two bounds (Algorithm 6). Exact.

The randomness of step t is counter-based, so it is recomputed, not stored, when the horizon grows. Each
sample first measures one coalescence time with independent randomness. That time sets the initial horizon,
and `stats` reports it, because the time within the successful run would be biased low.
"""

from typing import NamedTuple, override

import numpy as np

from chordwood.core.budget import BUDGET_EXCEEDED, BudgetedSampler
from chordwood.core.streams import Stream, draw_random_bits, hash_counter, record_work
from chordwood.graph.components import compute_component_labels
from chordwood.graph.graph import Graph
from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.spanning.budgeted_loop import FillRequest, SampleOutcome, fill_with_budget
from chordwood.spanning.dynamic.parent_pointer import store_edges
from chordwood.spanning.forests.cftp.bounding_chain import (
    Bounds,
    create_bounds,
    update_bounds,
    update_lower_bound,
)
from chordwood.spanning.forests.mcmc.swap import apply_move, create_move
from chordwood.utils.typing import NO_INDEX, IntArray

_OPERATIONS_PER_MOVE = 30
_NS_PER_SQUARED_EDGE_COUNT = 100.0
# The runs from the past span several coalescence times, so their budget is larger by this factor.
_CFTP_BUDGET_FACTOR = 10
_NOT_COALESCED = -1


class Coupling(NamedTuple):
    """The bounds, and each component's gap: its distance from coalescence, in edges.

    With two bounds, the gap counts the upper edges that are not lower. With one, it counts the edges that
    the lower forest lacks of a spanning tree. A component whose gap is 0 follows the swap chain itself.
    """

    bounds: Bounds
    is_two_sided: bool
    labels: IntArray
    initial_gaps: IntArray
    gaps: IntArray


@jit_inline
def _reset_bounds(coupling: Coupling) -> int:
    """Restore the trivial bounds, and return the number of components that have not coalesced."""
    (parent, parent_edge), uncoalesced_count = coupling.bounds.lower_forest.rooted_forest, 0
    parent[:], parent_edge[:], coupling.bounds.upper_mask[:] = NO_INDEX, NO_INDEX, True
    for label in range(len(coupling.gaps)):
        coupling.gaps[label] = coupling.initial_gaps[label]
        uncoalesced_count += coupling.gaps[label] > 0
    return uncoalesced_count


@jit_callee
def _run_bounding_chain(
    coupling: Coupling, seed: np.uint64, horizon: int, runs_to_zero: bool, budget: int, stream: Stream
) -> int:
    """Run from time `-horizon`, and return the number of steps to coalescence or _NOT_COALESCED."""
    bounds, is_two_sided, labels, _, gaps = coupling
    uncoalesced_count, coalescence_time = _reset_bounds(coupling), _NOT_COALESCED
    operation_count = bounds.lower_forest.operation_count
    for time in range(horizon, 0, -1):
        words = hash_counter(seed, 2 * time), hash_counter(seed, 2 * time + 1)
        move = create_move(bounds.endpoints, bounds.log_weights, words)
        label, previous_count = labels[move.tail], operation_count[0]
        if not gaps[label]:
            apply_move(bounds.lower_forest, bounds.endpoints, bounds.log_weights, move)
        else:
            gaps[label] += update_bounds(bounds, move) if is_two_sided else -update_lower_bound(bounds, move)
            uncoalesced_count -= not gaps[label]
        operation_count[0] += _OPERATIONS_PER_MOVE
        record_work(stream, operation_count[0] - previous_count)
        if not uncoalesced_count and coalescence_time == _NOT_COALESCED:
            coalescence_time = horizon - time + 1
        if (operation_count[0] > budget) if uncoalesced_count else not runs_to_zero:
            break
    return coalescence_time


@jit_inline
def _try_sample_forest(coupling: Coupling, budget: int, row: IntArray, stream: Stream) -> SampleOutcome:
    operation_count = coupling.bounds.lower_forest.operation_count
    operation_count[0] = 0
    coalescence_time = _run_bounding_chain(coupling, draw_random_bits(stream), budget, False, budget, stream)
    if coalescence_time == _NOT_COALESCED:
        return BUDGET_EXCEEDED, operation_count[0]
    seed, horizon, budget = draw_random_bits(stream), 2 * coalescence_time, _CFTP_BUDGET_FACTOR * budget
    while _run_bounding_chain(coupling, seed, horizon, True, budget, stream) == _NOT_COALESCED:
        horizon *= 2
        if operation_count[0] > budget:
            return BUDGET_EXCEEDED, operation_count[0]
    store_edges(coupling.bounds.lower_forest, row)
    return coalescence_time, operation_count[0]


@jit_kernel
def _sample_forests(coupling: Coupling, request: FillRequest) -> int:
    return fill_with_budget(_try_sample_forest, coupling, request)


class _SwapCftpSampler(BudgetedSampler):
    stat_name = "coalescence_time"
    step_cost_ns = 2.0
    hint = "its bounding chain does not coalesce, so use method='auto' or method='add-drop'"
    is_two_sided: bool

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.vertex_count, graph.edge_count)
        self._graph, self.cost = graph, _NS_PER_SQUARED_EDGE_COUNT * graph.edge_count**2

    @override
    def try_fill_samples(
        self, buffer: IntArray, stats: IntArray, stream: Stream, continue_on_failure: bool
    ) -> int:
        labels = self._graph.topology.get_cached_value(compute_component_labels)
        if self.is_two_sided:
            gaps = np.bincount(labels[self._graph.topology.endpoints[:, 0]], minlength=len(labels))
        else:
            gaps = np.maximum(np.bincount(labels, minlength=len(labels)) - 1, 0)
        coupling = Coupling(create_bounds(self._graph), self.is_two_sided, labels, gaps, gaps.copy())
        return _sample_forests(coupling, (self.budget, continue_on_failure, buffer, stats, stream))


class LowerCftpSampler(_SwapCftpSampler):
    method = "cftp-lower"
    is_two_sided = False


class BoundingCftpSampler(_SwapCftpSampler):
    method = "cftp-bounding"
    is_two_sided = True
