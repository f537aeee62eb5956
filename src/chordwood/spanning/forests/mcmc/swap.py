"""Dai's Algorithm 1: a Markov chain that toggles an edge, or swaps it for the first edge of its cycle."""

import math
from typing import NamedTuple, override

import numpy as np

from chordwood.core.sampler import MarkovChain
from chordwood.core.streams import Stream, begin_draw, bits_to_uniform, draw_random_bits, record_work
from chordwood.graph.graph import Graph
from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.jit.intrinsics import multiply_high
from chordwood.spanning.dynamic import parent_pointer
from chordwood.spanning.dynamic.down_up import OPERATIONS_PER_STEP
from chordwood.spanning.dynamic.parent_pointer import PointerForest
from chordwood.spanning.parents import reroot_and_link_tree, root_forest
from chordwood.spanning.reduction import copy_log_weights
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray, to_int64

_STEP_NS = 60.0
# The forest, and the endpoints and log-weights of the graph.
type _SwapState = tuple[PointerForest, IntArray, FloatArray]


class SwapMove(NamedTuple):
    """The randomness of one step: Dai's directed edge (i, k) and his uniform variate U.

    His test U ≤ W(i,k) / (W(i,j) + W(i,k)) is `log W(i,j) <= log_threshold` here, and the test against the
    absent edge, of weight 1, is `0 <= log_threshold`.
    """

    edge: int
    tail: int
    head: int
    log_threshold: float


@jit_inline
def create_move(endpoints: IntArray, log_weights: FloatArray, words: tuple[np.uint64, np.uint64]) -> SwapMove:
    arc, variate = multiply_high(words[0], 2 * len(endpoints)), bits_to_uniform(words[1])
    edge, side = arc >> 1, arc & 1
    log_threshold = log_weights[edge] + math.log((1 - variate) / variate)
    return SwapMove(edge, to_int64(endpoints[edge, side]), to_int64(endpoints[edge, 1 - side]), log_threshold)


@jit_inline
def link_move_edge(forest: PointerForest, move: SwapMove) -> None:
    reroot_and_link_tree(forest.rooted_forest, move.tail, move.head, move.edge)


@jit_callee
def apply_move(forest: PointerForest, endpoints: IntArray, log_weights: FloatArray, move: SwapMove) -> None:
    if parent_pointer.contains_edge(forest, endpoints, move.edge):
        if move.log_threshold < 0:
            parent_pointer.cut_edge(forest, endpoints, move.edge)
        return
    swap_edge = parent_pointer.find_first_path_edge(forest, move.tail, move.head)
    if swap_edge == NO_INDEX:
        if move.log_threshold >= 0:
            link_move_edge(forest, move)
    elif log_weights[swap_edge] <= move.log_threshold:
        parent_pointer.cut_edge(forest, endpoints, swap_edge)
        link_move_edge(forest, move)


@jit_kernel
def _run_chain(state: _SwapState, thin: int, buffer: IntArray, stream: Stream) -> None:
    forest, endpoints, log_weights = state
    for sample_index in range(len(buffer)):
        begin_draw(stream)
        for _ in range(thin):
            previous_count = forest.operation_count[0]
            move = create_move(endpoints, log_weights, (draw_random_bits(stream), draw_random_bits(stream)))
            apply_move(forest, endpoints, log_weights, move)
            record_work(stream, OPERATIONS_PER_STEP + forest.operation_count[0] - previous_count)
        parent_pointer.store_edges(forest, buffer[sample_index])
        record_work(stream, buffer.shape[1])


class SwapChain(MarkovChain):
    method = "swap"

    def __init__(self, graph: Graph, start_row: IntArray, thin: int | None) -> None:
        endpoints, forest = graph.topology.endpoints, parent_pointer.create_pointer_forest(graph.vertex_count)
        forest = forest._replace(rooted_forest=root_forest(endpoints, start_row))
        self._state = forest, endpoints, copy_log_weights(graph)
        self._thin = graph.edge_count if thin is None else thin
        self.width, self.cost = graph.vertex_count, graph.vertex_count + _STEP_NS * self._thin

    @override
    def record_states(self, buffer: IntArray, stats: IntArray, stream: Stream) -> None:
        _run_chain(self._state, self._thin, buffer, stream)
