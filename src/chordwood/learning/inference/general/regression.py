"""The conditional distribution of one column of Ω, as variable selection in a linear regression.

For column j let A be the inverse of Ω without row and column j, c = S[j, j] + 2/τ_j, and D the diagonal
matrix of slab precisions. With G = cA + D and U = G[z, z] for a neighbor set z, the negated off-diagonal
entries are N(U⁻¹ S[z, j], U⁻¹), and integrating them out gives the probability of z (Wang, 2015).

`factor` holds a matrix W with WᵀW = U⁻¹ in the columns z, and W G[z, k] in each other column k. Its column
norms and its projections on `targets` = W S[z, j] give the conditional odds of every edge in O(1). Adding
or removing a neighbor takes O(p|z|).
"""

import math
from typing import NamedTuple

from chordwood.jit.decorators import jit_callee, jit_inline
from chordwood.jit.intrinsics import assume_nonnegative_index, prevent_inlining
from chordwood.jit.simd import compute_maximum, compute_minimum, compute_sqrt, load_vector, store_vector
from chordwood.learning.inference.general.state import (
    NEIGHBOR_COUNT,
    WORK_NS,
    ChainArrays,
    load_covariance_row,
)
from chordwood.numeric.dense import add_row_product, add_scaled_row, combine_rows, dot_rows, scale_row
from chordwood.numeric.elementary import compute_exp

# Odds are clamped to exp(±this), so that their products and reciprocals stay normal floats.
_MAX_LOG_ODDS = 300.0


class Regression(NamedTuple):
    """The update of `column` j: `rate` is c, and `slab_precision` times 1/τ_k is D[k, k]."""

    arrays: ChainArrays
    column: int
    rate: float
    slab_precision: float


