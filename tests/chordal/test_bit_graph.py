import networkx as nx
import numpy as np
import pytest

from chordwood.chordal.bit_graph import (
    can_add_edge,
    can_delete_edge,
    create_bit_graph,
    find_common_neighbors,
    has_edge,
    list_edges,
    toggle_edge,
)
from chordwood.jit.decorators import jit_kernel


@jit_kernel
def toggle_if_chordal(graph, u, v, endpoints):
    clique_size = find_common_neighbors(graph, u, v) + 2
    is_allowed = can_delete_edge(graph) if has_edge(graph, u, v) else can_add_edge(graph, u, v)
    if is_allowed:
        toggle_edge(graph, u, v)
    return is_allowed, clique_size, list_edges(graph, endpoints)


@pytest.mark.parametrize("vertex_count", [8, 200])
def test_edge_updates_match_networkx(vertex_count):
    rng = np.random.default_rng(0)
    vertices = rng.choice(vertex_count, 8, replace=False).tolist()
    reference_graph = nx.path_graph(vertices)
    graph = create_bit_graph(vertex_count, np.array(reference_graph.edges))
    endpoints, outcomes = np.empty((28, 2), np.int32), set()
    for _ in range(1500):
        u, v = rng.choice(vertices, 2, replace=False).tolist()
        is_deletion, toggled_graph = reference_graph.has_edge(u, v), reference_graph.copy()
        (toggled_graph.remove_edge if is_deletion else toggled_graph.add_edge)(u, v)
        is_allowed, clique_size, edge_count = toggle_if_chordal(graph, u, v, endpoints)
        assert is_allowed == nx.is_chordal(toggled_graph)
        if is_allowed:
            cliques = nx.find_cliques(reference_graph if is_deletion else toggled_graph, [u, v])
            assert [len(clique) for clique in cliques] == [clique_size]
            reference_graph = toggled_graph
        assert endpoints[:edge_count].tolist() == sorted(map(sorted, reference_graph.edges))
        outcomes.add((is_deletion, is_allowed))
    assert len(outcomes) == 4
