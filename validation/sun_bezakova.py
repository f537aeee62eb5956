"""A replication of Sun and Bezáková, "Sampling random chordal graphs by MCMC" (AAAI 2020).

As in the paper, r is the treewidth bound and k the number of simplicial vertices.
"""

import math
from itertools import combinations, product

import networkx as nx
import numpy as np
from scipy.sparse import coo_array

import chordwood as cw
from chordwood.chordal.constraints import ChordalConstraints
from chordwood.chordal.mcmc.validation import get_irreducible_counts
from tests.reference.chi_square import compute_p_value
from tests.reference.chordal import (
    count_communicating_classes,
    count_leaves,
    encode_samples,
    enumerate_support,
    reattach_vertex,
    run_published_chain,
)
from validation.verdict import Verdict, check_distribution, check_negative_control

CHAIN_COUNT = 25
REFERENCE_SAMPLE_COUNT = 1000
MAX_STEPS = 3_000_000
POWER_ITERATIONS = 4000


def print_table(header, rows):
    print()
    for cells in header, ["---"] * len(header), *rows:
        print("| " + " | ".join(map(str, cells)) + " |")


def compute_stationary_distribution(n, r, corrected):
    """Return the stationary distribution of Algorithm 1 by power iteration, and a mask of the trees."""
    codes = np.array(list(enumerate_support(n, r)))
    proposal_probabilities = np.array(
        [math.comb(r, s) / (math.comb(n - 1, s) * (2**r - 1)) for s in range(n)]
    )
    sources, targets, rates = [], [], []
    for vertex, neighbors in product(range(n), range(1, 1 << n)):
        if not neighbors >> vertex & 1 and (degree := neighbors.bit_count()) <= r:
            new_codes = reattach_vertex(codes, vertex, neighbors, n)
            changed = np.flatnonzero(new_codes != codes)
            old_degrees = (
                degree + np.bitwise_count(codes[changed]).astype(int) - np.bitwise_count(new_codes[changed])
            )
            reverse_probabilities = (
                proposal_probabilities[old_degrees] if corrected else np.ones(len(changed))
            )
            sources.append(changed)
            targets.append(np.searchsorted(codes, new_codes[changed]))
            rates.append(np.minimum(proposal_probabilities[degree], reverse_probabilities) / n)
    transitions = coo_array(
        (np.concatenate(rates), (np.concatenate(targets), np.concatenate(sources)))
    ).tocsr()
    holding_probabilities, probabilities = 1 - transitions.sum(axis=0), np.eye(1, len(codes))[0]
    for _ in range(POWER_ITERATIONS):
        probabilities = transitions @ probabilities + holding_probabilities * probabilities
    return probabilities, np.bitwise_count(codes) == n - 1


def compute_distance_from_uniform(probabilities):
    return np.abs(probabilities - 1 / len(probabilities)).sum() / 2


def check_bias():
    rows = []
    for n, r in (5, 1), (4, 2), (5, 2), (5, 3), (6, 2), (6, 3):
        probabilities, is_tree = compute_stationary_distribution(n, r, corrected=False)
        distance = compute_distance_from_uniform(probabilities)
        corrected_distance = compute_distance_from_uniform(compute_stationary_distribution(n, r, True)[0])
        values = distance, corrected_distance, probabilities[is_tree].sum(), is_tree.mean()
        rows.append([n, r, *(f"{value:.3f}" for value in values)])
        claim = "uniform" if r == 1 else "biased, and uniform once corrected"
        result = f"distance {distance:.2g} as published, {corrected_distance:.1g} corrected"
        passed = corrected_distance < 1e-9 and (distance > 0.1) == (r > 1)
        yield Verdict(f"Algorithm 1, n = {n}, r = {r}, is {claim}", result, passed)
    header = ["Distance, published", "Distance, corrected", "P(tree), published", "P(tree), uniform"]
    print_table(["n", "r", *header], rows)
    sample_count = 50_000
    for n, r in (5, 2), (6, 2), (6, 3):
        support = enumerate_support(n, r)
        codes = run_published_chain(n, r, sample_count, 150, np.random.default_rng(0))
        description = f"Algorithm 1 as published, n = {n}, r = {r},"
        yield check_negative_control(description, compute_p_value(codes, support), sample_count)
        codes = encode_samples(cw.ChordalGraphs(n, max_treewidth=r).mcmc(sample_count, thin=150, rng=0))
        description = f"move simplicial, n = {n}, r = {r}"
        yield check_distribution(description, compute_p_value(codes, support), sample_count)


