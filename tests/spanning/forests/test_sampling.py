"""Every forest sampler against enumeration."""

from functools import partial

import networkx
import numpy as np
import pytest

import chordwood as cw
from chordwood.core import budget
from chordwood.core.fallback import FallbackSampler
from chordwood.core.streams import make_key, open_stream
from chordwood.spanning.dynamic.down_up import TOLERANCE
from chordwood.spanning.forests.cftp.systematic_scan import CftpWithFallback, SweepCftpSampler
from chordwood.spanning.forests.frontier.sampler import FrontierSampler
from chordwood.spanning.forests.mcmc.add_drop import ForestAddDropSampler
from chordwood.spanning.forests.rejection.bernoulli import BernoulliSampler
from chordwood.spanning.forests.rejection.tree_rejection import PinnedRejectionSampler
from tests.reference.chi_square import MAX_CONTROL_P_VALUE, MIN_P_VALUE, compute_p_value
from tests.reference.spanning import (
    EXTREME_WEIGHT_GRAPH,
    SMALL_GRAPHS,
    compute_distribution,
    compute_max_z_score,
    compute_samples_p_value,
    encode_rows,
    encode_samples,
    enumerate_forests,
    is_acyclic,
    run_sampler,
    sample_rooted_forests,
)

parametrize_graphs = pytest.mark.parametrize("graph", SMALL_GRAPHS.values(), ids=SMALL_GRAPHS)


def assert_matches_enumeration(samples):
    assert compute_samples_p_value(samples, enumerate_forests) > MIN_P_VALUE


def compute_masks_p_value(masks, graph):
    return compute_p_value(masks, compute_distribution(graph, enumerate_forests(graph)))


@parametrize_graphs
@pytest.mark.parametrize("method", ["auto", *cw.SpanningForests.methods])
def test_method_matches_enumeration(graph, method):
    sample_count = 2000 if method == "cftp-lower" else 10_000
    samples = cw.SpanningForests(graph).sample(sample_count, method=method, rng=0)
    assert samples.guarantee == ("certified" if method == "add-drop" else "exact")
    assert_matches_enumeration(samples)


def test_chi_square_rejects_rooted_forests():
    graph = SMALL_GRAPHS["parallel"]
    assert compute_masks_p_value(sample_rooted_forests(graph, 10_000), graph) < MAX_CONTROL_P_VALUE


@pytest.mark.parametrize("method", ["auto", "frontier", "determinant-rejection", "add-drop"])
def test_method_matches_enumeration_for_extreme_weights(method):
    assert_matches_enumeration(cw.SpanningForests(EXTREME_WEIGHT_GRAPH).sample(10_000, method=method, rng=0))


@pytest.mark.parametrize("graph", [SMALL_GRAPHS["parallel"], SMALL_GRAPHS["heavy wheel"]])
def test_auto_matches_enumeration_in_small_batches(graph):
    forests, generator = cw.SpanningForests(graph), np.random.default_rng(0)
    masks = np.concatenate([encode_samples(forests.sample(5, rng=generator)) for _ in range(2000)])
    assert compute_masks_p_value(masks, graph) > MIN_P_VALUE


@pytest.mark.parametrize("graph", [SMALL_GRAPHS["parallel"], SMALL_GRAPHS["equal"], EXTREME_WEIGHT_GRAPH])
def test_add_drop_on_link_cut_trees_matches_enumeration(graph):
    sampler = ForestAddDropSampler(graph)
    sampler.uses_link_cut = True
    assert_matches_enumeration(run_sampler(sampler, cw.SpanningForests(graph), 5000))


@parametrize_graphs
@pytest.mark.parametrize("move", cw.SpanningForests.moves)
def test_move_matches_enumeration(graph, move):
    samples = cw.SpanningForests(graph).mcmc(10_000, move=move, thin=200, rng=0)
    assert (samples.method, samples.guarantee) == (move, "monte-carlo")
    assert_matches_enumeration(samples)


