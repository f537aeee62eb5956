"""Independent posterior samples from a sum-product table.

A component is a connected vertex set with its separator, the clique that it is attached to. To sample its
graph, sample one maximal clique that contains the separator, and split the other vertices into smaller
components. This generates a graph once per such clique, so it is accepted with probability 1 / their number.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from chordwood.core.streams import Key, Stream, begin_draw, open_stream, record_work, uniform
from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.jit.intrinsics import popcount
from chordwood.learning.inference.exact.max_product import get_offset, get_table_index
from chordwood.learning.inference.exact.sum_product import (
    ATTACHED_COLUMN,
    CONNECTED_COLUMN,
    EXPONENT,
    TOTAL,
    SumProductTable,
    compute_clique_scale,
    compute_scale,
    get_entry,
    has_graphs,
)
from chordwood.numeric.search import search_cumulative
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray

_REJECTED_DRAW = -1


class _Sampler(NamedTuple):
    """A table and a stream, with scratch arrays for candidate cliques and for (separator, vertices) rows."""

    table: SumProductTable
    stream: Stream
    candidates: IntArray
    cumulative_weights: FloatArray
    components: IntArray


def sample_posterior_graphs(table: SumProductTable, key: Key) -> Iterator[IntArray]:
    """Yield the `(m, 2)` edges of independent samples indefinitely."""
    mask_count, vertex_count = len(table.exponents), len(table.exponents).bit_length() - 1
    scratch = np.empty(mask_count, np.int64), np.empty(mask_count), np.empty((vertex_count, 2), np.int64)
    sampler = _Sampler(table, open_stream(key), *scratch)
    while True:
        pending_components, cliques = sampler.components[: _split_at_root(sampler)].tolist(), []
        while pending_components:
            new_cliques, components = _expand_component(sampler, *pending_components.pop())
            cliques += new_cliques
            pending_components += components
        membership = np.array(cliques, np.int64)[:, None] >> np.arange(vertex_count) & 1
        yield np.argwhere(np.triu(membership.T @ membership, 1))


def _expand_component(sampler: _Sampler, separator: int, vertices: int) -> tuple[list[int], list[list[int]]]:
    """Return the maximal cliques that contain `separator`, and the components that remain to be sampled."""
    while True:
        clique, component_count, max_clique_count = _propose_clique(sampler, separator, vertices)
        cliques, deferred_components, nested_components = [clique], [], []
        components = sampler.components[:component_count].tolist()
        while True:
            nested_components += [
                component for component in components if component[0] & separator == separator
            ]
            deferred_components += [
                component for component in components if component[0] & separator != separator
            ]
            if len(cliques) + len(nested_components) > max_clique_count:
                break
            if not nested_components:
                return cliques, deferred_components
            new_cliques, components = _expand_component(sampler, *nested_components.pop())
            cliques += new_cliques


@jit_kernel
def _split_at_root(sampler: _Sampler) -> int:
    """Start a sample with the components attached to vertex 0, and return their number."""
    begin_draw(sampler.stream)
    return _split_components(sampler, 1, len(sampler.candidates) - 2, NO_INDEX)


@jit_kernel
def _propose_clique(sampler: _Sampler, separator: int, vertices: int) -> tuple[int, int, float]:
    """Return a maximal clique, the number of attached components, and the maximum clique count."""
    table, stream, candidates, cumulative_weights, _ = sampler
    index = get_table_index(table.subsets, separator, vertices)
    candidate_count, total, subset = 0, 0.0, vertices
    while subset:
        source = index - get_offset(table.subsets, subset)
        if has_graphs(table.entries, source):
            scale = compute_clique_scale(table, source, separator | subset, index, separator)
            total += scale * get_entry(table.entries, source, TOTAL)
            candidates[candidate_count], cumulative_weights[candidate_count] = separator | subset, total
            candidate_count += 1
        subset = (subset - 1) & vertices
    while True:
        clique = candidates[search_cumulative(cumulative_weights, candidate_count, uniform(stream) * total)]
        component_count = _split_components(sampler, clique, vertices & ~clique, separator)
        if component_count != _REJECTED_DRAW:
            return clique, component_count, 1 / (1 - uniform(stream))


@jit_callee
def _split_components(sampler: _Sampler, clique: int, remainder: int, parent_separator: int) -> int:
    """Split `remainder` into components attached to `clique`, and return their number.

    Given a `parent_separator`, reject if it cuts off a component, or if `clique` is not maximal.
    """
    component_count = 0
    while remainder:
        record_work(sampler.stream, 16 + (1 << popcount(np.uint64(remainder))))
        vertices = _sample_component(sampler.table, sampler.stream, clique, remainder)
        separator = _sample_separator(sampler.table, sampler.stream, clique, vertices)
        if parent_separator != NO_INDEX and (separator == clique or separator & ~parent_separator == 0):
            return _REJECTED_DRAW
        sampler.components[component_count, 0], sampler.components[component_count, 1] = separator, vertices
        component_count += 1
        remainder ^= vertices
    return component_count


@jit_inline
def _sample_component(table: SumProductTable, stream: Stream, clique: int, remainder: int) -> int:
    entries, index = table.entries, get_table_index(table.subsets, clique, remainder)
    tail = remainder & (remainder - 1)
    while True:  # Retry if rounding leaves the sum of the terms below the total.
        remaining_weight, subset = uniform(stream) * get_entry(entries, index, TOTAL), 0
        while True:
            left = get_table_index(table.subsets, clique, remainder ^ subset)
            right = get_table_index(table.subsets, clique, subset)
            scale = compute_scale(entries, right, index, get_entry(entries, left, EXPONENT))
            remaining_weight -= (
                get_entry(entries, left, CONNECTED_COLUMN) * get_entry(entries, right, TOTAL) * scale
            )
            if remaining_weight < 0:
                return remainder ^ subset
            if subset == tail:
                break
            subset = (subset - tail) & tail


@jit_inline
def _sample_separator(table: SumProductTable, stream: Stream, clique: int, vertices: int) -> int:
    entries, index = table.entries, get_table_index(table.subsets, clique, vertices)
    while True:
        remaining_weight, separator = uniform(stream) * get_entry(entries, index, CONNECTED_COLUMN), clique
        while True:
            source = get_table_index(table.subsets, separator, vertices)
            remaining_weight -= get_entry(entries, source, ATTACHED_COLUMN) * compute_scale(
                entries, source, index
            )
            if remaining_weight < 0:
                return separator
            if separator == 0:
                break
            separator = (separator - 1) & clique