def check_irreducibility():
    class_counts = {
        (n, r, connected, k): count_communicating_classes(
            n, max_treewidth=r, connected=connected, simplicial_count=k
        )
        for n in range(4, 8)
        for r, connected, k in product(range(1, n), [True, False], [None, *range(2, n + 1)])
    }
    rows = [
        [n, r, *(class_counts.get((n, r, True, k)) or "" for k in [None, *range(2, 7)])]
        for r, n in product([1, 2], range(4, 8))
    ]
    print_table(["n", "r", "Any k", *(f"k = {k}" for k in range(2, 7))], rows)
    for description, counts in {
        "the simplicial move is irreducible": [count for (*_, k), count in class_counts.items() if k is None],
        "Lemma 1, for trees": [class_counts[n, 1, True, k] for n in range(5, 8) for k in range(3, n - 1)],
    }.items():
        result = f"at most {max(counts)} class in {len(counts)} cases"
        yield Verdict(f"{description}, n ≤ 7", result, set(counts) == {1})
    mismatches = [
        (k in get_irreducible_counts(ChordalConstraints(n, r + 1, connected))) != (class_count == 1)
        for (n, r, connected, k), class_count in class_counts.items()
        if k and class_count
    ]
    description = "keep_simplicial_count is rejected exactly where the chain is reducible, n ≤ 7"
    yield Verdict(
        description, f"{sum(mismatches)} exceptions in {len(mismatches)} cases", not any(mismatches)
    )
    move_count = sum(count_preserving_moves(create_diamond_graph(k)) for k in (3, 4))
    description = "Lemma 1 fails for r ≥ 2: k diamonds sharing a vertex are absorbing, k = 3 and 4"
    yield Verdict(description, f"{move_count} moves", move_count == 0)


def create_diamond_graph(diamond_count):
    """Return copies of K4 minus an edge that share vertex 0, which has degree 2 in each."""
    offsets = range(1, 3 * diamond_count, 3)
    return nx.Graph([*[(0, v), (0, v + 1), (v, v + 1), (v, v + 2), (v + 1, v + 2)] for v in offsets])


def list_simplicial_vertices(graph):
    return [v for v in graph if all(graph.has_edge(*pair) for pair in combinations(graph[v], 2))]


def count_preserving_moves(graph):
    """Count the moves to another graph with the same number of simplicial vertices, at any treewidth."""
    simplicial_vertices, move_count = list_simplicial_vertices(graph), 0
    for vertex in simplicial_vertices:
        subgraph = graph.subgraph(set(graph) - {vertex})
        for clique in nx.enumerate_all_cliques(subgraph):
            new_graph = nx.Graph([*subgraph.edges, *((vertex, neighbor) for neighbor in clique)])
            preserves_count = len(list_simplicial_vertices(new_graph)) == len(simplicial_vertices)
            move_count += preserves_count and set(clique) != set(graph[vertex])
    return move_count


