"""Deletion and contraction, against conditioning by enumeration."""

import numpy as np
import pytest
from hypothesis import given, strategies
from scipy.special import logsumexp

import chordwood as cw
from chordwood.spanning.reduction import reduce_graph
from chordwood.utils.typing import NO_INDEX
from tests.reference.spanning import (
    compute_edge_probabilities,
    compute_log_weights,
    enumerate_forests,
    generate_multigraphs,
)

GRAPH = cw.Graph([(3, 4), (1, 4), (0, 2), (1, 3), (0, 4), (2, 3), (0, 1)], range(1, 8), vertices=5)


def create_mask(graph, edge_ids):
    return np.isin(np.arange(graph.edge_count), list(edge_ids))


def test_irreducible_graph_is_not_copied():
    edge_ids, values = np.array([2, NO_INDEX]), np.ones(7)
    for reduced in reduce_graph(GRAPH), reduce_graph(GRAPH, create_mask(GRAPH, []), create_mask(GRAPH, [])):
        assert reduced.graph is reduced.minor is reduced.original_graph is GRAPH
        assert reduced.restore_edge_ids(edge_ids) is edge_ids
        assert reduced.restore_edge_values(values) is values


def test_contraction_preserves_edge_order_and_numbers_components_by_lowest_vertex():
    reduced = reduce_graph(GRAPH, create_mask(GRAPH, [0, 1]), create_mask(GRAPH, [4]))
    assert reduced.graph.vertex_count == 3
    assert reduced.graph.edges.tolist() == [[0, 2], [2, 1], [0, 1]]
    assert np.array_equal(reduced.graph.log_weights, GRAPH.log_weights[[2, 5, 6]])
    assert reduced.restore_edge_ids(np.array([[1, NO_INDEX], [0, 2]])).tolist() == [[5, NO_INDEX], [2, 6]]
    assert reduced.restore_edge_values(np.array([0.2, 0.3, 0.4]), 1.0).tolist() == [1, 1, 0.2, 0, 0, 0.3, 0.4]


@given(generate_multigraphs(), strategies.data())
def test_reduction_matches_conditional_distribution(graph, data):
    forests = enumerate_forests(graph)
    required = set(data.draw(strategies.sampled_from(forests))[::2])
    forbidden = {
        edge for edge in range(graph.edge_count) if data.draw(strategies.integers(0, 3)) == 3
    } - required
    support = [forest for forest in forests if required <= set(forest) and forbidden.isdisjoint(forest)]
    reduced = reduce_graph(graph, create_mask(graph, required), create_mask(graph, forbidden))
    distribution = cw.SpanningForests(reduced.minor)
    assert distribution.count() == len(support)
    probabilities = reduced.restore_edge_values(distribution.edge_probabilities().value, 1.0)
    assert probabilities == pytest.approx(compute_edge_probabilities(graph, support), abs=1e-9)
    log_partition = distribution.log_partition().value + graph.log_weights[list(required)].sum()
    assert log_partition == pytest.approx(logsumexp(compute_log_weights(graph, support)), abs=1e-9)


def test_gaps_are_narrowed_in_graph_but_not_in_minor():
    graph = cw.Graph.grid(6).with_weights(log_weights=[1e9, 1e9 + 1, -np.inf, -2, -1e12])
    reduced = reduce_graph(graph)
    assert reduced.minor.log_weights.tolist() == [1e9, 1e9 + 1, -2, -1e12]
    assert reduced.graph.log_weights.tolist() == [800, 801, -2, -802]


@pytest.mark.parametrize("edges", [[(0, 0)], [(0, 1), (1, 0)], [(0, 1), (1, 2), (2, 0)]])
def test_required_cycle_raises(edges):
    with pytest.raises(cw.InputError, match="required edges contain a cycle"):
        reduce_graph(cw.Graph(edges), np.ones(len(edges), bool))


@pytest.mark.parametrize(
    ("required", "forbidden", "message"),
    [
        (create_mask(GRAPH, [0, 2]), create_mask(GRAPH, [2]), "edge 2 is both required and forbidden"),
        (np.zeros(7, int), None, r"required must be a boolean mask of shape \(7,\)"),
        (None, np.zeros(6, bool), r"forbidden must be a boolean mask of shape \(7,\)"),
    ],
)
def test_invalid_masks_raise(required, forbidden, message):
    with pytest.raises(cw.InputError, match=message):
        reduce_graph(GRAPH, required, forbidden)
