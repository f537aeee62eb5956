"""Uniform spanning trees of a complete graph in n steps (Aldous, 1990). Exact.

This is the Aldous-Broder walk with its revisits marginalized out. The walk discovers the vertices in a
uniform order, and enters the next one either directly from the latest or from a uniform earlier one.
"""

from typing import override

import numpy as np

from chordwood.core.sampler import Sampler
from chordwood.core.streams import Stream, advance_xoshiro, begin_draw, load_state, record_work
from chordwood.graph.graph import Graph
from chordwood.graph.topology import build_edge_index_matrix
from chordwood.jit.decorators import jit_kernel
from chordwood.jit.intrinsics import assume_nonnegative_index, multiply_high
from chordwood.utils.typing import NO_INDEX, IntArray

_NS_PER_VERTEX = 3.0


@jit_kernel
def _sample_trees(edge_matrix: IntArray, visit_order: IntArray, buffer: IntArray, stream: Stream) -> None:
    vertex_count = len(visit_order)
    for sample_index in range(len(buffer)):
        begin_draw(stream)
        rng_state = load_state(stream)
        for index in range(vertex_count):
            word, rng_state = advance_xoshiro(rng_state)
            swap_index = assume_nonnegative_index(multiply_high(word, index + 1))
            visit_order[index] = visit_order[swap_index]
            visit_order[swap_index] = index
        buffer[sample_index, 0] = NO_INDEX
        for index in range(1, vertex_count):
            word, rng_state = advance_xoshiro(rng_state)
            parent = visit_order[assume_nonnegative_index(min(multiply_high(word, vertex_count), index - 1))]
            vertex = assume_nonnegative_index(visit_order[index])
            buffer[sample_index, index] = edge_matrix[vertex, assume_nonnegative_index(parent)]
        record_work(stream, vertex_count)


class CompleteGraphSampler(Sampler):
    method = "aldous-broder"

    def __init__(self, graph: Graph) -> None:
        self._edge_matrix = graph.topology.get_cached_value(build_edge_index_matrix)
        self.width, self.cost = graph.vertex_count, _NS_PER_VERTEX * graph.vertex_count

    @override
    def fill(self, buffer: IntArray, stats: IntArray, stream: Stream) -> None:
        _sample_trees(self._edge_matrix, np.zeros(self.width, np.int32), buffer, stream)
