"""Gibbs updates of the latent columns of ordered variables.

A ranked column enters through the extended rank likelihood (Hoff, 2007): its latent values must be in the
order of its observed levels. Updating one cell at a time moves the gaps between levels by O(1/n) only, so
each sweep also shifts, scales and warps the whole column. Those moves take O(n) time and move the gaps by
their posterior standard deviation.
"""

import math
from typing import NamedTuple

import numpy as np

from chordwood.core.streams import Stream, advance_xoshiro, draw_index, load_state, record_work, store_state
from chordwood.core.variates import sample_displacement, sample_gamma, sample_normal
from chordwood.jit.decorators import jit_callee, jit_inline, jit_kernel
from chordwood.jit.intrinsics import assume_nonnegative_index
from chordwood.jit.simd import LANE_COUNT, compute_sqrt, load_vector, store_vector
from chordwood.numeric.dense import add_scaled_row, combine_rows, dot_rows, scale_row
from chordwood.numeric.elementary import compute_log
from chordwood.utils.typing import FloatArray, IntArray, to_int64

UNBOUNDED = (math.inf, 0.0)
# A warp has between 4 and 4 * 2**4 knots, or one per level if there are fewer levels.
_MIN_KNOT_COUNT, _KNOT_SCALE_COUNT = 4, 5


class LatentPrior(NamedTuple):
    """The prior factor exp(-ω_jj (residual_ridge |residuals_j|² + coefficient_ridge |coefficients_j|²) / 2).

    The second term applies to columns of free scale. It keeps the posterior proper under separation.
    """

    residual_ridge: float
    coefficient_ridge: float = 0.01


class OrderedColumns(NamedTuple):
    """The columns that `update_ordered_columns` samples.

    Attributes:
        columns: The latent column of each.
        row_orders: The rows of each, sorted by level, with the missing cells last.
        level_indptr: Entry i has `level_starts[level_indptr[i] : level_indptr[i + 1]]`.
        level_starts: The start of each level in the row order, and then that of the missing cells. A Gaussian
            column, whose observed cells are fixed, has only the latter.
    """

    columns: IntArray
    row_orders: IntArray
    level_indptr: IntArray
    level_starts: IntArray


class Workspace(NamedTuple):
    """Vectors with one entry per row. The first two are in table order, and the others in level order."""

    means: FloatArray
    fitted: FloatArray
    sorted_values: FloatArray
    sorted_means: FloatArray
    radii: FloatArray
    variates: FloatArray
    level_maxima: FloatArray


@jit_kernel
def update_ordered_columns(
    layout: OrderedColumns,
    design: FloatArray,
    residuals: FloatArray,
    coefficients: FloatArray,
    precision: FloatArray,
    prior: LatentPrior,
    workspace: Workspace,
    stream: Stream,
) -> None:
    """Update each column given the others. Its latent values are `residuals + coefficients @ design`.

    The rows of `design` are orthogonal with squared norm n, and the first is the intercept.
    """
    row_count, means = layout.row_orders.shape[1], workspace.means
    for index in range(len(layout.columns)):
        column = layout.columns[index]
        level_starts = layout.level_starts[layout.level_indptr[index] : layout.level_indptr[index + 1]]
        residual, coefficient, is_ranked = residuals[column], coefficients[column], len(level_starts) > 1
        cell_precision = precision[column, column] * (1 + prior.residual_ridge)
        covariate_count = len(design) - 1 if is_ranked else 0
        if covariate_count:
            # The prior is flat in coefficients / |residual|. An auxiliary gamma variate makes that conjugate.
            cell_precision += 2 * sample_gamma(stream, covariate_count / 2) / dot_rows(residual, residual)
        scale_row(means, 0.0, residual)
        for neighbor in range(len(residuals)):
            if neighbor != column and precision[column, neighbor]:
                add_scaled_row(means, -precision[column, neighbor] / cell_precision, residuals[neighbor])

        ridge = prior.coefficient_ridge * precision[column, column] if is_ranked else 0.0
        _update_coefficients(design, residual, coefficient, means, cell_precision, ridge, row_count, stream)
        if is_ranked:
            coefficient[0] = 0.0  # Ranks do not depend on location.
            _update_scale(
                residual, coefficient, means, cell_precision, ridge, row_count + covariate_count, stream
            )
            scale_row(workspace.fitted, 0.0, means)
            combine_rows(workspace.fitted, workspace.fitted, coefficient, design, len(design))
            _update_ranked_cells(
                residual, layout.row_orders[index], level_starts, cell_precision, workspace, stream
            )
        for row in layout.row_orders[index, level_starts[-1] :]:
            residual[row] = means[row] + sample_normal(stream) / math.sqrt(cell_precision)
        record_work(stream, 20 * row_count)


