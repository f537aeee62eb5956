"""Coupling from the past for a systematic-scan Gibbs sampler. Exact, and near linear at low edge density.

A sweep visits the edges in order. It proposes each with probability w / (1 + w), and includes it if the other
edges leave its endpoints disconnected. The bounding chain labels each edge present, absent or unknown. An
edge is present if it is proposed and not even the unknown edges connect its endpoints. It is absent if it is
not proposed or the present edges connect them.

A present edge stays present until its first failed proposal, and the randomness can be read ahead. So each
edge enters the connectivity structures with its expiry time, and no deletion or search is ever needed.
"""

import math
from typing import NamedTuple, override

import numpy as np

from chordwood.core import streams
from chordwood.core.budget import BUDGET_EXCEEDED, BudgetedSampler
from chordwood.core.estimate import Guarantee
from chordwood.core.sampler import Sampler
from chordwood.core.streams import Stream
from chordwood.graph.graph import Graph
from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.jit.intrinsics import assume_nonnegative_index
from chordwood.spanning.budgeted_loop import FillRequest, SampleOutcome, fill_with_budget
from chordwood.spanning.dynamic.down_up import OPERATIONS_PER_STEP
from chordwood.spanning.forests.bernoulli_probabilities import compute_bernoulli_thresholds
from chordwood.spanning.forests.cftp import expiring_union_find
from chordwood.spanning.forests.cftp.expiring_union_find import EXPIRED_TIME, Links
from chordwood.spanning.forests.mcmc.add_drop import ForestAddDropSampler
from chordwood.utils.typing import NO_INDEX, IntArray, UInt64Array, to_int64

# A change to these constants alters seeded output. Horizons are measured in sweeps.
_PILOT_SWEEPS, _DECAY_WINDOW = 12, 4
# The decay of the unknown edges slows over time, so the measured rate is discounted.
_DECAY_DISCOUNT = 0.85
# Safety margins on a predicted horizon: in sweeps if the pilot coalesced, and otherwise in e-foldings.
_SWEEP_MARGIN, _LOG_MARGIN = 4, 3.5
_MAX_INITIAL_HORIZON, _MAX_COST_HORIZON = 200, 1e6
_FALLBACK_BUDGET_FACTOR = 5


class ScanState(NamedTuple):
    """The graph and the bounding chain. Sweep s visits edge e at time `s * m + e`."""

    endpoints: IntArray
    thresholds: UInt64Array
    lower_links: Links  # The present edges.
    upper_links: Links  # The present and unknown edges.
    expiry_times: IntArray  # The time at which each edge stops being present.
    candidates: IntArray  # The edges that may become present during this sweep.
    initial_horizon: int


class Randomness(NamedTuple):
    """Proposals are indexed backward from `end_time`, so a longer run replays those of a shorter one."""

    seed: np.uint64
    end_time: int


@jit_inline
def is_edge_proposed(state: ScanState, randomness: Randomness, edge: int, time: int) -> bool:
    return streams.hash_counter(randomness.seed, randomness.end_time - time) < state.thresholds[edge]


@jit_inline
def _mark_edge_present(state: ScanState, randomness: Randomness, edge: int, time: int) -> int:
    """Mark `edge` present from `time` until its next failed proposal, and return that expiry time."""
    expiry = time + len(state.endpoints)
    while expiry < randomness.end_time and is_edge_proposed(state, randomness, edge, expiry):
        expiry += len(state.endpoints)
    state.expiry_times[edge] = expiry
    u, v = (
        assume_nonnegative_index(state.endpoints[edge, 0]),
        assume_nonnegative_index(state.endpoints[edge, 1]),
    )
    expiring_union_find.connect_vertices(state.lower_links, u, v, expiry, time)
    return expiry


@jit_inline
def _mark_edges_absent(state: ScanState) -> None:
    state.lower_links[:, 1], state.upper_links[:, 1], state.expiry_times[:] = (
        EXPIRED_TIME,
        EXPIRED_TIME,
        EXPIRED_TIME,
    )


@jit_callee
def mark_edges_unknown(state: ScanState) -> None:
    """Mark each edge unknown until its visit in sweep 1."""
    _mark_edges_absent(state)
    for edge in range(len(state.endpoints) - 1, -1, -1):
        u, v = to_int64(state.endpoints[edge, 0]), to_int64(state.endpoints[edge, 1])
        expiring_union_find.connect_vertices(state.upper_links, u, v, len(state.endpoints) + edge, 0)


