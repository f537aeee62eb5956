"""Convergence diagnostics and standard errors, from the variation between independent ladders."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chordwood.learning.inference.batch_means import compute_split_rhat
from chordwood.learning.inference.tempering.ladder import AdaptationWindow
from chordwood.learning.inference.tempering.replica_exchange import (
    EDGE_COUNT,
    ROUND_COUNT,
    ROUND_TRIP_COUNT,
    SCORE,
    SQUARED_EDGE_COUNT,
    SQUARED_SCORE,
)
from chordwood.utils.typing import FloatArray

LADDER_COUNT = 4
_MAX_COLD_DIFFERENCE, _MAX_HOT_DIFFERENCE, _MAX_SCORE_SPREAD = 0.1, 0.4, 0.15
_MIN_ROUND_TRIPS, _MIN_WINDOW_COUNT = 10, 4
# A sparse mode is unvisited this many standard deviations, plus a margin, below the mean edge count.
_MODE_DEVIATIONS, _MODE_EDGE_MARGIN = 5, 2
# The evidence required to raise the maximum temperature.
_MIN_STUCK_ROUNDS, _MIN_CORRELATED_ROUND_TRIPS, _MAX_VARIANCE_INFLATION = 20_000, 30, 9
# Pilot runs mix if no edge differs by the first limit, and their variance ratio is below the second.
_MAX_PILOT_DIFFERENCE, _MAX_PILOT_VARIANCE_RATIO, _PILOT_VARIANCE_FLOOR = 0.95, 0.15, 0.1


class SparseMode(NamedTuple):
    """An annealed initial state with far fewer edges than the others, and a comparable score."""

    score: float
    edge_count: int


class ConvergenceDiagnostics(NamedTuple):
    """Estimates pooled over the ladders, with their diagnostics.

    Attributes:
        probabilities: An upper triangular matrix.
        stderr: The larger of the standard errors from the variance between ladders and between windows.
        max_cold_difference: The largest difference between two ladders in the frequency of an edge.
        max_hot_difference: The same for the hottest chain, which must mix for round trips to be informative.
        score_spread: The standard deviation of the ladders' mean scores, relative to that of the score.
        rhat: The largest split R-hat of an edge of the cold chains.
        round_trip_count: The minimum over the ladders.
        round_count: The sum over the ladders.
        has_unvisited_mode: Whether an initial state is much sparser than the samples, and scores as well.
    """

    probabilities: FloatArray
    stderr: FloatArray
    max_cold_difference: float
    max_hot_difference: float
    score_spread: float
    rhat: float
    round_trip_count: int
    window_count: int
    round_count: int
    has_unvisited_mode: bool

    def get_failure_reason(self, max_stderr: float) -> str | None:
        """Return the first failed check, as a predicate whose subject is the chains."""
        if self.max_cold_difference > _MAX_COLD_DIFFERENCE:
            return f"differ by up to {self.max_cold_difference:.2f} in an edge probability"
        if self.stderr.max() > max_stderr:
            return f"have standard errors of up to {self.stderr.max():.3f}"
        if self.score_spread > _MAX_SCORE_SPREAD:
            return f"differ in mean log posterior by {self.score_spread:.2f} standard deviations"
        if self.has_unvisited_mode:
            return "agree, but never revisited a sparser mode with a comparable score"
        is_too_short = self.round_trip_count < _MIN_ROUND_TRIPS or self.window_count < _MIN_WINDOW_COUNT
        if is_too_short or self.max_hot_difference > _MAX_HOT_DIFFERENCE:
            return "agree, but mixed too little to rule out other modes"
        return None

    def is_mixing_too_slow(self) -> bool:
        """Return whether the hottest chain is stuck, or fails to decorrelate the replicas that reach it.

        If each round trip gave an independent graph, 1 / (2√round trips) would bound the standard error.
        """
        if self.max_hot_difference > 2 * _MAX_HOT_DIFFERENCE and self.round_count > _MIN_STUCK_ROUNDS:
            return True
        inflation = float(self.stderr.max()) ** 2 * 4 * LADDER_COUNT * self.round_trip_count
        return self.round_trip_count >= _MIN_CORRELATED_ROUND_TRIPS and inflation > _MAX_VARIANCE_INFLATION


def compute_diagnostics(
    history: list[list[AdaptationWindow]], sparse_mode: SparseMode | None = None
) -> ConvergenceDiagnostics:
    """Pool `history`, which is indexed by window and then by ladder."""
    ladders = list(zip(*history, strict=True))
    sums = np.array([sum(window.accumulators.sums[0] for window in windows) for windows in ladders])
    round_counts = sums[:, ROUND_COUNT]
    occurrences = [sum(window.accumulators.edge_occurrences for window in windows) for windows in ladders]
    frequencies = np.array(occurrences) / round_counts[:, None, None, None]
    mean = frequencies[:, 0].mean(axis=0)
    ladder_variance = frequencies[:, 0].var(axis=0, ddof=1) / len(ladders)
    batches = [*windows for windows in history]
    squared_error = sum(batch.round_count * (batch.edge_frequencies - mean) ** 2 for batch in batches)
    window_variance = squared_error / (len(batches) - 1) * np.mean(1 / round_counts) / len(ladders)
    moments = sums / round_counts[:, None]
    score_deviation = np.sqrt(max(np.mean(moments[:, SQUARED_SCORE] - moments[:, SCORE] ** 2), 1))
    pooled = moments.mean(axis=0)
    edge_deviation = np.sqrt(max(pooled[SQUARED_EDGE_COUNT] - pooled[EDGE_COUNT] ** 2, 0))
    min_edge_count = pooled[EDGE_COUNT] - _MODE_DEVIATIONS * edge_deviation - _MODE_EDGE_MARGIN
    min_score = pooled[SCORE] - score_deviation
    cold_difference, hot_difference = np.ptp(frequencies, axis=0).max(axis=(1, 2)).tolist()
    return ConvergenceDiagnostics(
        mean,
        np.sqrt(np.maximum(ladder_variance, window_variance)),
        cold_difference,
        hot_difference,
        float(moments[:, SCORE].std(ddof=1) / score_deviation),
        compute_split_rhat(
            np.array([_pool_windows(half) for windows in ladders for half in _split_windows(windows)])
        ),
        int(sums[:, ROUND_TRIP_COUNT].min()),
        len(history),
        int(round_counts.sum()),
        bool(sparse_mode and sparse_mode.edge_count < min_edge_count and sparse_mode.score > min_score),
    )


def _split_windows(windows: Sequence[AdaptationWindow]) -> list[Sequence[AdaptationWindow]]:
    return [windows[: (len(windows) + 1) // 2], windows[-max(1, len(windows) // 2) :]]


def _pool_windows(windows: Sequence[AdaptationWindow]) -> FloatArray:
    occurrences = sum(window.accumulators.edge_occurrences[0] for window in windows)
    return np.divide(occurrences, sum(window.round_count for window in windows))


def is_mixing_without_swaps(windows: list[AdaptationWindow]) -> bool:
    """Return whether single replicas from different initial states have similar edge frequencies."""
    frequencies = np.array([window.edge_frequencies for window in windows])
    mean = frequencies.mean(axis=0)
    max_variance = _MAX_PILOT_VARIANCE_RATIO * ((mean * (1 - mean)).sum() + _PILOT_VARIANCE_FLOOR)
    is_variance_small = frequencies.var(axis=0, ddof=1).sum() < max_variance
    return bool(is_variance_small and np.ptp(frequencies, axis=0).max() < _MAX_PILOT_DIFFERENCE)
