"""Relaxed (online) multiplication of power series in O(n log² n), after van der Hoeven (2002).

The caller sums the terms a_i b_j with i or j below `MIN_TILE_SIZE` directly. The others are partitioned
into square tiles of doubling size, each multiplied by FFT as soon as all its coefficients are known.
"""

import numpy as np

from chordwood.jit.decorators import jit_kernel
from chordwood.jit.interrupts import poll_interrupt
from chordwood.numeric.power_series import SeriesTable, add_term, convolve_terms
from chordwood.utils.typing import FloatArray, IntArray

MIN_TILE_SIZE = 128
# The error of an FFT is relative to its largest term, so it is used only if the terms of a tile, after
# geometric rescaling, span at most this many bits.
_MAX_DYNAMIC_RANGE_BITS = 7
_TERMS_PER_CHUNK = 1 << 16


def add_completed_tiles(table: SeriesTable, products: IntArray, term_count: int, max_degree: int) -> None:
    """Add the tiles that the first `term_count` coefficients complete, truncated at `max_degree`.

    Each row of `products` holds three row indices of `table`: the two factors and the accumulator.
    """
    tile_size = MIN_TILE_SIZE
    while term_count % tile_size == 0 and 2 * tile_size <= term_count:
        is_diagonal = term_count == 2 * tile_size
        tiles = products if is_diagonal else np.concatenate([products, products[:, [1, 0, 2]]])
        chunk_size = max(1, _TERMS_PER_CHUNK // tile_size)
        output_count = min(2 * tile_size - 1, max_degree + 1 - term_count)
        for start in range(0, len(tiles), chunk_size):
            _add_tiles(table, tiles[start : start + chunk_size], term_count, tile_size, output_count)
        tile_size *= 2


def _add_tiles(table: SeriesTable, tiles: IntArray, degree: int, tile_size: int, output_count: int) -> None:
    left_indices = table.offsets[tiles[:, :1]] + tile_size + np.arange(tile_size)
    right_indices = table.offsets[tiles[:, 1:2]] + degree - tile_size + np.arange(tile_size)
    exponent_span = table.exponent[right_indices[:, -1:]] - table.exponent[right_indices[:, :1]].astype(float)
    # The slope has few significant bits, so that its multiples are exact and the rescaling is geometric.
    slope = np.rint(exponent_span * tile_size / (tile_size - 1)) / tile_size
    trend = slope * np.arange(output_count + tile_size)
    left_terms, left_scale, left_bits = _rescale_terms(table, left_indices, trend[:, :tile_size])
    right_terms, right_scale, right_bits = _rescale_terms(table, right_indices, trend[:, :tile_size])
    log2_scale = trend[:, :output_count] + left_scale + right_scale
    exponents = np.floor(log2_scale)
    spectrum = np.fft.rfft(left_terms, 2 * tile_size) * np.fft.rfft(right_terms, 2 * tile_size)
    mantissas = np.fft.irfft(spectrum)[:, :output_count] * np.exp2(log2_scale - exponents)
    is_accurate = left_bits + right_bits <= _MAX_DYNAMIC_RANGE_BITS
    _add_terms(
        table, tiles[is_accurate, 2], degree, mantissas[is_accurate], exponents[is_accurate].astype(np.int64)
    )
    if not is_accurate.all():
        _add_tiles_directly(table, np.ascontiguousarray(tiles[~is_accurate]), degree, tile_size, output_count)


def _rescale_terms(table: SeriesTable, indices: IntArray, trend: FloatArray) -> tuple[FloatArray, ...]:
    """Return each row of terms rescaled to about 1, the exponent factored out, and the range in bits."""
    exponents = table.exponent[indices] - trend
    scale = exponents.max(axis=1, keepdims=True)
    exponents -= scale
    return table.mantissa[indices] * np.exp2(exponents), scale, -exponents.min(axis=1)


@jit_kernel
def _add_terms(
    table: SeriesTable, rows: IntArray, degree: int, mantissas: FloatArray, exponents: IntArray
) -> None:
    for tile in range(len(rows)):
        for offset in range(mantissas.shape[1]):
            add_term(table, rows[tile], degree + offset, (mantissas[tile, offset], exponents[tile, offset]))


@jit_kernel
def _add_tiles_directly(
    table: SeriesTable, tiles: IntArray, degree: int, tile_size: int, output_count: int
) -> None:
    operation_count = 0
    for tile in range(len(tiles)):
        left_start = table.offsets[tiles[tile, 0]] + tile_size
        right_start = table.offsets[tiles[tile, 1]] + degree - tile_size
        for offset in range(output_count):
            low_index, high_index = max(0, offset + 1 - tile_size), min(offset, tile_size - 1)
            left, right = left_start + low_index, right_start + offset - low_index
            total = convolve_terms(table.mantissa, table.exponent, left, right, high_index - low_index + 1)
            add_term(table, tiles[tile, 2], degree + offset, total)
            operation_count = poll_interrupt(operation_count, tile_size)
