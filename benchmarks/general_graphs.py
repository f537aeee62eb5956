"""`learn` with its defaults: efficiency and accuracy beside BDgraph, real tables, and scaling in the rows.

Efficiency is the reciprocal of the cost: CPU seconds times the summed squared difference between two seeds.
"""

import functools
import itertools
import statistics
import time
import tracemalloc
import warnings

import numpy as np
from sklearn.metrics import average_precision_score, f1_score

import chordwood as cw
from benchmarks.bdgraph import run_bdgraph, simulate_table
from benchmarks.harness import Row
from benchmarks.learning import MAX_SEED_DIFFERENCE, REAL_TABLES, load_real_table

EFFICIENCY_TARGETS = {"bdgraph": 2000, "bdgraph.mpl": 50, "gcgm": 100}
GRAPH_TYPES = "random", "cluster", "scale-free", "circle", "lattice"
DEFAULT_ITERATION_COUNT = 5000


def run_chordwood(table, seed, **options):
    """Return the posterior, and the CPU seconds of the whole call."""
    start = time.process_time()
    with warnings.catch_warnings(action="ignore", category=cw.ConvergenceWarning):
        posterior = cw.learn(table, rng=seed, **options)
    return posterior, time.process_time() - start


def estimate_pairs(table, seed, **options):
    posterior, seconds = run_chordwood(table, seed, workers=1, **options)
    return posterior.edge_probabilities[np.triu_indices(table.shape[1], 1)], seconds


def measure_cost(estimate):
    (first, first_seconds), (second, second_seconds) = estimate(1), estimate(2)
    return (first_seconds + second_seconds) / 2 * np.square(first - second).sum()


def generate_efficiency_workloads():
    """Yield a name, a table, and the iteration count of each BDgraph method that applies."""
    for variable_count, iteration_count in (30, 5000), (100, 1000):
        table = simulate_table("random", variable_count, 400, "Gaussian")[0]
        yield (
            f"{variable_count} simulated variables",
            table,
            {"bdgraph": iteration_count, "bdgraph.mpl": 20_000},
        )
    for name, iteration_count in ("stock_returns", 3000), ("gene_expression", 1000):
        if (table := load_real_table(name)) is not None:
            yield name, table.select_dtypes("number"), {"bdgraph": iteration_count, "bdgraph.mpl": 20_000}
    table = simulate_table("random", 30, 200, "mixed")[0]
    table[np.random.default_rng(0).random(table.shape) < 0.05] = np.nan
    yield "30 simulated mixed variables with missing cells", table, {"gcgm": 5000}
    if (table := load_real_table("wenchuan")) is not None:
        yield "wenchuan", table, {"gcgm": 5000}


def benchmark_efficiency():
    rows = []
    for name, table, iteration_counts in generate_efficiency_workloads():
        run_chordwood(table, 0, effort=1e-6)
        cost = measure_cost(functools.partial(estimate_pairs, table, effort=0.05))
        for method, iteration_count in iteration_counts.items():
            peer_cost = measure_cost(functools.partial(run_bdgraph, table, method, iteration_count))
            rows.append(Row(f"Cost, {name}", cost, peer_cost, method, unit=""))
            yield rows[-1]
    for method, target in EFFICIENCY_TARGETS.items():
        costs = [(row.value, row.reference) for row in rows if row.reference_name == method]
        yield Row(
            "Cost, geometric mean", *map(statistics.geometric_mean, np.transpose(costs)), method, target, ""
        )


def compute_losses(probabilities, is_edge):
    return {
        "1 − F1": 1 - f1_score(is_edge, probabilities > 0.5),
        "1 − average precision": 1 - average_precision_score(is_edge, probabilities),
        "Brier score": np.square(probabilities - is_edge).mean(),
        "False edges above 0.9": np.count_nonzero(probabilities[~is_edge] > 0.9),
    }


def benchmark_accuracy(variable_count, row_count):
    """Compare the mean of each loss with that of the BDgraph method that is best on it."""
    losses = {"chordwood": [], "bdgraph": [], "bdgraph.mpl": []}
    for graph_type, data_type in itertools.product(GRAPH_TYPES, ("Gaussian", "non-Gaussian", "mixed")):
        table, adjacency = simulate_table(graph_type, variable_count, row_count, data_type)
        is_edge = adjacency[np.triu_indices(variable_count, 1)]
        losses["chordwood"].append(compute_losses(estimate_pairs(table, 0, effort=0.05)[0], is_edge))
        for peer in "bdgraph", "bdgraph.mpl":
            method = "gcgm" if (peer, data_type) == ("bdgraph", "mixed") else peer
            losses[peer].append(
                compute_losses(run_bdgraph(table, method, DEFAULT_ITERATION_COUNT, 0)[0], is_edge)
            )
    for loss in losses["chordwood"][0]:
        means = {method: np.mean([entry[loss] for entry in entries]) for method, entries in losses.items()}
        value, peer = max(means.pop("chordwood"), 1e-9), min(means, key=means.get)
        yield Row(f"{loss}, {variable_count} variables", value, max(means[peer], 1e-9), peer, 1, "")


def compare_seeds(name, table, max_difference, **options):
    run_chordwood(table, 0, effort=1e-6)
    start = time.perf_counter()
    first, second = (run_chordwood(table, seed, workers=2, **options)[0] for seed in (0, 1))
    converged = first.converged and second.converged
    note = f"{(time.perf_counter() - start) / 2:.1f} s, {'converged' if converged else 'NOT converged'}"
    difference = np.abs(first.edge_probabilities - second.edge_probabilities).max()
    # An unconverged run misses the target at any difference.
    return Row(f"Two seeds, {name}", difference, max_difference * converged, "limit", 1, "", note)


def benchmark_real_tables():
    for name in "wenchuan", "pbc", "bfi", "amgut", *REAL_TABLES, "breast_cancer_150":
        if (table := load_real_table(name)) is not None:
            yield compare_seeds(name, table, MAX_SEED_DIFFERENCE)


def benchmark_row_scaling():
    latent = np.random.default_rng(0).normal(size=(100_000, 31))
    table, measurements = np.digitize(latent[:, 1:] + latent[:, :-1] / 2, [-1.5, -0.5, 0.5, 1.5]), []
    run_chordwood(table[:100], 0, effort=1e-6)
    for rows in table[:10_000], table:
        posterior, seconds = run_chordwood(rows, 0, effort=1e-6)
        tracemalloc.start()
        run_chordwood(rows, 0, effort=1e-6)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        measurements.append([seconds / posterior.diagnostics["sweep_count"], peak_bytes])
    for name, unit, (small, large) in zip(
        ("Time per sweep", "Memory"), "sB", np.transpose(measurements), strict=True
    ):
        yield Row(f"{name}, 100,000 rows of 30 ordinal items", large, 10 * small, "10 × 10,000 rows", 1, unit)


def run_benchmarks():
    yield from benchmark_efficiency()
    yield from benchmark_accuracy(30, 200)
    yield from benchmark_accuracy(100, 400)
    yield from benchmark_real_tables()
    yield from benchmark_row_scaling()
