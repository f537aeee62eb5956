"""Dense row operations for kernels. Each row is contiguous, and its length is a multiple of LANE_COUNT."""

import numpy as np

from chordwood.jit.decorators import jit_inline
from chordwood.jit.simd import (
    LANE_COUNT,
    create_zero_vector,
    load_vector,
    pad_to_lanes,
    store_vector,
    sum_lanes,
)
from chordwood.utils.typing import FloatArray

_CACHE_LINE_BYTES = 64


def create_padded_zeros(*shape: int) -> FloatArray:
    """Return zeros whose last axis is padded to LANE_COUNT, and whose rows start on cache lines."""
    shape = (*shape[:-1], pad_to_lanes(shape[-1]))
    size = int(np.prod(shape))
    storage = np.zeros(size + _CACHE_LINE_BYTES // 8)
    offset = -storage.ctypes.data % _CACHE_LINE_BYTES // 8
    return storage[offset : offset + size].reshape(shape)


@jit_inline
def scale_row(out: FloatArray, scale: float, row: FloatArray) -> None:
    """Set `out` to `scale * row`."""
    for index in range(0, len(out), LANE_COUNT):
        store_vector(out, index, scale * load_vector(row, index))


@jit_inline
def add_scaled_row(out: FloatArray, scale: float, row: FloatArray) -> None:
    for index in range(0, len(out), LANE_COUNT):
        store_vector(out, index, load_vector(out, index) + scale * load_vector(row, index))


@jit_inline
def add_row_product(out: FloatArray, left: FloatArray, right: FloatArray, scale: float) -> None:
    """Add the elementwise product `scale * left * right` to `out`."""
    for index in range(0, len(out), LANE_COUNT):
        scaled = scale * load_vector(left, index)
        store_vector(out, index, load_vector(out, index) + scaled * load_vector(right, index))


@jit_inline
def combine_rows(
    out: FloatArray, base: FloatArray, coefficients: FloatArray, rows: FloatArray, row_count: int
) -> None:
    """Set `out` to `base + coefficients[:row_count] @ rows[:row_count]`. `out` may be `base`."""
    width = len(out)
    for index in range(0, width, LANE_COUNT):
        total = load_vector(base, index)
        for row in range(row_count):
            total = total + coefficients[row] * load_vector(rows, row * width + index)
        store_vector(out, index, total)


@jit_inline
def dot_rows(left: FloatArray, right: FloatArray) -> float:
    total = create_zero_vector()
    for index in range(0, len(left), LANE_COUNT):
        total = total + load_vector(left, index) * load_vector(right, index)
    return sum_lanes(total)
