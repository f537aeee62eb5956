"""Tests of invariance under the joint distribution of the graph, the precision matrix and the data.

A weighted sample from the joint distribution is also one from the posterior given its own observations. A
correct move, which keeps those observations, must then leave the mean of every statistic unchanged. The
priors are written here from their definitions, with NumPy alone.
"""

import copy
import itertools
from typing import NamedTuple

import numpy as np

from chordwood.chordal.bit_graph import create_bit_graph
from chordwood.core.streams import make_key
from chordwood.learning.inference.general.fit import create_general_chain
from chordwood.learning.inference.restricted.fit import RestrictedChain
from chordwood.learning.inference.result import InferenceOptions
from chordwood.learning.inference.spanning.sparsified_chain import ChainState
from chordwood.learning.latent.nominal import build_contrasts
from chordwood.learning.latent.ordered import LatentPrior
from chordwood.learning.latent.state import LatentState
from chordwood.learning.latent.table import create_latent_table
from chordwood.learning.models.gaussian_data import GaussianData
from chordwood.learning.prior import GraphPrior
from tests.reference.learning import enumerate_families, enumerate_posterior

SLAB_VARIANCE, WISHART_STRENGTH = 0.1, 3.0
# Stronger than the default, so that covariates and intercepts do not determine the observations.
COEFFICIENT_RIDGE = 1.0
# A correct move exceeds the first in about one case of 10⁴. An incorrect one must exceed the second.
MAX_Z_SCORE, MIN_CONTROL_Z_SCORE = 4.7, 6.0
LEVEL_COUNTS = {"binary": 2, "ordinal": 4}


class Case(NamedTuple):
    """Each column type is `fixed`, `gaussian`, `ranks`, `binary`, `ordinal` or `nominal`."""

    column_types: tuple[str, ...]
    structure: str = "general"
    row_count: int = 8
    covariate_count: int = 0
    missing_fraction: float = 0.0
    swap_count: int = 1
    has_random_rates: bool = False

    @property
    def offsets(self):
        return np.cumsum([0, *(2 if column_type == "nominal" else 1 for column_type in self.column_types)])

    @property
    def blocks(self):
        return list(itertools.starmap(slice, itertools.pairwise(self.offsets)))


CASES = {
    "edge flips": Case(("fixed",) * 4, swap_count=0),
    "neighbor swaps": Case(("fixed",) * 5, swap_count=10),
    "adapted rates": Case(("fixed",) * 4, swap_count=3, has_random_rates=True),
    "missing Gaussian cells": Case(("gaussian",) * 3, missing_fraction=0.25, covariate_count=1),
    "ordinal cells": Case(("binary", "ordinal", "fixed")),
    "ranks with missing cells": Case(("ranks", "ranks", "ordinal"), row_count=14, missing_fraction=0.15),
    "latent regression": Case(("ranks", "binary", "ordinal"), row_count=10, covariate_count=2),
    "nominal blocks": Case(("nominal", "nominal", "fixed"), row_count=12, missing_fraction=0.1),
    "decomposable": Case(("ordinal", "nominal", "fixed", "ranks"), "decomposable", 12, 0, 0.1),
    "forest": Case(("ordinal", "nominal", "binary"), "forest", 12, 1, 0.1),
    "tree": Case(("gaussian",) * 4, "tree", missing_fraction=0.2),
}


def sample_general_prior(case, generator):
    """Return Ω at τ = 1, and the log odds of the density. The restriction applies to their joint prior."""
    while True:
        density = generator.beta(1, max(1, (len(case.blocks) - 3) / 2))
        precision = np.zeros((case.offsets[-1],) * 2)
        for block, other_block in itertools.combinations(case.blocks, 2):
            entries = precision[block, other_block]
            entries += generator.normal(0, SLAB_VARIANCE**0.5, entries.shape) * (generator.random() < density)
        precision += precision.T
        for block in case.blocks:
            width = block.stop - block.start
            root = generator.normal(0, 0.5**0.5, (width, width + 1))
            precision[block, block] = root @ root.T
        if np.linalg.eigvalsh(precision)[0] > 0:
            return precision, np.log(density / (1 - density))


def sample_wishart_prior(case, graphs, generator):
    """Return a uniform graph's edges, and Ω from its hyper-inverse Wishart prior with identity scale."""
    edges, precision = graphs[generator.integers(len(graphs))], np.zeros((case.offsets[-1],) * 2)
    for family, parents in enumerate_families(len(case.blocks))[edges]:
        columns = [*range(*case.offsets[parent : parent + 2]) for parent in parents]
        (vertex,) = set(family) - set(parents)
        for column in range(*case.offsets[vertex : vertex + 2]):
            vector = np.zeros(len(precision))
            vector[columns] = generator.normal(size=len(columns))
            vector[column] = generator.chisquare(WISHART_STRENGTH + len(columns)) ** 0.5
            precision += np.outer(vector, vector)
            columns.append(column)
    return edges, precision


