"""Binary search in cumulative weights, for inverse-CDF sampling."""

from chordwood.jit.decorators import jit_inline
from chordwood.utils.typing import FloatArray


@jit_inline
def search_cumulative(cumulative_weights: FloatArray, length: int, target: float) -> int:
    """Return the first index below `length` whose value exceeds `target`, or the last if none does."""
    low_index, high_index = 0, length - 1
    while low_index < high_index:
        middle_index = (low_index + high_index) >> 1
        low_index, high_index = (
            (low_index, middle_index)
            if target < cumulative_weights[middle_index]
            else (middle_index + 1, high_index)
        )
    return low_index
