"""Gaussian data under a hyper-inverse Wishart prior with identity scale."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from chordwood.jit.decorators import jit_inline
from chordwood.jit.intrinsics import assume_nonnegative_index, prevent_inlining
from chordwood.learning.models.base import CliqueCoefficients
from chordwood.learning.models.score_cache import ScoreCache, record_scoring_cost
from chordwood.utils.typing import FloatArray, IntArray

_ENTRIES_PER_BATCH = 1 << 20
_DELTA_BASE_NS = 60


class GaussianModel(NamedTuple):
    """f(C) = log_constants[|C|] - (δ + ν + |C| - 1)/2 · log det scatter[C, C].

    Attributes:
        posterior_strength: δ + ν, the prior strength plus the degrees of freedom of the data.
        scatter: The identity plus the scatter matrix of the standardized data.
        factor: Scratch space for an LDLᵀ factorization.
    """

    posterior_strength: float
    scatter: FloatArray
    log_constants: FloatArray
    factor: FloatArray = np.zeros((0, 0))

    @property
    def max_cache_slots(self) -> int:
        return 1 << 18

    def create_workspace(self) -> GaussianModel:
        return self._replace(factor=np.zeros_like(self.scatter))

    def score_sets(self, vertex_sets: IntArray, /) -> FloatArray:
        scores = np.zeros(len(vertex_sets))
        for set_size, rows, blocks in _batch_by_size(vertex_sets):
            log_determinants = np.linalg.slogdet(self.scatter[blocks])[1].clip(min=0)
            scores[rows] = self.log_constants[set_size] - get_exponent(self, set_size) * log_determinants
        return scores

    def compute_pair_log_bayes_factors(self) -> tuple[FloatArray, float]:
        """Assume that the diagonal of `scatter` is constant, as it is for standardized data."""
        variance = self.scatter[0, 0]
        vertex_score = self.log_constants[1] - get_exponent(self, 1) * math.log(variance)
        log_factors = np.square(self.scatter)
        np.subtract(variance**2, log_factors, out=log_factors)
        np.log(np.maximum(log_factors, variance, out=log_factors), out=log_factors)
        log_factors *= -get_exponent(self, 2)
        log_factors += self.log_constants[2] - 2 * vertex_score
        return log_factors, float(len(self.scatter) * vertex_score)

    def estimate_precision(self, compute_coefficients: Callable[[], CliqueCoefficients]) -> FloatArray:
        vertex_sets, coefficients = compute_coefficients()
        precision = np.zeros_like(self.scatter)
        for set_size, rows, blocks in _batch_by_size(vertex_sets):
            weights = 2 * get_exponent(self, set_size) * coefficients[rows]
            np.add.at(precision, blocks, weights[:, None, None] * np.linalg.inv(self.scatter[blocks]))
        return precision


def create_gaussian_model(
    correlations: FloatArray, degrees_of_freedom: int, prior_strength: float
) -> GaussianModel:
    scatter = np.multiply(correlations, float(degrees_of_freedom), order="C")
    np.fill_diagonal(scatter, degrees_of_freedom + 1.0)
    shift = degrees_of_freedom / 2
    shapes = ((prior_strength + set_size) / 2 for set_size in range(len(scatter) + 1))
    terms = [math.lgamma(shape + shift) - math.lgamma(shape) - shift * math.log(math.pi) for shape in shapes]
    return GaussianModel(prior_strength + degrees_of_freedom, scatter, np.cumsum([0, *terms]))


def _batch_by_size(vertex_sets: IntArray) -> Iterator[tuple[int, IntArray, tuple[IntArray, IntArray]]]:
    """Yield a set size, the rows of a batch of such sets, and the index of their principal submatrices."""
    set_sizes = np.count_nonzero(vertex_sets >= 0, axis=1)
    for set_size in np.unique(set_sizes[set_sizes > 0]).tolist():
        rows = np.flatnonzero(set_sizes == set_size)
        for batch in np.array_split(rows, 1 + len(rows) * set_size**2 // _ENTRIES_PER_BATCH):
            vertices = vertex_sets[batch, :set_size]
            yield set_size, batch, (vertices[:, :, None], vertices[:, None, :])


@jit_inline
def get_exponent(model: GaussianModel, set_size: int) -> float:
    """Return the exponent of the determinant in f."""
    return (model.posterior_strength + set_size - 1) / 2


def compute_gaussian_delta(model: GaussianModel, cache: ScoreCache, set_size: int) -> float:
    prevent_inlining()
    record_scoring_cost(cache, _DELTA_BASE_NS + set_size * set_size * (12 + set_size) // 8)
    factorize_scatter(model, cache.vertices, 0, set_size + 2)
    factor, constants, u, v = model.factor, model.log_constants, set_size, set_size + 1
    explained_variance = factor[v, u] * factor[u, v]
    return (
        (constants[set_size + 2] - 2 * constants[set_size + 1] + constants[set_size])
        + math.log(factor[u, u] * factor[v, v]) / 2
        + get_exponent(model, set_size + 1) * math.log(1 + explained_variance * factor[v, v])
    )


@jit_inline
def factorize_scatter(model: GaussianModel, vertices: IntArray, start: int, stop: int) -> None:
    """Factor the submatrix of `vertices` as LDLᵀ. Rows before `start` are reused.

    `model.factor` receives L below the diagonal, 1/D on it and DLᵀ above it.
    """
    factor, scatter = model.factor, model.scatter
    for row in range(assume_nonnegative_index(start), stop):
        vertex = assume_nonnegative_index(vertices[row])
        pivot = scatter[vertex, vertex]
        for column in range(row):
            entry = scatter[vertex, assume_nonnegative_index(vertices[column])]
            for index in range(column):
                entry -= factor[row, index] * factor[index, column]
            factor[column, row] = entry
            factor[row, column] = entry * factor[column, column]
            pivot -= entry * factor[row, column]
        # The added identity keeps every pivot at 1 or more, up to rounding.
        factor[row, row] = 1 / max(pivot, 1.0)
