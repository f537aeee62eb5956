"""Reference implementations for chordal graphs, and statistics that compare samples with them.

The code of a graph is an integer with one bit per vertex pair, in lexicographic order.
"""

import functools
from collections import Counter
from itertools import combinations, pairwise
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import chordwood as cw
from chordwood.chordal.constraints import ChordalConstraints
from chordwood.chordal.recursive.sampler import RecursiveSampler
from chordwood.chordal.recursive.strata import build_stratum
from chordwood.chordal.samples import ChordalSamples, select_row_layout
from chordwood.chordal.split_graphs import SplitSampler
from chordwood.core.batch import run_batch
from chordwood.core.samples import Provenance
from chordwood.core.streams import make_key


class GraphTable(NamedTuple):
    """One entry per chordal graph."""

    code: np.ndarray
    edge_count: np.ndarray
    treewidth: np.ndarray
    connected: np.ndarray
    simplicial_count: np.ndarray


def build_pair_masks(vertex_count):
    masks = np.zeros((vertex_count, vertex_count), np.int64)
    masks[np.triu_indices(vertex_count, 1)] = 1 << np.arange(comb(vertex_count, 2))
    return masks + masks.T


@functools.cache
def build_clique_codes(vertex_count):
    """Return the code of the clique on each vertex set, indexed by its bit mask."""
    masks, pairs = build_pair_masks(vertex_count), list(combinations(range(vertex_count), 2))
    subsets = range(1 << vertex_count)
    return np.array(
        [sum(masks[u, v] for u, v in pairs if subset >> u & subset >> v & 1) for subset in subsets]
    )


def get_neighbor_sets(codes, vertex, vertex_count):
    masks = build_pair_masks(vertex_count)
    return sum((codes & masks[neighbor, vertex] != 0) << neighbor for neighbor in range(vertex_count))


def is_clique(codes, vertex_sets, vertex_count):
    clique_codes = build_clique_codes(vertex_count)[vertex_sets]
    return codes & clique_codes == clique_codes


@functools.cache
def build_graph_table(vertex_count):
    """Test all 2^C(n,2) graphs: a graph is chordal if deleting simplicial vertices empties it."""
    codes = np.arange(1 << comb(vertex_count, 2))
    neighbor_sets = [get_neighbor_sets(codes, vertex, vertex_count) for vertex in range(vertex_count)]
    remaining_vertices = np.full_like(codes, (1 << vertex_count) - 1)
    treewidths, component_counts = np.zeros_like(codes), np.zeros_like(codes)
    for vertex in list(range(vertex_count)) * vertex_count:
        neighbors = neighbor_sets[vertex] & remaining_vertices
        is_eliminated = (remaining_vertices >> vertex & 1 == 1) & is_clique(codes, neighbors, vertex_count)
        treewidths = np.maximum(treewidths, is_eliminated * np.bitwise_count(neighbors))
        component_counts += is_eliminated & (neighbors == 0)
        remaining_vertices ^= is_eliminated << vertex
    simplicial_counts = sum(is_clique(codes, neighbors, vertex_count) for neighbors in neighbor_sets)
    columns = codes, np.bitwise_count(codes).astype(int), treewidths, component_counts == 1, simplicial_counts
    return GraphTable(*(column[remaining_vertices == 0] for column in columns))


def decode_edges(code, vertex_count):
    return tuple(pair for bit, pair in enumerate(combinations(range(vertex_count), 2)) if code >> bit & 1)


def decode_graph(code, vertex_count):
    return cw.Graph(list(decode_edges(code, vertex_count)), vertices=vertex_count)


@functools.cache
def enumerate_chordal_graphs(vertex_count):
    """Return every chordal graph, connected or not, as a sorted tuple of edges (u, v) with u < v."""
    return tuple(decode_edges(code, vertex_count) for code in build_graph_table(vertex_count).code.tolist())


def enumerate_support(
    n, max_treewidth=None, connected=True, edges=None, edge_weight=1.0, simplicial_count=None
):
    """Return the weight of each graph of `ChordalGraphs(n, ...)`, keyed by its code."""
    table = build_graph_table(n)
    selected = table.connected | (not connected)
    selected &= table.treewidth <= (n if max_treewidth is None else max_treewidth)
    selected &= (edges is None) | (table.edge_count == edges)
    selected &= (simplicial_count is None) | (table.simplicial_count == simplicial_count)
    weights = float(edge_weight) ** table.edge_count[selected]
    return dict(zip(table.code[selected].tolist(), weights, strict=True))


def compute_edge_marginals(n, **options):
    """Return the probability of each pair in `Graph.complete(n).edges`, without assuming symmetry."""
    support, masks = enumerate_support(n, **options), build_pair_masks(n)
    has_edge = np.array(list(support))[:, None] & masks[*cw.Graph.complete(n).edges.T] != 0
    weights = np.array(list(support.values()))
    return weights @ has_edge / weights.sum()


def encode_samples(samples):
    masks = build_pair_masks(len(samples.vertices))[*samples.edge_list().T]
    prefix_sums = np.concatenate([[0], np.cumsum(masks)])
    return np.diff(prefix_sums[np.cumsum(samples.edge_counts)], prepend=0)


