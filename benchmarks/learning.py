"""Structure learning: convergence on real tables, the exact posterior, and forests on 1,000 variables."""

import functools
import math
import os
import sys
import time
import warnings

import numba
import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

import chordwood as cw
from benchmarks.harness import Row, find_data_file, run_process, time_best_call, time_call
from chordwood.learning.data.preparation import prepare_table
from chordwood.learning.inference.tempering.moves import ProposalRates
from chordwood.learning.models.factory import create_model
from tests.reference.learning import create_gaussian_score, simulate_factor_table
from tests.reference.learning_drivers import create_ladder, learn_posterior

MAX_SEED_DIFFERENCE = 0.05
BURN_IN_FRACTION = 0.3
REAL_TABLES = "scikit-learn's breast cancer", "stock_returns", "gene_expression"


def load_real_table(name):
    if name == "scikit-learn's breast cancer":
        return load_breast_cancer().data
    path = find_data_file(f"{name}.csv")
    return None if path is None else pd.read_csv(path)


def time_learning(table, **options):
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=cw.ChordwoodWarning):
        posterior = learn_posterior(table, "gaussian", **options)
    return posterior, time.perf_counter() - start


def compute_max_difference(left, right):
    return float(np.abs(left - right).max())


def run_single_edge_chain(table, seed, durations):
    """Run toggles alone on one replica, and return its edge frequencies after each of `durations` seconds."""
    ladder = create_ladder(table, "gaussian", ProposalRates(0.0, 0.0, 0.0), seed)
    start, frequencies = time.thread_time(), []

    def run_until(deadline):
        ladder.run_rounds(1000)
        while time.thread_time() - start < deadline:
            ladder.run_rounds(1000)

    for duration in durations:
        run_until(BURN_IN_FRACTION * duration)
        ladder.begin_window()
        run_until(duration)
        frequencies.append(ladder.window.edge_frequencies)
    return frequencies


@functools.cache
def learn_with_two_seeds(name):
    """Return the posteriors of a real table for two seeds, and their mean time on two threads."""
    table = load_real_table(name)
    time_learning(table, effort=1e-6)
    posteriors, durations = zip(*(time_learning(table, rng=seed, workers=2) for seed in (0, 1)), strict=True)
    return *posteriors, sum(durations) / 2


def benchmark_real_tables():
    for name in REAL_TABLES:
        if load_real_table(name) is None:
            print(f"| {name} is not in CHORDWOOD_DATA | | | | | | |")
            continue
        posterior, replicate, elapsed = learn_with_two_seeds(name)
        converged = posterior.converged and replicate.converged
        proposal_count = posterior.diagnostics["proposal_count"]
        note = f"{'converged' if converged else 'NOT converged'}; {proposal_count:.1e} proposals"
        yield Row(f"Learn {name}", elapsed, 120, "limit", 1, note=note)
        difference = compute_max_difference(posterior.edge_probabilities, replicate.edge_probabilities)
        label = f"Largest difference between two seeds, {name}"
        yield Row(label, difference if converged else 1.0, MAX_SEED_DIFFERENCE, "limit", 1, "")


def benchmark_single_edge_baseline():
    for name in REAL_TABLES[:2]:
        if (table := load_real_table(name)) is None:
            continue
        posterior, replicate, elapsed = learn_with_two_seeds(name)
        difference = compute_max_difference(posterior.edge_probabilities, replicate.edge_probabilities)
        estimates = run_single_edge_chain(table, 0, (elapsed, 10 * elapsed))
        for duration, estimate in zip(("the same time", "ten times the time"), estimates, strict=True):
            error = compute_max_difference(estimate, np.triu(posterior.edge_probabilities))
            label = f"Largest difference from a converged run, {name}"
            yield Row(label, difference, error, f"single-edge chain, {duration}", unit="")
        # A single chain may be close by coincidence, so compare several.
        spread = max(
            compute_max_difference(estimates[0], run_single_edge_chain(table, seed, (elapsed,))[0])
            for seed in (1, 2, 3)
        )
        baseline_name = "three more single-edge chains, the same time"
        yield Row(f"Largest difference between seeds, {name}", difference, spread, baseline_name, unit="")


def benchmark_multimodal_table():
    if (table := load_real_table("breast_cancer_150")) is None:
        print("| breast_cancer_150 is not in CHORDWOOD_DATA | | | | | | |")
        return
    for structure in "decomposable", "forest":
        time_learning(table, structure=structure, effort=1e-6)
        posterior, elapsed = time_learning(table, structure=structure, rng=0, workers=2)
        yield Row(f"Learn breast_cancer_150, {structure}", elapsed, note=posterior.verdict.split(". ")[0])


def benchmark_threads():
    table = load_breast_cancer().data
    serial, parallel = (time_learning(table, effort=0.05, rng=0, workers=workers)[1] for workers in (1, 2))
    target = 1.7 if os.process_cpu_count() > 1 else None
    yield Row("Parallel tempering, two threads", parallel, serial, "one thread", target)


@numba.njit
def add_logs(left, right):
    high, low = max(left, right), min(left, right)
    return high if low < high - 40 or low == -np.inf else high + math.log1p(math.exp(low - high))


