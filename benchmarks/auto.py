"""`method="auto"` against the fastest named method, including setup, on a variety of graphs."""

from functools import partial
from itertools import product
from unittest import mock

import networkx
import numpy as np

import chordwood as cw
from benchmarks.graphs import copy_without_cache, create_random_graph, randomize_weights
from benchmarks.harness import Row, time_best_call
from chordwood.core import budget
from chordwood.spanning.forests.frontier.edge_order import compute_greedy_order

MAX_SLOWDOWN = 3


def create_graphs():
    barbell = cw.as_graph(networkx.barbell_graph(15, 2))
    is_path_edge = np.isin(barbell.edges, [15, 16]).any(axis=1)
    return {
        "karate club": cw.as_graph(networkx.karate_club_graph()),
        "Les Misérables": cw.as_graph(networkx.les_miserables_graph()),
        "Florentine families": cw.as_graph(networkx.florentine_families_graph()),
        "6×6 lattice": cw.Graph.grid(6, 6),
        "20×20 lattice": cw.Graph.grid(20, 20),
        "10×10 lattice, weight 20": cw.Graph.grid(10, 10, weight=20),
        "30×30 lattice, weight 0.1": cw.Graph.grid(30, 30, weight=0.1),
        "3×100 strip, weight 5": cw.Graph.grid(3, 100, weight=5),
        "K35": cw.Graph.complete(35),
        "K60, weight 0.005": cw.Graph.complete(60, weight=0.005),
        "K20, log-weights N(0, 30²)": randomize_weights(cw.Graph.complete(20), sigma=30),
        "G(300, degree 3)": create_random_graph(300, 3),
        "barbell graph, path weight 1e-9": barbell.with_weights(np.where(is_path_edge, 1e-9, 1)),
    }


def time_method(distribution_class, graph, sample_count, method):
    """The time of a single sample is random, so it is averaged over seeds."""
    seeds = range(30 if sample_count == 1 else 1)

    def sample_each_seed():
        for seed in seeds:
            distribution = distribution_class(copy_without_cache(graph))
            distribution.sample(sample_count, method=method, rng=seed, workers=1)

    return time_best_call(sample_each_seed, budget_seconds=0.2) / len(seeds)


def is_too_slow(distribution_class, graph, sample_count, method, best_seconds):
    """Return whether a pilot run shows `method` to take over MAX_SLOWDOWN times `best_seconds`."""
    if (
        method == "frontier"
        and graph.topology.get_cached_value(compute_greedy_order).state_count > 1e9 * best_seconds
    ):
        return True
    budget_ns, pilot_count = max(3e10 * best_seconds / sample_count, 1e6), min(sample_count, 20)
    with mock.patch.multiple(budget, _MIN_BUDGET_NS=budget_ns, _BUDGET_NS_PER_EDGE=0):
        run_pilot = partial(
            distribution_class(copy_without_cache(graph)).sample, method=method, rng=0, workers=1
        )
        try:
            overhead = time_best_call(partial(run_pilot, 0), budget_seconds=0.01)
            pilot_seconds = time_best_call(partial(run_pilot, pilot_count), budget_seconds=0.01) - overhead
        except cw.LimitError:
            return True
    return pilot_seconds * sample_count / pilot_count > MAX_SLOWDOWN * best_seconds


def run_benchmarks():
    for distribution_class, noun in (cw.SpanningForests, "forest"), (cw.SpanningTrees, "tree"):
        for (name, graph), sample_count in product(create_graphs().items(), (1, 10_000)):
            workload = distribution_class, graph, sample_count
            auto_seconds, times = time_method(*workload, "auto"), {}
            for method in distribution_class.methods:
                if not is_too_slow(*workload, method, min([auto_seconds, *times.values()])):
                    times[method] = time_method(*workload, method)
            description = (
                f"One {noun} of {name}" if sample_count == 1 else f"{sample_count:,} {noun}s of {name}"
            )
            note = f"selected {distribution_class(graph).sample(sample_count, rng=0).method}"
            if times:
                best_method = min(times, key=times.get)
                yield Row(description, auto_seconds, times[best_method], best_method, 1 / 1.5, note=note)
            else:
                note += f"; each named method was over {MAX_SLOWDOWN}× slower in a pilot run"
                yield Row(description, auto_seconds, note=note)
