"""Integrated autocorrelation times of reversible Markov chains."""

import numpy as np

from chordwood.utils.typing import FloatArray

_VALUES_PER_CHUNK = 1 << 22


def estimate_autocorrelation_time(values: FloatArray) -> FloatArray:
    """Return the number of steps per effective sample, for each series along axis 0."""
    series = values.reshape(len(values), -1)
    chunk_size = max(1, _VALUES_PER_CHUNK // len(values))
    times = np.empty(series.shape[1])
    for start in range(0, len(times), chunk_size):
        chunk = slice(start, start + chunk_size)
        times[chunk] = _sum_initial_monotone_sequence(series[:, chunk])
    return times.reshape(values.shape[1:])


def _sum_initial_monotone_sequence(series: FloatArray) -> FloatArray:
    """Geyer's (1992) estimator: sum pairs of autocorrelations while they are positive and decreasing."""
    length = len(series)
    spectrum = np.fft.rfft(series - series.mean(axis=0), n=2 * length, axis=0)
    autocovariance = np.fft.irfft(np.abs(spectrum) ** 2, axis=0)[: length - length % 2]
    pair_sums = np.minimum.accumulate(autocovariance[::2] + autocovariance[1::2], axis=0).clip(min=0)
    variance = np.where(autocovariance[0] > 0, autocovariance[0], np.inf)
    return np.maximum(2 * pair_sums.sum(axis=0) / variance - 1, 1.0)
