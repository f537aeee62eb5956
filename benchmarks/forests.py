"""Spanning forests against Boost.Graph's trees and Graphillion. Chordwood's times include setup."""

import sys
from functools import partial

import networkx

import chordwood as cw
from benchmarks.boost import time_boost_tree
from benchmarks.graphillion_peer import measure_graphillion
from benchmarks.graphs import copy_without_cache, randomize_weights
from benchmarks.harness import Row, run_process, time_best_call


def time_sampling(graph, sample_count=1):
    return time_best_call(
        lambda: cw.SpanningForests(copy_without_cache(graph)).sample(sample_count, rng=0, workers=1)
    )


def count_forests(graph):
    return cw.SpanningForests(copy_without_cache(graph)).count()


def measure_in_subprocess(warm_up_code, expression):
    """Return seconds, peak bytes, and the peak bytes that `expression` adds after `warm_up_code`."""
    code = (
        "import networkx, chordwood as cw; from benchmarks.harness import measure_added_peak;"
        f"{warm_up_code}; print(measure_added_peak(lambda: {expression}))"
    )
    seconds, peak_bytes, output = run_process([sys.executable, "-c", code])
    return seconds, peak_bytes, int(output)


def measure_lattices():
    small_seconds, large_seconds = (time_sampling(cw.Graph.grid(side, side)) for side in (100, 316))
    yield Row(
        "One forest of a 316×316 lattice", large_seconds, 20 * small_seconds, "20 of a 100×100 lattice", 1
    )
    lattice = cw.Graph.grid(300, 300)
    for name, graph, tree_count in (
        ("at weight 1", lattice, 10),
        ("at weight 20, log-normal", randomize_weights(lattice, 20), 80),
    ):
        boost_seconds = tree_count * time_boost_tree(graph, budget_seconds=2)
        description = f"One forest of a 300×300 lattice {name}"
        yield Row(description, time_sampling(graph), boost_seconds, f"{tree_count} Boost trees", 1)


def measure_memory():
    template = "cw.SpanningForests(cw.Graph.grid({0}, {0})).sample({1}, rng=0, workers=1)"
    seconds, peak_bytes, _ = measure_in_subprocess("pass", template.format(1000, 1))
    yield Row("One forest of a 1000×1000 lattice", peak_bytes, 1e9, "the limit", 1, "B", f"{seconds:.1f} s")
    *_, added_bytes = measure_in_subprocess(template.format(6, 10_000), template.format(6, 1_000_000))
    yield Row("Each of a million forests of a 6×6 lattice", added_bytes / 1e6, 200, "the limit", 1, "B")


def compare_with_graphillion():
    for name, graph in (
        ("a 6×6 lattice", cw.Graph.grid(6, 6)),
        ("a 9×9 lattice", cw.Graph.grid(9, 9)),
        ("K11", cw.Graph.complete(11)),
    ):
        baseline_seconds, _ = measure_graphillion(graph, 1000)
        yield Row(f"1,000 forests of {name}", time_sampling(graph, 1000), baseline_seconds, "Graphillion", 50)
    for name, expression in (
        ("a 10×10 lattice", "cw.Graph.grid(10, 10)"),
        ("the karate club", "cw.as_graph(networkx.karate_club_graph(), weight=None)"),
    ):
        graph = eval(expression, {"cw": cw, "networkx": networkx})
        baseline_seconds, baseline_bytes = measure_graphillion(graph, 0)
        seconds = time_best_call(partial(count_forests, graph))
        yield Row(f"Counting the forests of {name}", seconds, baseline_seconds, "Graphillion", 2)
        warm_up_code = f"graph = {expression}; cw.SpanningForests(cw.Graph.grid(2, 3)).count()"
        _, peak_bytes, added_bytes = measure_in_subprocess(warm_up_code, "cw.SpanningForests(graph).count()")
        description = f"Memory added by counting those of {name}"
        note = f"{peak_bytes / 1e6:.0f} MB with Python and Numba"
        yield Row(description, added_bytes, baseline_bytes, "Graphillion", 1, "B", note)


def run_benchmarks():
    yield from measure_lattices()
    yield from measure_memory()
    yield from compare_with_graphillion()
