"""The most probable decomposable graph, by dynamic programming over pairs of disjoint vertex sets.

A pair (S, U), named `clique` and `remainder`, stands for the graphs on S ∪ U in which S is complete. Its
table index has the base-3 digit 1 for each vertex of S and 2 for each of U, so its subproblems precede it.
"""

from typing import NamedTuple

import numpy as np

from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.jit.intrinsics import assume_nonnegative_index
from chordwood.utils.typing import FloatArray, IntArray

OPERATIONS_PER_ENTRY = 256


class SubsetTable(NamedTuple):
    """Arrays indexed by the bit mask of a vertex set."""

    log_weights: FloatArray  # The base-2 logarithm of the set's weight as a clique; -inf if it cannot be one.
    required_neighbors: IntArray  # The mask of the vertices that required edges join it to.
    offsets: IntArray  # The mask read as a base-3 number.


@jit_inline
def get_offset(subsets: SubsetTable, mask: int) -> int:
    return subsets.offsets[assume_nonnegative_index(mask)]


@jit_inline
def get_table_index(subsets: SubsetTable, clique: int, remainder: int) -> int:
    return assume_nonnegative_index(get_offset(subsets, clique) + 2 * get_offset(subsets, remainder))


@jit_inline
def increment_pair(clique: int, remainder: int) -> tuple[int, int]:
    """Return the pair at the next table index."""
    bit = (remainder + 1) & ~remainder
    return clique ^ bit, (remainder & ~(bit - 1)) | (clique & bit)


@jit_kernel
def fill_maxima(subsets: SubsetTable, maxima: FloatArray) -> None:
    """Compute the log-weight of each pair's best graph, relative to that of S.

    Either a vertex of S has no neighbor in U, or a vertex of U is adjacent to all of S, or U is disconnected.
    """
    log_weights, clique, remainder = subsets.log_weights, 0, 0
    for index in range(len(maxima)):
        maximum, pending_vertices = -np.inf, clique | remainder
        if log_weights[clique] > -np.inf and subsets.required_neighbors[remainder] & ~pending_vertices == 0:
            maximum = 0.0 if remainder == 0 else _maximize_over_splits(subsets, maxima, clique, remainder)
            while pending_vertices:
                bit = pending_vertices & -pending_vertices
                pending_vertices ^= bit
                delta = log_weights[assume_nonnegative_index(clique | bit)] - log_weights[clique]
                maximum = max(
                    maximum, delta + maxima[assume_nonnegative_index(index - get_offset(subsets, bit))]
                )
        maxima[index] = maximum
        clique, remainder = increment_pair(clique, remainder)
        poll_interrupt(index * OPERATIONS_PER_ENTRY, OPERATIONS_PER_ENTRY)


@jit_inline
def _maximize_over_splits(subsets: SubsetTable, maxima: FloatArray, clique: int, remainder: int) -> float:
    base_index, index = get_table_index(subsets, clique, 0), get_table_index(subsets, clique, remainder)
    maximum = -np.inf
    subset = tail = remainder & (remainder - 1)
    while subset:
        offset = 2 * get_offset(subsets, subset)
        left, right = assume_nonnegative_index(base_index + offset), assume_nonnegative_index(index - offset)
        maximum = max(maximum, maxima[left] + maxima[right])
        subset = (subset - 1) & tail
    return maximum


def backtrack_map_edges(subsets: SubsetTable, maxima: FloatArray) -> IntArray:
    """Return the edges of the best graph, by retracing the choices of `fill_maxima`."""
    log_weights, edges = subsets.log_weights, []
    pending_vertices = [(0, len(log_weights) - 1)]
    while pending_vertices:
        clique, remainder = pending_vertices.pop()
        if remainder == 0:
            continue
        index = get_table_index(subsets, clique, remainder)
        maximum, v = max(
            (log_weights[clique | 1 << v] - log_weights[clique] + maxima[index - 3**v], v)
            for v in _list_vertices(clique | remainder)
        )
        if maximum < maxima[index]:
            masks = np.arange(1, remainder)
            splits = masks[masks & ~remainder == 0]
            offsets = 2 * subsets.offsets[splits]
            split_maxima = maxima[subsets.offsets[clique] + offsets] + maxima[index - offsets]
            split = splits[split_maxima.argmax()].item()
            pending_vertices += [(clique, split), (clique, remainder ^ split)]
            continue
        if remainder >> v & 1:
            edges += [(min(u, v), max(u, v)) for u in _list_vertices(clique)]
        pending_vertices.append((clique ^ 1 << v, remainder & ~(1 << v)))
    return np.array(sorted(edges), np.int64).reshape(-1, 2)


def _list_vertices(mask: int) -> list[int]:
    return [vertex for vertex in range(mask.bit_length()) if mask >> vertex & 1]
