"""The exact posterior over decomposable graphs."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import override

import numpy as np

from chordwood.core.estimate import Estimate, Guarantee
from chordwood.core.samples import Provenance
from chordwood.core.streams import Key
from chordwood.errors import ChordwoodError
from chordwood.learning.inference.exact import sum_product
from chordwood.learning.inference.exact.max_product import SubsetTable
from chordwood.learning.inference.exact.sampling import sample_posterior_graphs
from chordwood.learning.inference.result import POSTERIOR_SAMPLE_COUNT, DecomposableResult, InferenceOptions
from chordwood.learning.models.base import CliqueCoefficients, Model
from chordwood.learning.prior import GraphPrior
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray

MAX_EXACT_VARIABLES = 16
_MAX_ROUNDING_ERROR, _MIN_CLIQUE_COEFFICIENT = 1e-6, 1e-13


@dataclass(frozen=True, kw_only=True)
class ExactResult(DecomposableResult):
    """An exact posterior. The table of 3^p entries is too large to keep, so sampling recomputes it."""

    prior_subsets: SubsetTable
    posterior_subsets: SubsetTable
    complete_probabilities: FloatArray  # For each bit mask, the probability that the vertex set is complete.
    log_normalizer: float
    map_edges: IntArray
    key: Key

    @override
    def find_map_edges(self) -> IntArray:
        return self.map_edges

    def iter_graphs(self) -> Iterator[IntArray]:
        """Yield the edges of independent samples indefinitely."""
        return sample_posterior_graphs(sum_product.solve_table(self.posterior_subsets)[0], self.key)

    @override
    def sample_graphs(self) -> tuple[list[IntArray], Provenance]:
        graphs = itertools.islice(self.iter_graphs(), POSTERIOR_SAMPLE_COUNT)
        return list(graphs), Provenance("recursive", Guarantee.EXACT)

    @override
    def compute_clique_coefficients(self) -> CliqueCoefficients:
        # A complete set is contained in one more clique than separators, so Möbius inversion applies.
        coefficients, variable_count = self.complete_probabilities.copy(), len(self.edge_probabilities)
        for vertex in range(variable_count):
            halves = coefficients.reshape(-1, 2, 1 << vertex)
            halves[:, 0] -= halves[:, 1]
        masks = np.flatnonzero(np.abs(coefficients) > _MIN_CLIQUE_COEFFICIENT)
        return CliqueCoefficients(_unpack_masks(masks, variable_count), coefficients[masks])

    @override
    def compute_log_evidence(self) -> Estimate:
        prior_table, _ = sum_product.solve_table(self.prior_subsets)
        return Estimate.exact(self.log_normalizer - prior_table.log_total)


def fit_exact(model: Model, prior: GraphPrior, options: InferenceOptions) -> ExactResult:
    variable_count = len(prior.names)
    singletons = 1 << np.arange(variable_count)
    membership = np.arange(1 << variable_count)[:, None] >> np.arange(variable_count) & 1
    prior_subsets = _tabulate_prior(prior, membership)
    feasible_masks, scores = np.flatnonzero(prior_subsets.log_weights > -np.inf), np.zeros(len(membership))
    scores[feasible_masks] = model.score_sets(_unpack_masks(feasible_masks, variable_count))
    # The scores of single vertices are common to all graphs, so subtracting them preserves precision.
    log_weights = prior_subsets.log_weights + (scores - membership @ scores[singletons]) / math.log(2)
    posterior_subsets = prior_subsets._replace(log_weights=log_weights)
    table, map_edges = sum_product.solve_table(posterior_subsets)
    complete_probabilities = sum_product.compute_complete_probabilities(table)
    probabilities = complete_probabilities[singletons | singletons[:, None]]
    if not (error := np.abs(np.diag(probabilities) - 1).max()) < _MAX_ROUNDING_ERROR:
        raise ChordwoodError(f'the exact posterior has a rounding error of {error:.2g}; use method="mcmc"')
    np.fill_diagonal(probabilities, 0)
    return ExactResult(
        edge_probabilities=np.where(prior.required, 1.0, probabilities.clip(0, 1)),
        stderr=np.zeros_like(probabilities),
        model=model,
        prior_subsets=prior_subsets,
        posterior_subsets=posterior_subsets,
        complete_probabilities=complete_probabilities,
        log_normalizer=table.log_total + scores[singletons].sum(),
        map_edges=map_edges,
        key=options.key,
    )


def _unpack_masks(masks: IntArray, variable_count: int) -> IntArray:
    """Return the vertices of each bit mask as a row, padded with NO_INDEX."""
    is_absent = masks[:, None] >> np.arange(variable_count) & 1 == 0
    return np.where(np.sort(is_absent), NO_INDEX, np.argsort(is_absent, stable=True))


def _tabulate_prior(prior: GraphPrior, membership: IntArray) -> SubsetTable:
    vertices = np.arange(len(prior.names))
    log_weights, neighbors = np.zeros(1), np.zeros(1, np.int64)
    for v in vertices:
        edge_sums = np.zeros(1)
        for u in range(v):
            edge_sums = np.concatenate([edge_sums, edge_sums + prior.log_odds[v, u]])
        log_weights = np.concatenate([log_weights, log_weights + edge_sums])
        neighbors = np.concatenate([neighbors, neighbors | prior.required[v] @ (1 << vertices)])
    log_weights[membership.sum(axis=1) > prior.max_clique_size] = -np.inf
    return SubsetTable(log_weights / math.log(2), neighbors, membership @ 3**vertices)
