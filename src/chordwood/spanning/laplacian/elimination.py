"""The matrix-tree theorem by star-mesh elimination, for weights of any magnitude.

Eliminating vertex v joins each pair j, k of its neighbors with weight w(v,j) w(v,k) / d(v). The pivot d(v)
is computed as the sum of v's weights, so nothing is subtracted. The product of the pivots is the total
weight of the spanning trees.
"""

from typing import NamedTuple

import numpy as np

from chordwood.graph.graph import Graph
from chordwood.graph.topology import get_arcs
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.jit.intrinsics import assume_nonnegative_index
from chordwood.numeric.extended_float import (
    EXTENDED_ONE,
    EXTENDED_ZERO,
    ExtendedArray,
    ExtendedFloat,
    add_extended,
    compute_log_product,
    create_extended_zeros,
    divide_extended,
    exp_extended,
    extended_to_float,
    load_extended,
    multiply_extended,
    normalize_extended,
    store_extended,
)
from chordwood.spanning.laplacian.symbolic import SymbolicFactor, get_entries, get_updates, require_pattern
from chordwood.utils.typing import FloatArray


class Elimination(NamedTuple):
    """The numeric factorization. An entry's weight is its value when its column is eliminated."""

    pattern: SymbolicFactor
    edge_weights: ExtendedArray
    entry_weights: ExtendedArray
    pivots: ExtendedArray


def eliminate_vertices(graph: Graph) -> Elimination:
    """Eliminate every vertex. The last vertex of each component has the pivot 1."""
    pattern = require_pattern(graph.topology, "sample trees with method='auto', and average over the samples")
    entry_weights, pivots = map(create_extended_zeros, (len(pattern.row_indices), graph.vertex_count))
    elimination = Elimination(pattern, exp_extended(graph.log_weights), entry_weights, pivots)
    _factorize_laplacian(elimination, create_extended_zeros(graph.vertex_count))
    return elimination


def compute_log_partition(graph: Graph) -> float:
    """Return the logarithm of the total weight of the spanning trees, one in each component."""
    return compute_log_product(graph.get_cached_value(eliminate_vertices).pivots)


def compute_edge_probabilities(graph: Graph) -> FloatArray:
    """Return each edge's weight times the effective resistance between its endpoints."""
    elimination, probabilities = graph.get_cached_value(eliminate_vertices), np.empty(graph.edge_count)
    fill_usage = np.zeros(len(elimination.pattern.row_indices))
    _restore_vertices(elimination, fill_usage, create_extended_zeros(graph.vertex_count), probabilities)
    return probabilities.clip(0.0, 1.0)


@jit_inline
def compute_transition(elimination: Elimination, vertex: int, entry: int) -> ExtendedFloat:
    """Return the transition probability along `entry`: its weight divided by the pivot of `vertex`."""
    weight = load_extended(elimination.entry_weights, entry)
    return divide_extended(weight, load_extended(elimination.pivots, vertex))


@jit_kernel
def _factorize_laplacian(elimination: Elimination, sums: ExtendedArray) -> None:
    pattern, edge_weights, entry_weights, pivots = elimination
    arcs, operation_count = pattern.arcs, 0
    for vertex in range(len(pattern.indptr) - 1):
        for arc in get_arcs(arcs, vertex):
            neighbor, weight = arcs.neighbors[arc], load_extended(edge_weights, arcs.edge_ids[arc])
            store_extended(sums, neighbor, add_extended(load_extended(sums, neighbor), weight))
        for update in get_updates(pattern, vertex):
            column = pattern.updating_columns[update]
            vertex_entry = assume_nonnegative_index(pattern.updating_entries[update])
            transition = compute_transition(elimination, column, vertex_entry)
            for entry in range(vertex_entry + 1, pattern.indptr[column + 1]):
                neighbor = assume_nonnegative_index(pattern.row_indices[entry])
                fill = multiply_extended(
                    transition, load_extended(entry_weights, assume_nonnegative_index(entry))
                )
                store_extended(sums, neighbor, add_extended(load_extended(sums, neighbor), fill))
            operation_count = poll_interrupt(operation_count, pattern.indptr[column + 1] - vertex_entry)
        pivot = EXTENDED_ZERO if pattern.indptr[vertex] < pattern.indptr[vertex + 1] else EXTENDED_ONE
        for entry in get_entries(pattern, vertex):
            weight = normalize_extended(load_extended(sums, pattern.row_indices[entry]))
            store_extended(entry_weights, entry, weight)
            store_extended(sums, pattern.row_indices[entry], EXTENDED_ZERO)
            pivot = add_extended(pivot, weight)
        store_extended(pivots, vertex, normalize_extended(pivot))


@jit_kernel
def _restore_vertices(
    elimination: Elimination, fill_usage: FloatArray, resistances: ExtendedArray, probabilities: FloatArray
) -> None:
    """Restore the vertices in reverse order, and compute the probability that the tree uses each entry.

    Let t(j,k) be the probability that the tree uses v's fill on j-k, and p(j) the transition probability
    from v to j. Then v-j is in the tree with probability p(j) + sum_k t(j,k) - p(j) sum t. Every term is a
    probability, so the error of the subtraction does not grow with the range of the weights.
    """
    pattern, edge_weights, entry_weights, _ = elimination
    arcs, row_indices, operation_count = pattern.arcs, pattern.row_indices, 0
    for vertex in range(len(pattern.indptr) - 2, -1, -1):
        total_usage = 0.0
        for entry in get_entries(pattern, vertex):
            total_usage += fill_usage[entry] / 2
        for entry in get_entries(pattern, vertex):
            transition = compute_transition(elimination, vertex, entry)
            probability = fill_usage[entry] + extended_to_float(transition) * (1 - total_usage)
            resistance = divide_extended((probability, 0), load_extended(entry_weights, entry))
            store_extended(resistances, row_indices[entry], resistance)
        for arc in get_arcs(arcs, vertex):
            if arcs.neighbors[arc] > vertex:
                edge, resistance = arcs.edge_ids[arc], load_extended(resistances, arcs.neighbors[arc])
                weight = load_extended(edge_weights, edge)
                probabilities[edge] = extended_to_float(multiply_extended(weight, resistance))
        for update in get_updates(pattern, vertex):
            column = pattern.updating_columns[update]
            vertex_entry = assume_nonnegative_index(pattern.updating_entries[update])
            transition, vertex_usage = compute_transition(elimination, column, vertex_entry), 0.0
            for entry in range(vertex_entry + 1, pattern.indptr[column + 1]):
                fill = multiply_extended(
                    transition, load_extended(entry_weights, assume_nonnegative_index(entry))
                )
                resistance = load_extended(resistances, assume_nonnegative_index(row_indices[entry]))
                probability = extended_to_float(multiply_extended(fill, resistance))
                fill_usage[entry] += probability
                vertex_usage += probability
            fill_usage[vertex_entry] += vertex_usage
            operation_count = poll_interrupt(operation_count, pattern.indptr[column + 1] - vertex_entry)
