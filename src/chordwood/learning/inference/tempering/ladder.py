"""One temperature ladder: its initialization, sampling and adaptation.

Tempering the score alone would empty the graph, and replicas could not return to the cold chain. So each
temperature also has an offset to the edge log odds, which holds the edge count near that of the cold chain.
"""

import copy
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erfinv

from chordwood.chordal.bit_graph import create_bit_graph
from chordwood.core.streams import Stream
from chordwood.learning.inference.tempering.moves import ProposalRates, create_move_context, create_totals
from chordwood.learning.inference.tempering.replica_exchange import (
    EDGE_COUNT,
    NO_DIRECTION,
    ROUND_COUNT,
    SQUARED_EDGE_COUNT,
    SUM_COLUMNS,
    SWAP_REJECTIONS,
    Accumulators,
    MapEstimate,
    ReplicaStates,
    run_rounds,
)
from chordwood.learning.models.base import Model
from chordwood.learning.models.score_cache import COST_NS
from chordwood.learning.prior import GraphPrior
from chordwood.utils.typing import FloatArray, IntArray, UInt64Array


class _Phase(NamedTuple):
    """The limits on each step of an annealing schedule, and the rate at which its edge offset adapts."""

    max_rounds: int
    budget_fraction: float = 1.0
    adaptation_rate: float = 0.0


# Initial annealing. The schedules list inverse temperatures β, at which the offset is its slope times 1 - β.
_COOLING_PHASE, _COOLING_SCHEDULE, _COOLING_OFFSET_SLOPE = _Phase(100, 1 / 24), np.geomspace(0.02, 1, 12), -2
_DENSIFICATION, _MAX_EDGES_PER_ORDERED_PAIR = _Phase(1500, 1 / 2, 0.05), 0.45
_PRUNING_PHASE, _MAX_PRUNING_OFFSET, _PRUNING_STEP_COUNT = _Phase(100, 1 / 24), 10, 4
_REHEATING_PHASE, _REHEATING_SCHEDULE, _REHEATING_OFFSET_SLOPE = (
    _Phase(400, 1 / 16),
    np.linspace(0.6, 1, 5),
    -1.5,
)
# Pilot runs start at a β at which only the constraints matter. The schedule lists fractions of the final β.
_RANDOMIZATION, _RANDOMIZATION_BETA, _RANDOMIZATION_OFFSET = _Phase(20, 1 / 16, 0.2), 1e-30, -2
_PILOT_COOLING, _PILOT_SCHEDULE = _Phase(80, 1 / 16, 0.2), (1 / 8, 1 / 4, 1 / 2, 1)
_PILOT_SAMPLING, _LADDER_COOLING = _Phase(2500, 11 / 16, 0.02), _Phase(500, adaptation_rate=0.05)
_REFINEMENT, _REFINEMENT_SCHEDULE = _Phase(200), np.geomspace(1, 30, 16)
_REFINEMENT_STEP_NS, _REFINEMENT_RESTARTS = 2e7, 4
# Adaptation between windows.
_TARGET_REJECTION_RATE, _REJECTION_RATE_RANGE = 0.6, (0.05, 0.97)
_MAX_TEMPERATURE_COUNT, _MIN_RESIZE_RATIO, _MAX_RESIZE_RATIO = 96, 0.85, 1.15
_NEWTON_DAMPING, _MAX_OFFSET_STEP = 0.7, 0.5
_BASE_EDGE_SLACK, _EDGES_PER_SLACK_EDGE = 0.5, 100
_DEFAULT_RATES = ProposalRates()


@dataclass
class AdaptationWindow:
    """The statistics of a ladder between two adaptations, and adjacency samples of its cold chain."""

    accumulators: Accumulators
    samples: list[UInt64Array] = field(default_factory=list)

    @property
    def round_count(self) -> int:
        return int(self.accumulators.sums[0, ROUND_COUNT])

    @property
    def edge_frequencies(self) -> FloatArray:
        return self.accumulators.edge_occurrences[0] / self.round_count

    @property
    def mean_edge_count(self) -> float:
        return float(self.accumulators.sums[0, EDGE_COUNT] / self.round_count)


