"""Markov kernels on the graph given the latent values, with the precision matrix integrated out."""

from typing import Protocol

import numpy as np

from chordwood.core.streams import Stream
from chordwood.graph.graph import wrap_topology
from chordwood.learning.inference.spanning.fit import contract_required_edges
from chordwood.learning.inference.spanning.sparsified_chain import (
    SWEEPS_PER_ROUND,
    ChainState,
    advance_chain,
    create_sparsification,
)
from chordwood.learning.inference.tempering.ladder import Ladder, unpack_edges
from chordwood.learning.models.block_gaussian import BlockGaussianModel
from chordwood.learning.models.score_cache import clear_score_cache
from chordwood.learning.prior import GraphPrior
from chordwood.spanning.forests.distribution import SpanningForests
from chordwood.spanning.trees.distribution import SpanningTrees
from chordwood.utils.typing import FloatArray, IntArray

_ADD_DROP_STEP_NS = 50
# An edge that is weak for the initial latent values is still kept for this mean number of neighbors.
_MIN_KEPT_DEGREE = 4
_ANNEALING_NS = 5e7
_MIN_ROUNDS = 5
# Chains start from graphs that were forced to hold this many extra edges per vertex.
_EXCESS_EDGES = (0, 1, 0, 2.5)


class GraphStep(Protocol):
    def update_graph(self, scatter: FloatArray) -> tuple[IntArray, FloatArray, float]:
        """Return the next graph's edges, the upper triangular edge frequencies on the way, and the cost."""


class SpanningStep:
    """One round of the sparsified add-drop chain."""

    def __init__(
        self, model: BlockGaussianModel, prior: GraphPrior, generator: np.random.Generator, is_tree: bool
    ) -> None:
        self._model, self._required = model, np.triu(prior.required)
        self._topology, self._pairs = contract_required_edges(prior, is_tree)
        self._log_odds = prior.log_odds[*self._pairs.T]
        graph = wrap_topology(self._topology, self._compute_log_weights())
        self._sparsification = create_sparsification(
            SpanningTrees(graph) if is_tree else SpanningForests(graph)
        )
        probabilities = self._sparsification.keep_probabilities
        probabilities[:] = np.clip(probabilities, min(1, _MIN_KEPT_DEGREE / len(prior.names)), 1)
        self._state = ChainState(generator)

    def _compute_log_weights(self) -> FloatArray:
        return self._log_odds + self._model.compute_pair_log_bayes_factors()[0][*self._pairs.T]

    def update_graph(self, scatter: FloatArray) -> tuple[IntArray, FloatArray, float]:
        self._model.column_model.scatter[:] = scatter
        self._sparsification.graph = wrap_topology(self._topology, self._compute_log_weights())
        state = advance_chain(self._sparsification, self._state, 1, 1)
        self._state, frequencies = (
            ChainState(state.generator, state.edge_ids),
            self._required.astype(np.float64),
        )
        frequencies[*self._pairs.T] = np.divide(state.edge_counts, SWEEPS_PER_ROUND)
        edges = np.concatenate([np.argwhere(self._required), self._pairs[state.samples[-1]]])
        return (
            edges,
            frequencies,
            _ADD_DROP_STEP_NS * (self._sparsification.estimate_round_steps() + len(self._pairs)),
        )


class DecomposableStep:
    """Rounds of toggles, swaps and flips, for about as long as a latent update takes.

    There is one temperature: the normalizing constants of hotter replicas would depend on the latent values.
    """

    def __init__(
        self, model: BlockGaussianModel, prior: GraphPrior, stream: Stream, chain_index: int, budget_ns: float
    ) -> None:
        self._ladder = Ladder(model, prior, stream)
        self._model = self._ladder.context.model
        self._ladder.anneal_initial_state(_EXCESS_EDGES[chain_index % len(_EXCESS_EDGES)], _ANNEALING_NS)
        clear_score_cache(self._ladder.context.cache)
        self._ladder.run_rounds(_MIN_ROUNDS)
        self._round_count = max(_MIN_ROUNDS, int(budget_ns / self._ladder.round_ns))

    def update_graph(self, scatter: FloatArray) -> tuple[IntArray, FloatArray, float]:
        ladder, initial_ns = self._ladder, self._ladder.cost_ns
        self._model.column_model.scatter[:] = scatter  # type: ignore[attr-defined]
        clear_score_cache(ladder.context.cache)
        ladder.begin_window()
        ladder.run_rounds(self._round_count)
        return (
            unpack_edges(ladder.states.adjacency[0]),
            ladder.window.edge_frequencies,
            ladder.cost_ns - initial_ns,
        )
