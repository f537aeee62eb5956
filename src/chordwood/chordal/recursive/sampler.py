"""The exact sampler: propose clique decompositions until one is accepted, then label its vertices."""

import math
from collections.abc import Sequence
from typing import NamedTuple, override

import numpy as np

from chordwood.chordal.constraints import ChordalConstraints
from chordwood.chordal.recursive import decomposition
from chordwood.chordal.recursive.decomposition import CliqueDecomposition, Proposal
from chordwood.chordal.recursive.generating_functions import build_binomial_table
from chordwood.chordal.recursive.strata import Stratum, sum_log_masses
from chordwood.chordal.samples import RowEncoder, create_row_encoder, encode_row, select_row_layout
from chordwood.core.budget import BUDGET_EXCEEDED, BudgetedSampler
from chordwood.core.streams import Stream, begin_draw, draw_index, record_work, uniform
from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.jit.intrinsics import assume_nonnegative_index
from chordwood.numeric.power_series import SeriesTable
from chordwood.numeric.search import search_cumulative
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray

MAX_TRIALS = 10_000_000
_VERTEX_COST_NS, _EDGE_COST_NS = 70, 8

# The columns of a root choice.
_STRATUM_INDEX, _MIN_CLIQUE_SIZE, _MAX_CLIQUE_SIZE, _ROOT_CLIQUE_SIZE, _ROOT_COMPONENT_SIZE = range(5)


class _ProposalMixture(NamedTuple):
    """The concatenated series tables and root choices of all strata."""

    mantissa: FloatArray
    exponent: IntArray
    offsets: IntArray  # One row per stratum.
    root_choices: IntArray
    cumulative_weights: FloatArray
    connected: bool
    edge_count: int  # NO_INDEX accepts any.


class _LabelWorkspace(NamedTuple):
    """The clique of component i is `clique_vertices[offsets[i] : offsets[i + 1]]`."""

    unused_labels: IntArray
    clique_vertices: IntArray
    offsets: IntArray


class RecursiveSampler(BudgetedSampler):
    """Exact samples. A step is one trial of about O(ω n log n), rejected only under a fixed edge count."""

    method = "recursive"
    hint = "edge_weight controls the density without the rejection that a fixed edge count requires"

    def __init__(
        self, constraints: ChordalConstraints, strata: Sequence[Stratum], mean_trials: float = 1
    ) -> None:
        self._mixture, self._layout = _merge_strata(constraints, strata), select_row_layout(constraints)
        self._binomial = build_binomial_table(constraints.max_clique_size)
        vertex_count, edge_capacity, _, self.width = self._layout
        # The logarithm of the support's total weight over the acceptance probability.
        self.log_proposal_mass = sum_log_masses(strata) + math.lgamma(vertex_count + 1)
        self.stat_name = None if constraints.edge_count is None else "trials"
        self.step_cost_ns = _VERTEX_COST_NS * vertex_count + _EDGE_COST_NS * edge_capacity
        self.cost, self.budget = self.step_cost_ns * mean_trials, MAX_TRIALS

    @override
    def fill(self, buffer: IntArray, stats: IntArray, stream: Stream) -> None:
        # If no trial can fail, skip the budget check, which costs a tenth of one small sample.
        if self._mixture.edge_count == NO_INDEX:
            self.try_fill_samples(buffer, stats, stream, continue_on_failure=False)
        else:
            super().fill(buffer, stats, stream)

    @override
    def try_fill_samples(
        self, buffer: IntArray, stats: IntArray, stream: Stream, continue_on_failure: bool
    ) -> int:
        vertex_count, encoder = self._layout.vertex_count, create_row_encoder(self._layout)
        lengths = vertex_count, vertex_count + self._layout.edge_capacity, vertex_count + 1
        labels = _LabelWorkspace(*[np.empty(length, np.int32) for length in lengths])
        state = decomposition.create_decomposition(vertex_count, self._binomial)
        return _fill_samples(
            self._mixture, state, labels, encoder, self.budget, continue_on_failure, buffer, stats, stream
        )


def _merge_strata(constraints: ChordalConstraints, strata: Sequence[Stratum]) -> _ProposalMixture:
    offsets = np.zeros((len(strata), max(len(stratum.table.offsets) for stratum in strata)), np.int64)
    root_choices, term_count = [], 0
    for index, stratum in enumerate(strata):
        offsets[index, : len(stratum.table.offsets)] = stratum.table.offsets + term_count
        term_count += len(stratum.table.mantissa)
        columns = np.tile([index, stratum.min_clique_size, stratum.max_clique_size], (len(stratum.roots), 1))
        root_choices.append(np.hstack([columns, stratum.roots]))
    log_weights = np.concatenate([stratum.log_weights for stratum in strata])
    with np.errstate(under="ignore"):
        cumulative_weights = np.cumsum(np.exp(log_weights - log_weights.max()))
    mantissa, exponent, _ = (
        arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
        for arrays in zip(*(stratum.table for stratum in strata), strict=True)
    )
    edge_count = NO_INDEX if constraints.edge_count is None else constraints.edge_count
    choices, connected = np.concatenate(root_choices), constraints.connected
    return _ProposalMixture(mantissa, exponent, offsets, choices, cumulative_weights, connected, edge_count)


