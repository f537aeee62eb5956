"""General graphs and the copula model: their moves, small posteriors, calibration and convergence claims."""

import itertools
import warnings

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

import chordwood as cw
from benchmarks.harness import find_data_file
from tests.reference import importance_sampling, joint_distribution
from tests.reference.learning import simulate_factor_table
from validation.learning import MAX_CALIBRATION_Z, compare_calibration_bins
from validation.verdict import Verdict

JOINT_SAMPLE_COUNT, MAX_REFERENCE_STDERR = 2000, 0.02
MAX_POSTERIOR_Z, MAX_CONVERGED_DIFFERENCE, MAX_SHUFFLED_PROBABILITY = 4.5, 0.1, 0.9
# Level indices by variable, with -1 for a missing cell, and the nominal variables.
SMALL_TABLES = {
    "binary": ([[0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1, 0], [0, 1, 0, 1, 0, 1, 1]], ()),
    "ordinal": ([[0, 0, 1, 1, 2, 2], [0, 0, 1, 1, 2, 2], [0, 1, 0, 1, 0, 1]], ()),
    "continuous": ([[0, 1, 2, 3, -1], [0, 1, 2, -1, 3], [0, 1, 0, 1, 1]], ()),
    "nominal": ([[0, 0, 1, 2, -1], [0, 0, 1, 1, 1], [0, 0, 1, 0, 1]], (0,)),
}


def check_joint_distributions():
    for name, case in joint_distribution.CASES.items():
        z_score = joint_distribution.compute_max_z_score(case, JOINT_SAMPLE_COUNT, seed=1)
        is_invariant = z_score < joint_distribution.MAX_Z_SCORE
        yield Verdict(f"joint distribution, {name}", f"largest z {z_score:.1f}", is_invariant)
        has_latent_values = set(case.column_types) != {"fixed"}
        # Ranks hide a wrong scale unless there are covariates, and covariates hide a wrong sign.
        factors = (2, 2) if case.covariate_count else (1, -1)
        control = {"latent_factors": factors} if has_latent_values else {"extra_freedom": 1.0}
        z_score = joint_distribution.compute_max_z_score(case, JOINT_SAMPLE_COUNT, seed=1, **control)
        is_rejected = z_score > joint_distribution.MIN_CONTROL_Z_SCORE
        yield Verdict(f"an incorrect move is rejected, {name}", f"largest z {z_score:.1f}", is_rejected)


def check_small_posteriors():
    generator = np.random.default_rng(0)
    for name, (columns, nominal_variables) in SMALL_TABLES.items():
        values, is_nominal = np.transpose(columns), np.isin(range(len(columns)), nominal_variables)
        batches = [
            importance_sampling.estimate_copula_posterior(values, is_nominal, 400_000, generator)
            for _ in range(18 if nominal_variables else 6)
        ]
        precisions, weights, widths = zip(*batches, strict=True)
        expected, stderr = importance_sampling.average_edges(
            np.concatenate(precisions), np.concatenate(weights), widths[0]
        )
        frame = pd.DataFrame(values).mask(values < 0)
        types = {0: "continuous", 1: "continuous"} if name == "continuous" else {}
        posterior = cw.learn(frame, variable_types=types | dict.fromkeys(nominal_variables, "nominal"), rng=0)
        errors = np.abs(posterior.edge_probabilities - expected)
        yield Verdict(
            f"{name} columns match rejection sampling from the prior",
            f"largest error {errors.max():.3f}, with standard errors up to {stderr.max():.3f}",
            stderr.max() < MAX_REFERENCE_STDERR
            and (errors <= MAX_POSTERIOR_Z * np.hypot(stderr, posterior.stderr)).all(),
        )


