"""`learn` with its defaults, general graphs under the copula model, on the tables that users bring."""

import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import chordwood as cw
from tests.reference.importance_sampling import (
    average_edges,
    estimate_copula_posterior,
    estimate_gaussian_posterior,
)


def simulate_rows(precision, row_count, seed=0):
    return np.random.default_rng(seed).multivariate_normal(
        np.zeros(len(precision)), np.linalg.inv(precision), row_count
    )


def create_path_precision(variable_count, strength=0.4):
    return np.eye(variable_count) - strength * (np.eye(variable_count, k=1) + np.eye(variable_count, k=-1))


def assert_recovers_graph(posterior, precision):
    is_edge = (precision != 0) & ~np.eye(len(precision), dtype=bool)
    assert posterior.converged
    assert posterior.edge_probabilities[is_edge].min() > 0.9
    assert posterior.edge_probabilities[~is_edge].max() < 0.9


def create_mixed_frame(row_count=300):
    latent = simulate_rows(create_path_precision(5, 0.45), row_count)
    frame = pd.DataFrame(
        {
            "skewed": np.exp(3 * latent[:, 0]),
            "count": np.floor(np.exp(latent[:, 1])),
            "size": pd.cut(latent[:, 2], [-9, -0.7, 0.7, 9], labels=["small", "medium", "large"]),
            "answer": np.where(latent[:, 3] > 0, "yes", "no"),
            "color": np.array(["red", "green", "blue"])[
                np.digitize(latent[:, 4] + np.resize([-0.5, 0.5, 0], row_count), [-0.7, 0.7])
            ],
        }
    )
    return frame.mask(np.random.default_rng(1).random(frame.shape) < 0.05)


MIXED_FRAME = create_mixed_frame()


@pytest.fixture(scope="module")
def mixed_posterior():
    return cw.learn(MIXED_FRAME, rng=0)


@pytest.mark.parametrize("variable_count", [3, 5])
def test_gaussian_posterior_matches_importance_sampling(variable_count):
    values = simulate_rows(create_path_precision(variable_count, 0.5), 9)
    expected, stderr = estimate_gaussian_posterior(values, 300_000, np.random.default_rng(0))
    posterior = cw.learn(values, model="gaussian", rng=0)
    assert stderr.max() < 0.02
    assert (np.abs(posterior.edge_probabilities - expected) <= 4.5 * np.hypot(stderr, posterior.stderr)).all()


def test_copula_posterior_matches_rejection_sampling():
    values = np.array([[0, 0, 0], [0, 0, 1], [0, 0, 0], [0, 1, 1], [1, 2, 0], [1, 2, 1], [1, -1, 1]])
    expected, stderr = average_edges(
        *estimate_copula_posterior(values, [False] * 3, 400_000, np.random.default_rng(0))
    )
    posterior = cw.learn(np.where(values < 0, np.nan, values), rng=0)
    assert stderr.max() < 0.02
    assert (np.abs(posterior.edge_probabilities - expected) <= 4.5 * np.hypot(stderr, posterior.stderr)).all()


def test_learn_recovers_long_cycle():
    precision = create_path_precision(100)
    precision[0, -1] = precision[-1, 0] = -0.4
    assert_recovers_graph(cw.learn(simulate_rows(precision, 1000), rng=0), precision)


def test_learn_recovers_lattice_without_chords():
    precision = np.eye(16) - 0.25 * cw.Graph.grid(4, 4).to_scipy().toarray()
    assert_recovers_graph(cw.learn(simulate_rows(precision, 2000), rng=0), precision)


@pytest.mark.parametrize("model", ["auto", "discrete"])
def test_learn_finds_dependence_of_five_point_items(model):
    counts = [[8, 6, 3, 2, 1], [6, 5, 5, 3, 1], [3, 5, 5, 4, 3], [2, 3, 4, 6, 5], [1, 1, 3, 5, 10]]
    items = np.repeat(list(itertools.product(range(5), repeat=2)), np.ravel(counts), axis=0)
    assert (
        cw.learn(items, model=model, rng=0).edge_probabilities[0, 1] > {"auto": 0.99, "discrete": 0.5}[model]
    )


