"""Posteriors over forests and trees, as `SpanningForests` and `SpanningTrees` distributions.

The log-weight of an edge is its log Bayes factor plus its prior log odds.
"""

import math
from dataclasses import dataclass
from typing import override

import numpy as np

from chordwood.core.estimate import Estimate, Guarantee, get_weakest_guarantee
from chordwood.core.samples import Provenance
from chordwood.core.workers import run_tasks
from chordwood.errors import InputError, LimitError
from chordwood.graph.components import count_components
from chordwood.graph.graph import Graph, wrap_topology
from chordwood.graph.topology import Topology
from chordwood.learning.inference.batch_means import compute_effective_sample_size, compute_split_rhat
from chordwood.learning.inference.exact.fit import MAX_EXACT_VARIABLES
from chordwood.learning.inference.result import (
    EXACT_CONVERGENCE,
    MAX_STDERR,
    POSTERIOR_SAMPLE_COUNT,
    PROGRESS_DESCRIPTION,
    TARGET_STDERR,
    Convergence,
    DecomposableResult,
    InferenceOptions,
    format_converged_verdict,
)
from chordwood.learning.inference.spanning.sparsified_chain import (
    SWEEPS_PER_ROUND,
    ChainState,
    advance_chain,
    create_sparsification,
)
from chordwood.learning.models.base import CliqueCoefficients, Model
from chordwood.learning.prior import GraphPrior
from chordwood.spanning.forests.distribution import SpanningForests
from chordwood.spanning.forests.partition_function import has_exact_edge_probabilities
from chordwood.spanning.kruskal import compute_maximum_spanning_forest
from chordwood.spanning.reduction import reduce_graph
from chordwood.spanning.trees.distribution import SpanningTrees
from chordwood.utils.progress import show_progress
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray

_CHAIN_COUNT = 20
_SAMPLE_STREAM, _EVIDENCE_STREAM, _FIRST_CHAIN_STREAM = range(3)
_MIN_ROUNDS = 8
# The total number of add-drop steps at `effort=1`.
_STEP_BUDGET = 2e9
# An edge that never changed state gets a standard error of this fraction of one round.
_MIN_STDERR_ROUNDS = 0.25
# An independent sample costs up to 100 sweeps over the pairs, so large graphs get fewer, or a chain's states.
_MAX_PAIRS_TIMES_SAMPLES, _MIN_SAMPLE_COUNT = 1_000_000, 100