@jit_callee
def run_sweep(state: ScanState, randomness: Randomness, start: int, has_unknown: bool, stream: Stream) -> int:
    """Visit each edge once from time `start` on, and return the number that remain unknown."""
    candidate_count = unknown_count = 0
    for edge in range(len(state.endpoints)):
        state.candidates[candidate_count] = edge
        is_proposed = is_edge_proposed(state, randomness, edge, start + edge)
        is_candidate = is_proposed & (state.expiry_times[edge] < start)
        candidate_count = assume_nonnegative_index(candidate_count + is_candidate)
    for index in range(candidate_count):
        edge = assume_nonnegative_index(state.candidates[index])
        u, v = (
            assume_nonnegative_index(state.endpoints[edge, 0]),
            assume_nonnegative_index(state.endpoints[edge, 1]),
        )
        time = start + edge
        streams.record_work(stream, OPERATIONS_PER_STEP)
        if not has_unknown:
            if not expiring_union_find.is_connected_at(state.lower_links, u, v, time):
                _mark_edge_present(state, randomness, edge, time)
            continue
        if not expiring_union_find.is_connected_at(state.upper_links, u, v, time):
            expiry = _mark_edge_present(state, randomness, edge, time)
        elif not expiring_union_find.is_connected_at(state.lower_links, u, v, time):
            expiry, unknown_count = time + len(state.endpoints), unknown_count + 1
        else:
            continue
        expiring_union_find.connect_vertices(state.upper_links, u, v, expiry, time)
    streams.record_work(stream, len(state.endpoints))
    return unknown_count


@jit_inline
def _store_present_edges(state: ScanState, end_time: int, row: IntArray) -> None:
    row[:], edge_count = NO_INDEX, 0
    for edge in range(len(state.endpoints)):
        if state.expiry_times[edge] >= end_time:
            row[edge_count] = edge
            edge_count += 1


@jit_inline
def _try_sample_forest(state: ScanState, max_horizon: int, row: IntArray, stream: Stream) -> SampleOutcome:
    seed, horizon, edge_count = streams.draw_random_bits(stream), state.initial_horizon, len(state.endpoints)
    coalescence_time, step_count = BUDGET_EXCEEDED, 0
    while coalescence_time == BUDGET_EXCEEDED and horizon <= max_horizon:
        randomness = Randomness(seed, (horizon + 1) * edge_count)
        mark_edges_unknown(state)
        for sweep in range(1, horizon + 1):
            has_unknown = coalescence_time == BUDGET_EXCEEDED
            if run_sweep(state, randomness, sweep * edge_count, has_unknown, stream) == 0 and has_unknown:
                coalescence_time = sweep * edge_count
        _store_present_edges(state, randomness.end_time, row)
        step_count, horizon = step_count + horizon * edge_count, 2 * horizon
    return coalescence_time, step_count


@jit_kernel
def _sample_forests(state: ScanState, request: FillRequest) -> int:
    """The budget in `request` is the maximum horizon."""
    return fill_with_budget(_try_sample_forest, state, request)


# The next two kernels pass `has_unknown` as a comparison, since a literal would compile `run_sweep` again.
@jit_kernel
def _advance_forest(state: ScanState, horizon: int, row: IntArray, stream: Stream) -> None:
    streams.begin_draw(stream)
    randomness = Randomness(streams.draw_random_bits(stream), (horizon + 1) * len(state.endpoints))
    _mark_edges_absent(state)
    for edge in row:
        if edge != NO_INDEX:
            _mark_edge_present(state, randomness, to_int64(edge), to_int64(edge))
    for sweep in range(1, horizon + 1):
        run_sweep(state, randomness, sweep * len(state.endpoints), sweep < 0, stream)
    _store_present_edges(state, randomness.end_time, row)


@jit_kernel
def _count_unknown_edges(state: ScanState, counts: IntArray, stream: Stream) -> None:
    streams.begin_draw(stream)
    randomness = Randomness(streams.draw_random_bits(stream), (len(counts) + 1) * len(state.endpoints))
    mark_edges_unknown(state)
    for sweep in range(len(counts)):
        counts[sweep] = run_sweep(state, randomness, (sweep + 1) * len(state.endpoints), sweep >= 0, stream)
        if not counts[sweep]:
            break


