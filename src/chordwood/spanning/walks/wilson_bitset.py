"""Wilson's algorithm on at most 64 vertices, with the tree and the path as bit sets.

On small graphs, branch mispredictions dominate. Here a step has no branch: erasing a loop restores the path
that was saved at that vertex. Several samples (lanes) are interleaved, so that their memory loads overlap.
"""

from typing import Any

import numpy as np

from chordwood.core.budget import BUDGET_EXCEEDED
from chordwood.core.streams import Stream, begin_draw, draw_random_bits, hash_counter, record_work
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.jit.intrinsics import assume_nonnegative_index, count_trailing_zeros, select_integer
from chordwood.spanning.budgeted_loop import FillRequest
from chordwood.spanning.walks.alias_table import AliasTable, sample_arc, unpack_arc
from chordwood.utils.typing import NO_INDEX, IntArray

MAX_BITSET_VERTICES = 64
_LANE_COUNT = 4
_FULL_SET = -1
_BUDGET_CHECK_MASK = (1 << 9) - 1
_LANE_DTYPE = np.dtype(
    [
        *((name, np.int64) for name in ("vertex", "tree", "path", "step_count", "sample_index")),
        ("seed", np.uint64),
        ("saved_paths", np.int64, MAX_BITSET_VERTICES),
        ("parent_edge", np.int32, MAX_BITSET_VERTICES),
    ]
)


def create_lanes() -> np.ndarray:
    return np.empty(_LANE_COUNT, _LANE_DTYPE)


@jit_inline
def _begin_sample(lane: Any, roots: IntArray, vertex_count: int, sample_index: int, stream: Stream) -> None:
    begin_draw(stream)
    lane["tree"] = _FULL_SET << vertex_count - 1 << 1
    for root in roots:
        lane["tree"] |= 1 << root
        lane["parent_edge"][root] = NO_INDEX
    start = count_trailing_zeros(np.uint64(~lane["tree"]))
    lane["vertex"], lane["path"], lane["step_count"] = start, 1 << start, 0
    lane["sample_index"], lane["seed"] = sample_index, draw_random_bits(stream)


@jit_inline
def _advance_lane(lane: Any, table: AliasTable) -> int:
    """Take one step, and return the vertex set of the tree."""
    vertex, tree, path = assume_nonnegative_index(lane["vertex"]), lane["tree"], lane["path"]
    lane["step_count"] += 1
    lane["saved_paths"][vertex] = path
    packed_arc = sample_arc(table, vertex, hash_counter(lane["seed"], lane["step_count"]))
    lane["parent_edge"][vertex], vertex = unpack_arc(packed_arc)
    bit = 1 << (vertex & 63)
    hits_tree = tree & bit != 0
    tree = select_integer(hits_tree, tree | path, tree)
    path = select_integer(path & bit != 0, lane["saved_paths"][vertex], path | bit)
    vertex = assume_nonnegative_index(
        select_integer(hits_tree, count_trailing_zeros(np.uint64(~tree)), vertex)
    )
    lane["path"] = select_integer(hits_tree, ~tree & (tree + 1), path)
    lane["vertex"], lane["tree"] = vertex, tree
    return tree


@jit_kernel
def sample_small_trees(table: AliasTable, roots: IntArray, lanes: Any, request: FillRequest) -> int:
    """Implement `BudgetedSampler.try_fill_samples`."""
    budget, continue_on_failure, buffer, stats, stream = request
    vertex_count, total_steps = buffer.shape[1], 0
    active_count = started_count = min(len(lanes), len(buffer))
    for index in range(active_count):
        _begin_sample(lanes[index], roots, vertex_count, index, stream)
    while active_count:
        for index in range(active_count):
            lane = lanes[index]
            if _advance_lane(lane, table) != _FULL_SET and lane["step_count"] & _BUDGET_CHECK_MASK:
                continue
            step_count = lane["step_count"]
            record_work(stream, min(step_count, _BUDGET_CHECK_MASK))
            if lane["tree"] != _FULL_SET and step_count <= budget:
                continue
            total_steps += step_count
            stats[lane["sample_index"]] = step_count if step_count <= budget else BUDGET_EXCEEDED
            if step_count > budget and not continue_on_failure:
                return total_steps
            for vertex in range(vertex_count):
                buffer[lane["sample_index"], vertex] = lane["parent_edge"][vertex]
            if started_count == len(buffer):
                active_count -= 1
                lanes[index] = lanes[active_count]
                break
            _begin_sample(lane, roots, vertex_count, started_count, stream)
            started_count += 1
    return total_steps