def measure_decorrelation_time(distribution, exact_samples, **options):
    """Return the steps until half the chains share no more edges with their start than 99% of exact samples.

    Until then the total variation distance from stationarity is at least 0.49, averaged over the starts,
    so up to sampling error this is a lower bound on the mixing time.
    """
    n = distribution.n
    edge_keys = [graph.edges @ [n, 1] for graph in exact_samples]
    start_masks = [np.bincount(keys, minlength=n * n) for keys in edge_keys[:CHAIN_COUNT]]
    edge_counts = [len(keys) for keys in edge_keys[CHAIN_COUNT:]]
    sample_indices = np.repeat(np.arange(len(edge_counts)), edge_counts)
    reference_keys = np.concatenate(edge_keys[CHAIN_COUNT:])
    thresholds = [
        np.quantile(np.bincount(sample_indices, mask[reference_keys]), 0.99, method="higher")
        for mask in start_masks
    ]
    states, step_count, rng = exact_samples[:CHAIN_COUNT], 0, np.random.default_rng(0)
    while step_count < MAX_STEPS:
        thin = max(n, step_count // 4)
        states = [distribution.mcmc(1, thin=thin, start=state, rng=rng, **options)[0] for state in states]
        step_count += thin
        overlaps = [mask[state.edges @ [n, 1]].sum() for mask, state in zip(start_masks, states, strict=True)]
        if np.mean(np.less_equal(overlaps, thresholds)) >= 0.5:
            return step_count
    return math.inf


def sample_trees(n, leaf_count):
    """Sample uniformly by rejection or, since trees with three leaves are rare, from Prüfer sequences."""
    rng = np.random.default_rng(0)
    if leaf_count == 3:
        internal_vertices = [rng.permutation(n)[: n - 3] for _ in range(REFERENCE_SAMPLE_COUNT)]
        trees = [
            nx.from_prufer_sequence(rng.permutation([*row, row[0]]).tolist()) for row in internal_vertices
        ]
        return [cw.Graph(sorted(map(sorted, tree.edges)), vertices=n) for tree in trees]
    samples = cw.ChordalGraphs(n, max_treewidth=1).sample(15 * REFERENCE_SAMPLE_COUNT, rng=rng)
    indices = np.flatnonzero(count_leaves(samples) == leaf_count)
    return [samples[index] for index in indices[:REFERENCE_SAMPLE_COUNT]]


def format_steps(step_count):
    return f"over {MAX_STEPS:,}" if step_count == math.inf else f"{float(f'{step_count:.2g}'):,.0f}"


def check_tree_mixing():
    rows = []
    for name, cases in {
        "k = 3": [(n, 3) for n in (12, 24, 48)],
        "k = n/e": [(n, round(n / math.e)) for n in (16, 32, 64, 128, 256)],
    }.items():
        ratios = []
        for n, k in cases:
            distribution = cw.ChordalGraphs(n, max_treewidth=1)
            step_count = measure_decorrelation_time(
                distribution, sample_trees(n, k), keep_simplicial_count=True
            )
            ratios.append(step_count / (k * n * math.log(n)))
            rows.append([n, k, format_steps(step_count), f"{ratios[-1]:,.1f}"])
        result = f"steps / (kn ln n) increases from {ratios[0]:.1f} to {ratios[-1]:,.1f}"
        yield Verdict(f"mixing time exceeds Lemma 2's kn log n at {name}", result, ratios[-1] > 2 * ratios[0])
    print_table(["n", "Leaves k", "Steps", "Steps / (kn ln n)"], rows)


def check_general_mixing():
    rows, max_small_graph_steps = [], 0
    for treewidth, move in product([1, 2, 3, 5, None], ["simplicial", "edge"]):
        if (treewidth, move) == (1, "edge"):
            continue
        step_counts = []
        for n in 10, 20, 40, 80:
            distribution = cw.ChordalGraphs(n, max_treewidth=treewidth)
            samples = list(distribution.sample(REFERENCE_SAMPLE_COUNT, rng=0))
            timed_out = math.inf in step_counts
            step_counts.append(
                math.inf if timed_out else measure_decorrelation_time(distribution, samples, move=move)
            )
        rows.append([treewidth or "Unbounded", f"`{move}`", *map(format_steps, step_counts)])
        max_small_graph_steps = max(max_small_graph_steps, step_counts[0])
    print_table(["Treewidth", "Move", "n = 10", "n = 20", "n = 40", "n = 80"], rows)
    result = f"within {format_steps(max_small_graph_steps)} steps"
    yield Verdict("every chain decorrelates from its start, n = 10", result, max_small_graph_steps < math.inf)


def run_checks():
    for run_checks in check_bias, check_irreducibility, check_tree_mixing, check_general_mixing:
        yield from run_checks()
