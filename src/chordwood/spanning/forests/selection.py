"""Method selection for forests, from operation counts and never from a clock.

Add-drop works on every graph at a known cost, so every other method must beat that cost. The stages are:

1. A small batch tries the rejection methods within a budget. The later stages are then its fallback.
2. The graph is split into block groups, unless it is cheap to sample whole.
3. For each group, a small batch repeats stage 1, and a large one measures the rejection methods by pilots.
4. Otherwise the group gets the cheapest method that needs no fallback: frontier, sweep CFTP or add-drop.

To add a rejection method, list it in `_list_rejection_methods`. For any other, write a `_propose_` function
and call it in stages 3 and 4. Dai's CFTP and his Algorithm 8 are never selected, because sweep CFTP and
pinned rejection dominate them. A change to any constant here alters the seeded output of `method="auto"`.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from chordwood.core.budget import BudgetedSampler
from chordwood.core.fallback import FallbackSampler
from chordwood.core.sampler import Sampler
from chordwood.errors import LimitError
from chordwood.graph.graph import Graph
from chordwood.spanning.blockwise import group_forest_blocks, select_blockwise_sampler
from chordwood.spanning.dynamic.down_up import TOLERANCE, estimate_down_up_ns
from chordwood.spanning.forests.bernoulli_probabilities import compute_expected_edge_density
from chordwood.spanning.forests.cftp.systematic_scan import CftpWithFallback, SweepCftpSampler
from chordwood.spanning.forests.frontier.decision_diagram import find_diagram
from chordwood.spanning.forests.frontier.edge_order import compute_greedy_order
from chordwood.spanning.forests.frontier.sampler import SAMPLE_NS_PER_EDGE, FrontierSampler
from chordwood.spanning.forests.mcmc.add_drop import ForestAddDropSampler
from chordwood.spanning.forests.rejection.bernoulli import BernoulliSampler, compute_log_acceptance_bound
from chordwood.spanning.forests.rejection.tree_rejection import PinnedRejectionSampler

type _SamplerFactory = Callable[[], Sampler]

# Below this batch size, pilots would cost as much as the samples.
_MIN_PILOTED_BATCH_SIZE, _PILOT_SAMPLES = 8, 16
# The batch cost above which a search for blocks is worthwhile.
_MIN_SPLIT_NS = 5e6

# Rejection budgets per sample, as fractions of add-drop's cost. On a large graph, rejection succeeds almost
# at once or never, so it gets the short budget. A medium graph gets the long one as well, before add-drop.
_SHORT_BUDGET_FRACTION, _LONG_BUDGET_FRACTION = 0.025, 0.4
_MEDIUM_EDGE_COUNT, _LARGE_EDGE_COUNT = 300, 1500
# The assumed cost of a sample without a pilot, as a fraction of add-drop's. It affects only the chunk size.
_UNMEASURED_COST_FRACTION = 0.1
# A pilot may spend this fraction of the whole batch's rejection budget.
_PILOT_FRACTION = 0.5
# After a pilot, the budget per sample is this multiple of the measured cost.
_MEASURED_BUDGET_FACTOR = 50

# Rejection is viable above these values. Density is that of `compute_expected_edge_density`.
_MIN_BERNOULLI_LOG_ACCEPTANCE = -3
_MIN_PINNED_DENSITY, _PINNED_FIRST_DENSITY = 1, 1.25
_MIN_TINY_PINNED_DENSITY, _TINY_VERTEX_COUNT = 0.5, 30
_BERNOULLI_TRIAL_NS_PER_EDGE, _PINNED_TRIAL_NS_PER_VERTEX = 3, 50
# A small batch skips rejection on a sparse graph where the frontier method is this much faster than add-drop.
_SPARSE_EDGES_PER_VERTEX, _MIN_FRONTIER_SPEEDUP = 3, 3

_FRONTIER_SETUP_NS, _FRONTIER_SETUP_NS_PER_EDGE, _FRONTIER_NS_PER_STATE = 1e5, 200, 25.0
# A decision diagram may have this fraction of the break-even number of states.
_BREAK_EVEN_FRACTION = 0.7
# Below this state limit, skip the order search if the greedy order exceeds the limit by this factor.
_MIN_STATES_FOR_SEARCH, _MAX_GREEDY_EXCESS = 1e6, 10

# Sweeps rarely coalesce above this density. A longer predicted horizon suggests that they have stalled.
_MAX_SWEEP_DENSITY, _MAX_SWEEP_HORIZON = 1.15, 130
# Sweeps cannot beat the first cost. Below the second, a large batch prefers the frontier method untested.
_MIN_SWEEP_NS_PER_EDGE, _SWEEP_TEST_NS_PER_EDGE = 100, 300

# With `exact=True`: the acceptable multiple of add-drop's cost, and the limits of the last-resort pilots.
_EXACT_COST_FACTOR = 5
_EXACT_REJECTION_PILOT_NS, _EXACT_SWEEP_PILOT_NS, _MAX_EXACT_SWEEP_DENSITY = 2e8, 1e9, 2.3


class SamplingRequest(NamedTuple):
    """A batch to sample from a graph or a block group. All costs are per sample."""

    graph: Graph
    tolerance: float
    sample_count: int
    exact: bool

    @property
    def is_small_batch(self) -> bool:
        return self.sample_count < _MIN_PILOTED_BATCH_SIZE and not self.exact

    @property
    def density(self) -> float:
        return self.graph.get_cached_value(compute_expected_edge_density)

    @property
    def budget_fraction(self) -> float:
        return _LONG_BUDGET_FRACTION if self.graph.edge_count < _MEDIUM_EDGE_COUNT else _SHORT_BUDGET_FRACTION

    @property
    def add_drop_ns(self) -> float:
        return estimate_down_up_ns(self.graph.edge_count, self.graph.vertex_count, has_long_paths=False)

    def estimate_frontier_ns(self, state_count: float) -> float:
        """Return the cost of the frontier method, with its setup amortized over the batch."""
        setup_ns = _FRONTIER_SETUP_NS + _FRONTIER_SETUP_NS_PER_EDGE * self.graph.edge_count
        setup_ns += _FRONTIER_NS_PER_STATE * state_count
        return setup_ns / self.sample_count + SAMPLE_NS_PER_EDGE * self.graph.edge_count

    def estimate_baseline_ns(self) -> float:
        """Return the cost of add-drop or of the frontier method under a greedy order, whichever is lower."""
        state_count = self.graph.topology.get_cached_value(compute_greedy_order).state_count
        return min(self.add_drop_ns, self.estimate_frontier_ns(state_count))


class RejectionMethod(NamedTuple):
    sampler_class: Callable[[Graph], BudgetedSampler]
    trial_ns: float


def select_forest_sampler(graph: Graph, sample_count: int, exact: bool) -> Sampler:
    """Return the sampler for `sample_count` forests of a reduced graph."""
    request = SamplingRequest(graph, TOLERANCE, sample_count, exact)
    if request.is_small_batch:
        return _chain_rejection_methods(request, partial(_select_by_blocks, request))
    return _select_by_blocks(request)


def _list_rejection_methods(request: SamplingRequest) -> list[RejectionMethod]:
    """Return the viable rejection methods, most promising first."""
    graph, density = request.graph, request.density
    is_sparse = _MEDIUM_EDGE_COUNT < graph.edge_count < _SPARSE_EDGES_PER_VERTEX * graph.vertex_count
    may_skip = request.is_small_batch and density > _MIN_PINNED_DENSITY and is_sparse
    if may_skip and request.estimate_baseline_ns() < request.add_drop_ns / _MIN_FRONTIER_SPEEDUP:
        return []
    methods = []
    if compute_log_acceptance_bound(graph) > _MIN_BERNOULLI_LOG_ACCEPTANCE:
        methods.append(RejectionMethod(BernoulliSampler, _BERNOULLI_TRIAL_NS_PER_EDGE * graph.edge_count))
    min_density = _MIN_TINY_PINNED_DENSITY if graph.vertex_count < _TINY_VERTEX_COUNT else _MIN_PINNED_DENSITY
    if density > min_density or request.exact:
        trial_ns = _PINNED_TRIAL_NS_PER_VERTEX * graph.vertex_count
        methods.append(RejectionMethod(PinnedRejectionSampler, trial_ns))
    return methods[::-1] if density > _PINNED_FIRST_DENSITY else methods


def _chain_rejection_methods(request: SamplingRequest, create_sampler: _SamplerFactory) -> Sampler:
    """Stage 1: chain the rejection methods in front of `create_sampler`. Each is set up on first use."""
    for method in reversed(_list_rejection_methods(request)):
        create_sampler = partial(_add_fallback, request, method, request.budget_fraction, create_sampler)
    return create_sampler()


def _add_fallback(
    request: SamplingRequest, method: RejectionMethod, fraction: float, create_fallback: _SamplerFactory
) -> Sampler:
    add_drop_ns = request.add_drop_ns
    primary_sampler = request.graph.get_cached_value(method.sampler_class).with_budget(fraction * add_drop_ns)
    sampler = FallbackSampler(primary_sampler, create_fallback)
    sampler.cost = max(primary_sampler.cost, _UNMEASURED_COST_FRACTION * add_drop_ns)
    return sampler


def _select_by_blocks(request: SamplingRequest) -> Sampler:
    """Stage 2: select a sampler for each block group, or for the whole graph."""

    def select_group_sampler(graph: Graph, tolerance: float) -> Sampler:
        group_request = request._replace(graph=graph, tolerance=tolerance)
        if not request.is_small_batch:
            return _select_by_pilots(group_request)
        if graph is request.graph:  # Stage 1 has already failed on it.
            return _select_without_fallback(request)
        return _chain_rejection_methods(group_request, partial(_select_without_fallback, group_request))

    split_ns = _MIN_SPLIT_NS / request.sample_count
    if request.exact or (request.add_drop_ns > split_ns and request.estimate_baseline_ns() > split_ns):
        return select_blockwise_sampler(request.graph, group_forest_blocks, select_group_sampler)
    return select_group_sampler(request.graph, request.tolerance)


def _select_by_pilots(request: SamplingRequest) -> Sampler:
    """Stage 3: measure the rejection methods, and use the best unless another method beats it."""
    graph, best_sampler, best_ns = request.graph, None, request.estimate_baseline_ns()
    pilot_factor = min(_PILOT_SAMPLES, request.sample_count * request.budget_fraction * _PILOT_FRACTION)
    needs_exact_baseline = request.exact and best_ns == request.add_drop_ns
    if needs_exact_baseline and _propose_sweeps(request, _EXACT_COST_FACTOR * best_ns) is None:
        best_ns, pilot_factor = max(best_ns, _EXACT_REJECTION_PILOT_NS / _PILOT_SAMPLES), _PILOT_SAMPLES
    for sampler_class, trial_ns in _list_rejection_methods(request):
        if trial_ns <= best_ns:
            sampler = graph.get_cached_value(sampler_class).run_pilot(_PILOT_SAMPLES, best_ns * pilot_factor)
            if sampler is not None and sampler.cost < best_ns:
                best_sampler, best_ns = sampler, sampler.cost
    if best_sampler is None:
        return _select_without_fallback(request)
    if faster_sampler := _propose_frontier(request, best_ns) or _propose_sweeps(request, best_ns):
        return faster_sampler
    if request.exact:
        return best_sampler
    primary_sampler = best_sampler.with_budget(_MEASURED_BUDGET_FACTOR * best_ns)
    return FallbackSampler(primary_sampler, partial(_select_without_fallback, request))


def _select_without_fallback(request: SamplingRequest) -> Sampler:
    """Stage 4: select the cheapest of the frontier method, sweep CFTP and add-drop."""
    graph, add_drop_ns, sweeps = request.graph, request.add_drop_ns, None
    if request.is_small_batch or request.estimate_baseline_ns() > _SWEEP_TEST_NS_PER_EDGE * graph.edge_count:
        sweeps = _propose_sweeps(request, _EXACT_COST_FACTOR * add_drop_ns if request.exact else add_drop_ns)
    max_cost_ns = sweeps.cost if sweeps else math.inf if request.exact else add_drop_ns
    if sampler := _propose_frontier(request, max_cost_ns) or sweeps:
        return sampler
    if request.exact:
        return _require_exact_sweeps(request)
    create_add_drop = partial(ForestAddDropSampler, graph, request.tolerance)
    is_medium = _MEDIUM_EDGE_COUNT <= graph.edge_count < _LARGE_EDGE_COUNT
    if request.is_small_batch and is_medium and (methods := _list_rejection_methods(request)):
        return _add_fallback(request, methods[0], _LONG_BUDGET_FRACTION, create_add_drop)
    return create_add_drop()


def _require_exact_sweeps(request: SamplingRequest) -> Sampler:
    """Return sweep CFTP however slow it is, provided that a pilot sample finishes."""
    if request.density < _MAX_EXACT_SWEEP_DENSITY:
        sweeps = request.graph.get_cached_value(SweepCftpSampler)
        if measured_sampler := sweeps.run_pilot(_PILOT_SAMPLES, _EXACT_SWEEP_PILOT_NS):
            return measured_sampler
    raise LimitError(
        "no exact method finished a pilot run on this graph; omit exact=True to allow method='add-drop', "
        "whose samples are certified to be within total variation distance 2**-53 of the distribution"
    )


def _propose_frontier(request: SamplingRequest, max_cost_ns: float) -> Sampler | None:
    """Return the frontier method if it costs less than `max_cost_ns`."""
    topology, margin_ns = request.graph.topology, max_cost_ns - request.estimate_frontier_ns(0)
    max_states = _BREAK_EVEN_FRACTION * request.sample_count * margin_ns / _FRONTIER_NS_PER_STATE
    if max_states < topology.edge_count or (
        max_states < _MIN_STATES_FOR_SEARCH
        and topology.get_cached_value(compute_greedy_order).state_count > _MAX_GREEDY_EXCESS * max_states
    ):
        return None
    return (
        None
        if find_diagram(topology, max_states) is None
        else request.graph.get_cached_value(FrontierSampler)
    )


def _propose_sweeps(request: SamplingRequest, max_cost_ns: float) -> Sampler | None:
    """Return sweep CFTP if it costs less than `max_cost_ns`."""
    graph = request.graph
    if request.density > _MAX_SWEEP_DENSITY or max_cost_ns < _MIN_SWEEP_NS_PER_EDGE * graph.edge_count:
        return None
    sweeps = graph.get_cached_value(SweepCftpSampler)
    if sweeps.cost >= max_cost_ns or sweeps.predicted_horizon > _MAX_SWEEP_HORIZON:
        return None
    return sweeps if request.exact else CftpWithFallback(sweeps, graph, request.tolerance)
