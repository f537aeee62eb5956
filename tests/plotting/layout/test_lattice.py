import networkx as nx
import numpy as np
import pytest

import chordwood as cw
from chordwood.plotting.layout.lattice import find_lattice


def create_grid_with_missing_vertices():
    graph = nx.grid_2d_graph(5, 7)
    graph.remove_nodes_from([(2, 3), (0, 0)])
    return graph


def relabel_as_one_based_strings(graph):
    return cw.Graph([(str(u + 1), str(v + 1)) for u, v in graph.edges.tolist()])


def create_shuffled_grid():
    rng = np.random.default_rng(0)
    labels = [f"v{index}" for index in rng.permutation(35)]
    return cw.Graph([(labels[u], labels[v]) for u, v in rng.permutation(cw.Graph.grid(5, 7).edges)])


LATTICES = {
    "grid": cw.Graph.grid(5, 7),
    "torus": cw.Graph.grid(5, 7, periodic=True),
    "axes of length 1": cw.Graph.grid(1, 5, 1, 7),
    "networkx": nx.grid_2d_graph(5, 7),
    "networkx torus": nx.grid_2d_graph(5, 7, periodic=True),
    "string coordinates": nx.relabel_nodes(nx.grid_2d_graph(5, 7, periodic=True), str),
    "missing vertices": create_grid_with_missing_vertices(),
    "matrix": cw.Graph.grid(5, 7).to_scipy(),
    "one-based torus": relabel_as_one_based_strings(cw.Graph.grid(5, 7, periodic=True)),
    "shuffled labels": create_shuffled_grid(),
}


@pytest.mark.parametrize("name", LATTICES)
def test_find_lattice_returns_valid_embedding(name):
    graph = cw.as_graph(LATTICES[name])
    coordinates, shape = find_lattice(graph)
    assert sorted(shape) == [5, 7]
    assert len(np.unique(coordinates, axis=0)) == graph.vertex_count
    offsets = abs(coordinates[graph.edges[:, 0]] - coordinates[graph.edges[:, 1]])
    assert (np.minimum(offsets, shape - offsets).sum(axis=1) == 1).all()


@pytest.mark.parametrize(
    "graph",
    [
        nx.karate_club_graph(),
        nx.les_miserables_graph(),
        nx.cycle_graph(12),
        nx.star_graph(8),
        nx.petersen_graph(),
        nx.triangular_lattice_graph(4, 6),
        nx.Graph([*nx.grid_2d_graph(5, 5).edges, ((1, 1), (3, 3))]),
        nx.disjoint_union(nx.cycle_graph(4), nx.complete_graph(5)),
        nx.MultiGraph([*nx.grid_2d_graph(3, 3).edges] * 2),
    ],
)
def test_find_lattice_returns_none_for_non_lattice(graph):
    assert find_lattice(cw.as_graph(graph)) is None
