"""Spanning trees against Boost.Graph and NetworkX. Chordwood's times include setup, and Boost's do not."""

import statistics
from functools import partial

import networkx
import numpy as np

import chordwood as cw
from benchmarks.boost import time_boost_tree
from benchmarks.graphs import copy_without_cache, generate_tree_graphs
from benchmarks.harness import Row, measure_peak_bytes, time_best_call


def sample_trees(graph, sample_count):
    return cw.SpanningTrees(copy_without_cache(graph)).sample(sample_count, rng=0, workers=1)


def measure_batches():
    """Each batch has as many trees as Boost samples in about a second, and at least 10."""
    for name, graph in generate_tree_graphs():
        boost_seconds = time_boost_tree(graph)
        sample_count = max(10, round(1 / boost_seconds))
        seconds = time_best_call(partial(sample_trees, graph, sample_count)) / sample_count
        yield Row(f"One tree of {name}, in a batch of {sample_count:,}", seconds, boost_seconds, "Boost", 3)


def measure_reweighting_loop():
    weight_matrix = np.random.default_rng(0).lognormal(size=(200, 435))
    graph, generator = cw.Graph.complete(30), np.random.default_rng(0)
    edges = graph.edges.tolist()

    def run_chordwood():
        for weights in weight_matrix:
            cw.SpanningTrees(graph.with_weights(weights)).sample(rng=generator).parents()

    def run_networkx():
        for weights in weight_matrix:
            reference_graph = networkx.Graph()
            reference_graph.add_weighted_edges_from(
                (*edge, weight) for edge, weight in zip(edges, weights.tolist(), strict=True)
            )
            networkx.maximum_spanning_tree(reference_graph)

    times = (time_best_call(run_loop) / len(weight_matrix) for run_loop in (run_chordwood, run_networkx))
    return Row("New weights and one tree of K30, in a loop", *times, "NetworkX's maximum spanning tree", 10)


def run_benchmarks():
    batch_rows = []
    for row in measure_batches():
        batch_rows.append(row)
        yield row
    mean_seconds = statistics.geometric_mean(row.value for row in batch_rows)
    mean_boost_seconds = statistics.geometric_mean(row.reference for row in batch_rows)
    yield Row("The geometric mean of these", mean_seconds, mean_boost_seconds, "Boost", 10)
    yield measure_reweighting_loop()
    code = "import chordwood as cw; cw.SpanningTrees(cw.Graph.grid(300, 300)).edge_probabilities()"
    exec(code.replace("300", "3"))
    seconds = time_best_call(lambda: exec(code), budget_seconds=0)
    description = "Exact edge probabilities of a 300×300 lattice"
    yield Row(description, measure_peak_bytes(code), 2e9, "the limit", 1, "B", f"{seconds:.2f} s")
