"""Edge probabilities and Monte Carlo estimates, from counts or from independent samples."""

import math
from typing import Any, override

import numpy as np
lazy from scipy.special import digamma, polygamma

from chordwood.core.batch import run_batch
from chordwood.core.estimate import Estimate, Guarantee
from chordwood.core.sampler import Sampler
from chordwood.core.streams import Key
from chordwood.core.workers import Workers
from chordwood.utils.typing import IntArray

_BUDGET_NS = 5e9
_MIN_SAMPLE_COUNT, _MAX_SAMPLE_COUNT = 25, 10_000


def select_sample_count(sampler: Sampler) -> int:
    return int(np.clip(_BUDGET_NS / sampler.cost, _MIN_SAMPLE_COUNT, _MAX_SAMPLE_COUNT))


def estimate_log_acceptance(
    sampler: Sampler, key: Key, workers: Workers, progress: bool
) -> tuple[float, float]:
    """Return the logarithm of a rejection sampler's acceptance probability, and its standard error."""
    sample_count = select_sample_count(sampler)
    trial_count = int(run_batch(sampler, sample_count, key, workers, progress).info.stats.sum())
    variance = polygamma(1, sample_count) - polygamma(1, trial_count + 1)
    # The difference of digammas is unbiased, because `trial_count` is a sum of geometric variables.
    return float(digamma(sample_count) - digamma(trial_count)), math.sqrt(variance)


def compute_mean_edge_count(counts_by_edges: dict[int, int], edge_weight: float) -> Estimate:
    edge_counts = np.array(list(counts_by_edges))
    log_weights = edge_counts * math.log(edge_weight) + list(map(math.log, counts_by_edges.values()))
    with np.errstate(under="ignore"):
        return Estimate.exact(np.average(edge_counts, weights=np.exp(log_weights - log_weights.max())))


def estimate_mean_edge_count(edge_counts: IntArray) -> Estimate:
    # The edge count is known to vary, even if no two samples differ. One pseudo-observation at distance 1
    # keeps the standard error above 1/N, the order of a probability that N samples can miss.
    variance = edge_counts.var(ddof=1) + 1 / (len(edge_counts) - 1)
    return Estimate(edge_counts.mean(), math.sqrt(variance / len(edge_counts)), Guarantee.MONTE_CARLO)


class BroadcastEstimate(Estimate):
    """An array estimate whose entries are all equal. It is stored, printed and pickled in O(1)."""

    def __init__(self, value: Any, stderr: Any, guarantee: Guarantee, length: int) -> None:
        super().__init__(np.broadcast_to(value, length), np.broadcast_to(stderr, length), guarantee)

    @override
    def __repr__(self) -> str:
        return repr(Estimate(self.value, self.stderr[:1], self.guarantee))

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        return BroadcastEstimate, (self.value[:1], self.stderr[:1], self.guarantee, len(self.value))
