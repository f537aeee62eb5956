"""One step of a random walk in constant time, from Walker's alias tables."""

import math
from typing import NamedTuple

import numpy as np

from chordwood.graph.graph import Graph
from chordwood.graph.topology import Topology, build_adjacency
from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.jit.intrinsics import assume_nonnegative_index, multiply_high, select_integer
from chordwood.spanning.reduction import copy_log_weights, has_equal_weights
from chordwood.utils.typing import FloatArray, IntArray, to_int64

# Thresholds are 62-bit fixed-point probabilities.
_MAX_THRESHOLD = (1 << 62) - 1
# The packed arcs, the edges' log-weights, and the masses and queue of one vertex's cells.
type _Workspace = tuple[IntArray, FloatArray, FloatArray, IntArray]


class AliasTable(NamedTuple):
    """The outgoing arcs of each vertex. A packed arc holds an edge index and its head in one integer.

    The cells of vertex v are `range(indptr[v], indptr[v + 1])`. With equal weights a cell is one packed arc.
    Otherwise it is three integers: a threshold, the arc below the threshold and its alias.
    """

    indptr: IntArray
    cells: IntArray
    is_weighted: bool


@jit_inline
def unpack_arc(packed_arc: int) -> tuple[int, int]:
    """Return the edge index and the head."""
    return packed_arc >> 32, packed_arc & 0xFFFFFFFF


@jit_inline
def sample_arc(table: AliasTable, vertex: int, word: np.uint64) -> int:
    """Sample a packed arc from `vertex` in proportion to its weight, using the 64 random bits of `word`."""
    start = to_int64(table.indptr[vertex])
    degree = table.indptr[vertex + 1] - start
    cell = assume_nonnegative_index(start + multiply_high(word, degree))
    if not table.is_weighted:
        return table.cells[cell]
    remainder = to_int64((word * np.uint64(degree)) >> np.uint64(2))
    cells, offset = table.cells, assume_nonnegative_index(3 * cell)
    return select_integer(remainder < cells[offset], cells[offset + 1], cells[offset + 2])


def build_alias_table(graph: Graph) -> tuple[AliasTable, FloatArray]:
    """Return the table, and the logarithm of each vertex's weighted degree, up to an additive constant."""
    topology = graph.topology
    uniform_table = topology.get_cached_value(_build_uniform_table)
    if has_equal_weights(graph):
        return uniform_table, topology.get_cached_value(_compute_log_degrees)
    table = AliasTable(uniform_table.indptr, np.empty(3 * len(uniform_table.cells), np.int64), True)
    table.cells[-3:] = 0
    log_degrees, max_degree = np.empty(topology.vertex_count), topology.get_cached_value(_compute_max_degree)
    masses, queue = np.empty(max_degree), np.empty(max_degree, np.int32)
    _fill_table(table, log_degrees, (uniform_table.cells, copy_log_weights(graph), masses, queue))
    return table, log_degrees


def _build_uniform_table(topology: Topology) -> AliasTable:
    """Build the table for equal weights. Isolated vertices may read the spare last cell."""
    arcs = topology.get_cached_value(build_adjacency)
    cells = np.empty(len(arcs.edge_ids) + 1, np.int64)
    cells[-1] = 0
    np.left_shift(arcs.edge_ids, 32, out=cells[:-1], dtype=np.int64)
    cells[:-1] |= arcs.neighbors
    return AliasTable(arcs.indptr, cells, False)


def compute_degrees(topology: Topology) -> IntArray:
    indptr = topology.get_cached_value(build_adjacency).indptr
    return indptr[1:] - indptr[:-1]


def _compute_log_degrees(topology: Topology) -> FloatArray:
    return np.log(np.maximum(topology.get_cached_value(compute_degrees), 1))


def _compute_max_degree(topology: Topology) -> int:
    return int(topology.get_cached_value(compute_degrees).max())


@jit_kernel
def _fill_table(table: AliasTable, log_degrees: FloatArray, workspace: _Workspace) -> None:
    packed_arcs, log_weights, masses, queue = workspace
    for vertex in range(len(log_degrees)):
        start, end = table.indptr[vertex], table.indptr[vertex + 1]
        poll_interrupt(start, end - start)
        max_log_weight, total = -math.inf, 0.0
        for arc in range(start, end):
            masses[arc - start] = log_weights[unpack_arc(packed_arcs[arc])[0]]
            max_log_weight = max(max_log_weight, masses[arc - start])
        for index in range(end - start):
            masses[index] = math.exp(masses[index] - max_log_weight)
            total += masses[index]
        log_degrees[vertex] = max_log_weight + math.log(total) if end > start else 0.0
        _assign_aliases(packed_arcs[start:end], masses, total, queue, table.cells[3 * start :])


@jit_callee
def _assign_aliases(
    arcs: IntArray, masses: FloatArray, total: float, queue: IntArray, cells: IntArray
) -> None:
    """Run Vose's construction: each underfull cell takes its alias from an overfull one."""
    degree, scale = len(arcs), len(arcs) / total
    underfull_end, overfull_start = 0, degree
    for cell in range(degree):
        masses[cell] *= scale
        cells[3 * cell], cells[3 * cell + 1], cells[3 * cell + 2] = _MAX_THRESHOLD, arcs[cell], arcs[cell]
        is_underfull = masses[cell] < 1
        queue[underfull_end], queue[overfull_start - 1] = cell, cell
        underfull_end, overfull_start = underfull_end + is_underfull, overfull_start - 1 + is_underfull
    for index in range(degree):
        if index >= overfull_start or overfull_start == degree:
            break
        cell, alias = queue[index], queue[overfull_start]
        cells[3 * cell], cells[3 * cell + 2] = int(masses[cell] * 2.0**62), arcs[alias]
        masses[alias] -= 1 - masses[cell]
        overfull_start += masses[alias] < 1
