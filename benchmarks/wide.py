"""Every call on graphs, trees and forests at two input sizes, and each sampler on two threads.

The baseline of a call is ten times its own time on an input one tenth as large. A ratio of 0.5 or more means
at most 20 times the time for 10 times the input. Elimination is superlinear, and has no such target.
"""

from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter, methodcaller
from typing import NamedTuple

import networkx
import numpy as np
import pandas

import chordwood as cw
from benchmarks.graphs import copy_without_cache, randomize_weights
from benchmarks.harness import Row, find_data_file, measure_added_peak, time_best_call, time_call


class Workload(NamedTuple):
    description: str
    create_input: Callable
    function: Callable
    small_size: int
    is_linear: bool = True


@cache
def create_networkx_graph(vertex_count):
    """Return a scale-free graph with string labels and log-normal weights."""
    edges = networkx.powerlaw_cluster_graph(vertex_count, 3, 0.3, seed=0).edges
    weights = np.random.default_rng(0).lognormal(size=len(edges))
    return networkx.Graph(
        (f"v{u}", f"v{v}", {"weight": weight}) for (u, v), weight in zip(edges, weights, strict=True)
    )


def create_scale_free(vertex_count):
    return cw.as_graph(create_networkx_graph(vertex_count))


def create_lattice(vertex_count):
    return cw.Graph.grid(*[round(vertex_count**0.5)] * 2)


