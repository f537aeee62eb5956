"""A fast sampler with a fallback for the samples that exceed its budget."""

from collections.abc import Callable
from functools import cached_property
from typing import override

from chordwood.core.budget import BUDGET_EXCEEDED, BudgetedSampler
from chordwood.core.sampler import MethodLabel, Sampler
from chordwood.core.streams import Stream, derive_substream, skip_samples
from chordwood.utils.typing import IntArray


class FallbackSampler(Sampler):
    """Unbiased only if the running time of `primary_sampler` is independent of its output.

    That holds for Wilson's algorithm, counted over the whole tree, and for rejection sampling. It does not
    hold for Aldous-Broder or coupling from the past. The fallback is created on first use.
    """

    def __init__(self, primary_sampler: BudgetedSampler, create_fallback: Callable[[], Sampler]) -> None:
        self._primary_sampler, self._create_fallback = primary_sampler, create_fallback
        self.method, self.stat_name = primary_sampler.method, primary_sampler.stat_name
        self.width, self.cost = primary_sampler.width, primary_sampler.cost

    @cached_property
    def _fallback(self) -> Sampler:
        return self._create_fallback()

    @override
    def fill(self, buffer: IntArray, stats: IntArray, stream: Stream) -> frozenset[MethodLabel] | None:
        initial_stream = stream.copy()
        self._primary_sampler.try_fill_samples(buffer, stats, stream, continue_on_failure=True)
        failed_indices = (stats == BUDGET_EXCEEDED).nonzero()[0].tolist()
        if not failed_indices:
            return None
        labels = self.get_labels() if len(failed_indices) < len(buffer) else frozenset()
        for index in failed_indices:
            row, substream = slice(index, index + 1), derive_substream(skip_samples(initial_stream, index), 0)
            stats[row] = 0
            labels |= self._fallback.fill(buffer[row], stats[row], substream) or self._fallback.get_labels()
        return labels
