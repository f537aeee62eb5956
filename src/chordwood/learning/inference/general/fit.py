"""The posterior over all undirected graphs."""

import math

import numpy as np

from chordwood.learning.inference.chains import SampledResult, choose_chain_count, run_gibbs_chains
from chordwood.learning.inference.general.chain import GeneralChain
from chordwood.learning.inference.general.state import FIXED_LOG_ODDS
from chordwood.learning.inference.general.sweep import SweepOptions
from chordwood.learning.inference.result import InferenceOptions
from chordwood.learning.models.gaussian_data import GaussianData
from chordwood.learning.prior import GraphPrior
from chordwood.utils.blas_threads import limit_blas_threads
from chordwood.utils.typing import BoolArray

# Dense chains start from the complete graph up to this size. Past it they start from the pairs whose sample
# partial correlation has this z-score, within a lower bound on the mean degree d and an upper one on p²d².
_MAX_COMPLETE_START, _DENSE_Z_SCORE, _MIN_DENSE_DEGREE, _MAX_DENSE_OPERATIONS = 32, 2.0, 8, 2e8


def fit_general(
    data: GaussianData, ridge: float, prior: GraphPrior, options: InferenceOptions
) -> SampledResult:
    with limit_blas_threads():
        dense_graph = _select_dense_graph(data, ridge)
    chains = [
        create_general_chain(data, ridge, prior, options, index, dense_graph if index % 2 else None)
        for index in range(choose_chain_count(len(data.correlations)))
    ]
    return run_gibbs_chains(chains, prior, data.offsets, options, is_restricted=False)


def create_general_chain(
    data: GaussianData,
    ridge: float,
    prior: GraphPrior,
    options: InferenceOptions,
    chain_index: int = 0,
    initial_graph: BoolArray | None = None,
) -> GeneralChain:
    is_free = prior.find_free_pairs()
    log_odds = np.where(prior.required, FIXED_LOG_ODDS, -FIXED_LOG_ODDS)
    log_odds[is_free] = 0 if prior.learns_density else prior.log_odds[is_free]
    density_prior = max(1, (len(is_free) - 3) / 2) * prior.learns_density
    sweep_options = SweepOptions(
        float(data.degrees_of_freedom), data.offsets, is_free, float(density_prior), 1
    )
    return GeneralChain(data, ridge, log_odds, sweep_options, initial_graph, options, chain_index)


def _select_dense_graph(data: GaussianData, ridge: float) -> BoolArray:
    """Return a graph that contains any dense mode, such as that of a total beside its parts."""
    column_count, variable_count = len(data.correlations), len(data.offsets) - 1
    if column_count <= _MAX_COMPLETE_START:
        return np.ones((variable_count, variable_count), np.bool_)
    precision = np.linalg.inv(data.degrees_of_freedom * data.correlations + ridge * np.eye(column_count))
    deviations = np.sqrt(precision.diagonal())
    strengths = np.abs(precision + precision.T) / np.outer(2 * deviations, deviations)
    for axis in range(2):
        strengths = np.maximum.reduceat(strengths, data.offsets[:-1], axis)
    np.fill_diagonal(strengths, 0)
    degrees = [math.sqrt(_MAX_DENSE_OPERATIONS) / column_count, _MIN_DENSE_DEGREE]
    bounds = np.sort(np.quantile(strengths, 1 - np.minimum(np.array(degrees) / variable_count, 1)))
    return strengths > np.clip(
        _DENSE_Z_SCORE / math.sqrt(max(data.degrees_of_freedom - column_count, 1)), *bounds
    )
