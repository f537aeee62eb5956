"""Standard errors and convergence statistics of edge probabilities, from batch means of several chains."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chordwood.utils.typing import FloatArray

# The within-chain variance of an edge that never changes state, so that R-hat stays finite.
_MIN_VARIANCE = 1e-3


class EdgeStatistics(NamedTuple):
    """Estimates for each pair, and the worst value of each diagnostic over the pairs.

    Attributes:
        stderr: The larger of the estimates from the variance between chains and between batches.
        gap: The largest difference between two chains.
        drift: The largest difference between the first and the second halves of the chains.
        rhat: The split R-hat of the edge indicators.
        ess: The number of independent graphs that would give the same standard error.
    """

    probabilities: FloatArray
    stderr: FloatArray
    gap: float
    drift: float
    rhat: float
    ess: float


def compute_edge_statistics(batch_means: Sequence[Sequence[np.ndarray]]) -> EdgeStatistics:
    """Summarize the edge frequencies of equally long batches, indexed by chain and then by batch."""
    chain_count, batch_count = len(batch_means), len(batch_means[0])
    half = batch_count // 2
    halves, chain_means, squares = [], [], 0.0
    for batches in batch_means:
        values = np.array(batches, np.float64)
        halves.append([values[:half].mean(axis=0), values[-half:].mean(axis=0)])
        chain_means.append(values.mean(axis=0))
        squares += np.einsum("ij,ij->j", values, values)
    means, half_means, total_count = np.mean(chain_means, axis=0), np.array(halves), chain_count * batch_count
    between_batches = (squares / total_count - means**2) / (total_count - 1)
    stderr = np.sqrt(np.maximum(np.var(chain_means, axis=0, ddof=1) / chain_count, between_batches))
    return EdgeStatistics(
        means,
        stderr,
        float(np.ptp(chain_means, axis=0).max()),
        float(np.abs(np.diff(half_means.mean(axis=0), axis=0)).max()),
        compute_split_rhat(half_means.reshape(2 * chain_count, -1)),
        compute_effective_sample_size(means, stderr),
    )


def compute_split_rhat(half_means: FloatArray) -> float:
    """Return the largest R-hat of indicators, given their means over each half of each chain (axis 0)."""
    within = np.maximum((half_means * (1 - half_means)).mean(axis=0), _MIN_VARIANCE)
    return float(np.sqrt(1 + (half_means.var(axis=0, ddof=1) / within).max(initial=0)))


def compute_effective_sample_size(probabilities: FloatArray, stderr: FloatArray) -> float:
    """Return the smallest effective sample size of indicators, or infinity if none has an error."""
    variances = np.maximum(probabilities * (1 - probabilities), _MIN_VARIANCE)
    with np.errstate(divide="ignore", over="ignore"):
        return float(np.min(variances / stderr**2))