def count_by_recurrence(n, max_treewidth=None, connected=True, edge_weight=1):
    """Evaluate recurrence (1) of docs/chordal-method.md on Python integers, with counts for coefficients."""
    clique_size = n if max_treewidth is None else min(n, max_treewidth + 1)
    component = [[0] * (n + 1) for _ in range(clique_size + 1)]
    logarithm = [[0] * (n + 1) for _ in range(clique_size + 1)]
    extension = [[1] + [0] * n for _ in range(clique_size + 1)]
    for m in range(1, n + 1):
        separator_sizes = range(min(clique_size, n - m) + 1)
        for s in separator_sizes:
            component[s][m] = sum(
                (-1) ** (q - 1) * edge_weight ** (s * q + comb(q, 2)) * comb(m, q) * extension[s + q][m - q]
                for q in range(1, min(m, clique_size - s) + 1)
            ) - sum(comb(m, k) * component[s][k] * extension[s][m - k] for k in range(1, m))
        for s in separator_sizes:
            logarithm[s][m] = sum(comb(s, j) * component[j][m] for j in range(s + 1))
            extension[s][m] = sum(
                comb(m - 1, k - 1) * logarithm[s][k] * extension[s][m - k] for k in range(1, m + 1)
            )
    return component[0][n] if connected else extension[0][n]


def compute_degrees(samples):
    """Return a `(size, n)` array."""
    vertex_count = len(samples.vertices)
    sample_indices = np.repeat(np.arange(len(samples)), samples.edge_counts)
    flat_indices = samples.edge_list() + vertex_count * sample_indices[:, None]
    return np.bincount(flat_indices.ravel(), minlength=vertex_count * len(samples)).reshape(-1, vertex_count)


def count_leaves(samples):
    return (compute_degrees(samples) == 1).sum(axis=1)


def compute_z_score(samples, values, expected):
    mean = samples.mean(values)
    return (mean.value - expected) / mean.stderr


def count_split_partitions(vertex_count):
    """Return each split graph's number of partitions into a clique and an independent set."""
    masks, partition_counts = build_pair_masks(vertex_count), Counter()
    for clique_size in range(vertex_count + 1):
        for clique in combinations(range(vertex_count), clique_size):
            codes = [sum(masks[pair] for pair in combinations(clique, 2))]
            for mask in (masks[u, v] for u in clique for v in range(vertex_count) if v not in clique):
                codes += [code + mask for code in codes]
            partition_counts.update(map(int, codes))
    return partition_counts


def enumerate_split_support(vertex_count, connected):
    support = enumerate_support(vertex_count, connected=connected)
    return dict.fromkeys(count_split_partitions(vertex_count).keys() & support.keys(), 1)


def reattach_vertex(codes, vertex, neighbors, vertex_count):
    """Apply one step of Algorithm 1 of Sun and Bezáková (2020), with these proposed `neighbors`."""
    clique_codes = build_clique_codes(vertex_count)
    new_edges = clique_codes[neighbors | 1 << vertex] ^ clique_codes[neighbors]
    proposed_codes = codes & ~build_pair_masks(vertex_count).sum(axis=1)[vertex] | new_edges
    is_simplicial = is_clique(codes, get_neighbor_sets(codes, vertex, vertex_count), vertex_count)
    return np.where(is_simplicial & is_clique(codes, neighbors, vertex_count), proposed_codes, codes)


def run_published_chain(vertex_count, treewidth, chain_count, step_count, rng):
    """Return the final states of the uncorrected Algorithm 1, each started from a uniform graph."""
    codes, vertices = (
        rng.choice(list(enumerate_support(vertex_count, treewidth)), chain_count),
        range(vertex_count),
    )
    proposals = np.array(
        [[u, *subset] for u in vertices for subset in combinations(set(vertices) - {u}, treewidth)]
    )
    for _ in range(step_count):
        proposal = proposals[rng.integers(len(proposals), size=chain_count)]
        subset = rng.integers(1, 1 << treewidth, chain_count)
        neighbors = sum((subset >> index & 1) << proposal[:, 1 + index] for index in range(treewidth))
        codes = reattach_vertex(codes, proposal[:, 0], neighbors, vertex_count)
    return codes


def count_communicating_classes(vertex_count, **options):
    """Count the classes of the simplicial move within `enumerate_support(vertex_count, **options)`."""
    codes, incidences = np.array(list(enumerate_support(vertex_count, **options)), np.int64), []
    for vertex in range(vertex_count):
        indices = np.flatnonzero(
            is_clique(codes, get_neighbor_sets(codes, vertex, vertex_count), vertex_count)
        )
        detached_codes = codes[indices] & ~build_pair_masks(vertex_count)[vertex].sum()
        incidences.append([indices, detached_codes * vertex_count + vertex])
    # Two graphs are one move apart if detaching the same simplicial vertex makes them equal.
    graph_nodes, detached_keys = np.concatenate(incidences, axis=1)
    if not len(graph_nodes):
        return 0
    detached_nodes = len(codes) + np.unique(detached_keys, return_inverse=True)[1]
    shape = (detached_nodes.max() + 1,) * 2
    return connected_components(coo_array((np.ones(len(graph_nodes)), (graph_nodes, detached_nodes)), shape))[
        0
    ]


def create_stratified_distribution(n, boundaries, edge_weights, *, edges, connected=True):
    """Return a distribution with these strata, which tuning would select only at large n."""
    distribution = cw.ChordalGraphs(n, edges=edges, connected=connected)
    constraints = distribution._constraints
    intervals = zip(pairwise([0, *boundaries, constraints.max_clique_size]), edge_weights, strict=True)
    strata = [build_stratum(constraints, low + 1, high, weight) for (low, high), weight in intervals]
    distribution._recursive_sampler = RecursiveSampler(constraints, strata)
    return distribution


def sample_split_graphs(vertex_count, connected, sample_count, seed):
    """Run the split sampler at an enumerable size, which the public API rejects."""
    sampler = SplitSampler(vertex_count, connected)
    buffer = run_batch(sampler, sample_count, make_key(seed)).buffer
    layout = select_row_layout(ChordalConstraints(vertex_count, vertex_count, False))
    return ChordalSamples(layout, buffer, Provenance(sampler.method, sampler.guarantee))
