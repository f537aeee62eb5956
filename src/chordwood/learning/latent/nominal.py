"""Gibbs updates of the latent block of a nominal variable.

A variable of k levels has k - 1 latent columns: orthonormal contrasts of k utilities, of which the observed
level has the largest (multinomial probit). No step depends on the order or the labels of the levels.
"""

import functools
import math

import numpy as np

from chordwood.core.streams import Stream, record_work, uniform
from chordwood.core.variates import sample_displacement
from chordwood.jit.decorators import jit_kernel
from chordwood.learning.latent.ordered import UNBOUNDED, LatentPrior
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray


@functools.cache
def build_contrasts(level_count: int) -> FloatArray:
    """Return a k × (k - 1) matrix whose orthonormal columns each sum to zero."""
    return np.linalg.qr(np.eye(level_count)[:, :-1] - 1 / level_count)[0]


def update_nominal_block(
    block: slice,
    codes: IntArray,
    design: FloatArray,
    residuals: FloatArray,
    coefficients: FloatArray,
    precision: FloatArray,
    prior: LatentPrior,
    generator: np.random.Generator,
    stream: Stream,
) -> None:
    """Update the coefficients, the scale and the cells of one block, as `update_ordered_columns` does."""
    row_count, residual, coefficient = len(codes), residuals[block], coefficients[block]
    identity, contrasts = np.eye(len(residual)), build_contrasts(len(residual) + 1)
    mean_diagonal = np.trace(precision[block, block]) / len(residual)
    auxiliary = 2 * generator.standard_gamma(coefficient.size / 2) / np.vdot(residual, residual)
    cell_precision = precision[block, block] + (prior.residual_ridge * mean_diagonal + auxiliary) * identity
    ridge = prior.coefficient_ridge * mean_diagonal
    neighbors = np.flatnonzero(precision[block.start])
    neighbors = neighbors[(neighbors < block.start) | (neighbors >= block.stop)]
    linear_term = -precision[block, neighbors] @ residuals[neighbors]

    total_precision = row_count * cell_precision + ridge * identity
    gradient = (cell_precision @ residual - linear_term) @ design.T - ridge * coefficient
    noise = np.linalg.cholesky(total_precision) @ generator.standard_normal(coefficient.shape)
    step = np.linalg.solve(total_precision, gradient + noise)
    coefficient += step
    residual -= step @ design

    weighted = cell_precision @ residual
    curvature = np.vdot(residual, weighted) + ridge * np.vdot(coefficient, coefficient)
    dimension = len(residual) * row_count + coefficient.size
    factor = _sample_scale(curvature - np.vdot(residual, linear_term), curvature, dimension, stream)
    coefficient *= factor

    fitted = coefficient @ design
    utilities = (factor * residual + fitted).T @ contrasts.T
    gradients = (factor * weighted - linear_term).T @ contrasts.T
    _update_utilities(codes, utilities, gradients, contrasts @ cell_precision @ contrasts.T, stream)
    residual[:] = (utilities @ contrasts).T - fitted


@jit_kernel
def _sample_scale(slope: float, curvature: float, dimension: int, stream: Stream) -> float:
    return 1 + sample_displacement(stream, slope, curvature, (1.0, dimension - 1.0), UNBOUNDED)


@jit_kernel
def _update_utilities(
    codes: IntArray, utilities: FloatArray, gradients: FloatArray, hessian: FloatArray, stream: Stream
) -> None:
    """Slice-sample each utility in turn. `gradients` and `hessian` are of the negative log density."""
    level_count = len(hessian)
    for row in range(len(codes)):
        utility, gradient, code = utilities[row], gradients[row], codes[row]
        for level in range(level_count):
            center = -gradient[level] / hessian[level, level]
            radius = math.sqrt(center * center - 2 * math.log(1 - uniform(stream)) / hessian[level, level])
            start, stop = center - radius, center + radius
            if level == code:
                for competitor in range(level_count):
                    start = start if competitor == code else max(start, utility[competitor] - utility[code])
            elif code != NO_INDEX:
                stop = min(stop, utility[code] - utility[level])
            step = start + (stop - start) * uniform(stream)
            utility[level] += step
            for index in range(level_count):
                gradient[index] += step * hessian[level, index]
        record_work(stream, 20 * level_count)
