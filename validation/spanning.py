"""Every method and move for trees and forests against its exact distribution, at high power."""

from functools import partial
from unittest import mock

import networkx
import numpy as np

import chordwood as cw
from chordwood.spanning.dynamic.down_up import TOLERANCE
from chordwood.spanning.forests.cftp.systematic_scan import CftpWithFallback, SweepCftpSampler
from chordwood.spanning.forests.mcmc.add_drop import ForestAddDropSampler
from chordwood.spanning.reduction import reduce_graph
from chordwood.spanning.trees.add_drop import TreeAddDropSampler
from chordwood.spanning.walks import wilson
from tests.reference.chi_square import compute_p_value
from tests.reference.spanning import (
    EXTREME_WEIGHT_GRAPH,
    SMALL_GRAPHS,
    compute_distribution,
    compute_max_z_score,
    compute_samples_p_value,
    enumerate_forests,
    enumerate_trees,
    run_sampler,
    sample_rooted_forests,
)
from validation.verdict import Verdict, check_distribution, check_negative_control

DEFAULT_SAMPLE_COUNT = 1_000_000
SAMPLE_COUNTS = frozendict(
    {"add-drop": 200_000, "cftp-lower": 20_000, "cftp-bounding": 100_000, "cftp-sweep": 300_000}
)
EXTREME_WEIGHT_METHODS = frozenset(
    ["auto", "determinant", "add-drop", "frontier", "determinant-rejection", "pinned-rejection"]
)
MAX_Z_SCORE = 5.5


def check_small_graphs(description, sample_graph, enumerate_support, includes_extreme_weights=False):
    """Test the lowest p-value over the small graphs, with Bonferroni's correction."""
    graphs = [*SMALL_GRAPHS.values(), *[EXTREME_WEIGHT_GRAPH] * includes_extreme_weights]
    batches = [sample_graph(graph, seed) for seed, graph in enumerate(graphs)]
    p_value = len(graphs) * min(compute_samples_p_value(samples, enumerate_support) for samples in batches)
    return check_distribution(f"{description}, {len(graphs)} graphs", min(1, p_value), sum(map(len, batches)))


def check_methods_and_moves(name, create_distribution, enumerate_support, add_drop_class):
    def sample_by_method(method, graph, seed):
        sample_count = SAMPLE_COUNTS.get(method, DEFAULT_SAMPLE_COUNT)
        return create_distribution(graph).sample(sample_count, method=method, rng=seed)

    def sample_by_move(move, graph, seed):
        return create_distribution(graph).mcmc(100_000, move=move, thin=150, rng=seed)

    def sample_with_link_cut(graph, seed):
        graph = reduce_graph(graph).graph
        sampler = add_drop_class(graph)
        sampler.uses_link_cut = True
        return run_sampler(sampler, create_distribution(graph), 100_000, seed, workers=None)

    def check_sampler(description, sample_graph, includes_extreme_weights=False):
        description = f"{name}: {description}"
        return check_small_graphs(description, sample_graph, enumerate_support, includes_extreme_weights)

    distribution = create_distribution(EXTREME_WEIGHT_GRAPH)
    for method in "auto", *distribution.methods:
        yield check_sampler(method, partial(sample_by_method, method), method in EXTREME_WEIGHT_METHODS)
    yield check_sampler("add-drop on link-cut trees", sample_with_link_cut, includes_extreme_weights=True)
    for move in distribution.moves:
        yield check_sampler(f"the {move} chain", partial(sample_by_move, move))
    if "wilson" in distribution.methods:
        with mock.patch.object(wilson, "MAX_BITSET_VERTICES", 0):
            yield check_sampler("wilson's kernel for large graphs", partial(sample_by_method, "wilson"))


def check_special_cases():
    samples = cw.SpanningTrees(cw.Graph.complete(6)).sample(2_000_000, rng=0)
    p_value = compute_samples_p_value(samples, enumerate_trees)
    yield check_distribution("trees: the complete-graph sampler on K6", p_value, len(samples))
    graph = SMALL_GRAPHS["parallel"]
    cftp = SweepCftpSampler(graph)
    cftp.initial_horizon, cftp.cost = 3, 0
    samples = run_sampler(CftpWithFallback(cftp, graph, TOLERANCE), cw.SpanningForests(graph), 100_000)
    p_value = compute_samples_p_value(samples, enumerate_forests)
    yield check_distribution("forests: truncated cftp-sweep with its fallback", p_value, len(samples))
    expected = compute_distribution(graph, enumerate_forests(graph))
    p_value = compute_p_value(sample_rooted_forests(graph, 20_000), expected)
    yield check_negative_control("forests: Wilson's algorithm with a sink", p_value, 20_000)


def check_large_graphs():
    """Compare each edge's frequency with its exact probability, on graphs too large to enumerate."""
    generator = np.random.default_rng(0)

    def randomize_weights(graph, mean, sigma):
        return graph.with_weights(log_weights=generator.normal(mean, sigma, graph.edge_count))

    les_miserables, k30 = networkx.les_miserables_graph(), cw.Graph.complete(30)
    lattice, strip = cw.Graph.grid(30, 30), cw.Graph.grid(8, 60)
    for structure, graph_name, graph, method, sample_count in (
        ("trees", "Les Misérables", les_miserables, "wilson", 1_000_000),
        ("trees", "a 30×30 lattice", randomize_weights(lattice, 0, 1), "wilson", 100_000),
        ("trees", "a 30×30 lattice, N(0, 30²)", randomize_weights(lattice, 0, 30), "determinant", 20_000),
        ("trees", "K30, N(0, 30²)", randomize_weights(k30, 0, 30), "add-drop", 3000),
        ("trees", "K30, N(0, 1000²)", randomize_weights(k30, 0, 1000), "auto", 200_000),
        ("forests", "Les Misérables", les_miserables, "pinned-rejection", 200_000),
        ("forests", "Les Misérables", les_miserables, "add-drop", 10_000),
        ("forests", "an 8×60 lattice", strip, "cftp-sweep", 20_000),
        ("forests", "an 8×60 lattice, weight 20", randomize_weights(strip, 3, 1), "add-drop", 2000),
        ("forests", "K200", cw.Graph.complete(200), "pinned-rejection", 200_000),
    ):
        distribution = cw.SpanningTrees(graph) if structure == "trees" else cw.SpanningForests(graph)
        expected = distribution.edge_probabilities()
        frequencies = distribution.sample(sample_count, method=method, rng=0).edge_frequencies()
        z_score = compute_max_z_score(frequencies, expected.value, sample_count)
        yield Verdict(
            f"{structure}: {method} on {graph_name}",
            f"largest z-score {z_score:.1f} over {len(frequencies):,} edges, {sample_count:,} samples",
            expected.guarantee == "exact" and z_score < MAX_Z_SCORE,
        )


def run_checks():
    create_trees = partial(cw.SpanningTrees, per_component=True)
    yield from check_methods_and_moves("trees", create_trees, enumerate_trees, TreeAddDropSampler)
    yield from check_methods_and_moves("forests", cw.SpanningForests, enumerate_forests, ForestAddDropSampler)
    yield from check_special_cases()
    yield from check_large_graphs()