@numba.njit
def run_naive_recursion(scores, offsets):
    """Return the log-weight of the graphs in which each set is complete, by the recursion in log space."""
    all_vertices = len(scores) - 1
    attached, connected, total = np.full((3, 2 * offsets[all_vertices] + 1), -np.inf)
    for clique in range(all_vertices + 1):
        total[offsets[clique]] = 0.0
    for remainder in range(1, all_vertices + 1):
        complement = all_vertices ^ remainder
        cliques = [0]
        while cliques[-1] != complement:
            cliques.append((cliques[-1] - complement) & complement)
        for clique in cliques:
            positive, negative, subset = -np.inf, -np.inf, remainder
            while subset:
                offset = 2 * offsets[remainder ^ subset]
                term = scores[clique | subset] - scores[clique] + total[offsets[clique | subset] + offset]
                if offsets[subset] & 1:  # A sum of powers of 3 is odd if their number is.
                    positive = add_logs(positive, term)
                else:
                    negative = add_logs(negative, term)
                if subset != remainder:
                    component = attached[offsets[clique] + 2 * offsets[subset]]
                    negative = add_logs(negative, component + total[offsets[clique] + offset])
                subset = (subset - 1) & remainder
            index = offsets[clique] + 2 * offsets[remainder]
            if positive > negative:
                attached[index] = positive + math.log(-math.expm1(negative - positive))
            connected[index] = attached[index]
        for vertex in range(int(math.log2(len(scores)))):
            for clique in cliques:
                if clique >> vertex & 1:
                    index = offsets[clique] + 2 * offsets[remainder]
                    connected[index] = add_logs(connected[index], connected[index - offsets[1 << vertex]])
        tail = remainder & (remainder - 1)
        for clique in cliques:
            log_sum, subset = connected[offsets[clique] + 2 * offsets[remainder]], tail
            while subset:
                component = connected[offsets[clique] + 2 * offsets[remainder ^ subset]]
                log_sum = add_logs(log_sum, component + total[offsets[clique] + 2 * offsets[subset]])
                subset = (subset - 1) & tail
            total[offsets[clique] + 2 * offsets[remainder]] = log_sum
    return scores + total[2 * offsets[all_vertices] - offsets]


def create_naive_inputs(values):
    variable_count, score_set = values.shape[1], create_gaussian_score(values)
    membership = np.arange(1 << variable_count)[:, None] >> np.arange(variable_count) & 1
    edge_prior, set_sizes = min(0.5, 2 / (variable_count - 1)), membership.sum(axis=1)
    scores = np.array([score_set(tuple(np.flatnonzero(row))) for row in membership])
    log_priors = set_sizes * (set_sizes - 1) / 2 * math.log(edge_prior / (1 - edge_prior))
    return scores + log_priors, membership @ 3 ** np.arange(variable_count)


def benchmark_exact_posterior():
    run_naive_recursion(*create_naive_inputs(simulate_factor_table(4, 20, seed=0)))
    for name, values in (
        ("breast cancer", load_breast_cancer().data[:, :14]),
        ("simulated", simulate_factor_table(14, 200, 0)),
    ):
        inputs, start = create_naive_inputs(values), time.perf_counter()
        log_weights = run_naive_recursion(*inputs)
        naive_time = time.perf_counter() - start
        singletons = 1 << np.arange(14)
        expected = np.exp(log_weights[singletons | singletons[:, None]] - log_weights[0]) - np.eye(14)
        assert compute_max_difference(learn_posterior(values, "gaussian").edge_probabilities, expected) < 1e-7
        elapsed = time_best_call(functools.partial(learn_posterior, values, "gaussian"), budget_seconds=2)
        yield Row(f"Exact posterior, 14 variables, {name}", elapsed, naive_time, "naive log-space loop", 5)
    code = (
        "import chordwood as cw, numpy as np;"
        "values = np.random.default_rng(0).normal(size=(200, 16)).cumsum(axis=1);"
        "cw.learn(values, structure='decomposable', model='gaussian', method='exact')"
    )
    elapsed, peak_bytes, _ = run_process([sys.executable, "-c", code])
    yield Row(
        "Exact posterior, 16 variables: memory", peak_bytes, 2e9, "limit", 1, "B", f"{elapsed:.1f} s total"
    )


def score_pairs(table):
    return create_model(prepare_table(table, "gaussian"), 3.0).compute_pair_log_bayes_factors()


def benchmark_forests():
    for row_count in 200, 5000:
        values = simulate_factor_table(1000, row_count, seed=0)
        for container, table in ("array", values), ("frame", pd.DataFrame(values)):
            elapsed = time_best_call(functools.partial(score_pairs, table))
            baseline_time = time_best_call(functools.partial(np.corrcoef, values, rowvar=False))
            label = f"Score 1,000 variables, {row_count:,} rows, {container}"
            yield Row(label, elapsed, baseline_time, "numpy.corrcoef", 1 / 3)
    values = simulate_factor_table(1000, 200, seed=0)
    time_learning(values[:, :40], structure="forest", effort=1e-6)
    posterior, elapsed = time_learning(values, structure="forest", rng=0, workers=2)
    yield Row("Forest posterior, 1,000 variables", elapsed, note=posterior.verdict.split(":")[0].lower())
    yield Row("Its largest standard error", posterior.stderr.max(), 0.015, "limit for converged", 1, "")
    elapsed = time_call(functools.partial(learn_posterior, values, "gaussian", "tree"))
    yield Row("Tree posterior, 1,000 variables", elapsed, note="exact")


def run_benchmarks():
    yield from benchmark_exact_posterior()
    yield from benchmark_forests()
    yield from benchmark_threads()
    yield from benchmark_real_tables()
    yield from benchmark_multimodal_table()
    yield from benchmark_single_edge_baseline()
