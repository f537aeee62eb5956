"""Counts, partition functions and edge probabilities of one block group, exact where possible."""

import numpy as np

from chordwood.core.estimate import Estimate
from chordwood.core.workers import Workers
from chordwood.graph.graph import Graph
from chordwood.graph.topology import is_complete
from chordwood.spanning.blockwise import BlockGroup, group_forest_blocks
from chordwood.spanning.forests.frontier.decision_diagram import find_diagram, require_diagram
from chordwood.spanning.forests.frontier.sampler import count_paths, run_backward_pass, run_forward_pass
from chordwood.spanning.forests.monte_carlo import estimate_edge_probabilities, estimate_log_partition
from chordwood.spanning.reduction import has_equal_weights


def get_block_groups(graph: Graph) -> list[BlockGroup]:
    """Return the cached block groups of a reduced graph."""
    return graph.get_cached_value(group_forest_blocks) if graph.edge_count else []


def has_exact_edge_probabilities(graph: Graph) -> bool:
    """Return whether every block of a reduced graph has a decision diagram, whatever its weights."""
    return all(find_diagram(group.graph.topology) is not None for group in get_block_groups(graph))


def count_forests(graph: Graph) -> int:
    if graph.topology.get_cached_value(is_complete):
        return count_complete_forests(graph.vertex_count)
    hint = "log_partition of the unweighted graph estimates the logarithm of the count"
    return count_paths(require_diagram(graph.topology, hint))


def count_complete_forests(n: int) -> int:
    """Evaluate Takács's (1990) sum over j of (-1)^j (2j + 1) (n + 1)^(n - 2j - 1) n! / (2^j j! (n - 2j)!)."""
    total, matching_count = 0, 1
    for j in range(n // 2 + 1):
        total = total * (n + 1) ** 2 + (-1) ** j * (2 * j + 1) * matching_count
        matching_count = matching_count * (n - 2 * j) * (n - 2 * j - 1) // (2 * j + 2)
    return total * (n + 1) ** (n % 2) // (n + 1)


def _solve_complete_graph(graph: Graph) -> tuple[float, float] | None:
    """Return the log-partition function and the edge probability of a complete graph with equal weights.

    The recurrence is on the size of one vertex's tree, and counts those trees by Cayley's formula.
    """
    if not (graph.topology.get_cached_value(is_complete) and has_equal_weights(graph)):
        return None
    n, log_weight = graph.vertex_count, float(graph.log_weights[0])
    tree_sizes = np.arange(1, n + 1)
    log_factorials = np.concatenate([[0.0], np.cumsum(np.log(tree_sizes))])
    # Exponential generating functions: the weight of trees over (k - 1)!, and of forests over n!.
    log_trees = (tree_sizes - 2) * np.log(tree_sizes) + (tree_sizes - 1) * log_weight - log_factorials[:-1]
    log_forests, mean_edges = np.zeros((2, n + 1))
    for k in range(1, n + 1):
        log_terms = log_trees[:k] + log_forests[k - 1 :: -1]
        terms = np.exp(log_terms - log_terms.max())
        log_forests[k] = log_terms.max() + np.log(terms.sum() / k)
        mean_edges[k] = (terms * (tree_sizes[:k] - 1 + mean_edges[k - 1 :: -1])).sum() / terms.sum()
    return log_forests[n] + log_factorials[n], mean_edges[n] / (n * (n - 1) / 2)


def compute_log_partition(
    graph: Graph, sweep_count: int, generator: np.random.Generator, progress: bool
) -> Estimate:
    if solution := graph.get_cached_value(_solve_complete_graph):
        return Estimate.exact(solution[0])
    if find_diagram(graph.topology) is not None:
        return Estimate.exact(graph.get_cached_value(run_backward_pass).log_partition)
    return estimate_log_partition(graph, sweep_count, generator, progress)


def compute_edge_probabilities(
    graph: Graph, sweep_count: int, generator: np.random.Generator, workers: Workers, progress: bool
) -> Estimate:
    if solution := graph.get_cached_value(_solve_complete_graph):
        return Estimate.exact(np.full(graph.edge_count, solution[1]))
    if find_diagram(graph.topology) is not None:
        return Estimate.exact(graph.get_cached_value(run_forward_pass))
    return estimate_edge_probabilities(graph, sweep_count, generator, workers, progress)
