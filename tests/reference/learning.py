"""Posteriors by brute-force enumeration, and simulated tables. No function here calls the package."""

import functools
import itertools
import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, multigammaln

from tests.reference.chordal import enumerate_chordal_graphs


def create_gaussian_score(values, prior_strength=3.0, covariates=None):
    """Return the function from a tuple of columns to their log marginal likelihood."""
    design = np.ones((len(values), 1))
    if covariates is not None:
        design = np.column_stack([design, covariates])
    residuals = values - design @ np.linalg.lstsq(design, values)[0]
    degrees_of_freedom = len(values) - np.linalg.matrix_rank(design)
    scatter, shift = degrees_of_freedom * np.corrcoef(residuals.T), degrees_of_freedom / 2

    @functools.cache
    def score_set(vertices):
        if not vertices:
            return 0.0
        dimension = len(vertices)
        shape = (prior_strength + dimension - 1) / 2
        log_determinant = np.linalg.slogdet(np.eye(dimension) + scatter[np.ix_(vertices, vertices)])[1]
        log_gamma_ratio = multigammaln(shape + shift, dimension) - multigammaln(shape, dimension)
        return log_gamma_ratio - shift * dimension * math.log(math.pi) - (shape + shift) * log_determinant

    return score_set


def create_discrete_score(values, prior_strength=1.0):
    @functools.cache
    def score_set(vertices):
        pseudocount = prior_strength / math.prod(len(set(values[:, vertex])) for vertex in vertices)
        counts = Counter(map(tuple, values[:, list(vertices)].tolist())).values()
        cell_sum = sum(math.lgamma(pseudocount + count) - math.lgamma(pseudocount) for count in counts)
        return math.lgamma(prior_strength) - math.lgamma(prior_strength + len(values)) + cell_sum

    return score_set


SCORE_FACTORIES = frozendict(gaussian=create_gaussian_score, discrete=create_discrete_score)


def find_families(vertex_count, edges):
    """Return the (family, parents) of each vertex in a perfect elimination order, or None if none exists."""
    neighbors = {vertex: set() for vertex in range(vertex_count)}
    for u, v in edges:
        neighbors[u].add(v)
        neighbors[v].add(u)
    families = []
    while neighbors:
        simplicial = (v for v in neighbors if all(neighbors[v] - {u} <= neighbors[u] for u in neighbors[v]))
        if (vertex := next(simplicial, None)) is None:
            return None
        parents = neighbors.pop(vertex)
        for parent in parents:
            neighbors[parent].discard(vertex)
        families.append((tuple(sorted({vertex, *parents})), tuple(sorted(parents))))
    return families


def score_graph(score_set, families):
    return sum(score_set(family) - score_set(parents) for family, parents in families)


@functools.cache
def enumerate_families(vertex_count):
    """Map the edges of every chordal graph to its families."""
    return {edges: find_families(vertex_count, edges) for edges in enumerate_chordal_graphs(vertex_count)}


@dataclass
class EnumeratedPosterior:
    graph_probabilities: dict
    edge_probabilities: np.ndarray
    log_evidence: float

    @property
    def map_edges(self):
        return max(self.graph_probabilities, key=self.graph_probabilities.get)

    @property
    def code_probabilities(self):
        return {encode_edges(edges): probability for edges, probability in self.graph_probabilities.items()}


def encode_edges(edges):
    """Return a bit mask that identifies a graph on up to 11 vertices."""
    return sum(1 << int(max(u, v) * (max(u, v) - 1) // 2 + min(u, v)) for u, v in edges)


def enumerate_posterior(
    score_set,
    vertex_count,
    structure="decomposable",
    edge_prior=None,
    max_treewidth=None,
    required=(),
    forbidden=(),
):
    shape = vertex_count, vertex_count
    edge_prior = np.broadcast_to(
        min(0.5, 2 / (vertex_count - 1)) if edge_prior is None else edge_prior, shape
    )
    max_treewidth = vertex_count if max_treewidth is None else max_treewidth
    if structure != "decomposable":
        max_treewidth = min(max_treewidth, 1)
    graphs = {
        edges: families
        for edges, families in enumerate_families(vertex_count).items()
        if max(len(parents) for _, parents in families) <= max_treewidth
        and (structure != "tree" or len(edges) == vertex_count - 1)
        and set(required) <= set(edges)
        and not set(forbidden) & set(edges)
    }
    log_odds = np.log(edge_prior / (1 - edge_prior))
    log_priors = np.array([sum(log_odds[edge] for edge in edges) for edges in graphs])
    scores = log_priors + [score_graph(score_set, families) for families in graphs.values()]
    graph_probabilities = dict(zip(graphs, np.exp(scores - logsumexp(scores)), strict=True))
    upper_triangle = np.zeros(shape)
    for edges, probability in graph_probabilities.items():
        for edge in edges:
            upper_triangle[edge] += probability
    log_evidence = logsumexp(scores) - logsumexp(log_priors)
    return EnumeratedPosterior(graph_probabilities, upper_triangle + upper_triangle.T, log_evidence)


def simulate_factor_table(variable_count, row_count, seed, loading=0.7):
    """Return data with two latent factors. No sparse graph fits them, so the posterior is diffuse."""
    rng = np.random.default_rng(seed)
    loadings = loading * rng.normal(size=(2, variable_count))
    return rng.normal(size=(row_count, 2)) @ loadings + rng.normal(size=(row_count, variable_count))


def discretize_columns(values, level_counts=(2, 3)):
    """Bin each column at its quantiles, cycling through `level_counts`."""
    columns = []
    for column, level_count in zip(values.T, itertools.cycle(level_counts), strict=False):
        thresholds = np.quantile(column, np.linspace(0, 1, level_count + 1)[1:-1])
        columns.append(np.searchsorted(thresholds, column))
    return np.column_stack(columns)


def simulate_graph_table(adjacency, row_count, seed, strength=0.8):
    """Return Gaussian rows whose precision matrix has the pattern of `adjacency`, chordal or not."""
    precision = np.eye(len(adjacency)) - strength * adjacency / np.abs(np.linalg.eigvalsh(adjacency)).max()
    rng = np.random.default_rng(seed)
    return rng.multivariate_normal(np.zeros(len(adjacency)), np.linalg.inv(precision), row_count)


def simulate_cycle_table(variable_count, row_count, seed):
    """Return data from a cycle, which a chordal graph must either break or triangulate."""
    shift = np.roll(np.eye(variable_count), 1, axis=0)
    return simulate_graph_table(shift + shift.T, row_count, seed)


def partition_variables(block_sizes, seed):
    """Return a mask per random block, and the pairs to forbid so that the blocks are independent."""
    labels = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(block_sizes)), block_sizes))
    masks = [labels == label for label in range(len(block_sizes))]
    return masks, np.argwhere(np.triu(labels[:, None] != labels)).tolist()
