"""The Aldous-Broder walk, which keeps the edge of first entry to each vertex. Exact, in the cover time."""

from typing import NamedTuple, override

import numpy as np

from chordwood.core.budget import BUDGET_EXCEEDED, BudgetedSampler
from chordwood.core.streams import Stream, draw_random_bits, record_work
from chordwood.graph.components import compute_component_labels
from chordwood.graph.graph import Graph
from chordwood.jit.decorators import jit_callee, jit_kernel
from chordwood.spanning.budgeted_loop import FillRequest, SampleOutcome, fill_with_budget
from chordwood.spanning.walks.alias_table import AliasTable, build_alias_table, sample_arc, unpack_arc
from chordwood.utils.typing import NO_INDEX, IntArray


class CoverWalk(NamedTuple):
    """`component_sizes` is nonzero only at the lowest vertex of each component, where its walk starts."""

    table: AliasTable
    component_sizes: IntArray


@jit_callee
def _try_sample_tree(walk: CoverWalk, budget: int, row: IntArray, stream: Stream) -> SampleOutcome:
    row[:], step_count = NO_INDEX, 0
    for root in range(len(row)):
        vertex, unvisited_count = root, walk.component_sizes[root] - 1
        while unvisited_count > 0 and step_count <= budget:
            edge, vertex = unpack_arc(sample_arc(walk.table, vertex, draw_random_bits(stream)))
            if row[vertex] == NO_INDEX and vertex != root:
                row[vertex] = edge
                unvisited_count -= 1
            step_count += 1
            record_work(stream, 1)
    return step_count if step_count <= budget else BUDGET_EXCEEDED, step_count


@jit_kernel
def _sample_trees(walk: CoverWalk, request: FillRequest) -> int:
    return fill_with_budget(_try_sample_tree, walk, request)


class AldousBroderSampler(BudgetedSampler):
    method = "aldous-broder"
    stat_name = "steps"
    step_cost_ns = 5.0
    hint = "the cover time of this graph is too long, so use method='auto' or method='add-drop'"

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.vertex_count, graph.edge_count)
        labels = graph.topology.get_cached_value(compute_component_labels)
        self._walk = CoverWalk(build_alias_table(graph)[0], np.bincount(labels, minlength=len(labels)))
        self.cost *= 2 * np.log(graph.vertex_count + 2)

    @override
    def try_fill_samples(
        self, buffer: IntArray, stats: IntArray, stream: Stream, continue_on_failure: bool
    ) -> int:
        return _sample_trees(self._walk, (self.budget, continue_on_failure, buffer, stats, stream))
