"""Sampling the unlabeled clique decomposition of a chordal graph, in the notation of docs/chordal-method.md.

A component is a connected vertex set whose neighborhood is a clique, its separator S. Expanding it samples a
maximal clique T ⊃ S, and partitions its other vertices into child components attached to subsets of T. A
component is proposed once per maximal clique that contains S, so a trial is accepted with the reciprocal of
their number.

Each clique lists its separator first, in order. A descendant is therefore attached to all of S exactly when
it keeps a long enough prefix of its parent's clique, and the remainder of its separator is sampled only
after the entire decomposition is accepted.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chordwood.chordal.recursive.generating_functions import (
    BRANCH_SET,
    CLIQUE_ROOTED,
    CLIQUE_WEIGHT,
    COMPONENT_SET,
    POINTED_BRANCH,
    POINTED_COMPONENT,
    get_pair_row,
    get_row,
)
from chordwood.core.streams import Stream, record_work, uniform
from chordwood.jit.decorators import jit_callee, jit_inline
from chordwood.jit.intrinsics import assume_nonnegative_index
from chordwood.numeric.extended_float import ExtendedFloat, extended_to_float, multiply_extended
from chordwood.numeric.power_series import SeriesTable, load_term, scale_term
from chordwood.utils.typing import NO_INDEX, FloatArray


def _make_record_dtype(field_type: type, *names: str) -> np.dtype[np.void]:
    return np.dtype((np.record, np.dtype([(name, field_type) for name in names], align=True)))


# `prefix_length` is the length of the common prefix of S and the parent's separator. `new_vertex_count` is
# |T| - |S|, or 0 until the component is expanded.
_COMPONENT = _make_record_dtype(
    np.int32, "parent", "separator_size", "prefix_length", "vertex_count", "new_vertex_count"
)
# `root_count` is the number of maximal cliques that are large enough to be the root.
_COUNTERS = _make_record_dtype(np.int64, "component_count", "edge_count", "root_count")
# A trial saves the counters at its start, and is rejected once `clique_budget` is negative. Its cursors are
# the next components to charge to that budget and to expand.
_TRIAL = _make_record_dtype(
    np.int64, *_COUNTERS.names or (), "component", "clique_budget", "count_cursor", "expand_cursor"
)


class CliqueDecomposition(NamedTuple):
    """One thread's workspace for a graph under construction."""

    components: NDArray[np.void]  # Each follows its parent.
    trials: NDArray[np.void]  # The stack of nested trials, by increasing separator size.
    counters: NDArray[np.void]  # One record.
    binomial: FloatArray


class Proposal(NamedTuple):
    """The series of one stratum, and its range of sizes for the root clique."""

    table: SeriesTable
    min_root_size: int
    max_clique_size: int


def create_decomposition(vertex_count: int, binomial: FloatArray) -> CliqueDecomposition:
    components, trials = np.empty(vertex_count, _COMPONENT), np.empty(len(binomial), _TRIAL)
    return CliqueDecomposition(components, trials, np.empty(1, _COUNTERS), binomial)


@jit_inline
def sample_clique_limit(stream: Stream) -> int:
    """Return an integer that is at least c with probability 1/c."""
    return int(1 / (1 - uniform(stream)))


@jit_inline
def _align_exponent(weight: ExtendedFloat, total: ExtendedFloat) -> float:
    """Return the mantissa of `weight` at the exponent of `total`."""
    return extended_to_float((weight[0], weight[1] - total[1]))


@jit_inline
def _sample_new_vertex_count(proposal: Proposal, s: int, vertex_count: int, stream: Stream) -> int:
    total = load_term(proposal.table, get_row(CLIQUE_ROOTED, s), vertex_count)
    while True:  # Repeats only if the weights sum to less than `total` after rounding.
        remaining_weight = uniform(stream) * total[0]
        for q in range(1, min(vertex_count, proposal.max_clique_size - s) + 1):
            clique_weight = load_term(proposal.table, get_row(CLIQUE_WEIGHT, s), q)
            branch_weight = load_term(proposal.table, get_pair_row(BRANCH_SET, s, s + q), vertex_count - q)
            remaining_weight -= _align_exponent(multiply_extended(clique_weight, branch_weight), total)
            if remaining_weight < 0:
                return q


