"""The compiled loop behind `BudgetedSampler.try_fill_samples`."""

from collections.abc import Callable

from chordwood.core.budget import BUDGET_EXCEEDED
from chordwood.core.streams import Stream, begin_draw, record_work
from chordwood.jit.decorators import jit_inline
from chordwood.utils.typing import IntArray

# One sample's entry in `stats`, which may be BUDGET_EXCEEDED, and the number of steps that it took.
type SampleOutcome = tuple[int, int]
# The budget of one sample, followed by the `continue_on_failure`, `buffer`, `stats` and `stream` arguments.
type FillRequest = tuple[int, bool, IntArray, IntArray, Stream]


@jit_inline
def fill_with_budget[State](
    try_sample: Callable[[State, int, IntArray, Stream], SampleOutcome], state: State, request: FillRequest
) -> int:
    """Call `try_sample(state, budget, row, stream)` for each row of `buffer`, and return the total steps."""
    budget, continue_on_failure, buffer, stats, stream = request
    total_steps = 0
    for index in range(len(buffer)):
        begin_draw(stream)
        stats[index], step_count = try_sample(state, budget, buffer[index], stream)
        record_work(stream, step_count + 1)
        total_steps += step_count
        if stats[index] == BUDGET_EXCEEDED and not continue_on_failure:
            break
    return total_steps