def observe_column(column_type, latent):
    """Return the observations of one variable, from its latent rows."""
    if column_type == "nominal":
        return (build_contrasts(3) @ latent).argmax(axis=0)
    ranks = latent[0].argsort().argsort()
    return ranks * LEVEL_COUNTS.get(column_type, len(ranks)) // len(ranks)


def sample_data(case, precision, basis, generator):
    """Return residuals, coefficients, observations and an importance weight for the prior's data factors."""
    row_count, design = case.row_count, np.vstack([np.ones(case.row_count), case.row_count**0.5 * basis.T])
    residuals = np.linalg.cholesky(np.linalg.inv(precision)) @ generator.normal(
        size=(len(precision), row_count)
    )
    coefficients, values, weight = np.zeros((len(precision), len(design))), [], 1.0
    for column_type, block in zip(case.column_types, case.blocks, strict=True):
        diagonal, variance = precision.diagonal()[block].mean(), np.square(residuals[block]).mean()
        if case.structure == "general":
            weight *= np.exp(-len(residuals[block]) * diagonal * variance / 2)
        if column_type not in ("fixed", "gaussian"):
            free = coefficients[block, int(column_type != "nominal") :]
            free += generator.normal(0, (COEFFICIENT_RIDGE * diagonal) ** -0.5, free.shape)
            weight *= (diagonal * variance) ** (-free.size / 2)
        is_observed = (generator.random(row_count) >= case.missing_fraction) | (column_type == "fixed")
        column = np.full(row_count, np.nan)
        column[is_observed] = observe_column(
            column_type, (residuals + coefficients @ design)[block][:, is_observed]
        )
        # Selecting on the observations keeps the sample one from their posterior.
        weight *= len(set(column[is_observed])) >= 3 - (column_type == "binary")
        values.append(column)
    return residuals, coefficients, np.column_stack(values), weight


def compute_statistics(case, precision, residuals, coefficients):
    """Return statistics that are invariant to the scale of each variable."""
    deviations = np.concatenate(
        [[np.square(residuals[block]).mean() ** 0.5] * (block.stop - block.start) for block in case.blocks]
    )
    residuals, precision = residuals / deviations[:, None], precision * np.outer(deviations, deviations)
    scatter, pairs = residuals @ residuals.T / case.row_count, np.triu_indices(len(precision), 1)
    partial = (precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal())))[pairs]
    return [
        *(partial != 0),
        np.count_nonzero(partial),
        np.square(partial).sum(),
        partial @ scatter[pairs],
        np.square(scatter[pairs]).sum(),
        *np.log(precision.diagonal()),
        np.linalg.slogdet(precision)[1],
        np.vdot(precision, scatter),
        *np.square(residuals.mean(axis=1)),
        *np.abs(residuals).max(axis=1),
        *np.abs(residuals).mean(axis=1),
        *np.log1p(np.square(coefficients[:, 1:] / deviations[:, None]).sum(axis=1)),
    ]


class DistortedLatentState(LatentState):
    """Its update multiplies the diagonal and the other entries of Ω by `factors`, which is correct at 1."""

    factors = 1, 1

    def resample(self, precision, *arguments):
        is_diagonal = np.eye(*precision.shape, dtype=bool)
        super().resample(np.where(is_diagonal, *self.factors) * precision, *arguments)


def create_latent_state(case, residuals, coefficients, values, basis, residual_ridge):
    types = np.array(case.column_types)
    table = create_latent_table(values, basis, types == "nominal", types != "fixed", "gaussian" not in types)
    state = DistortedLatentState(table, LatentPrior(residual_ridge, COEFFICIENT_RIDGE))
    state.set_values(residuals, coefficients)
    return state


def check_observations(case, latent, values):
    """Assert that the latent values still satisfy the observations."""
    columns = (latent.residuals + latent.coefficients @ latent.table.design)[:, : case.row_count]
    for column_type, block, observed in zip(case.column_types, case.blocks, values.T, strict=True):
        is_observed = ~np.isnan(observed)
        assert np.array_equal(
            observe_column(column_type, columns[block][:, is_observed]), observed[is_observed]
        )