@jit_inline
def _update_coefficients(
    design: FloatArray,
    residual: FloatArray,
    coefficient: FloatArray,
    means: FloatArray,
    cell_precision: float,
    ridge: float,
    row_count: int,
    stream: Stream,
) -> None:
    for index in range(len(design)):
        prior_precision = ridge if index else 0.0
        total_precision = cell_precision * row_count + prior_precision
        gradient = cell_precision * (dot_rows(design[index], residual) - dot_rows(design[index], means))
        step = (gradient - prior_precision * coefficient[index]) / total_precision
        step += sample_normal(stream) / math.sqrt(total_precision)
        coefficient[index] += step
        add_scaled_row(residual, -step, design[index])


@jit_inline
def _update_scale(
    residual: FloatArray,
    coefficient: FloatArray,
    means: FloatArray,
    cell_precision: float,
    ridge: float,
    dimension: int,
    stream: Stream,
) -> None:
    curvature = cell_precision * dot_rows(residual, residual)
    for value in coefficient:
        curvature += ridge * value * value
    slope = curvature - cell_precision * dot_rows(residual, means)
    factor = 1 + sample_displacement(stream, slope, curvature, (1.0, dimension - 1.0), UNBOUNDED)
    scale_row(residual, factor, residual)
    for index in range(len(coefficient)):
        coefficient[index] *= factor


@jit_callee
def _update_ranked_cells(
    residual: FloatArray,
    row_order: IntArray,
    level_starts: IntArray,
    cell_precision: float,
    workspace: Workspace,
    stream: Stream,
) -> None:
    """Take one slice sampling step per observed cell, which needs no normal CDF and vectorizes."""
    values, means, radii, variates = (
        workspace.sorted_values,
        workspace.sorted_means,
        workspace.radii,
        workspace.variates,
    )
    state, level_count = load_state(stream), len(level_starts) - 1
    for index in range(level_starts[-1]):
        row = assume_nonnegative_index(row_order[index])
        values[index], means[index] = (
            residual[row] + workspace.fitted[row],
            workspace.means[row] + workspace.fitted[row],
        )
        word, state = advance_xoshiro(state)
        radii[index] = (to_int64(word >> np.uint64(32)) + 0.5) * 2.0**-32
        variates[index] = (to_int64(word & np.uint64(2**32 - 1)) + 0.5) * 2.0**-32
    store_state(stream, state)
    for index in range(0, level_starts[-1], LANE_COUNT):
        deviation = load_vector(values, index) - load_vector(means, index)
        store_vector(
            radii,
            index,
            compute_sqrt(
                deviation * deviation - compute_log(load_vector(radii, index)) * (2 / cell_precision)
            ),
        )
    lower = -math.inf
    for level in range(level_count):
        upper, maximum = math.inf, -math.inf
        for index in range(
            assume_nonnegative_index(level_starts[level + 1]), level_starts[min(level + 2, level_count)]
        ):
            upper = min(upper, values[index])
        for index in range(assume_nonnegative_index(level_starts[level]), level_starts[level + 1]):
            start, stop = max(lower, means[index] - radii[index]), min(upper, means[index] + radii[index])
            values[index] = start + (stop - start) * variates[index]
            maximum = max(maximum, values[index])
        lower = workspace.level_maxima[level] = maximum
    if level_count > 2:
        _warp_levels(level_starts, cell_precision, workspace, stream)
    for index in range(level_starts[-1]):
        row = assume_nonnegative_index(row_order[index])
        residual[row] = values[index] - workspace.fitted[row]


@jit_inline
def _warp_levels(level_starts: IntArray, cell_precision: float, workspace: Workspace, stream: Stream) -> None:
    """Move the maxima of evenly spaced levels (knots) in turn, stretching the cells between them linearly.

    The cells below the first knot and above the last one move rigidly with it.
    """
    values, means, maxima, weights = (
        workspace.sorted_values,
        workspace.sorted_means,
        workspace.level_maxima,
        workspace.radii,
    )
    last_level = len(level_starts) - 2
    stride = max(1, last_level // (_MIN_KNOT_COUNT << draw_index(stream, _KNOT_SCALE_COUNT)))
    for knot in range(draw_index(stream, stride), last_level, stride):
        start, middle, stop = 0, assume_nonnegative_index(level_starts[knot + 1]), level_starts[-1]
        lower = upper = UNBOUNDED
        if knot >= stride:
            start = assume_nonnegative_index(level_starts[knot - stride + 1])
            lower = maxima[knot] - maxima[knot - stride], middle - start - 1.0
        if knot + stride < last_level:
            stop = level_starts[knot + stride + 1]
            upper = maxima[knot + stride] - maxima[knot], stop - middle - 1.0
        if not min(lower[0], upper[0]) > 0:
            continue
        slope = curvature = 0.0
        position, lower_rate, upper_rate = maxima[knot], 1 / lower[0], -1 / upper[0]
        for index in range(assume_nonnegative_index(start), stop):
            weights[index] = 1 + (values[index] - position) * (lower_rate if index < middle else upper_rate)
            slope += weights[index] * (values[index] - means[index])
            curvature += weights[index] * weights[index]
        step = sample_displacement(stream, cell_precision * slope, cell_precision * curvature, lower, upper)
        for index in range(assume_nonnegative_index(start), stop):
            values[index] += step * weights[index]
        maxima[knot] += step
