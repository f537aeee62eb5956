"""Samplers with a random running time, bounded by a step budget."""

import copy
from abc import abstractmethod
from typing import Self, override

import numpy as np

from chordwood.core.sampler import Sampler
from chordwood.core.streams import PILOT_KEY, Stream, open_stream
from chordwood.errors import LimitError
from chordwood.utils.typing import IntArray

# The value in `stats` of a sample that exceeded its budget.
BUDGET_EXCEEDED = -1

# The default budget of one sample is the larger of these two.
_MIN_BUDGET_NS = 5e9
_BUDGET_NS_PER_EDGE = 2e4
_INITIAL_STEPS_PER_VERTEX = 5.0


class BudgetedSampler(Sampler):
    """A sampler that counts its steps and abandons a sample after `budget` steps.

    Attributes:
        step_cost_ns: The estimated cost of one step.
        hint: The end of the error message when the budget is exceeded.
    """

    step_cost_ns: float
    hint: str

    def __init__(self, vertex_count: int, edge_count: int) -> None:
        self.width = vertex_count
        self.budget = int(max(_MIN_BUDGET_NS, _BUDGET_NS_PER_EDGE * edge_count) / self.step_cost_ns)
        # An initial estimate that `run_pilot` replaces. It affects only the chunk size.
        self.cost = _INITIAL_STEPS_PER_VERTEX * self.step_cost_ns * (vertex_count + 4)

    @abstractmethod
    def try_fill_samples(
        self, buffer: IntArray, stats: IntArray, stream: Stream, continue_on_failure: bool
    ) -> int:
        """Like `fill`, but mark a failed sample BUDGET_EXCEEDED. Return the total number of steps."""

    @override
    def fill(self, buffer: IntArray, stats: IntArray, stream: Stream) -> None:
        self.try_fill_samples(buffer, stats, stream, continue_on_failure=False)
        if stats.min(initial=0) == BUDGET_EXCEEDED:
            raise LimitError(
                f"method {self.method!r} exceeded its limit of {self.budget:,} steps per sample; {self.hint}"
            )

    def with_budget(self, budget_ns: float) -> Self:
        """Return a copy that abandons a sample after about `budget_ns`."""
        sampler = copy.copy(self)
        sampler.budget = min(self.budget, int(budget_ns / self.step_cost_ns))
        return sampler

    def run_pilot(self, sample_count: int, budget_ns: float) -> Self | None:
        """Return a copy whose `cost` is measured on pilot samples, or None if none fits `budget_ns`."""
        buffer, stream = np.empty((1, self.width), np.int32), open_stream(PILOT_KEY)
        elapsed_ns, completed_count = 0.0, 0
        while completed_count < sample_count and elapsed_ns < budget_ns:
            stats = np.zeros(1, np.int64)
            step_count = self.with_budget(budget_ns - elapsed_ns).try_fill_samples(
                buffer, stats, stream, False
            )
            elapsed_ns += step_count * self.step_cost_ns
            if stats[0] == BUDGET_EXCEEDED:
                break
            completed_count += 1
        if not completed_count:
            return None
        sampler = copy.copy(self)
        sampler.cost = elapsed_ns / completed_count
        return sampler
