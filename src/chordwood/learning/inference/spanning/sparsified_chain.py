"""A Markov chain on the trees or forests of a dense graph that runs on a random sparse subgraph.

Nearly all pairs of variables have negligible weight, yet a sweep of the add-drop chain visits each. This
chain therefore alternates two Gibbs steps. Given the forest, it keeps the forest's edges, and each other
edge e with probability c(e). Given the kept edges, the forest has the same kind of distribution with
weights w(e) / c(e). Any positive c is valid. Here c is a multiple of the edge's spanning tree
probability, so the subgraph has about that multiple of n edges.
"""

import copy
from dataclasses import dataclass, field

import numpy as np

from chordwood.graph.graph import Graph, wrap_topology
from chordwood.graph.topology import Topology
from chordwood.spanning.forests.distribution import SpanningForests
from chordwood.spanning.kruskal import compute_maximum_spanning_forest
from chordwood.spanning.samples import create_sampled_forest
from chordwood.spanning.trees.distribution import SpanningTrees
from chordwood.utils.typing import NO_INDEX, FloatArray, IntArray

type DistributionClass = type[SpanningTrees] | type[SpanningForests]

SWEEPS_PER_ROUND = 24
_OVERSAMPLING = 8
_MIN_KEEP_PROBABILITY = 1e-12
_BURN_IN_ROUNDS = 6
# The fixed costs of a round, in add-drop steps.
_STEPS_PER_EDGE, _STEPS_PER_ROUND = 1 / 16, 5_000


@dataclass
class EdgeSparsification:
    """A distribution on a graph, and the probability of keeping each edge."""

    distribution_class: DistributionClass
    graph: Graph
    keep_probabilities: FloatArray

    def estimate_round_steps(self) -> float:
        kept_count = float(self.keep_probabilities.sum())
        return SWEEPS_PER_ROUND * kept_count + self.graph.edge_count * _STEPS_PER_EDGE + _STEPS_PER_ROUND


def create_sparsification(distribution: SpanningTrees | SpanningForests) -> EdgeSparsification:
    tree_probabilities = SpanningTrees(distribution.graph, per_component=True).edge_probabilities().value
    keep_probabilities = np.clip(_OVERSAMPLING * tree_probabilities, _MIN_KEEP_PROBABILITY, 1)
    return EdgeSparsification(type(distribution), distribution.graph, keep_probabilities)


@dataclass
class ChainState:
    """The state of one chain, and its statistics since burn-in.

    Attributes:
        edge_ids: The current forest, or None before burn-in.
        edge_counts: The number of sweeps that ended with each edge in the forest.
        samples: The forests at the end of the latest rounds.
    """

    generator: np.random.Generator
    edge_ids: IntArray | None = None
    edge_counts: IntArray | int = 0
    samples: list[IntArray] = field(default_factory=list)


def advance_chain(
    sparsification: EdgeSparsification, state: ChainState, round_count: int, max_samples: int
) -> ChainState:
    """Return the state after `round_count` more rounds, without modifying `state`."""
    generator, forest = copy.deepcopy(state.generator), state.edge_ids
    if forest is None:
        slots = compute_maximum_spanning_forest(sparsification.graph)
        forest = slots[slots != NO_INDEX]
        for _ in range(_BURN_IN_ROUNDS):
            forest = _run_round(sparsification, forest, generator)[0]
    edge_counts = np.zeros(sparsification.graph.edge_count, np.int32) + state.edge_counts
    samples = list(state.samples)
    for _ in range(round_count):
        forest, kept_ids, counts = _run_round(sparsification, forest, generator)
        edge_counts[kept_ids] += counts
        samples.append(forest)
    return ChainState(generator, forest, edge_counts, samples[-max_samples:])


def _run_round(
    sparsification: EdgeSparsification, forest: IntArray, generator: np.random.Generator
) -> tuple[IntArray, IntArray, IntArray]:
    """Return the next forest, the kept edges, and the number of sweeps that ended with each of them."""
    graph, probabilities = sparsification.graph, sparsification.keep_probabilities
    is_kept = generator.random(len(probabilities)) < probabilities
    is_kept[forest] = True
    kept_ids = np.flatnonzero(is_kept)
    topology = Topology(graph.vertex_count, graph.topology.endpoints[kept_ids])
    subgraph = wrap_topology(topology, graph.log_weights[kept_ids] - np.log(probabilities[kept_ids]))
    start = create_sampled_forest(subgraph, np.searchsorted(kept_ids, forest))
    states = sparsification.distribution_class(subgraph).mcmc(SWEEPS_PER_ROUND, start=start, rng=generator)
    return (
        kept_ids[states.edge_ids(-1)],
        kept_ids,
        np.rint(states.edge_frequencies() * len(states)).astype(np.int32),
    )