@jit_callee
def _sample_component_size(
    table: SeriesTable, pointed_row: int, set_row: int, vertex_count: int, stream: Stream
) -> int:
    """Sample the size of a fixed vertex's component. Extreme sizes dominate, so search from both ends."""
    if vertex_count == 1:
        return 1
    total = scale_term(load_term(table, set_row, vertex_count), float(vertex_count))
    while True:
        remaining_weight = uniform(stream) * total[0]
        for step in range(vertex_count):
            k = vertex_count - (step >> 1) if step & 1 else 1 + (step >> 1)
            factors = load_term(table, pointed_row, k), load_term(table, set_row, vertex_count - k)
            remaining_weight -= _align_exponent(multiply_extended(*factors), total)
            if remaining_weight < 0:
                return k


@jit_inline
def _sample_separator_size(
    table: SeriesTable, binomial: FloatArray, s: int, t: int, vertex_count: int, stream: Stream
) -> int:
    total = load_term(table, get_pair_row(POINTED_BRANCH, s, t), vertex_count)
    while True:
        remaining_weight = uniform(stream) * total[0]
        for j in range(1, t):
            subset_count = binomial[assume_nonnegative_index(t), j] - binomial[assume_nonnegative_index(s), j]
            weight = scale_term(load_term(table, get_row(POINTED_COMPONENT, j), vertex_count), subset_count)
            remaining_weight -= _align_exponent(weight, total)
            if remaining_weight < 0:
                return j


@jit_inline
def _sample_prefix_length(binomial: FloatArray, s: int, t: int, j: int, stream: Stream) -> int:
    """Return the length of the prefix of S in a uniform j-subset of T that is not contained in S."""
    rank = uniform(stream) * (binomial[t, j] - binomial[s, j])
    for length in range(min(s, j)):
        if rank >= binomial[t - length - 1, j - length - 1] - binomial[s - length - 1, j - length - 1]:
            return length
    return s


@jit_inline
def _add_component(
    state: CliqueDecomposition, parent: int, s: int, prefix_length: int, vertex_count: int
) -> int:
    index = assume_nonnegative_index(state.counters[0].component_count)
    component = state.components[index]
    component.parent, component.separator_size, component.prefix_length = parent, s, prefix_length
    component.vertex_count, component.new_vertex_count = vertex_count, 0
    state.counters[0].component_count = index + 1
    return index


@jit_inline
def _set_clique(state: CliqueDecomposition, proposal: Proposal, index: int, s: int, q: int) -> None:
    state.components[assume_nonnegative_index(index)].new_vertex_count = q
    state.counters[0].edge_count += s * q + (q * (q - 1) >> 1)
    state.counters[0].root_count += s + q >= proposal.min_root_size


@jit_callee
def _add_children(
    state: CliqueDecomposition, proposal: Proposal, index: int, clique_budget: int, stream: Stream
) -> int:
    """Partition the vertices outside a component's clique. Return the budget; stop if negative."""
    component, table = state.components[assume_nonnegative_index(index)], proposal.table
    s, t = (
        assume_nonnegative_index(component.separator_size),
        component.separator_size + component.new_vertex_count,
    )
    remaining_count = component.vertex_count - component.new_vertex_count
    while remaining_count > 0 and clique_budget >= 0:
        pointed_row, set_row = get_pair_row(POINTED_BRANCH, s, t), get_pair_row(BRANCH_SET, s, t)
        vertex_count = _sample_component_size(table, pointed_row, set_row, remaining_count, stream)
        separator_size = _sample_separator_size(table, state.binomial, s, t, vertex_count, stream)
        prefix_length = _sample_prefix_length(state.binomial, s, t, separator_size, stream)
        child = _add_component(state, index, separator_size, prefix_length, vertex_count)
        if vertex_count == 1:
            _set_clique(state, proposal, child, separator_size, 1)
        clique_budget -= prefix_length == s
        remaining_count -= vertex_count
        record_work(stream, 8 * t)
    return clique_budget


