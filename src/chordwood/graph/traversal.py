"""Breadth-first search."""

import numpy as np

from chordwood.graph.topology import Adjacency, get_arcs
from chordwood.jit.decorators import jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.utils.typing import NO_INDEX, BoolArray, IntArray

_BLOCKED_MARKER = -2


def compute_distances(
    arcs: Adjacency, sources: IntArray | list[int], is_blocked: BoolArray | None = None
) -> IntArray:
    """Return each vertex's distance from the nearest of the distinct `sources`, avoiding `is_blocked`.

    Unreachable and blocked vertices get a negative value: NO_INDEX if they are not blocked.
    """
    distances = np.full(len(arcs.indptr) - 1, NO_INDEX, np.int32)
    if is_blocked is not None:
        distances[is_blocked] = _BLOCKED_MARKER
    queue = np.empty_like(distances)
    distances[sources], queue[: len(sources)] = 0, sources
    _run_breadth_first_search(arcs, distances, queue, len(sources))
    return distances


@jit_kernel
def _run_breadth_first_search(arcs: Adjacency, distances: IntArray, queue: IntArray, tail: int) -> None:
    head = 0
    while head < tail < len(queue):
        vertex = queue[head]
        for arc in get_arcs(arcs, vertex):
            neighbor = arcs.neighbors[arc]
            if distances[neighbor] == NO_INDEX:
                distances[neighbor], queue[tail] = distances[vertex] + 1, neighbor
                tail += 1
        head = poll_interrupt(head, 1)
