"""The Gibbs sweep over the columns of Ω, their scales τ and the edge density."""

import math
from typing import NamedTuple

from chordwood.core.streams import draw_index, record_work, uniform
from chordwood.core.variates import sample_gamma, sample_normal
from chordwood.jit.decorators import jit_inline, jit_kernel
from chordwood.jit.intrinsics import assume_nonnegative_index
from chordwood.jit.simd import LANE_COUNT, create_zero_vector, load_vector, store_vector
from chordwood.jit.tuple_reference import pass_by_reference
from chordwood.learning.inference.general.regression import (
    Regression,
    add_neighbor,
    compute_edge_odds,
    remove_neighbor,
    restore_candidate,
)
from chordwood.learning.inference.general.state import (
    FIXED_LOG_ODDS,
    NEIGHBOR_COUNT,
    PENDING_COUNT,
    SLAB_VARIANCE,
    WORK_NS,
    ChainArrays,
    flush_updates,
    load_covariance_row,
    push_update,
)
from chordwood.numeric.dense import combine_rows, dot_rows
from chordwood.utils.typing import BoolArray, IntArray


class SweepOptions(NamedTuple):
    """The constants of a chain.

    Attributes:
        offsets: Variable v has the columns `offsets[v]` to `offsets[v + 1]`.
        is_free: A mask of the pairs of variables whose prior probability is the learned density.
        density_prior: The second parameter of the density's Beta(1, b) prior, or 0 if it is not learned.
        swap_count: The number of swap proposals in the update of a column that has one visit per sweep.
    """

    degrees_of_freedom: float
    offsets: IntArray
    is_free: BoolArray
    density_prior: float
    swap_count: int


@jit_kernel
def run_sweeps(
    arrays: ChainArrays, options: SweepOptions, density_log_odds: float, sweep_count: int
) -> float:
    """Update the variables of one column in `sweep_count` sweeps. Return the new log odds of the density."""
    offsets, max_visit_count = options.offsets, 0
    for visit_count in arrays.visit_counts:
        max_visit_count = max(max_visit_count, visit_count)
    for _ in range(sweep_count):
        for visit in range(max_visit_count):
            for variable in range(len(offsets) - 1):
                column, initial_ns = assume_nonnegative_index(offsets[variable]), arrays.counters[WORK_NS]
                if offsets[variable + 1] > column + 1 or visit >= arrays.visit_counts[column]:
                    continue
                inverse_scale = arrays.inverse_scales[column]
                rate = arrays.scatter[column, column] + 2 * inverse_scale
                regression = pass_by_reference(
                    Regression(arrays, column, rate, inverse_scale / SLAB_VARIANCE)
                )
                _update_column(regression, options, density_log_odds)
                if arrays.counters[PENDING_COUNT] == len(arrays.pending_vectors):
                    flush_updates(arrays)
                record_work(arrays.stream, arrays.counters[WORK_NS] - initial_ns)
        flush_updates(arrays)
        _update_scales(arrays, offsets)
        if options.density_prior:
            density_log_odds = _sample_density_log_odds(arrays, options)
    return density_log_odds


@jit_inline
def _update_column(regression: Regression, options: SweepOptions, density_log_odds: float) -> None:
    arrays, column = regression.arrays, regression.column
    covariance_row, width = arrays.pending_vectors[arrays.counters[PENDING_COUNT]], len(arrays.variances)
    load_covariance_row(arrays, column, covariance_row)
    push_update(arrays, -1 / covariance_row[column])
    _load_neighbors(regression)
    for _ in range(options.swap_count * arrays.visit_counts[column]):
        _swap_neighbor(regression)
    _flip_edges(regression, density_log_odds)
    gamma = sample_gamma(arrays.stream, options.degrees_of_freedom / 2 + 1)
    _sample_entries(regression, 2 * gamma / regression.rate)
    arrays.counters[WORK_NS] += 150 + 4 * width + width * width // 12


@jit_inline
def _load_neighbors(regression: Regression) -> None:
    """Factorize the current neighbor set, and clear the column of Ω."""
    arrays, column = regression.arrays, regression.column
    vectors, precision, log_odds = arrays.regression, arrays.precision, arrays.log_odds[column]
    arrays.counters[NEIGHBOR_COUNT] = 0
    for start in range(0, len(vectors.zeros), LANE_COUNT):
        zeros = create_zero_vector()
        store_vector(vectors.is_inactive, start, zeros + 1.0)
        store_vector(vectors.squared_norms, start, zeros)
        store_vector(vectors.projections, start, zeros)
    # The reverse of the scan order keeps each removal near the end of the factor.
    for reverse_index in range(len(arrays.scatter)):
        index = assume_nonnegative_index(len(arrays.scatter) - 1 - reverse_index)
        if precision[column, index] or log_odds[index] == FIXED_LOG_ODDS:
            # The prior takes precedence, so that a chain can start from any positive-definite matrix.
            if log_odds[index] > -FIXED_LOG_ODDS:
                add_neighbor(regression, index)
            precision[column, index] = precision[index, column] = 0.0


