"""Add-drop for trees: add a non-tree edge, and drop an edge of its cycle in proportion to 1/w."""

from typing import NamedTuple, override

import numpy as np

from chordwood.core.streams import Stream, begin_draw, draw_index, record_work, uniform
from chordwood.graph.components import count_components
from chordwood.graph.graph import Graph
from chordwood.graph.topology import Topology
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.spanning.dynamic import dispatch
from chordwood.spanning.dynamic.dispatch import DynamicForest
from chordwood.spanning.dynamic.down_up import OPERATIONS_PER_STEP, TOLERANCE, DownUpSampler
from chordwood.spanning.dynamic.resistances import EdgeResistances
from chordwood.spanning.kruskal import compute_maximum_spanning_forest
from chordwood.spanning.parents import RootedForest
from chordwood.utils.typing import IntArray


class TreeState(NamedTuple):
    """The tree and its complement. `non_tree_edges` ends with one spare slot."""

    edges: EdgeResistances
    start: RootedForest
    forest: DynamicForest
    non_tree_edges: IntArray


@jit_inline
def _reset_state(state: TreeState) -> None:
    dispatch.load_edges(state.forest, state.start)
    slot, endpoints, parent_edge = 0, state.edges.endpoints, state.start.parent_edge
    for edge in range(len(endpoints)):
        state.non_tree_edges[slot] = edge
        slot += parent_edge[endpoints[edge, 0]] != edge and parent_edge[endpoints[edge, 1]] != edge


@jit_kernel
def _run_chain(
    state: TreeState, restart_count: int, step_count: int, buffer: IntArray, stream: Stream
) -> None:
    edges, forest, non_tree_edges = state.edges, state.forest, state.non_tree_edges
    for sample_index in range(len(buffer)):
        begin_draw(stream)
        if sample_index < restart_count:
            _reset_state(state)
        for _ in range(step_count):
            slot = draw_index(stream, len(non_tree_edges) - 1)
            previous_count = dispatch.get_operation_count(forest)
            non_tree_edges[slot] = dispatch.add_edge(forest, edges, non_tree_edges[slot], uniform(stream))
            record_work(stream, OPERATIONS_PER_STEP + dispatch.get_operation_count(forest) - previous_count)
        dispatch.store_edges(forest, buffer[sample_index])
        record_work(stream, buffer.shape[1])


def compute_cycle_rank(topology: Topology) -> int:
    """Return the number of edges outside any spanning tree."""
    return topology.edge_count - topology.vertex_count + topology.get_cached_value(count_components)


class TreeAddDropSampler(DownUpSampler):
    run_chain = staticmethod(_run_chain)

    def __init__(self, graph: Graph, tolerance: float = TOLERANCE) -> None:
        mode = compute_maximum_spanning_forest(graph)
        super().__init__(graph, compute_cycle_rank(graph.topology), mode, tolerance)

    @override
    def create_state(self, forest: DynamicForest, start: RootedForest) -> TreeState:
        return TreeState(self.edges, start, forest, np.empty(self.degree + 1, np.int32))
