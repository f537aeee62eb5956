"""The posterior over decomposable graphs, forests or trees when latent values are sampled."""

from typing import override

import numpy as np

from chordwood.chordal.maximum_cardinality_search import compute_search_order
from chordwood.core.streams import open_chain_stream
from chordwood.graph.topology import Topology
from chordwood.learning.inference.chains import (
    GibbsChain,
    SampledResult,
    choose_chain_count,
    run_gibbs_chains,
)
from chordwood.learning.inference.restricted.graph_steps import DecomposableStep, GraphStep, SpanningStep
from chordwood.learning.inference.restricted.wishart import sample_precision
from chordwood.learning.inference.result import InferenceOptions
from chordwood.learning.latent.ordered import LatentPrior
from chordwood.learning.latent.state import LatentState
from chordwood.learning.models.block_gaussian import create_block_model
from chordwood.learning.models.gaussian_data import GaussianData
from chordwood.learning.prior import GraphPrior
from chordwood.utils.typing import FloatArray, IntArray

_SWEEP_OVERHEAD_NS = 200_000


class RestrictedChain(GibbsChain):
    """Samples the graph given the latent values, Ω given both, and the latent values given Ω.

    The hyper-inverse Wishart prior has identity scale, so it is proper and the latent columns are left
    unstandardized.
    """

    def __init__(
        self,
        data: GaussianData,
        prior_strength: float,
        prior: GraphPrior,
        options: InferenceOptions,
        chain_index: int,
        is_tree: bool,
    ) -> None:
        self._data, self._prior_strength, self._prior = data, prior_strength, prior
        self._chain_index, self._is_tree = chain_index, is_tree
        # The graph step has a stream and a generator of its own.
        self._stream, self._step_stream = (
            open_chain_stream(options.key, 2 * chain_index + index) for index in range(2)
        )
        self._generator, self._step_generator = options.create_generator(chain_index).spawn(2)

    @override
    def warm_up(self) -> None:
        correlations, degrees_of_freedom, offsets, table = self._data
        assert table is not None
        self.latent = LatentState(table, LatentPrior(0.0))
        model = create_block_model(correlations, degrees_of_freedom, offsets, self._prior_strength)
        self._model = model.column_model.create_workspace()
        self._graph_step: GraphStep
        if self._is_tree or self._prior.max_clique_size <= 2:
            self._graph_step = SpanningStep(model, self._prior, self._step_generator, self._is_tree)
        else:
            budget_ns = _SWEEP_OVERHEAD_NS + table.estimate_update_ns()
            self._graph_step = DecomposableStep(
                model, self._prior, self._step_stream, self._chain_index, budget_ns
            )
        self._variables = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        self._frequency_sums = np.zeros(self._prior.log_odds.shape)

    @override
    def run_sweeps(self, sweep_count: int) -> None:
        for _ in range(sweep_count):
            scatter = self.latent.compute_scatter() + np.eye(len(self._variables))
            edges, frequencies, cost_ns = self._graph_step.update_graph(scatter)
            self._frequency_sums += frequencies
            self._sample_precision(scatter, edges)
            self._sample_latent_scales()
            self.latent.resample(self.precision, self._generator, self._stream)
            self.work_ns += (
                cost_ns + _SWEEP_OVERHEAD_NS + 20 * scatter.size + self.latent.table.estimate_update_ns()
            )

    def _sample_precision(self, scatter: FloatArray, edges: IntArray) -> None:
        variables, variable_count = self._variables, len(self._frequency_sums)
        adjacency = np.eye(variable_count, dtype=np.bool_)
        adjacency[*edges.T] = adjacency[*edges.T[::-1]] = True
        positions = np.argsort(compute_search_order(Topology(variable_count, edges)).order)
        self._model.scatter[:], self.precision = scatter, np.zeros_like(scatter)
        order, scratch = (
            np.argsort(positions[variables], kind="stable"),
            (np.empty_like(variables), np.empty(len(variables))),
        )
        sample_precision(
            self._model,
            adjacency[np.ix_(variables, variables)],
            order,
            *scratch,
            self.precision,
            self._stream,
        )

    def _sample_latent_scales(self) -> None:
        """Rescale each latent variable together with its rows of Ω, which only the prior can tell apart."""
        starts = self._data.offsets[:-1]
        shapes = (
            np.add.reduceat(self._prior_strength - 1 + np.count_nonzero(self.precision, axis=1), starts) / 2
        )
        squares = (
            self._generator.standard_gamma(shapes) * 2 / np.add.reduceat(self.precision.diagonal(), starts)
        )
        factors = np.where(
            self.latent.table.has_free_scale, np.sqrt(squares.clip(min=1e-100))[self._variables], 1
        )
        self.precision *= np.outer(factors, factors)
        self.latent.rescale(1 / factors)

    @override
    def take_probability_sums(self) -> FloatArray:
        sums, self._frequency_sums = self._frequency_sums, np.zeros_like(self._frequency_sums)
        return sums + sums.T

    @override
    def get_precision(self) -> FloatArray:
        deviations = np.where(self.latent.table.has_free_scale, self.latent.compute_deviations(), 1)
        return self.precision * np.outer(deviations, deviations)


def fit_restricted(
    data: GaussianData, prior_strength: float, prior: GraphPrior, options: InferenceOptions, *, is_tree: bool
) -> SampledResult:
    chains = [
        RestrictedChain(data, prior_strength, prior, options, index, is_tree)
        for index in range(choose_chain_count(len(data.correlations)))
    ]
    return run_gibbs_chains(chains, prior, data.offsets, options, is_restricted=True)
