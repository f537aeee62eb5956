"""The total weight of all decomposable graphs, in O(4^p) time and 3^p entries.

For a pair (S, U) as in `max_product`, with weights relative to that of S:

- ATTACHED_COLUMN sums the graphs in which U is connected and every vertex of S has a neighbor in U;
- CONNECTED_COLUMN sums those in which U is connected, which is ATTACHED_COLUMN summed over the subsets of S;
- TOTAL sums all graphs, by the component that contains the lowest vertex of U.

In an attached component, the vertices adjacent to all of S form a connected chordal graph, whose cliques Q
have an alternating count of 1. So the sum over Q of ±TOTAL(S ∪ Q, U - Q) counts each graph of the pair
once per attached component, and subtracting the terms of the smaller components leaves ATTACHED_COLUMN.

Each entry is stored in units of 2^EXPONENT, the weight of its best graph rounded down to a power of two.
The stored values then fit a float for any data, and no term needs an exponential.
"""

import math
from typing import NamedTuple

import numpy as np

from chordwood.errors import InputError
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.jit.intrinsics import assume_nonnegative_index
from chordwood.learning.inference.exact import max_product
from chordwood.learning.inference.exact.max_product import OPERATIONS_PER_ENTRY, SubsetTable
from chordwood.numeric.extended_float import EXTENDED_ZERO, make_power_of_two
from chordwood.utils.typing import FloatArray, IntArray, to_int64

COLUMN_COUNT = 4
EXPONENT, TOTAL, ATTACHED_COLUMN, CONNECTED_COLUMN = range(COLUMN_COUNT)
# The exponent of an entry without graphs. A sum of three exponents must fit an int64.
_EMPTY_EXPONENT = float(EXTENDED_ZERO[1])
# Scale factors are clamped so that products stay in range. At the lower bound a term is negligible.
_MAX_SCALE_EXPONENT = 400


class SumProductTable(NamedTuple):
    """The entries, flattened by rows, and each vertex set's weight as `mantissa · 2^exponent`."""

    subsets: SubsetTable
    entries: FloatArray
    exponents: FloatArray
    mantissas: FloatArray

    @property
    def log_total(self) -> float:
        """The natural logarithm of the total weight of all graphs."""
        root = self.entries[-COLUMN_COUNT:]
        return float(math.log(root[TOTAL]) + root[EXPONENT] * math.log(2))


def solve_table(subsets: SubsetTable) -> tuple[SumProductTable, IntArray]:
    """Return the filled table and the edges of the most probable graph."""
    entry_count = 2 * int(subsets.offsets[-1]) + 1
    entries = np.empty(COLUMN_COUNT * entry_count)
    maxima = entries[-entry_count:]  # Sharing the last quarter of `entries` saves memory.
    max_product.fill_maxima(subsets, maxima)
    if maxima[-1] == -np.inf:
        raise InputError(
            "no graph satisfies all of the parameters structure, required, forbidden and max_treewidth; "
            "relax one of these constraints"
        )
    map_edges = max_product.backtrack_map_edges(subsets, maxima)
    exponents = np.floor(np.maximum(subsets.log_weights, _EMPTY_EXPONENT))
    table = SumProductTable(subsets, entries, exponents, np.exp2(subsets.log_weights - exponents))
    _initialize_entries(entries)
    _fill_sums(table)
    return table, map_edges


def compute_complete_probabilities(table: SumProductTable) -> FloatArray:
    entries = table.entries.reshape(-1, COLUMN_COUNT)
    # The pair (S, complement of S) for every S.
    spanning_entries = entries[len(entries) - 1 - table.subsets.offsets]
    scales = np.exp2(spanning_entries[:, EXPONENT] + table.exponents - entries[-1, EXPONENT])
    return spanning_entries[:, TOTAL] * table.mantissas * scales / entries[-1, TOTAL]


@jit_kernel
def _initialize_entries(entries: FloatArray) -> None:
    entry_count = len(entries) // COLUMN_COUNT
    for index in range(entry_count):
        start, maximum = COLUMN_COUNT * index, entries[len(entries) - entry_count + index]
        entries[start + EXPONENT] = np.floor(max(maximum, _EMPTY_EXPONENT))
        entries[start + TOTAL] = entries[start + ATTACHED_COLUMN] = entries[start + CONNECTED_COLUMN] = 0.0
        poll_interrupt(index, 1)


@jit_inline
def get_entry(entries: FloatArray, index: int, column: int) -> float:
    return entries[assume_nonnegative_index(COLUMN_COUNT * index + column)]


@jit_inline
def has_graphs(entries: FloatArray, index: int) -> bool:
    return get_entry(entries, index, EXPONENT) > _EMPTY_EXPONENT


