"""`SpanningTrees` on graphs with bottlenecks, long paths or several components."""

import networkx
import numpy as np
import pytest

import chordwood as cw
from chordwood.core import budget
from chordwood.graph.biconnected import compute_block_labels
from chordwood.spanning.dynamic.down_up import TOLERANCE, compute_mixing_steps
from chordwood.spanning.trees.add_drop import TreeAddDropSampler
from tests.reference.spanning import (
    SMALL_GRAPHS,
    compute_log_weights,
    compute_max_z_score,
    enumerate_trees,
    is_acyclic,
)


def create_bottleneck_graph(subgraph, cut_size):
    """Join two copies of `subgraph` by `cut_size` edges of weight e^-200."""
    cut_edges = [(vertex, vertex + subgraph.vertex_count) for vertex in range(cut_size)]
    edges = np.concatenate([subgraph.edges, subgraph.edges + subgraph.vertex_count, cut_edges])
    return cw.Graph(edges, log_weights=np.repeat([0, -200], [2 * subgraph.edge_count, cut_size]))


@pytest.mark.parametrize("subgraph", [cw.Graph.complete(6), cw.Graph.grid(15, 15)], ids=["small", "large"])
@pytest.mark.parametrize("cut_size", [1, 3])
def test_auto_is_exact_across_bottleneck(subgraph, cut_size):
    trees = cw.SpanningTrees(create_bottleneck_graph(subgraph, cut_size))
    assert trees.sample(rng=0).edge_counts.tolist() == [2 * subgraph.vertex_count - 1]
    samples = trees.sample(2000, rng=0)
    assert samples.guarantee == "exact"
    assert compute_max_z_score(samples.edge_frequencies(), trees.edge_probabilities().value, 2000) < 5


@pytest.mark.parametrize("method", ["wilson", "aldous-broder"])
@pytest.mark.parametrize("subgraph", [cw.Graph.complete(6), cw.Graph.grid(9, 9)], ids=["small", "large"])
def test_walk_raises_limit_error_at_bottleneck(method, subgraph, monkeypatch):
    monkeypatch.setattr(budget, "_MIN_BUDGET_NS", 1e6)
    with pytest.raises(cw.LimitError, match="add-drop"):
        cw.SpanningTrees(create_bottleneck_graph(subgraph, 1)).sample(9, method=method, rng=0)


@pytest.mark.parametrize(
    "graph", [cw.Graph.grid(50_000), cw.Graph.grid(50_000, periodic=True), cw.Graph.grid(2, 20_000)]
)
def test_auto_spans_graph_of_large_diameter(graph):
    samples = cw.SpanningTrees(graph).sample(2, rng=0)
    assert is_acyclic(samples)
    assert (samples.edge_counts == graph.vertex_count - 1).all()


def test_add_drop_uses_link_cut_trees_for_long_paths():
    ladder = cw.Graph.grid(2, 2000)
    is_rung = ladder.edges[:, 1] - ladder.edges[:, 0] > 1
    assert TreeAddDropSampler(ladder.with_weights(np.where(is_rung, 1e-6, 1))).uses_link_cut
    assert not TreeAddDropSampler(ladder).uses_link_cut


def test_disconnected_graph_error_names_two_vertices():
    graph = cw.Graph([("a", "b"), ("b", "c"), ("c", "d")], [1, 0, 1])
    with pytest.raises(cw.InputError, match=r"'a' to 'c'.*per_component"):
        cw.SpanningTrees(graph)
    assert cw.SpanningTrees(graph, per_component=True).sample(rng=0).edge_ids(0).tolist() == [0, 2]


def test_mixing_bound_holds_for_exact_transition_matrix():
    graph = SMALL_GRAPHS["parallel"]
    trees = [frozenset(tree) for tree in enumerate_trees(graph)]
    weights = np.exp(compute_log_weights(graph, trees))
    transitions = np.zeros((len(trees), len(trees)))
    for index, tree in enumerate(trees):
        for added_edge in set(range(9)) - tree:
            successor_weights = weights * [successor <= tree | {added_edge} for successor in trees]
            transitions[index] += successor_weights / successor_weights.sum() / 5
    for tolerance in 0.1, 1e-4, 1e-8:
        power = np.linalg.matrix_power(transitions, compute_mixing_steps(5, 9, tolerance))
        assert np.abs(power[weights.argmax()] - weights / weights.sum()).sum() / 2 < tolerance
    step_count = cw.SpanningTrees(graph).sample(method="add-drop").stats["steps"]
    assert step_count == compute_mixing_steps(5, 9, TOLERANCE) == 374


@pytest.mark.parametrize("seed", range(5))
def test_block_labels_match_networkx(seed):
    reference_graph = networkx.gnm_random_graph(60, 75, seed=seed)
    graph = cw.as_graph(reference_graph)
    labels = compute_block_labels(graph.topology)
    blocks = {frozenset(map(frozenset, graph.edges[labels == label].tolist())) for label in set(labels)}
    expected_blocks = networkx.biconnected_component_edges(reference_graph)
    assert blocks == {frozenset(map(frozenset, block)) for block in expected_blocks}