@jit_callee
def add_neighbor(regression: Regression, neighbor: int) -> None:
    """Append a row to the factor, as in a Cholesky decomposition."""
    prevent_inlining()
    arrays, vectors, neighbor = (
        regression.arrays,
        regression.arrays.regression,
        assume_nonnegative_index(neighbor),
    )
    count, factor = assume_nonnegative_index(arrays.counters[NEIGHBOR_COUNT]), arrays.factor
    slab_precision = regression.slab_precision * arrays.inverse_scales[neighbor]
    pivot = regression.rate * arrays.variances[neighbor] - vectors.squared_norms[neighbor]
    scale = 1 / math.sqrt(max(pivot, 0.0) + slab_precision)
    target = (arrays.scatter[regression.column, neighbor] - vectors.projections[neighbor]) * scale
    vectors.is_inactive[neighbor] = vectors.squared_norms[neighbor] = vectors.projections[neighbor] = 0.0
    for index in range(count):
        vectors.coefficients[index], factor[index, neighbor] = -scale * factor[index, neighbor], 0.0
    row = factor[count]
    load_covariance_row(arrays, neighbor, arrays.neighbor_rows[count])
    scale_row(row, 0.0, vectors.zeros)
    row[neighbor] = scale
    add_row_product(row, arrays.neighbor_rows[count], vectors.is_inactive, regression.rate * scale)
    combine_rows(row, row, vectors.coefficients, factor, count)
    add_row_product(vectors.squared_norms, row, row, 1.0)
    add_scaled_row(vectors.projections, target, row)
    arrays.neighbors[count], vectors.targets[count] = neighbor, target
    arrays.counters[NEIGHBOR_COUNT] = count + 1
    arrays.counters[WORK_NS] += 40 + len(row) * (count + len(arrays.pending_vectors) // 2 + 8) // 14


@jit_callee
def remove_neighbor(regression: Regression, neighbor: int) -> None:
    """Rotate the neighbor's column of W into the last row by a Householder reflection, and drop that row.

    The removed column cannot be a candidate again until `restore_candidate`.
    """
    prevent_inlining()
    arrays, vectors, neighbor = (
        regression.arrays,
        regression.arrays.regression,
        assume_nonnegative_index(neighbor),
    )
    last, factor, reflector = (
        assume_nonnegative_index(arrays.counters[NEIGHBOR_COUNT] - 1),
        arrays.factor,
        vectors.coefficients,
    )
    # W is nearly triangular, so the rows from before the neighbor was added take no part.
    start = slot = 0
    while start < last and not factor[start, neighbor]:
        start += 1
    while arrays.neighbors[slot] != neighbor:
        slot += 1
    squared_norm = target_product = 0.0
    for index in range(start, last + 1):
        reflector[index] = factor[index, neighbor]
        squared_norm += reflector[index] ** 2
    signed_norm = math.copysign(math.sqrt(squared_norm), reflector[last])
    reflector[last] += signed_norm
    weight = -1 / (signed_norm * reflector[last])
    for index in range(start, last + 1):
        target_product += reflector[index] * vectors.targets[index]
    combine_rows(vectors.scratch, vectors.zeros, reflector[start:], factor[start:], last + 1 - start)
    for index in range(start, last + 1):
        add_scaled_row(factor[index], weight * reflector[index], vectors.scratch)
        vectors.targets[index] += weight * reflector[index] * target_product
    add_row_product(vectors.squared_norms, factor[last], factor[last], -1.0)
    add_scaled_row(vectors.projections, -vectors.targets[last], factor[last])
    scale_row(vectors.scratch, regression.rate, arrays.neighbor_rows[slot])
    scale_row(arrays.neighbor_rows[slot], 1.0, arrays.neighbor_rows[last])
    arrays.neighbors[slot], vectors.is_inactive[neighbor] = arrays.neighbors[last], 1.0
    arrays.counters[NEIGHBOR_COUNT] = last
    arrays.counters[WORK_NS] += 80 + len(vectors.zeros) * (last - start + 4) // 4


@jit_inline
def restore_candidate(regression: Regression, neighbor: int) -> None:
    """Set the column of the last removed neighbor to W G[z, neighbor]. `scratch` holds its row of G."""
    vectors, factor = regression.arrays.regression, regression.arrays.factor
    add_row_product(vectors.scratch, vectors.scratch, vectors.is_inactive, -1.0)
    squared_norm = projection = 0.0
    for row in range(regression.arrays.counters[NEIGHBOR_COUNT]):
        entry = factor[row, neighbor] = dot_rows(factor[row], vectors.scratch)
        squared_norm += entry * entry
        projection += entry * vectors.targets[row]
    vectors.squared_norms[neighbor], vectors.projections[neighbor] = squared_norm, projection


@jit_callee
def compute_edge_odds(regression: Regression, start: int, log_odds_offset: float) -> None:
    """Evaluate LANE_COUNT edges from `start` into `odds`, each given the other neighbors."""
    prevent_inlining()
    arrays, vectors = regression.arrays, regression.arrays.regression
    row_start = regression.column * len(vectors.odds) + start
    is_inactive, squared_norm = (
        load_vector(vectors.is_inactive, start),
        load_vector(vectors.squared_norms, start),
    )
    slab_precision = regression.slab_precision * load_vector(arrays.inverse_scales, start)
    pivot = (
        compute_maximum(regression.rate * load_vector(arrays.variances, start) - squared_norm, 0.0)
        + slab_precision
    )
    active_norm = (1.0 - is_inactive) * squared_norm
    reciprocal = 1.0 / (is_inactive * pivot + active_norm)
    residual = is_inactive * load_vector(arrays.scatter, row_start) - load_vector(vectors.projections, start)
    exponent = (
        load_vector(arrays.log_odds, row_start) + log_odds_offset + 0.5 * residual * residual * reciprocal
    )
    exponent = compute_minimum(compute_maximum(exponent, -_MAX_LOG_ODDS), _MAX_LOG_ODDS)
    odds = compute_sqrt(slab_precision * (is_inactive * reciprocal + active_norm)) * compute_exp(exponent)
    store_vector(vectors.odds, start, odds)
    arrays.counters[WORK_NS] += 30