class SweepCftpSampler(BudgetedSampler):
    """Each sample starts `initial_horizon` sweeps in the past, and doubles that until it coalesces.

    Attributes:
        predicted_horizon: The required horizon, extrapolated from the decay of a pilot's unknown edges.
    """

    method = "cftp-sweep"
    stat_name = "coalescence_time"
    step_cost_ns = 18.0
    hint = "it requires a sparse graph with low weights, so use method='auto' or method='add-drop'"
    initial_horizon = 0

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.vertex_count, graph.edge_count)
        self._endpoints = graph.topology.endpoints
        self._thresholds = graph.get_cached_value(compute_bernoulli_thresholds)
        self._max_time = self.budget + (_MAX_INITIAL_HORIZON + 2) * graph.edge_count
        unknown_counts = np.zeros(_PILOT_SWEEPS, np.int64)
        _count_unknown_edges(self.create_state(), unknown_counts, streams.open_stream(streams.PILOT_KEY))
        self.predicted_horizon = _predict_horizon(unknown_counts.tolist())
        self.initial_horizon = int(min(self.predicted_horizon, _MAX_INITIAL_HORIZON))
        self.cost = self.step_cost_ns * graph.edge_count * min(self.predicted_horizon, _MAX_COST_HORIZON)

    def create_state(self) -> ScanState:
        edge_count = len(self._endpoints)
        lower_links, upper_links = (
            expiring_union_find.create_links(self.width, self._max_time) for _ in range(2)
        )
        edge_arrays = np.empty(edge_count, np.int64), np.empty(edge_count + 1, np.int32)
        return ScanState(
            self._endpoints, self._thresholds, lower_links, upper_links, *edge_arrays, self.initial_horizon
        )

    @property
    def max_horizon(self) -> int:
        """The longest run. Since horizons double, all runs together take at most twice as many sweeps."""
        return max(self.initial_horizon, self.budget // (2 * len(self._endpoints)))

    @override
    def try_fill_samples(
        self, buffer: IntArray, stats: IntArray, stream: Stream, continue_on_failure: bool
    ) -> int:
        state = self.create_state()
        return _sample_forests(state, (self.max_horizon, continue_on_failure, buffer, stats, stream))

    def advance_forest(self, row: IntArray, stream: Stream) -> None:
        """Run the chain from `row` for `max_horizon` sweeps, with the next sample's randomness."""
        _advance_forest(self.create_state(), self.max_horizon, row, stream)


def _predict_horizon(unknown_counts: list[int]) -> float:
    if not unknown_counts[-1]:
        return unknown_counts.index(0) + _SWEEP_MARGIN
    earlier_sum = sum(unknown_counts[-2 * _DECAY_WINDOW : -_DECAY_WINDOW])
    rate = _DECAY_DISCOUNT * math.log(earlier_sum / sum(unknown_counts[-_DECAY_WINDOW:])) / _DECAY_WINDOW
    return len(unknown_counts) + (math.log(unknown_counts[-1]) + _LOG_MARGIN) / rate if rate > 0 else math.inf


class CftpWithFallback(Sampler):
    """Sweep CFTP with a bounded horizon. A sample that has not coalesced starts from a certified forest.

    Every sample is then the image of an independent certified forest under the same randomness, and that
    forest is generated only if it matters. So the result is certified, however rare the fallback is.
    """

    method = SweepCftpSampler.method
    guarantee = Guarantee.CERTIFIED

    def __init__(self, cftp: SweepCftpSampler, graph: Graph, tolerance: float) -> None:
        self._cftp = cftp.with_budget(_FALLBACK_BUDGET_FACTOR * cftp.cost)
        self._graph, self._tolerance, self.width, self.cost = graph, tolerance, cftp.width, cftp.cost

    @override
    def fill(self, buffer: IntArray, stats: IntArray, stream: Stream) -> None:
        initial_stream, fallback = stream.copy(), None
        self._cftp.try_fill_samples(buffer, stats, stream, continue_on_failure=True)
        for index in (stats == BUDGET_EXCEEDED).nonzero()[0].tolist():
            fallback = fallback or ForestAddDropSampler(self._graph, self._tolerance)
            row, sample_stream = slice(index, index + 1), streams.skip_samples(initial_stream, index)
            fallback.fill(buffer[row], stats[row], streams.derive_substream(sample_stream, 0))
            self._cftp.advance_forest(buffer[index], sample_stream)