def simulate_prior_tables(variable_count, row_count, generator):
    """Yield precision matrices from the prior, with their rows. Rejection applies `prior_strength`."""
    while True:
        precisions = importance_sampling.sample_precisions([1] * variable_count, 10_000, generator)
        noise = generator.normal(size=(len(precisions), variable_count, row_count))
        columns = np.linalg.solve(np.linalg.cholesky(precisions).mT, noise)
        penalties = np.einsum("ijj,ij->i", precisions, columns.var(axis=2, ddof=1)) / 2
        is_accepted = generator.exponential(size=len(penalties)) > penalties
        yield from zip(precisions[is_accepted], columns[is_accepted].mT, strict=True)


def convert_to_mixed_table(values, generator):
    values = np.column_stack([values[:, :2] > 0, values[:, 2:4].argsort(0).argsort(0) // 10, values[:, 4:]])
    return np.where(generator.random(values.shape) < 0.1, np.nan, values)


def check_calibration():
    """The mixed tables run at a low effort, which adds noise but no bias."""
    for name, table_count, convert_table, options in (
        ("Gaussian", 400, lambda values, _: values, {"model": "gaussian"}),
        ("skewed", 400, lambda values, _: np.exp(values / values.std(axis=0)), {}),
        ("mixed", 400, convert_to_mixed_table, {"effort": 0.001}),
    ):
        generator, pairs, probabilities, labels = np.random.default_rng(0), np.triu_indices(6, 1), [], []
        for precision, values in itertools.islice(simulate_prior_tables(6, 40, generator), table_count):
            posterior = cw.learn(convert_table(values, generator), rng=generator, **options)
            probabilities.append(posterior.edge_probabilities[pairs])
            labels.append(precision[pairs] != 0)
        cells, z_scores, _ = compare_calibration_bins(np.array(probabilities), np.array(labels))
        print(f"\nMean probability and fraction of true edges, {name}: " + "; ".join(cells))
        is_calibrated = max(z_scores) < MAX_CALIBRATION_Z
        yield Verdict(f"calibration, {name} tables", f"largest z {max(z_scores):.1f}", is_calibrated)


def check_shuffled_tables():
    for name in "amgut", "colon1000":
        if (path := find_data_file(f"{name}.csv")) is None:
            print(f"\nSkipped {name}: it is not in CHORDWOOD_DATA.")
            continue
        table = np.random.default_rng(0).permuted(
            pd.read_csv(path).select_dtypes("number").to_numpy(), axis=0
        )
        largest = cw.learn(table, rng=0).edge_probabilities.max()
        yield Verdict(f"shuffled {name}", f"largest {largest:.2f}", largest < MAX_SHUFFLED_PROBABILITY)


def check_convergence_claims():
    generator, cancer = np.random.default_rng(0), load_breast_cancer().data
    parts, factors = generator.lognormal(size=(150, 8)), simulate_factor_table(20, 100, seed=0)
    tables = {
        "factors": factors,
        "duplicate columns": np.hstack([factors[:, :8], factors[:, :3]]),
        "a total beside its parts": np.column_stack([parts, parts.sum(axis=1)]),
        "fractions that sum to one": parts / parts.sum(axis=1, keepdims=True),
        "10 breast cancer columns": cancer[:, :10],
        "14 breast cancer columns": np.hstack([cancer[:, :7], cancer[:, 20:27]]),
    }
    for name, table in tables.items():
        differences, claim_count = [0.0], 0
        for model in "gaussian", "copula":
            runs = [
                cw.learn(table, model=model, effort=effort, rng=generator)
                for effort in (1e-5, 1e-4, 1e-3, 3e-3, 1e-2)
                for _ in range(3)
            ]
            claims = [run.edge_probabilities for run in runs if run.converged]
            differences += [np.abs(left - right).max() for left, right in itertools.combinations(claims, 2)]
            claim_count += len(claims)
        yield Verdict(
            f"converged runs agree, {name}",
            f"{claim_count} of 30 converged, within {max(differences):.3f}",
            max(differences) <= MAX_CONVERGED_DIFFERENCE,
        )


def run_checks():
    yield from check_joint_distributions()
    yield from check_small_posteriors()
    with warnings.catch_warnings(action="ignore", category=cw.ConvergenceWarning):
        yield from check_calibration()
        yield from check_convergence_claims()
        yield from check_shuffled_tables()
