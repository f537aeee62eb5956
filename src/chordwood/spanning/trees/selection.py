"""Method selection for trees, from operation counts and never from a clock.

Wilson's algorithm is the fastest on most graphs and has the cheapest setup, so it is tried first. Only if
it proves slow is the graph split into blocks, each of which gets the cheapest of three methods. A change
to any constant here alters the seeded output of `method="auto"`.
"""

from collections.abc import Callable
from functools import partial

from chordwood.core.fallback import FallbackSampler
from chordwood.core.sampler import Sampler
from chordwood.graph.graph import Graph
from chordwood.graph.topology import is_complete
from chordwood.spanning.blockwise import MAX_SMALL_BLOCK_VERTICES, group_tree_blocks, select_blockwise_sampler
from chordwood.spanning.dynamic.down_up import TOLERANCE, estimate_down_up_ns
from chordwood.spanning.laplacian.symbolic import compute_pattern
from chordwood.spanning.reduction import get_log_weight_range, has_equal_weights
from chordwood.spanning.trees.add_drop import TreeAddDropSampler, compute_cycle_rank
from chordwood.spanning.trees.complete_graph import CompleteGraphSampler
from chordwood.spanning.trees.determinant import DeterminantSampler, estimate_determinant_ns
from chordwood.spanning.walks.root_selection import has_large_diameter
from chordwood.spanning.walks.wilson import WilsonSampler

# A walk this fast is accepted without a comparison. The overhead counts as this many extra vertices.
_FAST_WALK_NS_PER_VERTEX, _OVERHEAD_VERTICES = 200.0, 16
# Comparing the methods costs about as much as this many fast walks.
_WALKS_PER_COMPARISON = 8
_SAMPLES_PER_PILOT, _MAX_PILOT_SAMPLES = 16, 8
# A pilot sample's budget: a multiple of the acceptable cost, or a fraction of the best alternative's total.
_PILOT_BUDGET_FACTOR, _MIN_PILOT_BUDGET_DIVISOR = 2, 4
# A sample's budget before the fallback, as a multiple of its expected cost.
_BUDGET_FACTOR_WITHOUT_PILOT, _BUDGET_FACTOR_WITH_PILOT = 4, 20
# A wider range of log-weights is likely to create a bottleneck for a walk.
_MAX_LOG_WEIGHT_RANGE = 16.0


def select_tree_sampler(graph: Graph, sample_count: int, exact: bool) -> Sampler:
    """Return the sampler for `sample_count` trees of a reduced graph."""
    if graph.topology.get_cached_value(is_complete) and has_equal_weights(graph):
        return graph.get_cached_value(CompleteGraphSampler)
    has_wide_range = get_log_weight_range(graph) > _MAX_LOG_WEIGHT_RANGE
    is_small_batch = sample_count < _SAMPLES_PER_PILOT
    select_cheapest = partial(_select_cheapest_sampler, sample_count, exact)
    if graph.vertex_count > MAX_SMALL_BLOCK_VERTICES:
        create_fallback = partial(select_blockwise_sampler, graph, group_tree_blocks, select_cheapest)
    else:
        create_fallback = partial(select_cheapest, graph, TOLERANCE)
        if has_wide_range:
            return graph.get_cached_value(DeterminantSampler) if is_small_batch else create_fallback()
    wilson = graph.get_cached_value(WilsonSampler)
    fast_ns = _FAST_WALK_NS_PER_VERTEX * (graph.vertex_count + _OVERHEAD_VERTICES)
    if sample_count == 1 or (
        is_small_batch and not has_wide_range and not graph.topology.get_cached_value(has_large_diameter)
    ):
        return FallbackSampler(wilson.with_budget(_BUDGET_FACTOR_WITHOUT_PILOT * fast_ns), create_fallback)
    pilot_count = _count_pilot_samples(sample_count)
    max_cost_ns = fast_ns * (1 + _WALKS_PER_COMPARISON / sample_count)
    pilot = wilson.run_pilot(pilot_count, _PILOT_BUDGET_FACTOR * pilot_count * max_cost_ns)
    if pilot is not None and pilot.cost <= max_cost_ns:
        return FallbackSampler(pilot.with_budget(_BUDGET_FACTOR_WITH_PILOT * max_cost_ns), create_fallback)
    return create_fallback()


def _count_pilot_samples(sample_count: int) -> int:
    return min(sample_count // _SAMPLES_PER_PILOT + 1, _MAX_PILOT_SAMPLES)


def _select_cheapest_sampler(sample_count: int, exact: bool, graph: Graph, tolerance: float) -> Sampler:
    """Compare the methods of predictable cost, and then run a pilot of Wilson's against the best."""
    candidates: list[tuple[float, Callable[[], Sampler]]] = []
    if (pattern := graph.topology.get_cached_value(compute_pattern)) is not None:
        setup_ns, sample_ns = estimate_determinant_ns(pattern)
        candidates.append((setup_ns + sample_count * sample_ns, partial(DeterminantSampler, graph)))
    if not exact and (cycle_rank := compute_cycle_rank(graph.topology)):
        sample_ns = estimate_down_up_ns(cycle_rank, graph.vertex_count)
        candidates.append((sample_count * sample_ns, partial(TreeAddDropSampler, graph, tolerance)))
    if not candidates:
        return graph.get_cached_value(WilsonSampler)
    total_ns, create_sampler = min(candidates, key=lambda candidate: candidate[0])
    if total_ns / sample_count > _FAST_WALK_NS_PER_VERTEX * graph.vertex_count:
        pilot_count = _count_pilot_samples(sample_count)
        pilot_ns = pilot_count * total_ns / max(sample_count, _MIN_PILOT_BUDGET_DIVISOR)
        wilson = graph.get_cached_value(WilsonSampler).run_pilot(pilot_count, pilot_ns)
        if wilson is not None and wilson.cost * sample_count < total_ns:
            budget_ns = max(_BUDGET_FACTOR_WITH_PILOT * wilson.cost, total_ns / sample_count)
            return FallbackSampler(wilson.with_budget(budget_ns), create_sampler)
    return create_sampler()
