"""Small graphs, and their trees and forests by brute force, as an independent reference."""

import itertools

import numpy as np
from hypothesis import strategies

import chordwood as cw
from chordwood.core.batch import run_batch
from chordwood.core.streams import make_key
from tests.reference.chi_square import compute_p_value


def create_weighted_graph(edges, seed, mean=0.0, sigma=0.8):
    return cw.Graph(edges, log_weights=np.random.default_rng(seed).normal(mean, sigma, len(edges)))


MULTIGRAPH_EDGES = [(0, 1), (1, 0), (1, 2), (2, 3), (3, 0), (0, 2), (2, 0), (3, 4), (4, 1)]
WHEEL_EDGES = [(0, vertex) for vertex in range(1, 6)] + [(vertex, vertex % 5 + 1) for vertex in range(1, 6)]
# Two triangles that share a vertex, a bridge, a self-loop, a zero weight, a second component with parallel
# edges, and an isolated vertex.
DEGENERATE_MULTIGRAPH = cw.Graph(
    [tuple(pair) for pair in ("ab", "bc", "ca", "cd", "dd", "de", "ec", "ef", "af", "xy", "yz", "zx", "xy")],
    [1, 2, 0.5, 3, 7, 1, 0.7, 1.5, 0, 1, 2, 1, 0.4],
    vertices="abcdefgxyz",
)
SMALL_GRAPHS = {
    "parallel": create_weighted_graph(MULTIGRAPH_EDGES, 0),
    "equal": cw.Graph(MULTIGRAPH_EDGES),
    "heavy wheel": create_weighted_graph(WHEEL_EDGES, 1, mean=1.0),
    "light K5": create_weighted_graph(list(itertools.combinations(range(5), 2)), 2, mean=-1.0),
    "degenerate": DEGENERATE_MULTIGRAPH,
}
# The log-weights form widely separated clusters, so that many outcomes remain likely.
EXTREME_WEIGHT_GRAPH = cw.Graph(
    [*WHEEL_EDGES, (1, 3), (1, 2)],
    log_weights=np.array([1, 1, -1, -1, -1, 1, 0, -1, 0, -1, 0, 1]) * 1e5
    + np.random.default_rng(3).normal(size=12),
)


def enumerate_forests(graph):
    """Return every acyclic set of edges of positive weight, as a tuple of edge indices."""
    edges, forests = graph.edges.tolist(), []

    def extend_forest(forest, labels):
        forests.append(forest)
        for edge in range(forest[-1] + 1 if forest else 0, len(edges)):
            u_label, v_label = (labels[vertex] for vertex in edges[edge])
            if u_label != v_label and graph.log_weights[edge] > -np.inf:
                extend_forest((*forest, edge), [u_label if label == v_label else label for label in labels])

    extend_forest((), list(range(graph.vertex_count)))
    return forests


def enumerate_trees(graph):
    forests = enumerate_forests(graph)
    max_edge_count = max(map(len, forests))
    return [forest for forest in forests if len(forest) == max_edge_count]


def compute_log_weights(graph, support):
    return np.array([graph.log_weights[list(forest)].sum() for forest in support])


def compute_distribution(graph, support):
    """Map the bit mask of each forest in `support` to its probability."""
    log_weights = compute_log_weights(graph, support)
    weights = np.exp(log_weights - log_weights.max())
    masks = (sum(1 << edge for edge in forest) for forest in support)
    return dict(zip(masks, weights / weights.sum(), strict=True))


def compute_edge_probabilities(graph, support):
    items = compute_distribution(graph, support).items()
    return np.array([sum(p for mask, p in items if mask >> edge & 1) for edge in range(graph.edge_count)])


def encode_samples(samples):
    """Return the bit mask of each sample's edges."""
    sample_indices = np.repeat(np.arange(len(samples)), samples.edge_counts)
    return np.bincount(sample_indices, 2.0 ** samples.all_edge_ids(), len(samples)).astype(np.int64)


def encode_rows(buffer):
    """Return the bit mask of each row of a sample buffer."""
    return (1 << np.asarray(buffer, np.int64) + 1).sum(axis=1) >> 1


def compute_samples_p_value(samples, enumerate_support):
    distribution = compute_distribution(samples.graph, enumerate_support(samples.graph))
    return compute_p_value(encode_samples(samples), distribution)


def compute_max_z_score(frequencies, probabilities, sample_count):
    """Return the largest deviation of `frequencies`, in units of the standard error plus one count."""
    stderr = np.sqrt(probabilities * (1 - probabilities) / sample_count) + 1 / sample_count
    return (np.abs(frequencies - probabilities) / stderr).max()


def run_sampler(sampler, distribution, sample_count, seed=0, workers=1):
    """Return samples from a `sampler` that was constructed directly on the graph of `distribution`."""
    return distribution._wrap_batch(sampler, run_batch(sampler, sample_count, make_key(seed), workers))


def is_acyclic(samples):
    """Return whether each sample has as many edges as a forest with its components."""
    vertex_count = len(samples.vertices)
    component_counts = (samples.components() == np.arange(vertex_count)).sum(axis=1)
    return (samples.edge_counts == vertex_count - component_counts).all()


@strategies.composite
def generate_multigraphs(draw):
    """Generate small graphs with self-loops, parallel edges, extreme weights and isolated vertices."""
    vertex_count = draw(strategies.integers(1, 7))
    vertex = strategies.integers(0, vertex_count - 1)
    edges = draw(strategies.lists(strategies.tuples(vertex, vertex), max_size=11))
    log_weight = strategies.sampled_from([0.0, 0.0, 0.7, -1.3, 4.0, 900.0, -900.0, -np.inf])
    return cw.Graph(edges, log_weights=[draw(log_weight) for _ in edges], vertices=vertex_count)


def sample_rooted_forests(graph, sample_count):
    """Return bit masks from the negative control: Wilson's algorithm with a sink, without rejection."""
    sink = graph.vertex_count
    augmented = cw.Graph(
        [*graph.edges.tolist(), *((vertex, sink) for vertex in range(sink))],
        log_weights=np.append(graph.log_weights, np.zeros(sink)),
    )
    return encode_samples(cw.SpanningTrees(augmented).sample(sample_count, rng=0)) % (1 << graph.edge_count)
