"""The arrays of one chain over general graphs, and delayed updates of its covariance matrix.

Arrays are indexed by latent column and padded to the SIMD width. A nominal variable has several columns.
"""

import math
from typing import NamedTuple

import numpy as np

from chordwood.core.streams import CACHE_LINE_PADDING, Stream
from chordwood.jit.blas import add_transposed_product
from chordwood.jit.decorators import jit_inline
from chordwood.jit.simd import pad_to_lanes
from chordwood.numeric.dense import add_row_product, combine_rows, create_padded_zeros, scale_row
from chordwood.utils.typing import FloatArray, IntArray

# The prior variance of a nonzero off-diagonal entry, relative to the product of the two column scales.
SLAB_VARIANCE = 0.1
# The log odds of a required edge; negated, of a forbidden one. It is finite so that sums stay defined.
FIXED_LOG_ODDS = 1e300
# The indices of `ChainArrays.counters`.
PENDING_COUNT, NEIGHBOR_COUNT, WORK_NS = range(3)
# Below this many pending vectors, the overhead of a BLAS call exceeds its gain.
_MIN_BLAS_RANK = 6
_MAX_COLUMNS_WITHOUT_BLAS = 48


class ChainArrays(NamedTuple):
    """The state and the workspace of the column update.

    Attributes:
        scatter: The scatter matrix S, including the prior's ridge.
        log_odds: The prior log odds of each pair, apart from the learned density.
        flip_rates: The probability that a visit to a column proposes to change each of its edges.
        visit_counts: The number of updates of each column in a sweep.
        precision: Ω. The graph is its pattern of nonzeros.
        covariance: Ω⁻¹ without the pending updates.
        variances: The diagonal of Ω⁻¹ with the pending updates.
        inverse_scales: 1/τ of each column.
        pending_vectors, pending_weighted: The pending updates are `pending_weighted.T @ pending_vectors`.
        probability_sums: The sums of the conditional edge probabilities, by updated column.
        neighbors, neighbor_rows, factor, regression: The workspace of `regression.py`.
    """

    scatter: FloatArray
    log_odds: FloatArray
    flip_rates: FloatArray
    visit_counts: IntArray
    precision: FloatArray
    covariance: FloatArray
    variances: FloatArray
    inverse_scales: FloatArray
    pending_vectors: FloatArray
    pending_weighted: FloatArray
    probability_sums: FloatArray
    neighbors: IntArray
    neighbor_rows: FloatArray
    factor: FloatArray
    regression: RegressionVectors
    counters: IntArray
    stream: Stream


class RegressionVectors(NamedTuple):
    """The vectors of `regression.py`: seven by candidate column, and then two by row of the factor."""

    is_inactive: FloatArray
    squared_norms: FloatArray
    projections: FloatArray
    odds: FloatArray
    visited_odds: FloatArray
    scratch: FloatArray
    zeros: FloatArray
    targets: FloatArray
    coefficients: FloatArray


def create_chain_arrays(column_count: int, stream: Stream) -> ChainArrays:
    width = pad_to_lanes(column_count)
    # The number of columns between flushes balances their cost against that of correcting each loaded row.
    delay = 2 if column_count <= _MAX_COLUMNS_WITHOUT_BLAS else round(math.sqrt(column_count / 2))
    precision, covariance, probability_sums, neighbor_rows, factor = (
        create_padded_zeros(width, width) for _ in range(5)
    )
    return ChainArrays(
        create_padded_zeros(column_count, width),
        np.full((column_count, width), -FIXED_LOG_ODDS),
        np.ones((column_count, width)),
        np.ones(column_count, np.int64),
        precision,
        covariance,
        create_padded_zeros(width),
        np.ones(width),
        create_padded_zeros(2 * delay, width),
        create_padded_zeros(2 * delay, width),
        probability_sums,
        np.zeros(width + CACHE_LINE_PADDING, np.int64),
        neighbor_rows,
        factor,
        RegressionVectors(*create_padded_zeros(len(RegressionVectors._fields), width)),
        np.zeros(CACHE_LINE_PADDING, np.int64),
        stream,
    )


@jit_inline
def load_covariance_row(arrays: ChainArrays, column: int, out: FloatArray) -> None:
    coefficients = arrays.pending_weighted[:, column]
    combine_rows(
        out, arrays.covariance[column], coefficients, arrays.pending_vectors, arrays.counters[PENDING_COUNT]
    )


@jit_inline
def push_update(arrays: ChainArrays, weight: float) -> None:
    """Add `weight` times the outer product of the first unused pending vector to the covariance."""
    vector = arrays.pending_vectors[arrays.counters[PENDING_COUNT]]
    scale_row(arrays.pending_weighted[arrays.counters[PENDING_COUNT]], weight, vector)
    add_row_product(arrays.variances, vector, vector, weight)
    arrays.counters[PENDING_COUNT] += 1


@jit_inline
def flush_updates(arrays: ChainArrays) -> None:
    """Apply the pending updates as one matrix product, which is not limited by memory bandwidth."""
    rank, covariance = arrays.counters[PENDING_COUNT], arrays.covariance
    if rank >= _MIN_BLAS_RANK:
        add_transposed_product(covariance, arrays.pending_weighted[:rank], arrays.pending_vectors[:rank])
    elif rank:
        for column in range(len(arrays.scatter)):
            load_covariance_row(arrays, column, covariance[column])
    arrays.counters[PENDING_COUNT] = 0