@dataclass(frozen=True, kw_only=True)
class SpanningResult(DecomposableResult):
    """A posterior on the multigraph that remains after contracting the required edges.

    Attributes:
        pairs: The variables that each edge of the multigraph joins.
        fixed_score: The score of the graph of the required edges.
        chain_samples: The latest states of the chains, if any ran.
    """

    distribution: SpanningTrees | SpanningForests
    prior_graph: Graph
    pairs: IntArray
    required_pairs: IntArray
    fixed_score: float
    chain_samples: list[IntArray]
    options: InferenceOptions

    def _add_required_edges(self, edge_ids: IntArray) -> IntArray:
        edges = np.concatenate([self.required_pairs, self.pairs[edge_ids]])
        return edges[np.lexsort(edges.T[::-1])]

    @override
    def find_map_edges(self) -> IntArray:
        min_log_weight = -np.inf if isinstance(self.distribution, SpanningTrees) else 0.0
        slots = compute_maximum_spanning_forest(self.distribution.graph, min_log_weight)
        return self._add_required_edges(slots[slots != NO_INDEX])

    @override
    def sample_graphs(self) -> tuple[list[IntArray], Provenance]:
        generator = self.options.create_generator(_SAMPLE_STREAM)
        sample_count = min(POSTERIOR_SAMPLE_COUNT, _MAX_PAIRS_TIMES_SAMPLES // (len(self.pairs) + 1))
        if sample_count >= _MIN_SAMPLE_COUNT:
            samples = self.distribution.sample(sample_count, rng=generator, workers=1)
            forests = [samples.edge_ids(index) for index in range(sample_count)]
            provenance = Provenance(samples.method, samples.guarantee)
        else:
            forests, provenance = self.chain_samples, Provenance("add-drop", Guarantee.MONTE_CARLO)
            if not forests:
                sparsification = create_sparsification(self.distribution)
                forests = advance_chain(
                    sparsification, ChainState(generator), _MIN_SAMPLE_COUNT, _MIN_SAMPLE_COUNT
                ).samples
        return list(map(self._add_required_edges, forests)), provenance

    @override
    def compute_clique_coefficients(self) -> CliqueCoefficients:
        probabilities = self.edge_probabilities
        pairs = np.argwhere(np.triu(probabilities) > 0)
        singletons = np.column_stack([np.arange(len(probabilities)), np.full(len(probabilities), NO_INDEX)])
        coefficients = np.concatenate([probabilities[tuple(pairs.T)], 1 - probabilities.sum(axis=0)])
        return CliqueCoefficients(np.concatenate([pairs, singletons]), coefficients)

    @override
    def compute_log_evidence(self) -> Estimate:
        generator = self.options.create_generator(_EVIDENCE_STREAM)
        posterior_total = self.distribution.log_partition(rng=generator, workers=1)
        prior_total = type(self.distribution)(self.prior_graph).log_partition(rng=generator, workers=1)
        return Estimate(
            self.fixed_score + posterior_total.value - prior_total.value,
            math.hypot(posterior_total.stderr, prior_total.stderr),
            get_weakest_guarantee(posterior_total.guarantee, prior_total.guarantee),
        )


def fit_spanning(
    model: Model, prior: GraphPrior, options: InferenceOptions, *, is_tree: bool, method: str
) -> SpanningResult:
    variable_count, required_pairs = len(prior.names), np.argwhere(np.triu(prior.required))
    topology, pairs = contract_required_edges(prior, is_tree)
    log_bayes_factors, empty_score = model.compute_pair_log_bayes_factors()
    log_odds = prior.log_odds[tuple(pairs.T)]
    graph = wrap_topology(topology, log_odds + log_bayes_factors[tuple(pairs.T)])
    distribution = SpanningTrees(graph) if is_tree else SpanningForests(graph)
    chain_samples: list[IntArray] = []
    convergence = EXACT_CONVERGENCE
    if not len(pairs) or (method != "mcmc" and (is_tree or has_exact_edge_probabilities(graph))):
        estimate = distribution.edge_probabilities()
    elif method == "exact":
        raise LimitError(
            f'method="exact" supports forests on at most {MAX_EXACT_VARIABLES} variables, but data has '
            f'{variable_count:,}; use method="auto", or structure="tree", which is exact at any size'
        )
    else:
        estimate, chain_samples, convergence = _run_chains(distribution, options)

    def build_matrix(values: FloatArray) -> FloatArray:
        matrix = np.zeros((variable_count, variable_count))
        matrix[tuple(pairs.T)] = np.clip(values, 0, 1)
        return matrix + matrix.T

    return SpanningResult(
        edge_probabilities=build_matrix(estimate.value) + prior.required,
        stderr=build_matrix(estimate.stderr),
        guarantee=estimate.guarantee,
        convergence=convergence,
        model=model,
        distribution=distribution,
        prior_graph=wrap_topology(topology, log_odds),
        pairs=pairs,
        required_pairs=required_pairs,
        fixed_score=empty_score + float(log_bayes_factors[tuple(required_pairs.T)].sum()),
        chain_samples=chain_samples,
        # Lazy results must not depend on the caller's executor, which also cannot be pickled.
        options=options._replace(workers=1, progress=False),
    )


def contract_required_edges(prior: GraphPrior, is_tree: bool) -> tuple[Topology, IntArray]:
    """Return the multigraph of the free pairs, and the variables that each of its edges joins."""
    if prior.max_clique_size < 2 and prior.required.any():
        raise InputError(f"max_treewidth=0 permits no edge, but required has {prior.required.sum() // 2}")
    is_permitted = np.triu((prior.log_odds > -np.inf) & (prior.max_clique_size > 1), 1)
    pairs = np.argwhere(is_permitted)
    reduced = reduce_graph(wrap_topology(Topology(len(prior.names), pairs)), prior.required[is_permitted])
    topology = reduced.minor.topology
    if is_tree and topology.get_cached_value(count_components) > 1:
        raise InputError("no tree spans the variables under forbidden and max_treewidth; relax them")
    return topology, pairs if reduced.edge_ids is None else pairs.take(reduced.edge_ids, axis=0)


def _run_chains(
    distribution: SpanningTrees | SpanningForests, options: InferenceOptions
) -> tuple[Estimate, list[IntArray], Convergence]:
    """Run independent chains in growing stages, until they reach the target error or exhaust the budget."""
    sparsification = create_sparsification(distribution)
    states = [
        ChainState(options.create_generator(_FIRST_CHAIN_STREAM + index)) for index in range(_CHAIN_COUNT)
    ]
    max_rounds = max(
        _MIN_ROUNDS, int(options.effort * _STEP_BUDGET / sparsification.estimate_round_steps() / _CHAIN_COUNT)
    )
    completed_rounds = 0
    with show_progress(options.progress, PROGRESS_DESCRIPTION, max_rounds) as advance:
        while True:
            # The first stage is split in two, so that R-hat always has two parts to compare.
            min_rounds = _MIN_ROUNDS // 2 if completed_rounds < _MIN_ROUNDS else _MIN_ROUNDS
            round_count = min(max(min_rounds, completed_rounds // 2), max_rounds - completed_rounds)
            earlier_counts, earlier_rounds = [state.edge_counts for state in states], completed_rounds
            tasks = [
                (sparsification, state, round_count, POSTERIOR_SAMPLE_COUNT // _CHAIN_COUNT)
                for state in states
            ]
            run_tasks(advance_chain, tasks, options.workers, states.__setitem__)
            completed_rounds += round_count
            advance(round_count)
            if not earlier_rounds:
                continue
            counts = np.array([state.edge_counts for state in states])
            frequencies = counts / (completed_rounds * SWEEPS_PER_ROUND)
            stderr = np.maximum(
                frequencies.std(axis=0, ddof=1) / math.sqrt(_CHAIN_COUNT),
                _MIN_STDERR_ROUNDS / completed_rounds / _CHAIN_COUNT,
            )
            if completed_rounds == max_rounds or stderr.max() <= TARGET_STDERR:
                break
        advance(max_rounds)
    # R-hat splits each chain before its last stage, and covers the edges that occurred.
    counts, earlier = np.array([counts, earlier_counts])[:, :, counts.any(axis=0)]
    rhat = compute_split_rhat(
        np.concatenate([earlier / earlier_rounds, (counts - earlier) / round_count]) / SWEEPS_PER_ROUND
    )
    estimate = Estimate(frequencies.mean(axis=0), stderr, Guarantee.MONTE_CARLO)
    return estimate, [*state.samples for state in states], _assess_convergence(estimate, rhat, options.effort)


def _assess_convergence(estimate: Estimate, rhat: float, effort: float) -> Convergence:
    max_stderr, ess = (
        float(estimate.stderr.max()),
        compute_effective_sample_size(estimate.value, estimate.stderr),
    )
    diagnostics = frozendict(largest_stderr=max_stderr, rhat=rhat, ess=ess)
    if max_stderr <= MAX_STDERR:
        return Convergence(True, format_converged_verdict(_CHAIN_COUNT, max_stderr), diagnostics)
    verdict = (
        f"NOT CONVERGED: standard errors are up to {max_stderr:.3f}. Increase effort (currently {effort:g})."
    )
    return Convergence(False, verdict, diagnostics)