@jit_inline
def _flip_edges(regression: Regression, density_log_odds: float) -> None:
    """Propose to flip each edge in turn, and accumulate its conditional probability (Rao-Blackwellization).

    One uniform variate decides which proposal is accepted next.
    """
    arrays, vectors, column = regression.arrays, regression.arrays.regression, regression.column
    odds, is_inactive, visited_odds, rates = (
        vectors.odds,
        vectors.is_inactive,
        vectors.visited_odds,
        arrays.flip_rates[column],
    )
    survival, threshold = 1.0, uniform(arrays.stream)
    for start in range(0, len(odds), LANE_COUNT):
        compute_edge_odds(regression, start, density_log_odds)
        for lane in range(LANE_COUNT):
            index = assume_nonnegative_index(start + lane)
            visited_odds[index] = odds[index]
            survival *= 1 - rates[index] * min(odds[index] if is_inactive[index] else 1 / odds[index], 1.0)
            if survival <= threshold:
                if is_inactive[index]:
                    add_neighbor(regression, index)
                else:
                    remove_neighbor(regression, index)
                compute_edge_odds(regression, start, density_log_odds)
                survival, threshold = 1.0, uniform(arrays.stream)
    sums, weight = arrays.probability_sums[column], 1 / arrays.visit_counts[column]
    for start in range(0, len(odds), LANE_COUNT):
        visited = load_vector(visited_odds, start)
        store_vector(sums, start, load_vector(sums, start) + weight * visited / (1.0 + visited))


@jit_inline
def _swap_neighbor(regression: Regression) -> None:
    """Remove a uniform neighbor, and sample its replacement among all columns that are then not neighbors.

    The flip rates thin the removals and weight the replacements, which preserves detailed balance.
    """
    arrays, vectors, rates = (
        regression.arrays,
        regression.arrays.regression,
        regression.arrays.flip_rates[regression.column],
    )
    if not arrays.counters[NEIGHBOR_COUNT]:
        return
    neighbor = arrays.neighbors[draw_index(arrays.stream, arrays.counters[NEIGHBOR_COUNT])]
    log_odds = arrays.log_odds[regression.column, neighbor]
    if log_odds == FIXED_LOG_ODDS or uniform(arrays.stream) >= rates[neighbor]:
        return
    # Relative to the removed neighbor, clamping affects only negligible candidates.
    offset = -log_odds - vectors.projections[neighbor] ** 2 / vectors.squared_norms[neighbor] / 2
    remove_neighbor(regression, neighbor)
    restore_candidate(regression, neighbor)
    weights = vectors.odds
    for start in range(0, len(weights), LANE_COUNT):
        compute_edge_odds(regression, start, offset)
        store_vector(
            weights,
            start,
            load_vector(weights, start) * load_vector(rates, start) * load_vector(vectors.is_inactive, start),
        )
    remaining = uniform(arrays.stream) * dot_rows(weights, vectors.is_inactive) - weights[neighbor]
    replacement, weights[neighbor] = neighbor, 0.0
    for index in range(len(arrays.scatter)):
        if remaining < 0:
            break
        remaining, replacement = remaining - weights[index], index
    add_neighbor(regression, replacement if remaining < 0 else neighbor)


@jit_inline
def _sample_entries(regression: Regression, schur_complement: float) -> None:
    """Write the new column of Ω, and add its term to the covariance."""
    arrays, column = regression.arrays, regression.column
    vectors, count = arrays.regression, arrays.counters[NEIGHBOR_COUNT]
    for row in range(count):
        vectors.targets[row] += sample_normal(arrays.stream)
    combine_rows(vectors.scratch, vectors.zeros, vectors.targets, arrays.factor, count)
    for slot in range(count):
        vectors.coefficients[slot] = vectors.scratch[assume_nonnegative_index(arrays.neighbors[slot])]
    vector, diagonal = arrays.pending_vectors[arrays.counters[PENDING_COUNT]], schur_complement
    combine_rows(vector, vectors.zeros, vectors.coefficients, arrays.neighbor_rows, count)
    for slot in range(count):
        neighbor = assume_nonnegative_index(arrays.neighbors[slot])
        arrays.precision[column, neighbor] = arrays.precision[neighbor, column] = -vectors.coefficients[slot]
        diagonal += vectors.coefficients[slot] * vector[neighbor]
    arrays.precision[column, column], vector[column] = diagonal, 1.0
    push_update(arrays, 1 / schur_complement)


@jit_inline
def _update_scales(arrays: ChainArrays, offsets: IntArray) -> None:
    """Sample each variable's τ from its inverse gamma conditional."""
    precision, inverse_scales = arrays.precision, arrays.inverse_scales
    for variable in range(len(offsets) - 1):
        start, stop = (
            assume_nonnegative_index(offsets[variable]),
            assume_nonnegative_index(offsets[variable + 1]),
        )
        for column in range(start, stop):
            inverse_scales[column] = 0.0
        # The block of the variable itself has d(d + 1)/2 entries, each of which counts twice.
        entry_count, rate = stop - start, 0.0
        for column in range(start, stop):
            row, squares = precision[column], arrays.regression.scratch
            for index in range(len(row)):
                entry_count += row[index] != 0
                squares[index] = row[index] * row[index]
            rate += row[column] + dot_rows(squares, inverse_scales) / (2 * SLAB_VARIANCE)
        inverse_scale = sample_gamma(arrays.stream, entry_count / 2) / rate
        for column in range(start, stop):
            inverse_scales[column] = inverse_scale


@jit_inline
def _sample_density_log_odds(arrays: ChainArrays, options: SweepOptions) -> float:
    offsets, edge_count, pair_count = options.offsets, 0, 0
    for u in range(len(offsets) - 1):
        row, is_free = arrays.precision[offsets[u]], options.is_free[u]
        for v in range(u):
            pair_count += is_free[v]
            edge_count += is_free[v] & (row[assume_nonnegative_index(offsets[v])] != 0)
    present = sample_gamma(arrays.stream, 1.0 + edge_count)
    return math.log(present / sample_gamma(arrays.stream, options.density_prior + pair_count - edge_count))
