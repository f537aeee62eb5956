"""Every tree sampler against enumeration."""

from functools import partial

import numpy as np
import pytest

import chordwood as cw
from chordwood.core.fallback import FallbackSampler
from chordwood.core.streams import make_key, open_stream
from chordwood.spanning.kruskal import compute_maximum_spanning_forest
from chordwood.spanning.trees.add_drop import TreeAddDropSampler
from chordwood.spanning.trees.determinant import DeterminantSampler
from chordwood.spanning.walks import wilson
from chordwood.spanning.walks.wilson import WilsonSampler
from tests.reference.chi_square import MAX_CONTROL_P_VALUE, MIN_P_VALUE, compute_p_value
from tests.reference.spanning import (
    EXTREME_WEIGHT_GRAPH,
    SMALL_GRAPHS,
    compute_distribution,
    compute_samples_p_value,
    encode_rows,
    enumerate_trees,
    run_sampler,
)

parametrize_graphs = pytest.mark.parametrize("graph", SMALL_GRAPHS.values(), ids=SMALL_GRAPHS)
create_trees = partial(cw.SpanningTrees, per_component=True)


def assert_matches_enumeration(samples):
    assert compute_samples_p_value(samples, enumerate_trees) > MIN_P_VALUE


@parametrize_graphs
@pytest.mark.parametrize("method", ["auto", *cw.SpanningTrees.methods])
def test_method_matches_enumeration(graph, method):
    assert_matches_enumeration(create_trees(graph).sample(10_000, method=method, rng=0))


@parametrize_graphs
def test_wilson_array_kernel_matches_enumeration(graph, monkeypatch):
    monkeypatch.setattr(wilson, "MAX_BITSET_VERTICES", 0)
    assert_matches_enumeration(create_trees(graph).sample(30_000, method="wilson", rng=0))


@pytest.mark.parametrize("method", ["auto", "determinant", "add-drop"])
def test_method_matches_enumeration_for_extreme_weights(method):
    assert_matches_enumeration(create_trees(EXTREME_WEIGHT_GRAPH).sample(10_000, method=method, rng=0))


@pytest.mark.parametrize("vertex_count", [3, 4, 5])
def test_complete_graph_sampler_matches_enumeration(vertex_count):
    samples = create_trees(cw.Graph.complete(vertex_count, weight=3)).sample(30_000, rng=0)
    assert samples.method == "aldous-broder"
    assert_matches_enumeration(samples)


@pytest.mark.parametrize("graph", [SMALL_GRAPHS["parallel"], SMALL_GRAPHS["equal"], EXTREME_WEIGHT_GRAPH])
def test_add_drop_on_link_cut_trees_matches_enumeration(graph):
    sampler = TreeAddDropSampler(graph)
    sampler.uses_link_cut = True
    assert_matches_enumeration(run_sampler(sampler, create_trees(graph), 5000))


@parametrize_graphs
def test_mcmc_matches_enumeration(graph):
    samples = create_trees(graph).mcmc(10_000, thin=80, rng=0)
    assert samples.guarantee == "monte-carlo"
    assert_matches_enumeration(samples)


@pytest.mark.parametrize("max_bitset_vertices", [64, 0])
def test_wilson_with_frequent_fallback_is_unbiased(max_bitset_vertices, monkeypatch):
    monkeypatch.setattr(wilson, "MAX_BITSET_VERTICES", max_bitset_vertices)
    graph = SMALL_GRAPHS["heavy wheel"]
    limited_sampler = WilsonSampler(graph).with_budget(8 * WilsonSampler.step_cost_ns)
    buffer, stats = np.empty((200_000, 6), np.int32), np.zeros(200_000, np.int64)
    limited_sampler.try_fill_samples(buffer, stats, open_stream(make_key(0)), True)
    assert 0.2 < (stats < 0).mean() < 0.8
    expected = compute_distribution(graph, enumerate_trees(graph))
    assert compute_p_value(encode_rows(buffer[stats > 0]), expected) > MIN_P_VALUE

    sampler = FallbackSampler(limited_sampler, partial(DeterminantSampler, graph))
    samples = run_sampler(sampler, create_trees(graph), 4000)
    assert (samples.method, samples.guarantee) == ("wilson+determinant", "exact")
    assert_matches_enumeration(samples)


def test_fallback_to_add_drop_is_labeled_certified():
    graph = SMALL_GRAPHS["heavy wheel"]
    limited_sampler = WilsonSampler(graph).with_budget(8 * WilsonSampler.step_cost_ns)
    sampler = FallbackSampler(limited_sampler, partial(TreeAddDropSampler, graph))
    samples = run_sampler(sampler, create_trees(graph), 50)
    assert (samples.method, samples.guarantee) == ("wilson+add-drop", "certified")


def test_chi_square_rejects_maximum_spanning_tree_of_random_weights():
    graph, generator = SMALL_GRAPHS["equal"], np.random.default_rng(0)
    rows = [compute_maximum_spanning_forest(graph.with_weights(generator.random(9))) for _ in range(30_000)]
    expected = compute_distribution(graph, enumerate_trees(graph))
    assert compute_p_value(encode_rows(rows), expected) < MAX_CONTROL_P_VALUE
