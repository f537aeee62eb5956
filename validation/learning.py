"""Structure learning against reference values, the exact posterior, and data from known graphs."""

import itertools
import warnings

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.covariance import GraphicalLassoCV
from sklearn.metrics import average_precision_score

import chordwood as cw
from benchmarks.harness import find_data_file
from chordwood.core.streams import make_key
from chordwood.learning.data.preparation import prepare_table
from chordwood.learning.inference.result import InferenceOptions
from chordwood.learning.inference.selection import fit_scored_model
from chordwood.learning.models.gaussian import create_gaussian_model
from chordwood.learning.prior import create_prior
from tests.reference.learning import discretize_columns, simulate_factor_table, simulate_graph_table
from tests.reference.learning_drivers import MOVES, apply_move, learn_posterior
from validation.verdict import Verdict

# By enumeration with edge_prior=1/2: the graph count, the log evidence and the MAP graph's probability.
REFERENCE_VALUES = (
    ("czech_autoworkers", "discrete", "decomposable", 18_154, -6740.875045, 0.2489),
    ("marks", "gaussian", "decomposable", 822, -549.046365, 0.4069),
    ("marks", "gaussian", "forest", 291, -551.722526, 0.6075),
)
MIN_CHANGE_COUNT = 25
PROBABILITY_BINS = 0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1
MAX_CALIBRATION_Z = 4
# Standardization explains a calibration error up to this size. A larger one is a failure.
MAX_STANDARDIZATION_ERROR = 0.1


def check_reference_values():
    for name, model, structure, graph_count, expected_evidence, expected_probability in REFERENCE_VALUES:
        if (path := find_data_file(f"{name}.csv")) is None:
            print(f"\nSkipped {name}: it is not in CHORDWOOD_DATA.")
            continue
        table = pd.read_csv(path)
        posterior = learn_posterior(table, model, structure, edge_prior=0.5)
        required = [tuple(table.columns[edge]) for edge in posterior.best_graph.edges]
        forbidden = [pair for pair in itertools.combinations(table, 2) if pair not in required]
        map_only = learn_posterior(
            table, model, structure, edge_prior=0.5, required=required, forbidden=forbidden
        )
        log_evidence = posterior.log_evidence.value
        probability = np.exp(map_only.log_evidence.value - log_evidence) / graph_count
        yield Verdict(
            f"{name}, {structure}: reference values",
            f"best graph {probability:.4f}, log evidence {log_evidence:.6f}",
            abs(probability - expected_probability) < 5e-5 and abs(log_evidence - expected_evidence) < 1e-6,
        )


def compute_drift_z_scores(move, samples, values, model):
    """Apply `move` to exact samples, and return each uncertain edge's absolute drift in standard errors.

    Additions and deletions balance if the posterior is invariant, and their number estimates the variance.
    """
    net_changes, change_counts = np.zeros((2, values.shape[1], values.shape[1]))
    for old_edges, new_edges in zip(samples, apply_move(move, samples, 10, values, model), strict=True):
        change = np.zeros_like(net_changes)
        change[tuple(new_edges.T)] += 1
        change[tuple(old_edges.T)] -= 1
        net_changes += change
        change_counts += np.abs(change)
    is_uncertain = change_counts >= MIN_CHANGE_COUNT
    return np.abs(net_changes[is_uncertain]) / np.sqrt(change_counts[is_uncertain])