class GeneralTransition:
    """Three sweeps of a general chain. `extra_freedom` makes the update of Ω incorrect."""

    def __init__(self, case, prior, extra_freedom):
        self.case, self.prior, self.extra_freedom = case, prior, extra_freedom

    def sample_prior(self, generator):
        precision, self.density_log_odds = sample_general_prior(self.case, generator)
        return precision

    def apply(self, precision, latent, generator):
        case, residuals = self.case, latent.residuals[:, : self.case.row_count]
        data = GaussianData(
            residuals @ residuals.T / case.row_count, case.row_count, case.offsets, latent.table
        )
        chain = create_general_chain(data, 1.0, self.prior, InferenceOptions(make_key(generator)))
        chain.warm_up()
        chain.latent, chain.density_log_odds = latent, self.density_log_odds
        chain.sweep_options = chain.sweep_options._replace(
            degrees_of_freedom=case.row_count + self.extra_freedom, swap_count=case.swap_count
        )
        chain.set_precision(precision)
        chain.arrays.inverse_scales[:] = 1
        if case.has_random_rates:
            chain.adapt_rates(generator.lognormal(0, 0.7, (len(case.blocks),) * 2))
        chain.run_sweeps(3)
        return chain.get_precision()


class RestrictedTransition:
    """Three sweeps of a restricted chain. `extra_freedom` makes the update of Ω incorrect."""

    def __init__(self, case, prior, extra_freedom):
        self.case, self.prior, self.extra_freedom, self.chain = case, prior, extra_freedom, None
        self.graphs = list(
            enumerate_posterior(lambda _: 0, len(case.blocks), case.structure).graph_probabilities
        )

    def sample_prior(self, generator):
        self.edges, precision = sample_wishart_prior(self.case, self.graphs, generator)
        return precision

    def apply(self, precision, latent, generator):
        case = self.case
        if self.chain is None:
            data = GaussianData(
                np.eye(len(precision)), case.row_count + self.extra_freedom, case.offsets, latent.table
            )
            options = InferenceOptions(make_key(generator))
            self.chain = RestrictedChain(
                data, WISHART_STRENGTH, self.prior, options, 0, case.structure == "tree"
            )
            self.chain.warm_up()
        self.chain.latent, step = latent, self.chain._graph_step
        if case.structure == "decomposable":
            step._ladder.reset_state(
                create_bit_graph(len(case.blocks), np.array(self.edges, int).reshape(-1, 2)).adjacency
            )
        else:
            pairs = list(map(tuple, step._pairs.tolist()))
            step._state = ChainState(step._state.generator, np.array(list(map(pairs.index, self.edges)), int))
        self.chain.run_sweeps(3)
        return self.chain.precision


def compute_max_z_score(case, sample_count, seed=0, extra_freedom=0.0, latent_factors=(1, 1)):
    """Return the largest z-score of the change that the chain makes to the mean of a statistic.

    `extra_freedom` makes the update of Ω incorrect, and `latent_factors` that of the latent values.
    """
    generator, variable_count = np.random.default_rng(seed), len(case.blocks)
    shape, is_general = (variable_count, variable_count), case.structure == "general"
    prior = GraphPrior(
        list(range(variable_count)), np.zeros(shape), np.zeros(shape, bool), variable_count, [], is_general
    )
    prior = copy.replace(prior, max_clique_size=2) if case.structure == "forest" else prior
    transition = (GeneralTransition if is_general else RestrictedTransition)(case, prior, extra_freedom)
    basis = np.linalg.qr(
        np.column_stack(
            [np.ones(case.row_count), generator.normal(size=(case.row_count, case.covariate_count))]
        )
    )[0][:, 1:]
    changes, max_weight, indices = [], 0.0, itertools.count()
    while len(changes) < sample_count:
        index, precision = next(indices), transition.sample_prior(generator)
        residuals, coefficients, values, weight = sample_data(case, precision, basis, generator)
        # Thinning by weight, against a bound from the first samples, saves sweeps on negligible states.
        if index < 100:
            max_weight = max(max_weight, weight / 2)
        if index < 100 or generator.random() * max_weight >= weight:
            continue
        initial = compute_statistics(case, precision, residuals, coefficients)
        latent = create_latent_state(
            case, residuals, coefficients, values, basis, is_general / case.row_count
        )
        latent.factors = latent_factors
        precision = transition.apply(precision, latent, generator)
        check_observations(case, latent, values)
        coefficients = latent.coefficients * latent.table.has_free_scale[:, None]
        final = compute_statistics(case, precision, latent.residuals[:, : case.row_count], coefficients)
        changes.append(max(weight, max_weight) * (np.array(final, float) - initial))
    norms = np.linalg.norm(changes, axis=0)
    return np.abs(np.sum(changes, axis=0) / np.maximum(norms, 1e-6 * max_weight)).max()
