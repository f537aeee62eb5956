"""A fill-reducing elimination order, by approximate minimum degree (Amestoy, Davis and Duff, 1996).

An eliminated vertex becomes an element that represents the clique on its neighbors, so fill is never
stored. SciPy provides its orderings only with a factorization, which cannot be bounded or interrupted.
"""

import math
from typing import NamedTuple

import numpy as np

from chordwood.graph.topology import Topology, build_adjacency
from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.utils.typing import NO_INDEX, IntArray

_VARIABLE, _ELEMENT, _ABSORBED_ELEMENT = 0, 1, 2
# As in AMD, a vertex is dense if its degree exceeds both the minimum and this factor times sqrt(n).
_MIN_DENSE_DEGREE, _DENSE_DEGREE_FACTOR = 16, 10
_OPERATIONS_PER_ENTRY = 16


class QuotientGraph(NamedTuple):
    """The remaining graph. A variable (an uneliminated vertex) lists its adjacent variables and elements."""

    indptr: IntArray
    neighbor_count: IntArray
    neighbors: IntArray
    element_vertices: IntArray  # The concatenated variables of all elements.
    status: IntArray
    element_start: IntArray
    element_size: IntArray
    last_pivot: IntArray  # The latest pivot that visited a variable or element.
    external_size: IntArray  # The number of an element's variables outside the element of that pivot.


class DegreeBuckets(NamedTuple):
    """Circular doubly linked lists of vertices by degree. Node n + d is the head for degree d."""

    previous_vertex: IntArray
    next_vertex: IntArray