def check_move_invariance():
    binary_values = discretize_columns(simulate_factor_table(11, 600, seed=2, loading=2), (2,))
    for name, values, model in (
        ("13 Gaussian variables", simulate_factor_table(13, 60, seed=0), "gaussian"),
        ("8 Gaussian variables", simulate_factor_table(8, 400, seed=1), "gaussian"),
        ("11 discrete variables", binary_values, "discrete"),
    ):
        samples = list(itertools.islice(learn_posterior(values, model, rng=0)._result.iter_graphs(), 10_000))
        for move in MOVES:
            z_scores = compute_drift_z_scores(move, samples, values, model)
            measurement = f"largest z {z_scores.max():.1f} of {len(z_scores)}"
            yield Verdict(
                f"{move} leave the exact posterior invariant, {name}", measurement, z_scores.max() < 5
            )
        max_z = compute_drift_z_scores("all moves", samples, values[: len(values) * 9 // 10], model).max()
        yield Verdict(
            f"moves that target 90% of the rows are rejected, {name}", f"largest z {max_z:.1f}", max_z > 6
        )


def simulate_prior_table(graph, row_count, model, prior_strength, rng):
    """Sample parameters from the hyper-Markov prior of a chordal graph, and then rows."""
    adjacency = graph.to_scipy().toarray() > 0
    values, is_sampled = np.zeros((row_count, len(adjacency))), np.zeros(len(adjacency), bool)
    for vertex in cw.clique_tree(graph).elimination_order[::-1]:
        parents = np.flatnonzero(adjacency[vertex] & is_sampled)
        is_sampled[vertex] = True
        if model == "discrete":
            cells = (values[:, parents] @ 2 ** np.arange(len(parents))).astype(int)
            pseudocount = prior_strength / 2 ** (len(parents) + 1)
            values[:, vertex] = (
                rng.random(row_count) < rng.beta(pseudocount, pseudocount, 2 ** len(parents))[cells]
            )
        else:
            deviation = rng.chisquare(prior_strength + len(parents)) ** -0.5
            slopes = rng.normal(size=len(parents))
            values[:, vertex] = deviation * (values[:, parents] @ slopes + rng.normal(size=row_count))
    return values


def estimate_with_learn(values, model, prior_strength, rng):
    return learn_posterior(values, model, prior_strength=prior_strength, rng=rng).edge_probabilities


def estimate_without_standardization(values, model, prior_strength, rng):
    """Score the raw scatter matrix, so that the model is exactly the one that generated `values`."""
    identity, prior = np.eye(values.shape[1]), create_prior(prepare_table(values, model).encoder)
    raw_model = create_gaussian_model(identity, len(values), prior_strength)
    raw_model = raw_model._replace(scatter=identity + values.T @ values)
    options = InferenceOptions(make_key(rng), effort=0.003, workers=None)
    return fit_scored_model(raw_model, prior, "decomposable", "auto", options).edge_probabilities


def run_calibration(variable_count, row_count, model, prior_strength, table_count, estimate_probabilities):
    """Return the posterior probability and the true state of each pair, with one row per simulated table."""
    rng, edge_prior = np.random.default_rng(variable_count), 2 / (variable_count - 1)
    graphs = cw.ChordalGraphs(variable_count, connected=False, edge_weight=edge_prior / (1 - edge_prior))
    probabilities, labels, pairs = [], [], np.triu_indices(variable_count, 1)
    for graph in graphs.sample(table_count, rng=rng):
        values = simulate_prior_table(graph, row_count, model, prior_strength, rng)
        probabilities.append(estimate_probabilities(values, model, prior_strength, rng)[pairs])
        labels.append(graph.to_scipy().toarray()[pairs])
    return np.array(probabilities), np.array(labels)


def compare_calibration_bins(probabilities, labels):
    """Return a table cell, a z-score and an error for each bin. The pairs in one row are dependent."""
    bin_indices, cells, z_scores, errors = np.digitize(probabilities, PROBABILITY_BINS[1:-1]), [], [], []
    for mask in (bin_indices == index for index in np.unique(bin_indices)):
        cells.append(f"{probabilities[mask].mean():.3f}, {labels[mask].mean():.3f}")
        residuals = ((labels - probabilities) * mask).sum(axis=1)
        variance = max((residuals**2).sum(), (probabilities * (1 - probabilities))[mask].sum())
        z_scores.append(abs(residuals.sum()) / np.sqrt(variance))
        errors.append(abs(residuals.sum()) / mask.sum())
    return cells, z_scores, errors


def check_calibration():
    print("\n## Mean posterior probability and fraction of true edges, on data from the prior\n")
    print(
        "| Data | "
        + " | ".join(f"{low} to {high}" for low, high in itertools.pairwise(PROBABILITY_BINS))
        + " |"
    )
    print("| --- " * len(PROBABILITY_BINS) + "|")
    standardized_case = "8 Gaussian, exact, standardized as in learn"
    cases = {
        "8 discrete, exact": (8, 100, "discrete", 8.0, 1500, estimate_with_learn),
        "8 Gaussian, exact, raw scale": (8, 50, "gaussian", 3.0, 1500, estimate_without_standardization),
        "20 Gaussian, MCMC, raw scale": (20, 50, "gaussian", 3.0, 60, estimate_without_standardization),
        standardized_case: (8, 50, "gaussian", 3.0, 1500, estimate_with_learn),
    }
    for name, arguments in cases.items():
        cells, z_scores, errors = compare_calibration_bins(*run_calibration(*arguments))
        print(f"| {name} | " + " | ".join(cells) + " |")
        is_explained = name == standardized_case and max(errors) < MAX_STANDARDIZATION_ERROR
        yield Verdict(
            f"edge probabilities are calibrated, {name}",
            f"largest z {max(z_scores):.1f}, largest difference {max(errors):.3f}",
            max(z_scores) < MAX_CALIBRATION_Z,
            "standardization discards the information in the variances" if is_explained else None,
        )


def compute_f1(predictions, labels):
    return 2 * (predictions & labels).sum() / (predictions.sum() + labels.sum())


def check_graph_recovery():
    graphs = {
        "tree": nx.random_labeled_tree(25, seed=0),
        "chordal band": nx.power(nx.path_graph(25), 2),
        "cycle": nx.cycle_graph(25),
        "5 × 5 lattice": nx.grid_2d_graph(5, 5),
        "sparse random": nx.gnm_random_graph(25, 35, seed=0),
    }
    print("\n## Recovery of known graphs on 25 variables (mean of 4 tables)\n")
    print("| Graph | Rows | F1 | F1, lasso | Average precision | Average precision, lasso | Converged |")
    print("| --- " * 7 + "|")
    pairs = np.triu_indices(25, 1)
    for (name, graph), row_count in itertools.product(graphs.items(), (100, 1000)):
        adjacency, metrics = nx.to_numpy_array(graph), []
        labels = adjacency[pairs] > 0
        for seed in range(4):
            values = simulate_graph_table(adjacency, row_count, seed, strength=0.9)
            posterior = learn_posterior(values, "gaussian", effort=0.015, rng=seed)
            probabilities = posterior.edge_probabilities[pairs]
            lasso_weights = np.abs(GraphicalLassoCV().fit(values / values.std(axis=0)).precision_[pairs])
            f1_scores = compute_f1(probabilities > 0.5, labels), compute_f1(lasso_weights > 1e-8, labels)
            precisions = (
                average_precision_score(labels, scores) for scores in (probabilities, lasso_weights)
            )
            metrics.append([*f1_scores, *precisions, posterior.converged])
        *means, converged_fraction = np.mean(metrics, axis=0)
        cells = " | ".join(f"{mean:.2f}" for mean in means)
        print(f"| {name} | {row_count:,} | {cells} | {4 * converged_fraction:.0f} of 4 |")
        if row_count == 1000 and nx.is_chordal(graph):
            yield Verdict(f"a {name} is recovered from 1,000 rows", f"F1 {means[0]:.2f}", means[0] > 0.9)


def run_checks():
    with warnings.catch_warnings(action="ignore"):
        yield from check_reference_values()
        yield from check_move_invariance()
        yield from check_calibration()
        yield from check_graph_recovery()