@jit_callee
def add_vertex_roots(
    state: CliqueDecomposition, table: SeriesTable, vertex_count: int, connected: bool, stream: Stream
) -> None:
    """Partition the vertices into connected graphs, each a root vertex with unexpanded children."""
    root_rows = get_row(POINTED_COMPONENT, 0), get_row(COMPONENT_SET, 0)
    child_rows = get_row(POINTED_COMPONENT, 1), get_row(COMPONENT_SET, 1)
    while vertex_count > 0:
        remaining_count = vertex_count
        if not connected:
            remaining_count = _sample_component_size(table, *root_rows, vertex_count, stream)
        vertex_count -= remaining_count
        root = _add_component(state, NO_INDEX, 0, 0, remaining_count)
        state.components[root].new_vertex_count = 1
        while remaining_count > 1:
            child_size = _sample_component_size(table, *child_rows, remaining_count - 1, stream)
            _add_component(state, root, 1, 0, child_size)
            remaining_count -= child_size


@jit_inline
def add_clique_root(
    state: CliqueDecomposition, proposal: Proposal, vertex_count: int, clique_size: int, stream: Stream
) -> None:
    """Add a connected graph as a maximal clique with unexpanded children."""
    root = _add_component(state, NO_INDEX, 0, 0, vertex_count)
    _set_clique(state, proposal, root, 0, clique_size)
    _add_children(state, proposal, root, vertex_count, stream)


@jit_inline
def _copy_counters(source: Any, target: Any) -> None:
    target.component_count = source.component_count
    target.edge_count, target.root_count = source.edge_count, source.root_count


@jit_inline
def _restart_trial(state: CliqueDecomposition, proposal: Proposal, trial: Any, stream: Stream) -> None:
    """Roll back to the trial's saved counters, and resample the first clique of its component."""
    index = assume_nonnegative_index(trial.component)
    s = assume_nonnegative_index(state.components[index].separator_size)
    vertex_count = assume_nonnegative_index(state.components[index].vertex_count)
    _copy_counters(trial, state.counters[0])
    _set_clique(state, proposal, index, s, _sample_new_vertex_count(proposal, s, vertex_count, stream))
    trial.clique_budget = _add_children(state, proposal, index, sample_clique_limit(stream) - 1, stream)
    trial.count_cursor, trial.expand_cursor = state.counters[0].component_count, trial.component_count


@jit_inline
def _find_nested_component(state: CliqueDecomposition, trial: Any) -> int:
    """Charge new components attached to all of S to the budget. Return an unexpanded one, or NO_INDEX."""
    components, component_count = state.components, state.counters[0].component_count
    separator_size = components[assume_nonnegative_index(trial.component)].separator_size
    for index in range(trial.count_cursor, component_count):
        trial.clique_budget -= components[assume_nonnegative_index(index)].prefix_length >= separator_size
    trial.count_cursor = component_count
    for index in range(trial.expand_cursor, component_count):
        component = components[assume_nonnegative_index(index)]
        if component.prefix_length >= separator_size and component.new_vertex_count == 0:
            trial.expand_cursor = index + 1
            return index
    return NO_INDEX


@jit_callee
def expand_component(state: CliqueDecomposition, proposal: Proposal, index: int, stream: Stream) -> None:
    """Sample the maximal cliques that contain the component's separator, and no others."""
    depth = -1
    while index != NO_INDEX or depth >= 0:
        if index != NO_INDEX:
            depth += 1
            state.trials[depth].component, state.trials[depth].clique_budget = index, -1
            _copy_counters(state.counters[0], state.trials[depth])
        trial = state.trials[assume_nonnegative_index(depth)]
        while trial.clique_budget < 0:
            _restart_trial(state, proposal, trial, stream)
        index = _find_nested_component(state, trial)
        if trial.clique_budget < 0:
            index = NO_INDEX
        elif index == NO_INDEX:
            depth -= 1