class Ladder:
    """Replicas that share a score cache and a stream. The graph of the required edges has score 0."""

    def __init__(
        self, model: Model, prior: GraphPrior, stream: Stream, rates: ProposalRates = _DEFAULT_RATES
    ) -> None:
        self.context = create_move_context(model, prior, stream, rates)
        self._required_graph = create_bit_graph(len(prior.names), np.argwhere(np.triu(prior.required)))
        self.map_estimate = MapEstimate(np.zeros(1), self._required_graph.adjacency.copy())
        self._sweep_ns = 0.0
        self.reset_state(self._required_graph.adjacency)

    @property
    def cost_ns(self) -> int:
        return int(self.context.cache.counters[COST_NS])

    @property
    def round_ns(self) -> float:
        """The cost of a round, estimated from the latest rounds."""
        return self._sweep_ns * len(self.states.totals) + 1

    def reset_state(self, adjacency: UInt64Array, score: float = 0.0) -> None:
        """Replace all replicas by one cold chain at the graph `adjacency`."""
        totals = create_totals(len(adjacency), unpack_edges(adjacency), score)
        self._set_states([1.0], [0.0], [adjacency], [totals], [NO_DIRECTION])

    def _set_states(self, *columns: ArrayLike) -> None:
        """Copy `columns`, in temperature order, to the fields of `states` other than `replica_indices`."""
        betas, offsets, *replica_columns = map(np.array, columns)
        self.states = ReplicaStates(betas, offsets, np.arange(len(betas)), *replica_columns)
        self.begin_window()

    def begin_window(self) -> None:
        temperature_count, vertex_count, _ = self.states.adjacency.shape
        occurrences = np.zeros((2, vertex_count, vertex_count), np.int64)
        sums = np.zeros((temperature_count, len(SUM_COLUMNS)))
        self.window = AdaptationWindow(Accumulators(occurrences, sums))

    def run_rounds(
        self, round_count: int, adaptation_rate: float = 0.0, target_edge_count: float = 0.0
    ) -> None:
        start_ns = self.cost_ns
        arrays = self.states, self.context, self._required_graph, self.window.accumulators, self.map_estimate
        run_rounds(*arrays, round_count, adaptation_rate, float(target_edge_count))
        self._sweep_ns = (self.cost_ns - start_ns) / round_count / len(self.states.totals)

    def _estimate_round_count(self, budget_ns: float) -> int:
        return max(1, int(budget_ns / self.round_ns))

    def _run_phase(self, phase: _Phase, budget_ns: float, beta: float, target_edge_count: float = 0) -> None:
        """Run the single replica at inverse temperature `beta`."""
        self.states.inverse_temperatures[0] = beta
        end_ns = self.cost_ns + budget_ns * phase.budget_fraction
        remaining_rounds, batch_size = phase.max_rounds, 1
        while remaining_rounds > 0 and self.cost_ns < end_ns:
            self.run_rounds(batch_size, phase.adaptation_rate, target_edge_count)
            remaining_rounds -= batch_size
            affordable_rounds = self._estimate_round_count(end_ns - self.cost_ns)
            batch_size = min(remaining_rounds, 4 * batch_size, affordable_rounds)

    def collect_samples(self, budget_ns: float, sample_count: int) -> None:
        """Run for about `budget_ns`, and store up to `sample_count` graphs of the cold chain."""
        end_ns = self.cost_ns + budget_ns
        for remaining_count in range(sample_count, 0, -1):
            # The round count is fixed in advance, because stopping on cost would favor expensive graphs.
            self.run_rounds(self._estimate_round_count((end_ns - self.cost_ns) / remaining_count))
            self.window.samples.append(self.states.adjacency[self.states.replica_indices[0]].copy())
            if self.cost_ns >= end_ns:
                return

    def anneal_initial_state(self, excess_edges_per_vertex: float, budget_ns: float) -> None:
        """Cool the single replica quickly, force excess edges into it, and let it remove them again.

        A long cycle raises the score only when fully triangulated, so a chain finds it from denser graphs.
        """
        states, vertex_count = self.states, len(self._required_graph.adjacency)
        for beta in _COOLING_SCHEDULE:
            states.edge_offsets[0] = _COOLING_OFFSET_SLOPE * (1 - beta)
            self._run_phase(_COOLING_PHASE, budget_ns, beta)
        if excess_edges_per_vertex:
            edge_count = states.totals[0]["edge_count"] + excess_edges_per_vertex * vertex_count
            max_edge_count = _MAX_EDGES_PER_ORDERED_PAIR * vertex_count * (vertex_count - 1)
            self._run_phase(_DENSIFICATION, budget_ns, 1, min(edge_count, max_edge_count))
        for offset in np.linspace(min(states.edge_offsets[0], _MAX_PRUNING_OFFSET), 0, _PRUNING_STEP_COUNT):
            states.edge_offsets[0] = offset
            self._run_phase(_PRUNING_PHASE, budget_ns, 1)
        # Reheating removes the edges that only chordality kept in the graph.
        for beta in _REHEATING_SCHEDULE:
            states.edge_offsets[0] = _REHEATING_OFFSET_SLOPE * (1 - beta)
            self._run_phase(_REHEATING_PHASE, budget_ns, beta)
        self._annealed_state = states.adjacency[0].copy(), states.totals[0].copy()

    def run_pilot(self, final_beta: float, edge_count: float, budget_ns: float) -> None:
        """Cool a random graph of about `edge_count` edges to `final_beta`, and record a window there."""
        self.reset_state(self._required_graph.adjacency)
        self.states.edge_offsets[0] = _RANDOMIZATION_OFFSET
        target = _compute_target_edge_count(edge_count, _RANDOMIZATION_BETA)
        self._run_phase(_RANDOMIZATION, budget_ns, _RANDOMIZATION_BETA, target)
        for beta in np.multiply(final_beta, _PILOT_SCHEDULE):
            self._run_phase(_PILOT_COOLING, budget_ns, beta, _compute_target_edge_count(edge_count, beta))
        self.begin_window()
        self._run_phase(
            _PILOT_SAMPLING, budget_ns, final_beta, _compute_target_edge_count(edge_count, final_beta)
        )

    def initialize_replicas(self, min_beta: float, edge_count: float, budget_ns: float) -> None:
        """Cool the replica of the last pilot run from `min_beta` to 1, and copy it to each temperature."""
        _, offsets, _, adjacency, totals, _ = self.states
        count = min(_MAX_TEMPERATURE_COUNT, 2 + int(math.log(1 / min_beta) * math.sqrt(edge_count) / 2))
        snapshots = []
        for beta in np.geomspace(min_beta, 1, count):
            target = _compute_target_edge_count(edge_count, beta)
            self._run_phase(_LADDER_COOLING, budget_ns / count, beta, target)
            snapshots.append((beta, offsets[0], adjacency[0].copy(), totals[0].copy(), NO_DIRECTION))
        self._set_states(*zip(*reversed(snapshots), strict=True))
        _, offsets, _, adjacency, totals, _ = self.states
        offsets -= offsets[0] * np.linspace(1, 0, count)
        if self._annealed_state[1]["score"] > totals[0]["score"]:
            adjacency[0], totals[0] = self._annealed_state

    def adapt_temperatures(self, min_beta: float, hot_edge_count: float) -> None:
        """Correct the offsets, space the temperatures for equal swap rejection rates, and begin a window."""
        betas, offsets, replica_indices, adjacency, totals, directions = self.states
        means = self.window.accumulators.sums / max(1, self.window.round_count)
        edge_counts, count = means[:, EDGE_COUNT], len(means)
        # A Newton step: the derivative of the mean edge count in the offset is its variance.
        targets = _compute_target_edge_count(np.linspace(edge_counts[0], hot_edge_count, count), betas)
        steps = (targets - edge_counts) / (means[:, SQUARED_EDGE_COUNT] - edge_counts**2 + 1)
        offsets = offsets + np.clip(_NEWTON_DAMPING * steps, -_MAX_OFFSET_STEP, _MAX_OFFSET_STEP)
        distances = np.cumsum([0, *erfinv(means[:-1, SWAP_REJECTIONS].clip(*_REJECTION_RATE_RANGE))])
        indices, ideal_count = np.arange(count), 1 + distances[-1] / erfinv(_TARGET_REJECTION_RATE)
        if not _MIN_RESIZE_RATIO < ideal_count / count < _MAX_RESIZE_RATIO:
            max_count = min(_MAX_TEMPERATURE_COUNT, count * 4 // 3 + 1)
            count = int(np.clip(round(ideal_count), max(2, count * 2 // 3), max_count))
        uniform_grid = np.linspace(0, indices[-1], count)
        # Move halfway to the ideal spacing, because a short window estimates the rejection rates poorly.
        grid = (np.interp(np.linspace(0, distances[-1], count), distances, indices) + uniform_grid) / 2
        log_betas = np.interp(grid, indices, np.log(betas))
        betas = np.exp(log_betas * (math.log(min_beta) / log_betas[-1]))
        sources = replica_indices[np.rint(uniform_grid).astype(int)]
        directions = np.where(np.diff(sources, prepend=-1) == 0, NO_DIRECTION, directions[sources])
        offsets = np.interp(grid, indices, offsets)
        self._set_states(betas, offsets, adjacency[sources], totals[sources], directions)

    def refine_map_estimate(self, start: MapEstimate) -> IntArray:
        """Return the edges of the best graph that simulated annealing finds near `start`."""
        self.map_estimate = copy.deepcopy(start)
        for _ in range(_REFINEMENT_RESTARTS):
            self.reset_state(start.adjacency, start.score[0])
            for beta in _REFINEMENT_SCHEDULE:
                self._run_phase(_REFINEMENT, _REFINEMENT_STEP_NS, beta)
        return unpack_edges(self.map_estimate.adjacency)


def _compute_target_edge_count(edge_count: Any, beta: Any) -> Any:
    """Subtract some slack at high temperature, so that a graph with every permitted edge can still move."""
    slack = np.minimum(_BASE_EDGE_SLACK + edge_count / _EDGES_PER_SLACK_EDGE, edge_count / 2)
    return edge_count - (1 - beta) * slack


def unpack_edges(adjacency: UInt64Array) -> IntArray:
    """Return the `(m, 2)` edges of a bit-packed adjacency matrix."""
    matrix = np.unpackbits(adjacency.astype("<u8").view(np.uint8), axis=1, bitorder="little")
    return np.argwhere(np.triu(matrix))
