import pickle
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chordwood as cw


def assert_valid_clique_tree(tree, reference_graph):
    cliques = [set(clique) for clique in tree.cliques]
    assert sorted(map(sorted, cliques)) == sorted(map(sorted, nx.find_cliques(reference_graph)))
    assert tree.treewidth == max(map(len, cliques), default=0) - 1
    assert np.count_nonzero(tree.parents == -1) == nx.number_connected_components(reference_graph)
    visited_vertices = set()
    for index, parent in enumerate(tree.parents):
        assert parent < index
        separator = cliques[index] & cliques[parent] if parent >= 0 else set()
        assert cliques[index] & visited_vertices == separator == set(tree.separators[index])
        visited_vertices |= cliques[index]
    remaining_vertices = set(reference_graph)
    for vertex in tree.elimination_order:
        remaining_vertices.remove(vertex)
        neighbors = remaining_vertices & set(reference_graph[vertex])
        assert all(reference_graph.has_edge(*pair) for pair in combinations(neighbors, 2))
    assert not remaining_vertices


def assert_valid_certificate(graph, reference_graph):
    """Check the clique tree of a chordal graph, or the chordless cycle of any other."""
    assert cw.is_chordal(graph) is nx.is_chordal(reference_graph)
    if nx.is_chordal(reference_graph):
        assert_valid_clique_tree(cw.clique_tree(graph), reference_graph)
        return
    with pytest.raises(cw.NotChordalError) as error_info:
        cw.clique_tree(graph)
    cycle = error_info.value.cycle
    assert len(set(cycle)) == len(cycle) == reference_graph.subgraph(cycle).number_of_edges() >= 4
    assert all(reference_graph.has_edge(cycle[index - 1], vertex) for index, vertex in enumerate(cycle))


def test_clique_tree_certifies_all_graphs_up_to_seven_vertices():
    for graph in nx.graph_atlas_g():
        assert_valid_certificate(graph, graph)


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=40), st.booleans())
def test_clique_tree_ignores_self_loops_and_parallel_edges(edges, triangulate):
    graph = nx.empty_graph(12)
    graph.add_edges_from((u, v) for u, v in edges if u != v)
    if triangulate:
        graph = nx.complete_to_chordal_graph(graph)[0]
    assert_valid_certificate(cw.Graph([*edges, *graph.edges], vertices=12), graph)


@pytest.mark.parametrize("seed", range(20))
def test_clique_tree_certifies_chordal_graph_with_added_edge(seed):
    graph = nx.complete_to_chordal_graph(nx.gnm_random_graph(30, 36, seed))[0]
    graph.add_edge(*sorted(nx.non_edges(graph))[7 * seed])
    graph = nx.relabel_nodes(graph, lambda vertex: f"v{vertex}")
    assert_valid_certificate(graph, graph)


def test_is_chordal_ignores_weights():
    assert not cw.is_chordal(cw.Graph([(0, 1), (1, 2), (2, 3), (3, 0)], [0, 1, 1, 1]))
    assert cw.is_chordal(nx.Graph([(0, 1, {"weight": -3})]))


def test_clique_tree_reports_long_chordless_cycle():
    with pytest.raises(cw.NotChordalError, match="100000 vertices"):
        cw.clique_tree(cw.Graph.grid(100_000, periodic=True))


def test_clique_tree_round_trips_through_pickle():
    tree = pickle.loads(pickle.dumps(cw.clique_tree([("c", "b"), ("b", "a")])))
    assert tree.cliques == [("c", "b"), ("b", "a")]
    assert tree.clique_positions == [(0, 1), (1, 2)]
    assert repr(tree) == "<CliqueTree: 2 cliques on 3 vertices, treewidth 1>"