@jit_kernel
def _fill_samples(
    mixture: _ProposalMixture,
    state: CliqueDecomposition,
    labels: _LabelWorkspace,
    encoder: RowEncoder,
    max_trials: int,
    continue_on_failure: bool,
    buffer: IntArray,
    stats: IntArray,
    stream: Stream,
) -> int:
    total_trials = 0
    for sample_index in range(len(buffer)):
        begin_draw(stream)
        trial_count, is_accepted = 0, False
        while not is_accepted and trial_count < max_trials:
            trial_count, is_accepted = trial_count + 1, _run_trial(mixture, state, stream)
        total_trials += trial_count
        stats[sample_index] = trial_count if is_accepted else BUDGET_EXCEEDED
        if is_accepted:
            _assign_labels(state, labels, encoder.endpoints, stream)
            encode_row(encoder, state.counters[0].edge_count, buffer[sample_index])
            record_work(stream, 4 * buffer.shape[1] + 4 * state.counters[0].edge_count)
        elif not continue_on_failure:
            break
    return total_trials


@jit_inline
def _run_trial(mixture: _ProposalMixture, state: CliqueDecomposition, stream: Stream) -> bool:
    """Propose a decomposition, and return whether it is accepted."""
    cumulative_weights, counters = mixture.cumulative_weights, state.counters[0]
    root_index = search_cumulative(
        cumulative_weights, len(cumulative_weights), uniform(stream) * cumulative_weights[-1]
    )
    root = mixture.root_choices[root_index]
    root_vertex_count = root[_ROOT_COMPONENT_SIZE]
    table = SeriesTable(mixture.mantissa, mixture.exponent, mixture.offsets[root[_STRATUM_INDEX]])
    has_root_clique, max_root_count = root[_ROOT_CLIQUE_SIZE] > 0, 0
    min_root_size = root[_MIN_CLIQUE_SIZE] if has_root_clique else root[_MAX_CLIQUE_SIZE] + 1
    proposal = Proposal(table, min_root_size, root[_MAX_CLIQUE_SIZE])
    counters.component_count = counters.edge_count = counters.root_count = 0
    if has_root_clique:
        # The graph is proposed once for each maximal clique that could be its root.
        max_root_count = decomposition.sample_clique_limit(stream)
        decomposition.add_clique_root(state, proposal, root_vertex_count, root[_ROOT_CLIQUE_SIZE], stream)
    remaining_count = len(state.components) - root_vertex_count
    decomposition.add_vertex_roots(state, table, remaining_count, mixture.connected, stream)
    record_work(stream, 16 * counters.component_count)
    index, edge_count, is_unconstrained = 0, mixture.edge_count, mixture.edge_count == NO_INDEX
    while counters.root_count <= max_root_count and (is_unconstrained or counters.edge_count <= edge_count):
        if index == counters.component_count:
            return is_unconstrained or counters.edge_count == edge_count
        if state.components[index].new_vertex_count == 0:
            decomposition.expand_component(state, proposal, index, stream)
        index += 1
    return False


@jit_callee
def _assign_labels(
    state: CliqueDecomposition, workspace: _LabelWorkspace, endpoints: IntArray, stream: Stream
) -> None:
    """Sample each component's separator and uniformly random labels, and write the edges to `endpoints`."""
    labels, clique_vertices, offsets = workspace
    for vertex in range(len(labels)):
        labels[vertex] = vertex
    unused_count, edge, offsets[0] = len(labels), 0, 0
    for index in range(state.counters[0].component_count):
        component = state.components[index]
        offsets[index + 1] = offsets[index] + component.separator_size + component.new_vertex_count
        clique, parent = clique_vertices[offsets[index] : offsets[index + 1]], component.parent
        if parent != NO_INDEX:
            parent_clique = clique_vertices[offsets[parent] : offsets[parent + 1]]
            separator, s = clique[: component.separator_size], state.components[parent].separator_size
            _sample_separator(parent_clique, s, component.prefix_length, separator, state.binomial, stream)
        for slot in range(component.separator_size, len(clique)):
            label_index = assume_nonnegative_index(draw_index(stream, unused_count))
            unused_count -= 1
            clique[slot], labels[label_index] = labels[label_index], labels[unused_count]
            for neighbor_slot in range(slot):
                u, v = clique[neighbor_slot], clique[slot]
                endpoints[edge, 0], endpoints[edge, 1] = min(u, v), max(u, v)
                edge += 1


@jit_inline
def _sample_separator(
    clique: IntArray, s: int, prefix_length: int, separator: IntArray, binomial: FloatArray, stream: Stream
) -> None:
    """Sample a uniform subsequence of `clique` with this prefix that is not within `clique[:s]`."""
    for index in range(prefix_length):
        separator[index] = clique[index]
    start = prefix_length + (prefix_length < s)
    required_count, index = len(separator) - prefix_length, len(clique) - 1
    if prefix_length < s:
        # The last vertex is sampled separately, since its index must be at least s.
        subset_count = binomial[len(clique) - start, required_count] - binomial[s - start, required_count]
        rank, min_index = uniform(stream) * subset_count, max(s, start + required_count - 1)
        while index > min_index and rank >= binomial[index - start, required_count - 1]:
            rank -= binomial[index - start, required_count - 1]
            index -= 1
        separator[-1] = clique[index]
        required_count, index = required_count - 1, index - 1
    while required_count > 0:
        separator[assume_nonnegative_index(prefix_length + required_count - 1)] = clique[
            assume_nonnegative_index(index)
        ]
        required_count -= draw_index(stream, index - start + 1) < required_count
        index -= 1
