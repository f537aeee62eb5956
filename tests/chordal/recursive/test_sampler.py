import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chordwood as cw
from chordwood.core.batch import run_batch
from chordwood.core.budget import BUDGET_EXCEEDED
from chordwood.core.streams import make_key, open_stream
from tests.reference.chi_square import MAX_CONTROL_P_VALUE, MIN_P_VALUE, compute_p_value
from tests.reference.chordal import compute_z_score, count_leaves, encode_samples, enumerate_support

OPTIONS = [
    {},
    {"connected": False},
    {"max_treewidth": 1},
    {"max_treewidth": 2},
    {"max_treewidth": 3, "connected": False, "edge_weight": 0.4},
    {"edge_weight": 2.5},
    {"edges": 7},
    {"edges": 4, "connected": False, "edge_weight": 9},
    {"edges": 7, "max_treewidth": 2},
]


@pytest.mark.parametrize("n", [5, 6])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_sample_matches_enumeration(n, options):
    samples = cw.ChordalGraphs(n, **options).sample(200_000, rng=0)
    assert (samples.method, samples.guarantee) == ("recursive", "exact")
    assert compute_p_value(encode_samples(samples), enumerate_support(n, **options)) > MIN_P_VALUE


def test_chi_square_rejects_perturbed_edge_weight():
    samples = cw.ChordalGraphs(6, edge_weight=1.1).sample(200_000, rng=0)
    assert compute_p_value(encode_samples(samples), enumerate_support(6)) < MAX_CONTROL_P_VALUE


@pytest.mark.parametrize(("n", "treewidth"), [(300, 2), (200, 8), (18, None)])
def test_mean_leaf_count_matches_exact_counts(n, treewidth):
    distribution = cw.ChordalGraphs(n, max_treewidth=treewidth)
    samples = distribution.sample(4000, rng=0)
    expected = n * (n - 1) * cw.ChordalGraphs(n - 1, max_treewidth=treewidth).count() / distribution.count()
    assert abs(compute_z_score(samples, count_leaves(samples), expected)) < 4.5


def test_edge_counts_match_count_by_edges():
    distribution = cw.ChordalGraphs(28, edge_weight=0.5)
    weights = {edges: count / 2**edges for edges, count in distribution.count_by_edges().items()}
    assert compute_p_value(distribution.sample(100_000, rng=0).edge_counts, weights) > MIN_P_VALUE


@given(st.integers(2, 70), st.integers(1, 70), st.booleans(), st.floats(0, 1) | st.none(), st.floats(-9, 9))
def test_samples_satisfy_constraints(n, treewidth, connected, density, log_weight):
    k, min_edges = min(treewidth, n - 1), (n - 1) * connected
    edges = (
        None if density is None else round(min_edges + density * (k * n - math.comb(k + 1, 2) - min_edges))
    )
    options = {"connected": connected, "edges": edges, "edge_weight": math.exp(log_weight)}
    samples = cw.ChordalGraphs(n, max_treewidth=treewidth, **options).sample(2, rng=0)
    for graph, edge_count in zip(samples, samples.edge_counts, strict=True):
        pairs = [tuple(pair) for pair in graph.edges.tolist()]
        assert pairs == sorted({(min(pair), max(pair)) for pair in pairs})
        assert len(pairs) == edge_count == (edge_count if edges is None else edges)
        assert cw.clique_tree(graph).treewidth <= treewidth
        assert not connected or nx.is_connected(graph.to_networkx())


def test_sample_raises_when_trial_budget_is_exceeded(monkeypatch):
    monkeypatch.setattr("chordwood.chordal.recursive.sampler.MAX_TRIALS", 2)
    with pytest.raises(cw.LimitError, match="edge_weight"):
        cw.ChordalGraphs(30, edges=70).sample(50, rng=0)


def test_try_fill_marks_only_samples_over_budget():
    sampler, key = cw.ChordalGraphs(30, edges=70)._recursive_sampler, make_key(0)
    expected_buffer, (trial_counts, _) = run_batch(sampler, 50, key)
    sampler.budget = int(np.median(trial_counts))
    buffer, stats = np.empty_like(expected_buffer), np.zeros_like(trial_counts)
    total_trials = sampler.try_fill_samples(buffer, stats, open_stream(key), continue_on_failure=True)
    accepted = trial_counts <= sampler.budget
    assert total_trials == np.minimum(trial_counts, sampler.budget).sum()
    assert np.array_equal(stats, np.where(accepted, trial_counts, BUDGET_EXCEEDED))
    assert np.array_equal(buffer[accepted], expected_buffer[accepted])
