"""The reliability of `.converged` and `.stderr`, over many tables, seeds and efforts."""

import itertools
import warnings
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_wine

import chordwood as cw
from benchmarks.harness import find_data_file
from tests.reference.learning import (
    discretize_columns,
    partition_variables,
    simulate_cycle_table,
    simulate_factor_table,
    simulate_graph_table,
)
from tests.reference.learning_drivers import learn_posterior
from validation.verdict import Verdict

SEEDS_PER_EFFORT = 3
SMALL_TABLE_EFFORTS = (1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 2e-2)
LARGE_TABLE_EFFORTS = (1e-4, 3e-3, 0.05)
GAUSSIAN, DISCRETE = frozendict(model="gaussian"), frozendict(model="discrete")


class RunResult(NamedTuple):
    converged: bool
    probabilities: np.ndarray
    stderr: np.ndarray


def iter_exact_tables():
    """Yield tables whose exact posterior is tractable. Several are multimodal by construction."""
    wine, cancer = load_wine().data, load_breast_cancer().data[:, ::2][:, :14]
    lattice = nx.to_numpy_array(nx.grid_2d_graph(3, 4))
    yield "wine", wine, GAUSSIAN
    yield "wine in terciles", discretize_columns(wine, (3,)), DISCRETE
    yield "breast cancer, 14 columns", cancer, GAUSSIAN
    yield "breast cancer, treewidth 2", cancer, GAUSSIAN | {"max_treewidth": 2, "required": [(0, 13)]}
    yield "latent factors, 100,000 rows", simulate_factor_table(13, 100_000, seed=0), GAUSSIAN
    yield "duplicated columns", np.tile(simulate_factor_table(6, 200, seed=1), 2), GAUSSIAN
    yield "3 × 4 lattice", simulate_graph_table(lattice, 1000, seed=0), GAUSSIAN
    for row_count in 300, 350, 400, 5000:
        yield f"13-cycle, {row_count:,} rows", simulate_cycle_table(13, 5000, seed=0)[:row_count], GAUSSIAN
    yield "forests on wine in terciles", discretize_columns(wine, (3,)), DISCRETE | {"structure": "forest"}
    yield "trees on 60 variables", simulate_factor_table(60, 50, seed=2), GAUSSIAN | {"structure": "tree"}


def iter_cases():
    """Yield a name, a table, options for `learn`, the exact edge probabilities or None, and the efforts."""
    for name, values, options in iter_exact_tables():
        efforts = LARGE_TABLE_EFFORTS if "structure" in options else SMALL_TABLE_EFFORTS
        yield name, values, options, learn_posterior(values, **options).edge_probabilities, efforts
    values, exact = simulate_factor_table(80, 100, seed=3), np.zeros((80, 80))
    masks, forbidden = partition_variables([10] * 8, seed=0)
    options = GAUSSIAN | {"edge_prior": 0.1}
    for mask in masks:
        exact[np.ix_(mask, mask)] = learn_posterior(values[:, mask], **options).edge_probabilities
    yield "80 variables in 8 blocks", values, options | {"forbidden": forbidden}, exact, LARGE_TABLE_EFFORTS
    for name, values in iter_intractable_tables():
        yield name, values, GAUSSIAN, None, LARGE_TABLE_EFFORTS


def iter_intractable_tables():
    yield "breast cancer, 20 columns", load_breast_cancer().data[:, :20]
    yield "24-cycle, 700 rows", simulate_cycle_table(24, 700, seed=1)
    for name, column_count in ("stock_returns", 25), ("gene_expression", 40), ("breast_cancer_150", 30):
        if (path := find_data_file(f"{name}.csv")) is None:
            print(f"Skipped {name}: it is not in CHORDWOOD_DATA.")
        else:
            yield f"{name}, {column_count} columns", pd.read_csv(path).to_numpy()[:, :column_count]


def run_chains(values, options, efforts):
    """Yield runs that differ in seed, column order and units, none of which may affect the posterior."""
    for seed, (effort, _) in enumerate(itertools.product(efforts, range(SEEDS_PER_EFFORT))):
        rng = np.random.default_rng(seed)
        permutation = rng.permutation(values.shape[1])
        scales = 10 ** rng.integers(4, size=len(permutation))
        frame = pd.DataFrame(values[:, permutation] * scales, columns=permutation)
        with warnings.catch_warnings(action="ignore", category=cw.ConvergenceWarning):
            posterior = learn_posterior(frame, method="mcmc", effort=effort, rng=seed, **options)
        inverse = np.ix_(*[np.argsort(permutation)] * 2)
        yield RunResult(posterior.converged, posterior.edge_probabilities[inverse], posterior.stderr[inverse])


def compute_max_difference(runs):
    return np.ptp([run.probabilities for run in runs], axis=0).max() if runs else 0.0


def run_checks():
    cases = list(iter_cases())
    print("\n## Runs that report convergence\n")
    print("| Table | Runs | Converged | Their max difference | Their max error | Max difference of all |")
    print("| --- " * 6 + "|")
    converged_differences, all_differences, errors, z_scores, converged_flags = [], [], [], [], []
    for name, values, options, exact, efforts in cases:
        runs = list(run_chains(values, options, efforts))
        converged_runs, error_text = [run for run in runs if run.converged], ""
        converged_differences.append(compute_max_difference(converged_runs))
        all_differences.append(compute_max_difference(runs))
        converged_flags += [run.converged for run in runs]
        if exact is not None and converged_runs:
            errors.append(max(np.abs(run.probabilities - exact).max() for run in converged_runs))
            error_text, mask = f"{errors[-1]:.3f}", np.triu((exact > 0.01) & (exact < 0.99))
            z_scores += [*(run.probabilities - exact)[mask] / run.stderr[mask] for run in converged_runs]
        print(
            f"| {name} | {len(runs)} | {len(converged_runs)} | {converged_differences[-1]:.3f} "
            f"| {error_text} | {all_differences[-1]:.2f} |",
            flush=True,
        )
    rms_z, coverage = np.sqrt(np.mean(np.square(z_scores))), np.mean(np.abs(z_scores) < 2)
    yield Verdict(
        "converged runs differ by at most 0.1",
        f"{max(converged_differences):.3f}; {sum(converged_flags)} of {len(converged_flags)} runs converged",
        max(converged_differences) <= 0.1 and np.mean(converged_flags) > 0.1,
    )
    yield Verdict(
        "converged runs are within 0.05 of the exact posterior", f"{max(errors):.3f}", max(errors) <= 0.05
    )
    yield Verdict(
        "runs with too small a budget differ, so the check has power",
        f"{max(all_differences):.2f}",
        max(all_differences) > 0.5,
    )
    yield Verdict(
        "standard errors are calibrated",
        f"root mean square z {rms_z:.2f}; {coverage:.1%} of {len(z_scores):,} within 2",
        0.7 < rms_z < 1.2 and coverage > 0.92,
    )