def test_learn_finds_no_edge_among_independent_skewed_counts():
    generator = np.random.default_rng(0)
    counts = generator.poisson(generator.lognormal(0, 3, (150, 20)))
    assert cw.learn(counts, rng=0).edge_probabilities.max() < 0.9


@pytest.mark.parametrize("model", ["copula", "gaussian"])
def test_learn_adds_no_edge_when_missingness_depends_on_another_column(model):
    precision = create_path_precision(3, 0.6)
    values = simulate_rows(precision, 1000)
    values[np.abs(values[:, 0] - 1) < 1, 1] = np.nan
    posterior = cw.learn(values, model=model, rng=0)
    assert_recovers_graph(posterior, precision)
    assert posterior.rows == 1000
    assert posterior.partial_correlations()[0, 1] == pytest.approx(0.6, abs=0.07)


def test_adjust_for_recovers_correlation_under_large_group_effect():
    group = np.arange(400) % 2
    latent = simulate_rows(create_path_precision(2, 0.7), 400) + 8 * group[:, None]
    posterior = cw.learn(pd.DataFrame(np.exp(latent)).assign(group=group), adjust_for="group", rng=0)
    assert posterior.partial_correlations()[0, 1] == pytest.approx(0.7, abs=0.07)


def test_learn_recovers_graph_of_mixed_table(mixed_posterior):
    assert_recovers_graph(mixed_posterior, create_path_precision(5))
    assert (mixed_posterior.structure, mixed_posterior.model, mixed_posterior.rows) == (
        "general",
        "copula",
        300,
    )
    assert list(mixed_posterior.variable_types.values()) == [
        "continuous",
        "ordinal",
        "ordinal",
        "ordinal",
        "nominal",
    ]
    assert mixed_posterior.log_evidence is None
    assert mixed_posterior.diagnostics["rhat"] < 1.02
    assert mixed_posterior.diagnostics["ess"] > 100
    assert (
        np.abs(
            mixed_posterior.samples.edge_frequencies()
            - mixed_posterior.edge_probabilities[np.triu_indices(5, 1)]
        ).max()
        < 0.1
    )


def test_outputs_leave_nominal_edges_unsigned(mixed_posterior):
    correlations = mixed_posterior.partial_correlations()
    assert np.isnan(correlations[4, :4]).all()
    assert (np.diagonal(correlations, 1)[:3] > 0.2).all()
    for text in mixed_posterior.summary(), mixed_posterior.to_html():
        assert "nan" not in text.lower().split()
        assert "General structure" in text
        assert "variable_types" in text
    assert "Nominal: 'color'" in mixed_posterior.summary()
    assert "nominal" in [text.get_text() for text in mixed_posterior.plot().get_legend().texts]
    assert len(mixed_posterior.plot_heatmap().images) == 2


def test_posterior_is_identical_under_monotone_maps_relabeling_and_workers(mixed_posterior):
    frame = MIXED_FRAME.assign(
        skewed=np.log(MIXED_FRAME.skewed) * 1e200,
        count=MIXED_FRAME["count"] ** 2,
        size=MIXED_FRAME["size"].astype(object),
        color=MIXED_FRAME.color.map({"red": "z", "green": "a", "blue": "m"}),
    )
    with ThreadPoolExecutor(3) as executor:
        posterior = cw.learn(
            frame, variable_types={"size": ["small", "medium", "large"]}, rng=0, workers=executor
        )
    assert np.array_equal(
        pickle.loads(pickle.dumps(posterior)).edge_probabilities, mixed_posterior.edge_probabilities
    )


def test_posterior_is_equivariant_to_column_and_row_order(mixed_posterior):
    posterior = cw.learn(MIXED_FRAME.iloc[::-1, ::-1], rng=1)
    tolerance = 5 * np.hypot(posterior.stderr[::-1, ::-1], mixed_posterior.stderr) + 0.005
    assert (
        np.abs(posterior.edge_probabilities[::-1, ::-1] - mixed_posterior.edge_probabilities) <= tolerance
    ).all()


