"""Coordination of independent ladders. Every decision depends on counted cost, and never on elapsed time."""

import copy
import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from chordwood.core.workers import Workers, run_tasks
from chordwood.learning.inference.result import TARGET_STDERR
from chordwood.learning.inference.tempering.diagnostics import (
    LADDER_COUNT,
    ConvergenceDiagnostics,
    SparseMode,
    compute_diagnostics,
    is_mixing_without_swaps,
)
from chordwood.learning.inference.tempering.ladder import AdaptationWindow, Ladder
from chordwood.utils.progress import ProgressCallback

# The minimum lets initialization find the modes of a small table at any effort.
_MIN_TASK_NS, _MAX_TASK_NS = 1e7, 1e9
_PILOT_RUNS_PER_BUDGET, _PILOT_RUNS_PER_ANNEALING, _PILOT_RUNS_PER_INITIALIZATION = 100, 2, 4
_EXCESS_EDGES_PER_VERTEX = 0, 1, 1.5, 2.5
# Denser graphs are more numerous, which offsets a bounded loss of score: a constant, and some per edge.
_SCORE_TOLERANCE, _DENSE_TOLERANCE_PER_EDGE, _SPARSE_TOLERANCE_PER_EDGE, _MIN_MODE_DISTANCE = 10, 2, 3, 2
# The search for the minimum inverse temperature. Informative data need a very low one, so the steps double.
_BETA_STEP, _DOUBLE_STEP_BETA, _MIN_BETA = 0.7, 0.1, 1e-9
_SEARCH_BUDGET_DIVISOR, _MIN_SEARCH_NS = 6, 2e8
_INITIAL_WINDOW_ROUNDS, _INITIAL_WINDOW_BUDGET_DIVISOR, _SAMPLES_PER_WINDOW = 500, 50, 64
_WINDOW_GROWTH, _MAX_LAST_WINDOW_RATIO, _BURN_IN_FRACTION = 1.25, 1.5, 0.25


def _call_on_ladder(method: Callable[..., None], ladder: Ladder, is_remote: bool, *arguments: Any) -> Ladder:
    # An executor may run a task twice, and may deliver read-only arrays.
    ladder = copy.deepcopy(ladder) if is_remote else ladder
    method(ladder, *arguments)
    return ladder