def compute_elimination_order(topology: Topology, max_entries: int, max_work: float) -> IntArray | None:
    """Return the vertices in elimination order, or None once the fill or the work exceeds its limit."""
    vertex_count, arcs = topology.vertex_count, topology.get_cached_value(build_adjacency)
    degrees = np.diff(arcs.indptr)
    # Dense vertices come last in any case, and updating their lists at every pivot would be quadratic.
    dense_degree = max(_MIN_DENSE_DEGREE, _DENSE_DEGREE_FACTOR * math.sqrt(vertex_count))
    is_dense = degrees > min(dense_degree, vertex_count / 2)
    order = np.argsort(is_dense, kind="stable").astype(np.int32)
    if is_dense.all():
        return order
    # Pages that are never written are never committed.
    element_vertices = np.empty(min(max_entries, vertex_count**2 // 2) + vertex_count, np.int32)
    vertex_arrays = np.zeros((5, vertex_count), np.int32)
    graph = QuotientGraph(arcs.indptr, degrees, arcs.neighbors.copy(), element_vertices, *vertex_arrays)
    graph.status[is_dense], graph.last_pivot[:] = _ABSORBED_ELEMENT, NO_INDEX
    buckets = DegreeBuckets(*np.tile(np.arange(2 * vertex_count + 1, dtype=np.int32), (2, 1)))
    sparse_order = order[: vertex_count - is_dense.sum()]
    return order if _order_variables(graph, buckets, max_work, sparse_order) else None


@jit_inline
def _insert_into_bucket(buckets: DegreeBuckets, vertex: int, degree: int) -> None:
    """Move `vertex` to the back of the list for `degree`.

    Vertices that were not updated then go first, which halves a cycle in each round. Eliminating along the
    cycle would make the elimination tree as deep as the cycle is long.
    """
    _remove_from_bucket(buckets, vertex)
    head = len(buckets.next_vertex) // 2 + min(degree, len(buckets.next_vertex) // 2)
    buckets.previous_vertex[vertex], buckets.next_vertex[vertex] = buckets.previous_vertex[head], head
    buckets.next_vertex[buckets.previous_vertex[head]] = vertex
    buckets.previous_vertex[head] = vertex


@jit_inline
def _remove_from_bucket(buckets: DegreeBuckets, vertex: int) -> None:
    buckets.next_vertex[buckets.previous_vertex[vertex]] = buckets.next_vertex[vertex]
    buckets.previous_vertex[buckets.next_vertex[vertex]] = buckets.previous_vertex[vertex]


@jit_inline
def _get_neighbor_slots(graph: QuotientGraph, vertex: int) -> range:
    return range(graph.indptr[vertex], graph.indptr[vertex] + graph.neighbor_count[vertex])


@jit_inline
def _append_to_element(graph: QuotientGraph, pivot: int, vertex: int, end: int) -> int:
    if graph.status[vertex] != _VARIABLE or graph.last_pivot[vertex] == pivot:
        return end
    graph.last_pivot[vertex], graph.element_vertices[end] = pivot, vertex
    return end + 1


@jit_callee
def _create_element(graph: QuotientGraph, pivot: int, start: int) -> int:
    """Turn `pivot` into an element that absorbs its adjacent elements. Return the end of its variables."""
    end, graph.status[pivot] = start, _ELEMENT
    for slot in _get_neighbor_slots(graph, pivot):
        neighbor = graph.neighbors[slot]
        end = _append_to_element(graph, pivot, neighbor, end)
        if graph.status[neighbor] == _ELEMENT:
            graph.status[neighbor], offset = _ABSORBED_ELEMENT, graph.element_start[neighbor]
            for index in range(offset, offset + graph.element_size[neighbor]):
                end = _append_to_element(graph, pivot, graph.element_vertices[index], end)
    graph.element_start[pivot], graph.element_size[pivot] = start, end - start
    return end


@jit_inline
def _update_external_sizes(graph: QuotientGraph, pivot: int, vertex: int) -> None:
    for slot in _get_neighbor_slots(graph, vertex):
        element = graph.neighbors[slot]
        if graph.status[element] == _ELEMENT and element != pivot:
            if graph.last_pivot[element] != pivot:
                graph.last_pivot[element], graph.external_size[element] = pivot, graph.element_size[element]
            graph.external_size[element] -= 1


@jit_inline
def _prune_neighbors(graph: QuotientGraph, pivot: int, vertex: int) -> int:
    """Replace the neighbors that the pivot's element covers by that element. Return a degree bound."""
    degree, end = graph.element_size[pivot] - 1, graph.indptr[vertex]
    for slot in _get_neighbor_slots(graph, vertex):
        neighbor = graph.neighbors[slot]
        if graph.status[neighbor] == _ABSORBED_ELEMENT or neighbor == pivot:
            continue
        is_element = graph.status[neighbor] == _ELEMENT
        increment = graph.external_size[neighbor] if is_element else int(graph.last_pivot[neighbor] != pivot)
        if increment:
            degree += increment
            graph.neighbors[end] = neighbor
            end += 1
    graph.neighbors[end] = pivot
    graph.neighbor_count[vertex] = end + 1 - graph.indptr[vertex]
    return degree


@jit_kernel
def _order_variables(graph: QuotientGraph, buckets: DegreeBuckets, max_work: float, order: IntArray) -> bool:
    vertex_count = len(graph.status)
    for vertex in order:
        _insert_into_bucket(buckets, vertex, graph.neighbor_count[vertex])
    min_degree, end, operation_count = 0, 0, 0.0
    for rank in range(len(order)):
        while buckets.next_vertex[vertex_count + min_degree] == vertex_count + min_degree:
            min_degree += 1
        pivot = order[rank] = buckets.next_vertex[vertex_count + min_degree]
        _remove_from_bucket(buckets, pivot)
        start, end = end, _create_element(graph, pivot, end)
        operation_count += (end - start) ** 2 / 2
        if operation_count > max_work or end + vertex_count > len(graph.element_vertices):
            return False
        poll_interrupt(_OPERATIONS_PER_ENTRY * start, _OPERATIONS_PER_ENTRY * (end - start))
        for index in range(start, end):
            _update_external_sizes(graph, pivot, graph.element_vertices[index])
        for index in range(start, end):
            degree = _prune_neighbors(graph, pivot, graph.element_vertices[index])
            _insert_into_bucket(buckets, graph.element_vertices[index], degree)
            min_degree = min(min_degree, degree)
    return True
