"""Counting, sampling and recognition of chordal graphs."""

import math
from functools import partial

import networkx as nx
import numpy as np

import chordwood as cw
from benchmarks.harness import Row, measure_peak_bytes, time_best_call, time_call
from tests.reference.chordal import count_by_recurrence

TREE_BASELINE = "`networkx.random_labeled_tree`"


def time_tree_baseline(n):
    return time_best_call(lambda: nx.random_labeled_tree(n), budget_seconds=0.5, repeats=30)


def measure_counting():
    seconds = time_best_call(lambda: cw.ChordalGraphs(30).count())
    yield Row("Count, n = 30", seconds, time_best_call(lambda: count_by_recurrence(30)), "Pure Python", 1)
    for label, distribution in {
        "n = 300": cw.ChordalGraphs(300),
        "n = 1,000, treewidth 3": cw.ChordalGraphs(1000, max_treewidth=3),
        "n = 50, by edges": cw.ChordalGraphs(50, edges=200),
    }.items():
        yield Row(f"Count, {label}", time_call(partial(distribution.count, workers=1)), note="Large input")
    for label, distribution in {
        "n = 100,000, treewidth 5": cw.ChordalGraphs(100_000, max_treewidth=5),
        "n = 200, 500 edges": cw.ChordalGraphs(200, edges=500),
    }.items():
        cw.ChordalGraphs(1500, max_treewidth=2).sample()
        seconds = time_call(partial(distribution.log_partition, rng=0))
        yield Row(f"`log_partition`, {label}", seconds, note="Large input; includes setup")


def sample_individually(distribution, call_count, rng):
    return [distribution.sample(rng=rng, workers=1)[0] for _ in range(call_count)]


def measure_single_samples():
    for n, treewidth, weight in (100, 5, 1), (1000, 2, 1), (1000, 5, 0.4), (10_000, 5, 1):
        distribution, call_count = (
            cw.ChordalGraphs(n, max_treewidth=treewidth, edge_weight=weight),
            200_000 // n,
        )
        seconds = time_best_call(
            partial(sample_individually, distribution, call_count, np.random.default_rng(0))
        )
        label = f"One sample, n = {n:,}, treewidth {treewidth}" + f", edge weight {weight}" * (weight != 1)
        note = "One call each, as a `Graph`"
        yield Row(label, seconds / call_count, time_tree_baseline(n), TREE_BASELINE, 1, note=note)


def measure_setup():
    seconds = time_best_call(lambda: cw.ChordalGraphs(10_000, max_treewidth=5).sample(rng=0, workers=1))
    baseline_seconds = 100 * time_tree_baseline(10_000)
    yield Row("Setup, n = 10,000, treewidth 5", seconds, baseline_seconds, f"100 × {TREE_BASELINE}", 1)
    peak_bytes = measure_peak_bytes(
        "import chordwood as cw; cw.ChordalGraphs(10_000, max_treewidth=5).sample()"
    )
    yield Row("Peak memory of that setup, with imports", peak_bytes, 500e6, "Limit", 1, "B")


def measure_large_inputs():
    for n, options in [
        (100_000, {"max_treewidth": 5}),
        (400, {"max_treewidth": 150}),
        (400, {}),
        (2000, {"max_treewidth": 20}),
        (200, {"edges": 500}),
        (200, {"edges": 10_000}),
        (5000, {"max_treewidth": 10, "edges": 15_000}),
        (10_000, {}),
    ]:
        distribution = cw.ChordalGraphs(n, **options)
        setup_seconds = time_call(partial(distribution.sample, rng=0, workers=1))
        sample_seconds = time_call(partial(distribution.sample, 10, rng=1, workers=1)) / 10
        label = ", ".join([f"n = {n:,}", *(f"`{name}={value}`" for name, value in options.items())])
        note = f"Large input; then {1000 * sample_seconds:.3g} ms each"
        yield Row(f"First sample, {label}", setup_seconds, note=note)


def measure_recognition():
    graph = cw.ChordalGraphs(1000, max_treewidth=5).sample(rng=0)[0].to_networkx()
    seconds = time_best_call(lambda: cw.is_chordal(graph))
    baseline_seconds, note = time_best_call(lambda: nx.is_chordal(graph)), "From a NetworkX graph"
    yield Row("`is_chordal`, n = 1,000", seconds, baseline_seconds, "`networkx.is_chordal`", 100, note=note)
    for function in cw.is_chordal, cw.clique_tree:
        baseline_seconds, seconds = (time_per_edge(function, n) for n in (100_000, 1_000_000))
        label, note = f"`{function.__name__}` per edge, n = 1,000,000", "Quadratic would be 0.1×"
        yield Row(label, seconds, baseline_seconds, "The same at n = 100,000", 1 / math.sqrt(10), note=note)


def time_per_edge(function, n):
    """Time `function` on a 3-tree whose labels are shuffled, so that memory access is random."""
    rng, triangles, endpoints = np.random.default_rng(0), [(0, 1, 2)], [(0, 1), (0, 2), (1, 2)]
    variates, replaced_indices = rng.random(n - 3), rng.integers(3, size=n - 3)
    for vertex, variate, index in zip(range(3, n), variates, replaced_indices, strict=True):
        triangle = triangles[int(variate * len(triangles))]
        endpoints += [(vertex, neighbor) for neighbor in triangle]
        triangles.append((*triangle[:index], *triangle[index + 1 :], vertex))
    edges = rng.permutation(n)[np.array(endpoints)]
    return time_best_call(lambda: function(cw.Graph(edges, vertices=n))) / len(edges)


def measure_chains():
    distribution = cw.ChordalGraphs(1000, max_treewidth=3)
    for move in "simplicial", "edge":
        seconds = time_best_call(partial(distribution.mcmc, 1, move=move, thin=10**6, rng=0))
        yield Row(f"One step of `{move}`, n = 1,000, treewidth 3", seconds / 10**6)


def measure_threads():
    for label, distribution, sample_count in [
        ("`recursive`, n = 1,000, treewidth 5", cw.ChordalGraphs(1000, max_treewidth=5), 4000),
        ("`recursive`, n = 100, 300 edges", cw.ChordalGraphs(100, edges=300), 600),
        ("`split`, n = 500", cw.ChordalGraphs(500), 12_000),
    ]:
        serial_seconds, parallel_seconds = (
            time_best_call(
                partial(distribution.sample, sample_count, rng=0, workers=workers), budget_seconds=2
            )
            for workers in (1, 2)
        )
        yield Row(f"Two threads, {label}", parallel_seconds, serial_seconds, "One thread", 1.7)


def run_benchmarks():
    yield from measure_counting()
    yield from measure_single_samples()
    yield from measure_setup()
    yield from measure_large_inputs()
    yield from measure_recognition()
    yield from measure_chains()
    yield from measure_threads()
