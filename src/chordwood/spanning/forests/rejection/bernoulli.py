"""Dai's Algorithm 7: propose each edge with probability w / (1 + w), and restart at the first cycle.

Exact. The number of trials grows exponentially with the number of likely cycles.
"""

from typing import NamedTuple, override

import numpy as np

from chordwood.core.budget import BUDGET_EXCEEDED, BudgetedSampler
from chordwood.core.streams import Stream, advance_xoshiro, load_state, record_work, store_state
from chordwood.errors import LimitError
from chordwood.graph.components import union_sets
from chordwood.graph.graph import Graph
from chordwood.graph.topology import count_non_isolated_vertices
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.jit.intrinsics import assume_nonnegative_index
from chordwood.spanning.budgeted_loop import FillRequest, SampleOutcome, fill_with_budget
from chordwood.spanning.forests.bernoulli_probabilities import (
    compute_bernoulli_thresholds,
    compute_expected_edge_density,
)
from chordwood.utils.typing import NO_INDEX, IntArray, UInt64Array

# This many edges are proposed or skipped without branches, before any is tested for a cycle.
_EDGES_PER_CHUNK = 16
_STEPS_PER_UNION = 4


class Proposal(NamedTuple):
    """The graph, a union-find structure, and the edges that the latest trial proposed."""

    endpoints: IntArray
    thresholds: UInt64Array
    parent: IntArray
    edge_ids: IntArray


@jit_inline
def _run_trial(proposal: Proposal, stream: Stream) -> tuple[bool, int, int]:
    """Return whether the proposal is acyclic, and the numbers of edges proposed and visited."""
    endpoints, thresholds, parent, edge_ids = proposal
    rng_state, edge_count, visited_count, is_acyclic = load_state(stream), 0, 0, True
    while is_acyclic and visited_count < len(endpoints):
        tested_count, chunk_end = edge_count, min(visited_count + _EDGES_PER_CHUNK, len(endpoints))
        for edge in range(visited_count, chunk_end):
            word, rng_state = advance_xoshiro(rng_state)
            edge_ids[edge_count] = edge
            edge_count = assume_nonnegative_index(
                edge_count + (word < thresholds[assume_nonnegative_index(edge)])
            )
        visited_count = chunk_end
        for index in range(tested_count, edge_count):
            edge = assume_nonnegative_index(edge_ids[index])
            is_acyclic &= union_sets(parent, endpoints[edge, 0], endpoints[edge, 1])
    for edge in edge_ids[:edge_count]:
        parent[endpoints[edge, 0]], parent[endpoints[edge, 1]] = endpoints[edge, 0], endpoints[edge, 1]
    store_state(stream, rng_state)
    return is_acyclic, edge_count, visited_count


@jit_inline
def _try_sample_forest(proposal: Proposal, budget: int, row: IntArray, stream: Stream) -> SampleOutcome:
    is_accepted, edge_count, trial_count, step_count = False, 0, 0, 0
    while not is_accepted and step_count <= budget:
        is_accepted, edge_count, visited_count = _run_trial(proposal, stream)
        trial_steps = _STEPS_PER_UNION * edge_count + visited_count
        trial_count, step_count = trial_count + 1, step_count + trial_steps
        record_work(stream, trial_steps)
    for slot in range(len(row)):
        row[slot] = proposal.edge_ids[slot] if slot < edge_count else NO_INDEX
    return trial_count if is_accepted else BUDGET_EXCEEDED, step_count


@jit_kernel
def _sample_forests(proposal: Proposal, request: FillRequest) -> int:
    return fill_with_budget(_try_sample_forest, proposal, request)


def compute_log_acceptance_bound(graph: Graph) -> float:
    """Return Chernoff's bound on the log-probability that a proposal has few enough edges for a forest."""
    density = graph.get_cached_value(compute_expected_edge_density)
    vertex_count = graph.topology.get_cached_value(count_non_isolated_vertices)
    return -vertex_count * (density - 1 - np.log(density)) if density > 1 else 0.0


class BernoulliSampler(BudgetedSampler):
    method = "bernoulli"
    stat_name = "trials"
    step_cost_ns = 1.5
    hint = "nearly every proposal has a cycle, so use method='auto' or method='add-drop'"

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.vertex_count, graph.edge_count)
        if compute_log_acceptance_bound(graph) < -np.log(self.budget):
            raise LimitError(f"method='bernoulli' would exceed {self.budget:,} steps per sample; {self.hint}")
        self._endpoints = graph.topology.endpoints
        self._thresholds = graph.get_cached_value(compute_bernoulli_thresholds)

    @override
    def try_fill_samples(
        self, buffer: IntArray, stats: IntArray, stream: Stream, continue_on_failure: bool
    ) -> int:
        parent = np.arange(self.width, dtype=np.int32)
        edge_ids = np.empty(self.width + _EDGES_PER_CHUNK, np.int32)
        proposal = Proposal(self._endpoints, self._thresholds, parent, edge_ids)
        return _sample_forests(proposal, (self.budget, continue_on_failure, buffer, stats, stream))
