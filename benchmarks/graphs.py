"""The graphs that the suites share."""

import networkx
import numpy as np

import chordwood as cw
from chordwood.graph.graph import wrap_topology
from chordwood.graph.topology import Topology

# The vertex count and the mean degree of each random graph.
RANDOM_GRAPH_PARAMETERS = (1000, 4), (10_000, 10), (200_000, 6)


def randomize_weights(graph, median=1.0, sigma=1.0):
    """Return `graph` with log-normal weights."""
    log_weights = np.random.default_rng(0).normal(np.log(median), sigma, graph.edge_count)
    return graph.with_weights(log_weights=log_weights)


def create_random_graph(vertex_count, mean_degree):
    """Return the largest component of an Erdős–Rényi graph."""
    graph = networkx.fast_gnp_random_graph(vertex_count, mean_degree / vertex_count, seed=0)
    component = graph.subgraph(max(networkx.connected_components(graph), key=len))
    return cw.as_graph(networkx.convert_node_labels_to_integers(component))


def copy_without_cache(graph):
    """Return an equal graph with nothing precomputed, so that a timing includes all setup."""
    topology = Topology(graph.vertex_count, graph.topology.endpoints)
    return wrap_topology(topology, np.array(graph.log_weights), graph.vertices)


def generate_tree_graphs():
    graphs = {f"{side}×{side} lattice": cw.Graph.grid(side, side) for side in (6, 30, 100, 300, 1000)}
    graphs |= {f"K{vertex_count}": cw.Graph.complete(vertex_count) for vertex_count in (35, 200, 1000)}
    for vertex_count, degree in RANDOM_GRAPH_PARAMETERS:
        graphs[f"G({vertex_count:,}, degree {degree})"] = create_random_graph(vertex_count, degree)
    for name, graph in graphs.items():
        yield name, graph
        yield f"{name}, log-normal", randomize_weights(graph)