@dataclass
class TemperingController:
    """Advances `ladders` in lockstep, each within about `budget_ns`."""

    ladders: list[Ladder]
    budget_ns: float
    workers: Workers
    advance_progress: ProgressCallback

    @property
    def mean_cost_ns(self) -> float:
        return sum(ladder.cost_ns for ladder in self.ladders) / LADDER_COUNT

    def _run_ladders(self, method: Callable[..., None], arguments: list[tuple[Any, ...]]) -> None:
        """Call `method` on each ladder with its item of `arguments`."""
        start_ns, is_remote = self.mean_cost_ns, isinstance(self.workers, Executor)
        tasks = [(method, ladder, is_remote, *arguments[index]) for index, ladder in enumerate(self.ladders)]
        run_tasks(_call_on_ladder, tasks, self.workers, self.ladders.__setitem__)
        self.advance_progress((self.mean_cost_ns - start_ns) / self.budget_ns)

    def _initialize_ladders(self) -> tuple[float, float, SparseMode | None]:
        """Return the minimum inverse temperature, the target edge count there, and any sparse mode."""
        pilot_ns = min(max(self.budget_ns / _PILOT_RUNS_PER_BUDGET, _MIN_TASK_NS), _MAX_TASK_NS)
        arguments = [(excess, _PILOT_RUNS_PER_ANNEALING * pilot_ns) for excess in _EXCESS_EDGES_PER_VERTEX]
        self._run_ladders(Ladder.anneal_initial_state, arguments)
        totals = np.concatenate([ladder.states.totals for ladder in self.ladders])
        scores, counts = totals["score"], totals["edge_count"]
        deficits, sparsest_index = scores.max() - scores, counts.argmin()
        tolerances = _SCORE_TOLERANCE + _DENSE_TOLERANCE_PER_EDGE * (counts - counts[scores.argmax()])
        dense_count = counts[deficits < tolerances].max()
        edge_counts, sparse_mode = [dense_count] * LADDER_COUNT, None
        distance = dense_count - counts[sparsest_index]
        is_distinct = distance > _MIN_MODE_DISTANCE + math.sqrt(dense_count)
        if is_distinct and deficits[sparsest_index] < _SPARSE_TOLERANCE_PER_EDGE * distance:
            # Both modes must mix at the highest temperature, and one ladder starts in the sparse mode.
            edge_counts[sparsest_index] = counts[sparsest_index]
            sparse_mode = SparseMode(scores[sparsest_index], counts[sparsest_index])
        min_beta = self._search_min_beta(sorted(set(edge_counts)), pilot_ns)
        budget_ns = _PILOT_RUNS_PER_INITIALIZATION * pilot_ns
        self._run_ladders(Ladder.initialize_replicas, [(min_beta, count, budget_ns) for count in edge_counts])
        return min_beta, dense_count, sparse_mode

    def _search_min_beta(self, edge_counts: list[int], pilot_ns: float) -> float:
        """Return the largest inverse temperature such that single replicas mix there and one step below."""
        max_cost_ns = max(self.budget_ns / _SEARCH_BUDGET_DIVISOR, _MIN_SEARCH_NS)
        beta, was_mixing = _BETA_STEP, False
        while True:
            is_mixing = all(self._test_mixing(beta, edge_count, pilot_ns) for edge_count in edge_counts)
            if is_mixing and was_mixing:
                return beta / _BETA_STEP
            if self.mean_cost_ns > max_cost_ns or beta < _MIN_BETA:
                return beta
            beta *= _BETA_STEP if is_mixing or beta > _DOUBLE_STEP_BETA else _BETA_STEP**2
            was_mixing = is_mixing

    def _test_mixing(self, beta: float, edge_count: int, pilot_ns: float) -> bool:
        self._run_ladders(Ladder.run_pilot, [(beta, edge_count, pilot_ns)] * LADDER_COUNT)
        return is_mixing_without_swaps([ladder.window for ladder in self.ladders])

    def run_windows(self) -> tuple[ConvergenceDiagnostics, list[list[AdaptationWindow]]]:
        """Run growing windows until convergence or the end of the budget. Return those after burn-in."""
        min_beta, hot_edge_count, sparse_mode = self._initialize_ladders()
        end_ns = max(self.budget_ns, self.mean_cost_ns + self.budget_ns / 2)
        window_ns = max(_MIN_TASK_NS, *(_INITIAL_WINDOW_ROUNDS * ladder.round_ns for ladder in self.ladders))
        window_ns = min(window_ns, self.budget_ns / _INITIAL_WINDOW_BUDGET_DIVISOR)
        history, midpoints_ns, total_ns, windows_at_min_beta = [], [], 0.0, 0
        while True:
            remaining_ns = end_ns - self.mean_cost_ns
            if is_last := remaining_ns < _MAX_LAST_WINDOW_RATIO * window_ns:
                window_ns = max(remaining_ns, window_ns / 2)
            task_count = math.ceil(window_ns / _MAX_TASK_NS)
            arguments = window_ns / task_count, math.ceil(_SAMPLES_PER_WINDOW / task_count)
            for _ in range(task_count):
                self._run_ladders(Ladder.collect_samples, [arguments] * LADDER_COUNT)
            history.append([ladder.window for ladder in self.ladders])
            midpoints_ns.append(total_ns + window_ns / 2)
            total_ns, windows_at_min_beta = total_ns + window_ns, windows_at_min_beta + 1
            while midpoints_ns[0] <= _BURN_IN_FRACTION * total_ns:
                del history[0], midpoints_ns[0]
            diagnostics = compute_diagnostics(history, sparse_mode)
            if is_last or diagnostics.get_failure_reason(TARGET_STDERR) is None:
                return diagnostics, history
            if windows_at_min_beta >= 2 and compute_diagnostics(history[-2:]).is_mixing_too_slow():
                min_beta, windows_at_min_beta = max(min_beta * _BETA_STEP, _MIN_BETA), 0
            # The hottest chain must be able to reach the densest graphs of any cold chain.
            hot_edge_count = max(hot_edge_count, *(window.mean_edge_count for window in history[-1]))
            for ladder in self.ladders:
                ladder.adapt_temperatures(min_beta, hot_edge_count)
            window_ns *= _WINDOW_GROWTH
