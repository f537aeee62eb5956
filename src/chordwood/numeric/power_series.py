"""Power series with extended-range coefficients, up to 2^(±10⁸), laid out so that convolutions vectorize."""

from typing import NamedTuple

import numpy as np

from chordwood.jit.decorators import jit_inline, jit_vector_kernel
from chordwood.jit.intrinsics import assume_nonnegative_index
from chordwood.numeric import extended_float
from chordwood.numeric.extended_float import ExtendedFloat
from chordwood.utils.typing import FloatArray, IntArray, to_int64

MAX_EXPONENT = 1 << 28
# Low enough that a product with zero is smaller than any other, while the sum of two still fits in int32.
ZERO_EXPONENT = -(1 << 30)


class SeriesTable(NamedTuple):
    """One series per row, starting at `offsets[row]`. Each mantissa is 0 or in [1, 2)."""

    mantissa: FloatArray
    exponent: IntArray
    offsets: IntArray


def compute_log_terms(table: SeriesTable, row: int, degrees: IntArray | int) -> FloatArray:
    """Return the natural logarithms of the coefficients of these `degrees`."""
    indices = table.offsets[row] + degrees
    with np.errstate(divide="ignore"):
        return np.log(table.mantissa[indices]) + np.log(2) * table.exponent[indices]


@jit_inline
def normalize_term(value: ExtendedFloat) -> ExtendedFloat:
    """Rescale the mantissa to [1, 2). A difference that rounded below zero becomes zero."""
    return extended_float.normalize_extended(value) if value[0] > 0 else (0.0, ZERO_EXPONENT)


@jit_inline
def scale_term(value: ExtendedFloat, factor: float) -> ExtendedFloat:
    return value[0] * factor, value[1]


@jit_inline
def load_term(table: SeriesTable, row: int, degree: int) -> ExtendedFloat:
    index = assume_nonnegative_index(table.offsets[assume_nonnegative_index(row)] + degree)
    return table.mantissa[index], to_int64(table.exponent[index])


@jit_inline
def store_term(table: SeriesTable, row: int, degree: int, value: ExtendedFloat) -> None:
    index = assume_nonnegative_index(table.offsets[assume_nonnegative_index(row)] + degree)
    table.mantissa[index], table.exponent[index] = normalize_term(value)


@jit_inline
def add_term(table: SeriesTable, row: int, degree: int, value: ExtendedFloat) -> None:
    store_term(table, row, degree, extended_float.add_extended(load_term(table, row, degree), value))


@jit_vector_kernel
def convolve_terms(
    mantissa: FloatArray, exponent: IntArray, left_start: int, right_start: int, term_count: int
) -> ExtendedFloat:
    """Sum the products of entries `left_start + i` and `right_start - i`, for i below `term_count`."""
    max_exponent = np.int32(ZERO_EXPONENT)
    for offset in range(term_count):
        left, right = np.uint64(left_start + offset), np.uint64(right_start - offset)
        max_exponent = max(max_exponent, np.int32(exponent[left] + exponent[right]))
    total = 0.0
    for offset in range(term_count):
        left, right = np.uint64(left_start + offset), np.uint64(right_start - offset)
        scale = extended_float.make_power_of_two(exponent[left] + exponent[right] - max_exponent)
        total += mantissa[left] * mantissa[right] * scale
    return total, to_int64(max_exponent)
