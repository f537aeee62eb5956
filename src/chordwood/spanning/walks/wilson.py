"""Wilson's (1996) loop-erased random walks. Exact, in the mean hitting time of the root.

In terms of cycle popping, each vertex has a stack of random arcs, and the tree does not depend on the order
in which cycles are popped. So the top arc of every stack can be sampled in advance, which takes the table
lookup off the critical path. Most vertices then never start a walk: their top arc already leads into the
tree, and a branchless pass finds them.
"""

from typing import NamedTuple, override

import numpy as np

from chordwood.core.budget import BUDGET_EXCEEDED, BudgetedSampler
from chordwood.core.streams import Stream, XoshiroState, advance_xoshiro, load_state, store_state
from chordwood.graph.graph import Graph
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.jit.interrupts import check_interrupt
from chordwood.jit.intrinsics import assume_nonnegative_index, select_integer
from chordwood.spanning.budgeted_loop import FillRequest, SampleOutcome, fill_with_budget
from chordwood.spanning.walks.alias_table import AliasTable, build_alias_table, sample_arc, unpack_arc
from chordwood.spanning.walks.root_selection import select_roots
from chordwood.spanning.walks.wilson_bitset import MAX_BITSET_VERTICES, create_lanes, sample_small_trees
from chordwood.utils.typing import NO_INDEX, IntArray, to_int64

_STEPS_PER_INTERRUPT_CHECK = 1 << 21
# Each round starts a walk from one pending vertex in this many.
_PENDING_PER_WALK = 8
# Passes over the pending vertices stop once this many remain for each vertex that a pass attached.
_MAX_PENDING_PER_ATTACHED = 4


class WalkState(NamedTuple):
    """The graph and the workspace. Vertex n represents the tree: `successor[v]` is n once v is in it."""

    table: AliasTable
    roots: IntArray
    successor: np.ndarray  # The head of each vertex's top arc.
    arcs: IntArray  # Two packed arcs for each vertex: the top one, and the one last traversed.
    pending_vertices: np.ndarray  # The vertices that may be outside the tree.


def create_walk_state(table: AliasTable, roots: IntArray) -> WalkState:
    vertex_count = len(table.indptr) - 1
    successor, pending_vertices = np.empty(vertex_count + 1, np.uint32), np.empty(vertex_count, np.uint32)
    return WalkState(table, roots, successor, np.empty(2 * vertex_count, np.int64), pending_vertices)


@jit_inline
def _sample_top_arc(walk: WalkState, vertex: int, rng_state: XoshiroState) -> XoshiroState:
    word, rng_state = advance_xoshiro(rng_state)
    packed_arc = sample_arc(walk.table, vertex, word)
    walk.arcs[2 * vertex], walk.successor[vertex] = packed_arc, unpack_arc(packed_arc)[1]
    return rng_state


@jit_inline
def _attach_branch(walk: WalkState, vertex: int, end: int) -> int:
    """Add the loop-erased path, which follows the arc last traversed from each vertex. Return its length."""
    length = 0
    while vertex != end:
        packed_arc = walk.arcs[2 * vertex + 1]
        walk.arcs[2 * vertex], walk.successor[vertex] = packed_arc, len(walk.pending_vertices)
        _, vertex = unpack_arc(packed_arc)
        length += 1
    return length


@jit_inline
def _attach_neighbors(walk: WalkState, pending_count: int) -> int:
    """Add pending vertices whose top arcs lead into the tree. Return the number still pending."""
    tree_vertex = len(walk.pending_vertices)
    while True:
        remaining_count = 0
        for index in range(pending_count):
            vertex = walk.pending_vertices[index]
            is_outside = walk.successor[walk.successor[vertex]] != tree_vertex
            walk.successor[vertex] = select_integer(is_outside, walk.successor[vertex], tree_vertex)
            walk.pending_vertices[remaining_count] = vertex
            remaining_count = assume_nonnegative_index(remaining_count + is_outside)
        if _MAX_PENDING_PER_ATTACHED * (pending_count - remaining_count) <= remaining_count:
            return remaining_count
        pending_count = remaining_count


@jit_inline
def try_grow_tree(walk: WalkState, budget: int, row: IntArray, stream: Stream) -> SampleOutcome:
    """Sample a tree into `row`, which is invalid if the steps exceed `budget`.

    Steps are counted as in the textbook algorithm, one for each arc popped or kept, since only that count is
    independent of the tree.
    """
    tree_vertex = pending_count = len(row)
    rng_state = load_state(stream)
    for vertex in range(len(row)):
        rng_state = _sample_top_arc(walk, vertex, rng_state)
        walk.pending_vertices[vertex] = vertex
    walk.successor[tree_vertex] = tree_vertex
    for root in walk.roots:
        walk.successor[root], walk.arcs[2 * root] = tree_vertex, NO_INDEX

    step_count, total_branch_length, next_check = 0, 0, min(budget, _STEPS_PER_INTERRUPT_CHECK)
    while pending_count:
        for index in range(pending_count // _PENDING_PER_WALK + 1):
            start = vertex = to_int64(walk.pending_vertices[index])
            while walk.successor[vertex] != tree_vertex:
                next_vertex = to_int64(walk.successor[vertex])
                walk.arcs[2 * vertex + 1] = walk.arcs[2 * vertex]
                rng_state = _sample_top_arc(walk, vertex, rng_state)
                vertex = next_vertex
                step_count += 1
                if step_count > next_check:
                    if step_count > budget:
                        return BUDGET_EXCEEDED, step_count
                    next_check = min(budget, next_check + _STEPS_PER_INTERRUPT_CHECK)
                    check_interrupt()
            total_branch_length += _attach_branch(walk, start, vertex)
        pending_count = _attach_neighbors(walk, pending_count)

    for vertex in range(len(row)):
        row[vertex], _ = unpack_arc(walk.arcs[2 * vertex])
    store_state(stream, rng_state)
    step_count += len(row) - len(walk.roots) - total_branch_length
    return step_count if step_count <= budget else BUDGET_EXCEEDED, step_count


@jit_kernel
def _sample_trees(walk: WalkState, request: FillRequest) -> int:
    return fill_with_budget(try_grow_tree, walk, request)


class WilsonSampler(BudgetedSampler):
    method = "wilson"
    stat_name = "steps"
    step_cost_ns = 5.0
    hint = "the hitting times of this graph are too long, so use method='auto' or method='add-drop'"

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.vertex_count, graph.edge_count)
        self._table, log_degrees = build_alias_table(graph)
        self._roots = select_roots(graph.topology, log_degrees)

    @override
    def try_fill_samples(
        self, buffer: IntArray, stats: IntArray, stream: Stream, continue_on_failure: bool
    ) -> int:
        request = self.budget, continue_on_failure, buffer, stats, stream
        if self.width <= MAX_BITSET_VERTICES:
            return sample_small_trees(self._table, self._roots, create_lanes(), request)
        return _sample_trees(create_walk_state(self._table, self._roots), request)
