import networkx
import numpy as np

import chordwood as cw
from chordwood.graph.topology import build_adjacency
from chordwood.graph.traversal import compute_distances


def test_compute_distances_matches_networkx():
    reference_graph = networkx.gnm_random_graph(60, 70, seed=0)
    arcs, blocked = build_adjacency(cw.as_graph(reference_graph).topology), np.arange(60) % 7 == 3
    reference_graph.remove_nodes_from(np.flatnonzero(blocked))
    distances = compute_distances(arcs, [0, 5], blocked)
    reached = {vertex: distance for vertex, distance in enumerate(distances) if distance >= 0}
    assert reached == networkx.multi_source_dijkstra_path_length(reference_graph, {0, 5})
