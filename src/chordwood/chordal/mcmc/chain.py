"""The Markov chain on chordal graphs, its restarts and its `edge` move.

Local moves take thousands to millions of sweeps to replace the central cliques of a graph, so a shorter run
explores one region of the support and underestimates its standard errors. A restart preserves the
stationary distribution and bounds the autocorrelation time, so that the run itself reveals the variance.
"""

import math
import sys
from collections.abc import Callable
from typing import override

import numpy as np

from chordwood.chordal import bit_graph
from chordwood.chordal.bit_graph import BitGraph
from chordwood.chordal.constraints import ChordalConstraints
from chordwood.chordal.mcmc.simplicial_move import MoveContext, run_simplicial_step
from chordwood.chordal.samples import RowEncoder, create_row_encoder, encode_row, select_row_layout
from chordwood.core.sampler import MarkovChain
from chordwood.core.streams import Stream, begin_draw, draw_index, record_work, uniform
from chordwood.graph.graph import Graph
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.utils.typing import IntArray

# Up to this size the local moves mix within a run of typical length.
MAX_VERTICES_WITHOUT_RESTARTS = 10
_SWEEPS_PER_RESTART = 10
_STEP_COST_NS, _STEP_COST_PER_VERTEX_NS = 20, 1 / 16


class ChordalChain(MarkovChain):
    """Records a state every `thin` steps. The default is one sweep: a step per vertex, or per pair."""

    stat_name = "steps"

    def __init__(
        self,
        constraints: ChordalConstraints,
        edge_weight: float,
        move: str,
        keep_simplicial_count: bool,
        thin: int | None,
        start: Graph,
    ) -> None:
        vertex_count, layout = constraints.vertex_count, select_row_layout(constraints)
        self._sweep_steps = vertex_count if move == "simplicial" else max(1, math.comb(vertex_count, 2))
        self.method, self.thin, self.width = move, thin or self._sweep_steps, layout.width
        self.cost = self.thin * (_STEP_COST_NS + _STEP_COST_PER_VERTEX_NS * vertex_count) + self.width
        min_degree = int(constraints.connected and vertex_count > 1)
        treewidth, log_weight = constraints.max_clique_size - 1, math.log(edge_weight)
        cliques = np.zeros((2, treewidth), np.int64)
        self._move = MoveContext(min_degree, treewidth, log_weight, keep_simplicial_count, *cliques)
        self._encoder = create_row_encoder(layout)
        self._graph = bit_graph.create_bit_graph(vertex_count, start.topology.endpoints)
        self._run_chain = _run_edge_chain if move == "edge" else _run_simplicial_chain
        self._states_until_restart = sys.maxsize

    def enable_restarts(self, sample_graph: Callable[[], Graph], method: str) -> None:
        """Restart periodically from `sample_graph()`, an independent sample by `method`."""
        self.method, self._sample_graph = f"{self.method}+{method}", sample_graph
        self._restart_period = max(1, _SWEEPS_PER_RESTART * self._sweep_steps // self.thin)
        self._states_until_restart = self._restart_period

    @override
    def record_states(self, buffer: IntArray, stats: IntArray, stream: Stream) -> None:
        stats[:] = self.thin
        while len(buffer):
            if not self._states_until_restart:
                topology = self._sample_graph().topology
                self._graph = bit_graph.create_bit_graph(topology.vertex_count, topology.endpoints)
                self._states_until_restart = self._restart_period
            segment, buffer = buffer[: self._states_until_restart], buffer[self._states_until_restart :]
            self._run_chain(self._graph, self._move, self.thin, self._encoder, segment, stream)
            self._states_until_restart -= len(segment)


@jit_kernel
def _run_simplicial_chain(
    graph: BitGraph, move: MoveContext, thin: int, encoder: RowEncoder, buffer: IntArray, stream: Stream
) -> None:
    for sample_index in range(len(buffer)):
        begin_draw(stream)
        for _ in range(thin):
            run_simplicial_step(graph, move, stream)
            record_work(stream, (len(graph.common_neighbors) + 8) * (move.max_treewidth + 1))
        _record_state(graph, encoder, buffer[sample_index], stream)


@jit_kernel
def _run_edge_chain(
    graph: BitGraph, move: MoveContext, thin: int, encoder: RowEncoder, buffer: IntArray, stream: Stream
) -> None:
    for sample_index in range(len(buffer)):
        begin_draw(stream)
        for _ in range(thin):
            _run_edge_step(graph, move, stream)
        _record_state(graph, encoder, buffer[sample_index], stream)


@jit_inline
def _record_state(graph: BitGraph, encoder: RowEncoder, row: IntArray, stream: Stream) -> None:
    encode_row(encoder, bit_graph.list_edges(graph, encoder.endpoints), row)
    record_work(stream, graph.adjacency.size + 4 * row[0])


@jit_inline
def _run_edge_step(graph: BitGraph, move: MoveContext, stream: Stream) -> None:
    """Toggle a uniform pair by the Metropolis rule. Proposals with u == v make the chain lazy."""
    vertex_count, word_count = len(graph.adjacency), len(graph.common_neighbors)
    u, v = draw_index(stream, vertex_count), draw_index(stream, vertex_count)
    common_count = bit_graph.find_common_neighbors(graph, u, v)
    record_work(stream, word_count + 8)
    # In a connected graph, a pair without a common neighbor is a bridge or would close a chordless cycle.
    if u == v or not move.min_degree <= common_count < move.max_treewidth:
        return
    is_deletion = bit_graph.has_edge(graph, u, v)
    log_ratio = -move.log_edge_weight if is_deletion else move.log_edge_weight
    if log_ratio < 0 and uniform(stream) >= np.exp(log_ratio):
        return
    record_work(stream, word_count * (common_count if common_count else vertex_count))
    if bit_graph.can_delete_edge(graph) if is_deletion else bit_graph.can_add_edge(graph, u, v):
        bit_graph.toggle_edge(graph, u, v)