@jit_inline
def compute_scale(entries: FloatArray, source: int, target: int, factor_exponent: float = 0.0) -> float:
    """Return the factor that converts entry `source`, times 2^`factor_exponent`, to the units of `target`."""
    exponent = factor_exponent + get_entry(entries, source, EXPONENT) - get_entry(entries, target, EXPONENT)
    return make_power_of_two(min(max(to_int64(exponent), -_MAX_SCALE_EXPONENT), _MAX_SCALE_EXPONENT))


@jit_inline
def compute_clique_scale(
    table: SumProductTable, source: int, superset: int, target: int, clique: int
) -> float:
    """Return the factor that converts entry `source`, of clique `superset`, to the units of `target`."""
    clique, superset = assume_nonnegative_index(clique), assume_nonnegative_index(superset)
    scale = compute_scale(table.entries, source, target, table.exponents[superset] - table.exponents[clique])
    return table.mantissas[superset] / table.mantissas[clique] * scale


@jit_kernel
def _fill_sums(table: SumProductTable) -> None:
    """Fill the table in index order.

    Until an entry is reached, its CONNECTED_COLUMN accumulates the sum over subsets of S, and its
    ATTACHED_COLUMN the sum over Q.
    Both sums proceed one digit at a time, as in a fast zeta transform: a block of entries
    propagates its partial sums just before it is filled, and its final values just after.
    """
    clique, remainder, bit = 0, 0, len(table.exponents)
    for index in range(len(table.entries) // COLUMN_COUNT):
        if index:
            bit = (clique | remainder) & -(clique | remainder)
            previous_block = index - max_product.get_offset(table.subsets, bit)
            if clique & bit:
                _propagate_to_supersets(table, previous_block, bit, ATTACHED_COLUMN)
                _propagate_to_subcliques(table, index, clique, bit, ATTACHED_COLUMN)
            else:
                _propagate_to_subcliques(table, previous_block, clique | bit, bit, TOTAL)
        while bit > 1:
            bit >>= 1
            _propagate_to_supersets(table, index, bit, CONNECTED_COLUMN)
        if has_graphs(table.entries, index):
            _finalize_entry(table, index, clique, remainder)
        clique, remainder = max_product.increment_pair(clique, remainder)
        poll_interrupt(index * OPERATIONS_PER_ENTRY, OPERATIONS_PER_ENTRY)


@jit_inline
def _propagate_to_supersets(table: SumProductTable, start: int, bit: int, column: int) -> None:
    """Add `column` of the block in which vertex `bit` is absent to the block in which it is in S."""
    entries, block_size = table.entries, max_product.get_offset(table.subsets, bit)
    for source in range(start, start + block_size):
        target = source + block_size
        if has_graphs(entries, source) and has_graphs(entries, target):
            term = compute_scale(entries, source, target) * get_entry(entries, source, column)
            entries[assume_nonnegative_index(COLUMN_COUNT * target + CONNECTED_COLUMN)] += term


@jit_inline
def _propagate_to_subcliques(table: SumProductTable, start: int, prefix: int, bit: int, column: int) -> None:
    """Add `column` of the block in which vertex `bit` is in S to the block in which it is in U."""
    entries, block_size = table.entries, max_product.get_offset(table.subsets, bit)
    sign = 1.0 if column == TOTAL else -1.0
    clique = remainder = 0
    for source in range(start, start + block_size):
        target = source + block_size
        if has_graphs(entries, source) and has_graphs(entries, target):
            scale = compute_clique_scale(table, source, prefix | clique, target, (prefix | clique) ^ bit)
            term = sign * scale * get_entry(entries, source, column)
            entries[assume_nonnegative_index(COLUMN_COUNT * target + ATTACHED_COLUMN)] += term
        clique, remainder = max_product.increment_pair(clique, remainder)


@jit_inline
def _finalize_entry(table: SumProductTable, index: int, clique: int, remainder: int) -> None:
    entries, start = table.entries, COLUMN_COUNT * index
    if remainder == 0:
        entries[start + TOTAL] = 1.0
        return
    base_index = max_product.get_table_index(table.subsets, clique, 0)
    disconnected_sum = overcount = 0.0
    subset = tail = remainder & (remainder - 1)
    while subset:
        offset = 2 * max_product.get_offset(table.subsets, subset)
        left, right = index - offset, base_index + offset
        scale = compute_scale(entries, right, index, get_entry(entries, left, EXPONENT))
        right_total = scale * get_entry(entries, right, TOTAL)
        disconnected_sum += get_entry(entries, left, CONNECTED_COLUMN) * right_total
        overcount += get_entry(entries, left, ATTACHED_COLUMN) * right_total + (
            scale * get_entry(entries, right, ATTACHED_COLUMN) * get_entry(entries, left, TOTAL)
        )
        subset = (subset - 1) & tail
    entries[start + ATTACHED_COLUMN] = attached_sum = max(
        0.0, get_entry(entries, index, ATTACHED_COLUMN) - overcount
    )
    entries[start + CONNECTED_COLUMN] += attached_sum
    entries[start + TOTAL] = get_entry(entries, index, CONNECTED_COLUMN) + disconnected_sum
