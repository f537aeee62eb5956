"""Counts, partition functions and edge probabilities of forests."""

import math
import os
import subprocess
import sys

import networkx
import numpy as np
import pytest
from hypothesis import given
from scipy.special import logsumexp

import chordwood as cw
from chordwood.spanning.forests.frontier.decision_diagram import find_diagram
from chordwood.spanning.forests.monte_carlo import estimate_edge_probabilities, estimate_log_partition
from chordwood.spanning.forests.partition_function import count_complete_forests, has_exact_edge_probabilities
from tests.reference.spanning import (
    compute_edge_probabilities,
    compute_log_weights,
    enumerate_forests,
    generate_multigraphs,
)

REFERENCE_COUNTS = [
    (cw.Graph.grid(2, 2), 15),
    (cw.Graph.grid(3, 3), 3102),
    (cw.Graph.grid(5, 5), 341008617408),
    (cw.Graph.grid(7, 7), 1315927389374152034113856),
    (networkx.petersen_graph(), 22292),
    (networkx.florentine_families_graph(), 574400),
    (cw.Graph.complete(8), 561948),
    (cw.Graph.complete(35), 1591031594400399149829772915463232434772805778952711),
]


def assert_values_match_enumeration(graph):
    forests, support = cw.SpanningForests(graph), enumerate_forests(graph)
    assert forests.count() == len(support)
    log_partition = logsumexp(compute_log_weights(graph, support))
    assert forests.log_partition().value == pytest.approx(log_partition, abs=1e-9)
    probabilities = forests.edge_probabilities()
    assert probabilities.value == pytest.approx(compute_edge_probabilities(graph, support), abs=1e-9)
    assert probabilities.guarantee == "exact"


@pytest.mark.parametrize(("graph", "expected"), REFERENCE_COUNTS)
def test_count_matches_reference_in_any_edge_order(graph, expected):
    graph, generator = cw.as_graph(graph), np.random.default_rng(0)
    shuffled = cw.Graph(generator.permutation(generator.permutation(graph.vertex_count)[graph.edges]))
    assert cw.SpanningForests(graph).count() == cw.SpanningForests(shuffled).count() == expected
    assert cw.SpanningForests(shuffled).log_partition().value == pytest.approx(math.log(expected), abs=1e-10)


@given(generate_multigraphs())
def test_multigraph_matches_enumeration(graph):
    assert_values_match_enumeration(graph)
    forests, support = cw.SpanningForests(graph), set(enumerate_forests(graph))
    for samples in forests.sample(3, rng=0), forests.sample(40, rng=0, exact=True), forests.mcmc(3, rng=0):
        assert {tuple(samples.edge_ids(index)) for index in range(3)} <= support


def test_takacs_formula_matches_recurrence():
    counts = [1]
    for n in range(1, 60):
        tree_counts = [math.comb(n - 1, k - 1) * k ** max(k - 2, 0) for k in range(1, n + 1)]
        counts.append(math.sumprod(tree_counts, reversed(counts)))
    assert [count_complete_forests(n) for n in range(60)] == counts


@pytest.mark.parametrize("log_weight", [-3.0, 0.5, 1e4])
def test_weighted_complete_graph_matches_enumeration(log_weight):
    assert_values_match_enumeration(cw.Graph.complete(5).with_weights(log_weights=log_weight))


def test_count_is_exact_beyond_64_bits():
    assert cw.SpanningForests(cw.Graph.grid(3000, periodic=True)).count() == 2**3000 - 1
    assert cw.SpanningForests(networkx.windmill_graph(700, 3)).count() == 7**700


def test_large_pathwidth_gives_estimates_and_no_count():
    forests = cw.SpanningForests(cw.Graph.grid(20, 20))
    with pytest.raises(cw.LimitError, match="log_partition"):
        forests.count()
    with pytest.raises(cw.LimitError, match="add-drop"):
        forests.sample(method="frontier")
    log_partition = forests.log_partition(rng=0, sweeps=1)
    probabilities = forests.edge_probabilities(rng=0, sweeps=1, workers=2)
    assert log_partition.guarantee == probabilities.guarantee == "monte-carlo"
    assert log_partition.stderr > 0
    assert probabilities.stderr.min() > 0
    assert np.array_equal(probabilities.value, forests.edge_probabilities(rng=0, sweeps=1, workers=1).value)


@pytest.mark.parametrize("name", ["log_partition", "edge_probabilities"])
def test_progress_bar_does_not_change_estimate(name, capsys):
    compute_estimate = getattr(cw.SpanningForests(cw.Graph.grid(18, 18)), name)
    expected = compute_estimate(rng=0, sweeps=1)
    assert not capsys.readouterr().err
    assert np.array_equal(compute_estimate(rng=0, sweeps=1, progress=True).value, expected.value)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(("mean", "sigma"), [(0, 1), (3, 1), (-3, 1), (0, 300)])
def test_estimates_match_exact_values(mean, sigma):
    generator = np.random.default_rng(0)
    graph = cw.Graph.grid(6, 6).with_weights(log_weights=generator.normal(mean, sigma, 60))
    forests = cw.SpanningForests(graph)
    log_partition = estimate_log_partition(graph, 10_000, generator)
    assert abs(log_partition.value - forests.log_partition().value) < 4.5 * log_partition.stderr < 1
    probabilities = estimate_edge_probabilities(graph, 10_000, generator, 1, False)
    errors = np.abs(probabilities.value - forests.edge_probabilities().value)
    assert (errors <= 5 * probabilities.stderr + 1e-12).all()
    assert probabilities.stderr.max() < 0.02


def test_find_diagram_is_independent_of_earlier_calls():
    topology = cw.Graph.grid(6, 6).topology
    assert [find_diagram(topology, limit) is None for limit in (500, 1e6, 500)] == [True, False, True]


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (cw.Graph([], vertices=3), True),
        (cw.Graph.grid(6, 6), True),
        (cw.as_graph(networkx.windmill_graph(30, 7)), True),
        (cw.Graph.complete(20), False),
        (cw.Graph([*cw.Graph.grid(20, 20).edges.tolist(), (0, 400)]), False),
    ],
)
def test_has_exact_edge_probabilities_requires_diagram_for_every_block(graph, expected):
    assert has_exact_edge_probabilities(graph) is expected


def test_edge_probabilities_run_with_jit_disabled():
    code = (
        "import chordwood as cw; print(*cw.SpanningForests(cw.Graph.grid(3, 3)).edge_probabilities().value)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}
    )
    expected = cw.SpanningForests(cw.Graph.grid(3, 3)).edge_probabilities().value
    assert list(map(float, output.split())) == pytest.approx(expected, abs=1e-12)
