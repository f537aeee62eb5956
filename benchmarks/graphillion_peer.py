"""The Graphillion baseline, with the fastest of its edge orders and of Chordwood's."""

import itertools
import json
import math
import subprocess
import sys
import time

import networkx
lazy from graphillion import GraphSet

from benchmarks.harness import measure_added_peak
lazy from chordwood.spanning.forests.frontier.decision_diagram import find_diagram

TRAVERSALS = "as-is", "bfs", "dfs", "greedy"
TIMEOUT_SECONDS = 60.0


def build_forest_set(edges, traversal):
    GraphSet.set_universe([tuple(edge) for edge in edges], traversal=traversal)
    return GraphSet.graphs(no_loop=True)


def run_workload(edges, traversal, sample_count):
    """Sample forests, or count them if `sample_count` is 0."""
    forests = build_forest_set(edges, traversal)
    return len(list(itertools.islice(forests.rand_iter(), sample_count))) if sample_count else forests.len()


def measure_workload(edges, traversal, sample_count, timeout):
    """Return seconds and added peak bytes in a new process, since Graphillion caches between calls."""
    command, request = [sys.executable, "-m", __name__], json.dumps([edges, traversal, sample_count])
    try:
        return tuple(json.loads(subprocess.check_output(command, input=request, text=True, timeout=timeout)))
    except subprocess.TimeoutExpired:
        return math.inf, math.inf


def measure_graphillion(graph, sample_count):
    """Return the seconds and added peak bytes of the fastest edge order."""
    sorted_edges = sorted(graph.edges.tolist())
    banded_order = networkx.utils.cuthill_mckee_ordering(networkx.Graph(sorted_edges))
    ranks = {vertex: rank for rank, vertex in enumerate(banded_order)}
    best_result = TIMEOUT_SECONDS, 0
    for edges, traversal in (
        (graph.edges[find_diagram(graph.topology).edge_ids].tolist(), "as-is"),
        (sorted(sorted_edges, key=lambda edge: sorted(map(ranks.get, edge))), "as-is"),
        *((sorted_edges, traversal) for traversal in TRAVERSALS),
    ):
        best_result = min(best_result, measure_workload(edges, traversal, sample_count, best_result[0] + 1))
    return best_result


if __name__ == "__main__":
    build_forest_set([(0, 1)], "as-is").len()
    arguments = json.load(sys.stdin)
    start = time.perf_counter()
    peak_bytes = measure_added_peak(lambda: run_workload(*arguments))
    print(json.dumps([time.perf_counter() - start, peak_bytes]))