@pytest.mark.parametrize("structure", ["decomposable", "forest", "tree"])
def test_restricted_structure_takes_mixed_table_and_notes_restriction(structure):
    posterior = cw.learn(MIXED_FRAME, structure=structure, required=[("skewed", "count")], rng=0)
    assert_recovers_graph(posterior, create_path_precision(5))
    assert (posterior.guarantee, posterior.log_evidence) == ("monte-carlo", None)
    assert np.array_equal(posterior.best_graph.to_scipy().toarray(), posterior.edge_probabilities > 0.5)
    assert all(map(cw.is_chordal, posterior.samples[::20]))
    assert "forced or excluded" in " ".join(posterior.notes)


def test_exact_method_notes_scores_and_warns_of_dropped_rows():
    with pytest.warns(cw.DataWarning, match='method="exact" requires complete rows'):
        posterior = cw.learn(MIXED_FRAME, method="exact")
    assert (posterior.structure, posterior.guarantee) == ("decomposable", "exact")
    assert posterior.rows == len(MIXED_FRAME.dropna())
    assert "normal scores" in " ".join(posterior.notes)
    assert np.diagonal(posterior.edge_probabilities, 1).min() > 0.9
    assert np.isnan(posterior.partial_correlations()[4, 3])


def test_general_posterior_honors_constraints_and_pair_priors():
    edge_prior = np.full((5, 5), 0.2)
    edge_prior[0, 2] = edge_prior[2, 0] = 1e-6
    constraints = {
        "required": [("skewed", "color"), ("skewed", "answer")],
        "forbidden": [("answer", "color"), ("skewed", "count")],
    }
    posterior = cw.learn(MIXED_FRAME.iloc[:100], edge_prior=edge_prior, rng=0, **constraints)
    frequencies = posterior.samples.edge_frequencies()
    assert (
        posterior.edge_probabilities[[0, 0, 3, 0], [4, 3, 4, 1]].tolist()
        == frequencies[[3, 2, 9, 0]].tolist()
        == [1, 1, 0, 0]
    )
    assert 0 < posterior.edge_probabilities[0, 2] < 0.01


def test_covariance_gives_posterior_of_its_table():
    values = simulate_rows(create_path_precision(40), 25)
    posterior, expected = (
        cw.learn(cw.Covariance(np.cov(values.T), 25), rng=0),
        cw.learn(values, model="gaussian", rng=1),
    )
    assert (posterior.structure, posterior.model) == ("general", "gaussian")
    assert np.abs(posterior.edge_probabilities - expected.edge_probabilities).max() < 0.05


def test_learn_finds_dense_mode_of_total_and_parts():
    parts = np.random.default_rng(0).normal(size=(200, 12))
    assert (
        cw.learn(
            np.column_stack([parts, parts.sum(axis=1)]), model="gaussian", rng=0
        ).edge_probabilities.sum()
        > 0.99 * 13 * 12
    )


def test_learn_warns_when_effort_is_too_small():
    with pytest.warns(cw.ConvergenceWarning, match="NOT CONVERGED.*effort"):
        assert not cw.learn(MIXED_FRAME, effort=1e-6, rng=0).converged


def test_learn_reports_every_unused_row():
    frame = MIXED_FRAME.iloc[:60, :3].reindex(range(63))
    frame.loc[:3, "size"] = None
    with pytest.warns(cw.DataWarning, match="adjust_for requires complete covariates.*'size'"):
        posterior = cw.learn(frame, adjust_for="size", rng=0)
    assert posterior.rows == len(frame.dropna(subset="size").dropna(subset=["skewed", "count"], how="all"))
    assert "without any value" in " ".join(posterior.notes)


def test_auto_model_is_discrete_for_many_level_categories():
    labels = np.random.default_rng(0).integers([25, 3], size=(200, 2)).astype(str).astype(object) + "x"
    posterior = cw.learn(labels)
    assert (posterior.model, posterior.structure) == ("discrete", "decomposable")
