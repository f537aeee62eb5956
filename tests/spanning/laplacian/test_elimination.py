"""Counts, partition functions and edge probabilities of trees."""

import flint
import networkx
import numpy as np
import pytest
import scipy.sparse.csgraph
from hypothesis import given
from scipy.special import logsumexp

import chordwood as cw
from chordwood.spanning.laplacian import symbolic
from tests.reference.spanning import (
    EXTREME_WEIGHT_GRAPH,
    compute_edge_probabilities,
    compute_log_weights,
    compute_max_z_score,
    enumerate_trees,
    generate_multigraphs,
)

REFERENCE_COUNTS = [
    (cw.Graph.grid(2, 2), 4),
    (cw.Graph.grid(4, 4), 100352),
    (cw.Graph.grid(7, 7), 19872369301840986112),
    (networkx.petersen_graph(), 2000),
    (networkx.florentine_families_graph(), 1208),
    (cw.Graph.complete(35), 900006121921754037511662394623272120952606201171875),
]


@pytest.mark.parametrize(("graph", "expected"), REFERENCE_COUNTS)
def test_count_matches_reference_in_any_edge_order(graph, expected):
    graph = cw.as_graph(graph)
    shuffled = cw.Graph(np.random.default_rng(0).permutation(graph.edges))
    assert cw.SpanningTrees(graph).count() == cw.SpanningTrees(shuffled).count() == expected
    assert cw.SpanningTrees(graph).log_partition().value == pytest.approx(np.log(float(expected)), abs=1e-10)


@pytest.mark.parametrize(
    "graph",
    [networkx.barabasi_albert_graph(300, 3, seed=0), networkx.wheel_graph(200), networkx.turan_graph(90, 7)],
)
def test_elimination_matches_dense_linear_algebra(graph):
    laplacian = scipy.sparse.csgraph.laplacian(networkx.to_numpy_array(graph))
    trees = cw.SpanningTrees(graph)
    assert trees.count() == flint.fmpz_mat(laplacian[1:, 1:].astype(int).tolist()).det()
    inverse, (u, v) = np.linalg.pinv(laplacian, hermitian=True, rtol=1e-10), trees.graph.edges.T
    resistances = inverse[u, u] + inverse[v, v] - 2 * inverse[u, v]
    assert trees.edge_probabilities().value == pytest.approx(resistances, abs=1e-10)


@given(generate_multigraphs())
def test_multigraph_matches_enumeration(graph):
    trees, support = cw.SpanningTrees(graph, per_component=True), enumerate_trees(graph)
    assert trees.count() == len(support)
    log_partition = logsumexp(compute_log_weights(graph, support))
    assert trees.log_partition().value == pytest.approx(log_partition, abs=1e-9)
    probabilities = trees.edge_probabilities()
    assert probabilities.value == pytest.approx(compute_edge_probabilities(graph, support), abs=1e-9)
    assert probabilities.guarantee == "exact"
    assert not probabilities.stderr.any()
    samples = trees.sample(3, rng=0)
    assert {tuple(samples.edge_ids(index)) for index in range(3)} <= set(support)


def compute_precise_probabilities(graph):
    """Use ball arithmetic with enough bits to absorb every cancellation."""
    with flint.ctx.workprec(200 + 6 * int(np.ptp(graph.log_weights))):
        weights = [flint.arb(log_weight).exp() for log_weight in graph.log_weights]
        edges = list(zip(graph.edges.tolist(), weights, strict=True))
        laplacian = flint.arb_mat(graph.vertex_count, graph.vertex_count)
        laplacian[0, 0] = 1
        for (u, v), weight in edges:
            laplacian[u, v] = laplacian[v, u] = -weight
            laplacian[u, u] += weight
            laplacian[v, v] += weight
        inverse = laplacian.inv()
        balls = [weight * (inverse[u, u] + inverse[v, v] - 2 * inverse[u, v]) for (u, v), weight in edges]
    assert all(ball.rad() < 1e-20 for ball in balls)
    return np.array([float(ball) for ball in balls])


@pytest.mark.parametrize("sigma", [30, 1000])
def test_extreme_weights_match_ball_arithmetic(sigma):
    graph = cw.Graph.complete(30).with_weights(log_weights=np.random.default_rng(0).normal(0, sigma, 435))
    trees, expected = cw.SpanningTrees(graph), compute_precise_probabilities(graph)
    assert trees.edge_probabilities().value == pytest.approx(expected, abs=1e-11)
    for method, sample_count in ("auto", 20_000), ("add-drop", 200):
        frequencies = trees.sample(sample_count, method=method, rng=0).edge_frequencies()
        assert compute_max_z_score(frequencies, expected, sample_count) < 5


@pytest.mark.parametrize("scale", [1e12, 1e300])
def test_huge_log_weights_preserve_distribution(scale):
    signs = np.round(EXTREME_WEIGHT_GRAPH.log_weights / 1e5)
    offsets = np.where(signs == 0, EXTREME_WEIGHT_GRAPH.log_weights, 0)
    reference_graph = EXTREME_WEIGHT_GRAPH.with_weights(log_weights=signs * 1e3 + offsets)
    trees = cw.SpanningTrees(EXTREME_WEIGHT_GRAPH.with_weights(log_weights=signs * scale + offsets))
    expected = compute_edge_probabilities(reference_graph, enumerate_trees(reference_graph))
    assert trees.edge_probabilities().value == pytest.approx(expected, abs=1e-9)
    assert trees.log_partition().value == pytest.approx(scale * (signs @ expected), rel=1e-9)
    assert compute_max_z_score(trees.sample(2000, rng=0).edge_frequencies(), expected, 2000) < 5


@pytest.mark.parametrize("method", ["wilson", "aldous-broder", "determinant"])
def test_lattice_edge_frequencies_match_probabilities(method):
    trees = cw.SpanningTrees(cw.Graph.grid(12, 12).with_weights(np.random.default_rng(0).lognormal(size=264)))
    frequencies = trees.sample(5000, method=method, rng=0).edge_frequencies()
    assert compute_max_z_score(frequencies, trees.edge_probabilities().value, 5000) < 5


def test_auto_uses_add_drop_beyond_elimination_limit(monkeypatch):
    monkeypatch.setattr(symbolic, "MAX_MULTIPLICATIONS", 100)
    graph = cw.Graph.grid(9, 9).with_weights(log_weights=np.random.default_rng(0).normal(0, 50, 144))
    with pytest.raises(cw.LimitError, match="method='auto'"):
        cw.SpanningTrees(graph).edge_probabilities()
    samples = cw.SpanningTrees(graph).sample(rng=0)
    assert (samples.method, samples.guarantee) == ("add-drop", "certified")


def test_log_partition_is_accurate_when_huge_log_weights_cancel():
    path = cw.Graph.grid(4).with_weights(log_weights=[1e20, 5e6, -1e20])
    assert cw.SpanningTrees(path).log_partition().value == pytest.approx(5e6, abs=1e-6)
