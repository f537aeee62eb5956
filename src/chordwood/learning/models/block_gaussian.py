"""The Gaussian model on latent columns, where a variable may have several columns of unequal variance."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from chordwood.jit.decorators import jit_callee
from chordwood.jit.intrinsics import prevent_inlining
from chordwood.learning.models.base import CliqueCoefficients
from chordwood.learning.models.gaussian import (
    GaussianModel,
    create_gaussian_model,
    factorize_scatter,
    get_exponent,
)
from chordwood.learning.models.score_cache import ScoreCache, record_scoring_cost
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray

_DELTA_BASE_NS = 120


class BlockGaussianModel(NamedTuple):
    """f of a set of variables is f of their columns under `column_model`.

    Attributes:
        offsets: Variable v has the columns `offsets[v]` to `offsets[v + 1]`.
        columns: Scratch space for a set of columns.
    """

    column_model: GaussianModel
    offsets: IntArray
    columns: IntArray

    @property
    def max_cache_slots(self) -> int:
        return 1 << 14

    def create_workspace(self) -> BlockGaussianModel:
        return BlockGaussianModel(self.column_model.create_workspace(), self.offsets, self.columns.copy())

    def _expand_sets(self, vertex_sets: IntArray) -> IntArray:
        widths = np.append(np.diff(self.offsets), 0)[vertex_sets]
        set_sizes, flat_widths = widths.sum(axis=1), widths.ravel()
        shifts = self.offsets[vertex_sets.ravel()] - (np.cumsum(flat_widths) - flat_widths)
        column_sets = np.full((len(vertex_sets), set_sizes.max(initial=0)), NO_INDEX)
        is_used = np.arange(column_sets.shape[1]) < set_sizes[:, None]
        column_sets[is_used] = np.repeat(shifts, flat_widths) + np.arange(set_sizes.sum())
        return column_sets

    def score_sets(self, vertex_sets: IntArray, /) -> FloatArray:
        return self.column_model.score_sets(self._expand_sets(vertex_sets))

    def compute_pair_log_bayes_factors(self) -> tuple[FloatArray, float]:
        model, starts, is_block = self.column_model, self.offsets[:-1], np.diff(self.offsets) > 1
        scatter = model.scatter[np.ix_(starts, starts)]
        determinants = np.maximum(np.outer(scatter.diagonal(), scatter.diagonal()) - scatter**2, 1)
        pair_scores = model.log_constants[2] - get_exponent(model, 2) * np.log(determinants)
        vertex_scores = model.log_constants[1] - get_exponent(model, 1) * np.log(scatter.diagonal())
        if is_block.any():
            vertex_scores = self.score_sets(np.arange(len(starts))[:, None])
            pairs = np.argwhere(np.triu(is_block | is_block[:, None], 1))
            pair_scores[*pairs.T] = pair_scores[*pairs.T[::-1]] = self.score_sets(pairs)
        return pair_scores - (vertex_scores + vertex_scores[:, None]), float(vertex_scores.sum())

    def estimate_precision(self, compute_coefficients: Callable[[], CliqueCoefficients]) -> FloatArray:
        vertex_sets, coefficients = compute_coefficients()
        return self.column_model.estimate_precision(
            lambda: CliqueCoefficients(self._expand_sets(vertex_sets), coefficients)
        )


def create_block_model(
    correlations: FloatArray, degrees_of_freedom: int, offsets: IntArray, prior_strength: float
) -> BlockGaussianModel:
    model = create_gaussian_model(correlations, degrees_of_freedom, prior_strength)
    np.fill_diagonal(model.scatter, degrees_of_freedom * correlations.diagonal() + 1)
    return BlockGaussianModel(model, offsets, np.zeros(offsets[-1], np.int64))


def compute_block_delta(model: BlockGaussianModel, cache: ScoreCache, set_size: int) -> float:
    prevent_inlining()
    common_count = 0
    for index in range(set_size):
        common_count = _append_variable(model, cache.vertices[index], common_count)
    u, v = cache.vertices[set_size], cache.vertices[set_size + 1]
    delta = _score_prefix(model, common_count) - _score_prefix(
        model, _append_variable(model, v, common_count)
    )
    count = _append_variable(model, u, common_count)
    delta -= _score_prefix(model, count)
    count = _append_variable(model, v, count)
    record_scoring_cost(cache, _DELTA_BASE_NS + count * count * (12 + count) // 6)
    return delta + _score_prefix(model, count)


@jit_callee
def _append_variable(model: BlockGaussianModel, variable: int, count: int) -> int:
    """Extend the factorization of the first `count` columns, and return their new number."""
    start, width = model.offsets[variable], model.offsets[variable + 1] - model.offsets[variable]
    for index in range(width):
        model.columns[count + index] = start + index
    factorize_scatter(model.column_model, model.columns, count, count + width)
    return count + width


@jit_callee
def _score_prefix(model: BlockGaussianModel, count: int) -> float:
    log_determinant = 0.0
    for index in range(count):
        log_determinant -= math.log(model.column_model.factor[index, index])
    return model.column_model.log_constants[count] - get_exponent(model.column_model, count) * log_determinant