def create_strip(vertex_count):
    return randomize_weights(cw.Graph.grid(4, vertex_count // 4), 3)


def create_clique_ring(vertex_count):
    return cw.as_graph(networkx.ring_of_cliques(vertex_count // 8, 8))


def create_samples(sample_count):
    return cw.SpanningForests(cw.Graph.grid(10, 10, weight=0.5)).sample(sample_count, rng=0)


def bind_method(distribution_class, name, *args, **options):
    """Return a function that calls a distribution's method on an uncached copy of its argument."""
    return lambda graph: getattr(distribution_class(copy_without_cache(graph)), name)(*args, **options)


bind_trees, bind_forests = partial(bind_method, cw.SpanningTrees), partial(bind_method, cw.SpanningForests)
sample_trees = partial(bind_trees, "sample", rng=0, workers=1)
sample_forests = partial(bind_forests, "sample", rng=0, workers=1)

WORKLOADS = [
    Workload("`Graph` from named pairs", lambda n: list(create_networkx_graph(n).edges), cw.Graph, 10_000),
    Workload("`Graph` from an array", lambda n: np.array(create_lattice(n).edges), cw.Graph, 100_000),
    Workload("`Graph.grid`", int, create_lattice, 100_000),
    Workload("`Graph.complete`", lambda m: round((2 * m) ** 0.5), cw.Graph.complete, 200_000),
    Workload("`as_graph` of NetworkX", create_networkx_graph, cw.as_graph, 10_000),
    Workload("`as_graph` of SciPy", lambda n: create_scale_free(n).to_scipy(), cw.as_graph, 10_000),
    Workload(
        "`as_graph` of pandas",
        lambda n: networkx.to_pandas_edgelist(create_networkx_graph(n)),
        cw.as_graph,
        10_000,
    ),
    Workload("`to_networkx`", create_scale_free, cw.Graph.to_networkx, 10_000),
    Workload("`to_scipy`", create_scale_free, cw.Graph.to_scipy, 10_000),
    Workload("`with_weights`", create_lattice, lambda graph: graph.with_weights(graph.weights), 100_000),
    Workload("10 trees of a scale-free graph", create_scale_free, sample_trees(10), 10_000),
    Workload("10 trees of a strip", create_strip, sample_trees(10), 10_000),
    Workload(
        "A tree of a lattice, log-weights N(0, 30²)",
        lambda n: randomize_weights(create_lattice(n), sigma=30),
        sample_trees(1),
        10_000,
        False,
    ),
    Workload("A forest of a scale-free graph", create_scale_free, sample_forests(1), 3000),
    Workload("A forest of a ring of cliques", create_clique_ring, sample_forests(1), 2000),
    Workload("100 forests of a strip", create_strip, sample_forests(100), 10_000),
    Workload("`mcmc`, 20 trees of a lattice", create_lattice, bind_trees("mcmc", 20, rng=0), 3000, False),
    Workload("`mcmc`, 20 forests of a lattice", create_lattice, bind_forests("mcmc", 20, rng=0), 3000),
    Workload("Trees: `count` of a lattice", create_lattice, bind_trees("count", workers=1), 1000, False),
    Workload(
        "Trees: `log_partition` of a lattice", create_lattice, bind_trees("log_partition"), 10_000, False
    ),
    Workload(
        "Trees: `edge_probabilities`, scale-free",
        create_scale_free,
        bind_trees("edge_probabilities"),
        1000,
        False,
    ),
    Workload("Forests: `count` of a strip", create_strip, bind_forests("count"), 1000, False),
    Workload(
        "Forests: `edge_probabilities` of a strip", create_strip, bind_forests("edge_probabilities"), 10_000
    ),
    Workload(
        "Forests: `log_partition`, estimated",
        create_lattice,
        lambda graph: cw.SpanningForests(graph).log_partition(sweeps=1),
        900,
    ),
    Workload(
        "Forests: `edge_probabilities`, estimated",
        create_lattice,
        lambda graph: cw.SpanningForests(graph).edge_probabilities(sweeps=1),
        900,
    ),
    Workload("`edge_counts`", create_samples, attrgetter("edge_counts"), 20_000),
    Workload("`components`", create_samples, methodcaller("components"), 20_000),
    Workload("`parents`", create_samples, methodcaller("parents"), 20_000),
    Workload("`edge_frequencies`", create_samples, methodcaller("edge_frequencies"), 20_000),
    Workload("`mean`", create_samples, lambda samples: samples.mean(np.arange(len(samples))), 20_000),
    Workload("`samples[i]` for each i", create_samples, lambda samples: sum(1 for _ in samples), 2000),
]


def measure_scaling():
    for description, create_input, function, small_size, is_linear in WORKLOADS:
        run_small, run_large = (partial(function, create_input(scale * small_size)) for scale in (1, 10))
        baseline_seconds, peak_bytes = 10 * time_best_call(run_small, 0.3), measure_added_peak(run_large)
        seconds = min(time_call(run_large) for _ in range(1 if baseline_seconds > 0.5 else 3))
        label, note = f"{description}, size {10 * small_size:,}", f"{peak_bytes / 1e6:,.0f} MB"
        yield Row(
            label, seconds, baseline_seconds, "linear extrapolation", 0.5 if is_linear else None, note=note
        )


def compare_with_networkx():
    large_graph, small_graph = create_networkx_graph(100_000), networkx.les_miserables_graph()
    frame = pandas.DataFrame(large_graph.edges(data="weight"), columns=["source", "target", "weight"])
    for description, function, baseline_name, baseline_arguments in (
        ("`as_graph` of NetworkX", partial(cw.as_graph, large_graph), "to_scipy_sparse_array", [large_graph]),
        (
            "`to_networkx`",
            cw.as_graph(large_graph).to_networkx,
            "from_pandas_edgelist",
            [frame, *frame.columns],
        ),
        (
            "Tree count of Les Misérables",
            lambda: cw.SpanningTrees(small_graph).count(),
            "number_of_spanning_trees",
            [small_graph],
        ),
    ):
        baseline_seconds = time_best_call(partial(getattr(networkx, baseline_name), *baseline_arguments))
        yield Row(description, time_best_call(function), baseline_seconds, f"`networkx.{baseline_name}`")


def measure_pace_graphs():
    for name in "pace2017_ex001.gr", "pace2017_ex005.gr", "pace2017_ex100.gr":
        if path := find_data_file(name):
            graph = cw.read_graph(path)
            functions = (sample_forests(200, method=method) for method in ("auto", "add-drop"))
            times = (time_best_call(partial(function, graph)) for function in functions)
            yield Row(f"200 forests of {name}", *times, "add-drop", 1 / 1.5)


def measure_thread_scaling():
    graphs = {
        "cftp-lower": cw.Graph.grid(2, 3),
        "cftp-sweep": create_lattice(900),
        "frontier": create_lattice(64),
    }
    cases = [("trees", cw.SpanningTrees(create_lattice(900)), method) for method in cw.SpanningTrees.methods]
    for method in cw.SpanningForests.methods:
        default_graph = cw.Graph.complete(12) if "rejection" in method else cw.Graph.grid(5, 5)
        cases.append(("forests", cw.SpanningForests(graphs.get(method, default_graph)), method))
    for noun, distribution, method in cases:
        sample_batch = partial(distribution.sample, method=method, rng=0)
        sample_count = round(0.4 * 50 / time_best_call(partial(sample_batch, 50, workers=1), 0))
        serial_seconds, parallel_seconds = (
            time_best_call(partial(sample_batch, sample_count, workers=workers)) for workers in (1, 2)
        )
        yield Row(f"Two threads: {noun} by {method}", parallel_seconds, serial_seconds, "one thread", 1.7)


def run_benchmarks():
    yield from measure_scaling()
    yield from compare_with_networkx()
    yield from measure_pace_graphs()
    yield from measure_thread_scaling()