@pytest.mark.parametrize(
    ("sampler_class", "max_steps"), [(BernoulliSampler, 100), (PinnedRejectionSampler, 16)]
)
def test_rejection_with_frequent_fallback_is_unbiased(sampler_class, max_steps):
    graph = SMALL_GRAPHS["parallel"]
    limited_sampler = sampler_class(graph).with_budget(max_steps * sampler_class.step_cost_ns)
    sampler = FallbackSampler(limited_sampler, partial(FrontierSampler, graph))
    samples = run_sampler(sampler, cw.SpanningForests(graph), 20_000)
    assert samples.method == f"{sampler_class.method}+frontier"
    assert_matches_enumeration(samples)


def test_truncated_cftp_is_unbiased_only_with_fallback():
    graph = SMALL_GRAPHS["parallel"]
    cftp = SweepCftpSampler(graph)
    cftp.initial_horizon, cftp.cost = 3, 0
    samples = run_sampler(CftpWithFallback(cftp, graph, TOLERANCE), cw.SpanningForests(graph), 8000)
    assert samples.guarantee == "certified"
    assert_matches_enumeration(samples)

    buffer, stats = np.empty((8000, 5), np.int32), np.zeros(8000, np.int64)
    cftp.with_budget(0).try_fill_samples(buffer, stats, open_stream(make_key(0)), True)
    assert 0.2 < (stats < 0).mean() < 0.9
    assert compute_masks_p_value(encode_rows(buffer[stats > 0]), graph) < MAX_CONTROL_P_VALUE


def create_multi_block_graph():
    """Return cliques, lattices and triangles that are joined by cut vertices and bridges."""
    subgraphs = [networkx.complete_graph(9), networkx.grid_2d_graph(5, 5), networkx.windmill_graph(4, 3)] * 2
    union = networkx.disjoint_union_all(subgraphs)
    union.add_edges_from([(0, 9), (12, 40), (50, 60)])
    graph = cw.as_graph(union)
    return graph.with_weights(np.random.default_rng(0).lognormal(0.5, 1, graph.edge_count))


@pytest.mark.parametrize(
    ("graph", "method", "sample_count"),
    [
        (create_multi_block_graph(), "auto", 20_000),
        (create_multi_block_graph(), "add-drop", 500),
        (cw.Graph.grid(8, 40), "cftp-sweep", 1000),
        (cw.Graph.grid(4, 200, weight=20), "add-drop", 50),
        (cw.Graph.complete(100), "pinned-rejection", 5000),
    ],
)
def test_edge_frequencies_match_exact_probabilities(graph, method, sample_count):
    forests = cw.SpanningForests(graph)
    samples, expected = forests.sample(sample_count, method=method, rng=0), forests.edge_probabilities()
    assert expected.guarantee == "exact"
    assert is_acyclic(samples)
    assert compute_max_z_score(samples.edge_frequencies(), expected.value, sample_count) < 5.5
    mean = samples.mean(samples.edge_counts)
    assert abs(mean.value - expected.value.sum()) < 4.5 * mean.stderr


# A trial is accepted with probability (forests) / (rooted forests), or (forests) / (edge sets).
@pytest.mark.parametrize(("method", "outcome_count"), [("tree-rejection", 495_739_125), ("bernoulli", 2**24)])
def test_mean_trial_count_matches_acceptance_probability(method, outcome_count):
    samples = cw.SpanningForests(cw.Graph.grid(4, 4)).sample(4000, method=method, rng=0)
    mean = samples.mean(samples.stats["trials"])
    assert abs(mean.value - outcome_count / 8_790_016) < 4.5 * mean.stderr


@pytest.mark.parametrize(
    ("method", "graph"),
    [
        ("bernoulli", cw.Graph.complete(35)),
        ("bernoulli", cw.Graph.grid(40, 40)),
        ("cftp-lower", cw.Graph.grid(6, 6)),
        ("cftp-bounding", cw.Graph.complete(35)),
        ("cftp-sweep", cw.Graph.complete(35)),
        ("tree-rejection", cw.Graph.grid(20, 20)),
        ("determinant-rejection", cw.Graph.grid(20, 20)),
        ("pinned-rejection", cw.Graph.grid(20, 20)),
    ],
)
def test_limit_error_suggests_add_drop(method, graph, monkeypatch):
    monkeypatch.setattr(budget, "_MIN_BUDGET_NS", 1e6)
    with pytest.raises(cw.LimitError, match=f"{method}.*add-drop"):
        cw.SpanningForests(graph).sample(2, method=method, rng=0)
