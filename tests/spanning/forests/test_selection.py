"""The methods that `method="auto"` selects for forests."""

import pickle

import networkx
import numpy as np
import pytest

import chordwood as cw


@pytest.mark.parametrize(
    ("graph", "sample_count", "expected_method"),
    [
        (cw.Graph.grid(6, 6, weight=0.1), 1, "bernoulli"),
        (cw.Graph.complete(35), 1, "pinned-rejection"),
        (cw.Graph.complete(35), 300, "pinned-rejection"),
        (cw.Graph.grid(3, 100, weight=5), 1, "frontier"),
        (cw.Graph.grid(6, 6), 10_000, "frontier"),
        (cw.Graph.grid(30, 30), 1, "cftp-sweep"),
        (cw.Graph.grid(22, 22, weight=3), 8, "add-drop"),
    ],
)
def test_auto_selects_expected_method(graph, sample_count, expected_method):
    assert cw.SpanningForests(graph).sample(sample_count, rng=0).method == expected_method


def test_selected_sampler_with_fallbacks_is_picklable():
    forests = cw.SpanningForests(cw.Graph.grid(22, 22))
    expected = forests.sample(3, rng=0).edge_list()
    assert np.array_equal(pickle.loads(pickle.dumps(forests)).sample(3, rng=0).edge_list(), expected)


@pytest.mark.parametrize(
    "graph",
    [
        cw.Graph.grid(30, 30),
        cw.Graph.complete(60),
        cw.Graph.grid(4, 80, weight=9),
        networkx.karate_club_graph(),
    ],
)
def test_exact_selects_exact_method(graph):
    assert cw.SpanningForests(graph).sample(2, exact=True, rng=0).guarantee == "exact"


def test_exact_falls_back_to_slow_sweeps():
    samples = cw.SpanningForests(cw.Graph.grid(16, 16, weight=1.3)).sample(exact=True, rng=0)
    assert (samples.method, samples.guarantee) == ("cftp-sweep", "exact")


def test_exact_raises_when_no_exact_method_finishes():
    with pytest.raises(cw.LimitError, match="add-drop"):
        cw.SpanningForests(cw.Graph.grid(40, 40, weight=2)).sample(exact=True, rng=0)


def test_isolated_vertices_do_not_affect_selection():
    graph = cw.Graph.complete(30)
    padded = cw.SpanningForests(cw.Graph(graph.edges, vertices=900))
    assert padded.count() == cw.SpanningForests(graph).count()
    assert padded.log_partition().guarantee == "exact"
    assert {padded.sample(sample_count, rng=0).method for sample_count in (1, 300)} == {"pinned-rejection"}
