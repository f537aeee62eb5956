import itertools

import numpy as np
import pytest

import chordwood as cw
from tests.reference.chi_square import MAX_CONTROL_P_VALUE, MIN_P_VALUE, compute_p_value
from tests.reference.learning import (
    SCORE_FACTORIES,
    create_gaussian_score,
    discretize_columns,
    encode_edges,
    enumerate_families,
    enumerate_posterior,
    partition_variables,
    simulate_factor_table,
)
from tests.reference.learning_drivers import learn_posterior

VALUES = simulate_factor_table(6, 40, seed=1)
HALF_PRIOR = np.random.default_rng(2).uniform(0.1, 0.4, (6, 6))
EDGE_PRIOR = HALF_PRIOR + HALF_PRIOR.T
FOUR_CYCLE = [(0, 1), (1, 2), (2, 3), (0, 3)]
CYCLE_CONSTRAINTS = {"required": FOUR_CYCLE, "forbidden": [(0, 2), (4, 5)], "max_treewidth": 2}
PATH_CONSTRAINTS = {"required": [(0, 5), (1, 5)], "forbidden": [(2, 3)]}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"edge_prior": 0.5},
        {"edge_prior": EDGE_PRIOR},
        {"max_treewidth": 2},
        {"max_treewidth": 0},
        {"required": FOUR_CYCLE},
        {"forbidden": [(0, 1), (2, 5)]},
        CYCLE_CONSTRAINTS,
        {"structure": "forest"},
        {"structure": "forest", **PATH_CONSTRAINTS},
        {"structure": "tree"},
        {"structure": "tree", "edge_prior": EDGE_PRIOR, **PATH_CONSTRAINTS},
        {"structure": "tree", "required": [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5)]},
    ],
)
@pytest.mark.parametrize(
    ("values", "model"), [(VALUES, "gaussian"), (discretize_columns(VALUES), "discrete")]
)
def test_exact_posterior_matches_enumeration(values, model, options):
    expected = enumerate_posterior(SCORE_FACTORIES[model](values), 6, **options)
    posterior = learn_posterior(values, model, **options)
    assert posterior.guarantee == posterior.log_evidence.guarantee == "exact"
    assert posterior.converged
    assert posterior.verdict.startswith("Exact")
    assert not posterior.stderr.any()
    assert not posterior.diagnostics
    np.testing.assert_allclose(posterior.edge_probabilities, expected.edge_probabilities, atol=1e-11)
    assert posterior.log_evidence.value == pytest.approx(expected.log_evidence, abs=1e-9)
    map_edges = tuple(map(tuple, posterior.best_graph.edges.tolist()))
    assert expected.graph_probabilities[map_edges] == pytest.approx(
        max(expected.graph_probabilities.values())
    )
    for parameter, probability in ("required", 1), ("forbidden", 0):
        assert all(posterior.edge_probabilities[pair] == probability for pair in options.get(parameter, ()))


@pytest.mark.parametrize("options", [{"edge_prior": 0.5}, CYCLE_CONSTRAINTS])
def test_exact_samples_match_posterior_distribution(options):
    values = VALUES[:12]
    posterior = learn_posterior(values, "gaussian", rng=0, **options)
    codes = list(map(encode_edges, itertools.islice(posterior._result.iter_graphs(), 20_000)))
    assert posterior.samples.guarantee == "exact"
    assert [encode_edges(graph.edges) for graph in posterior.samples] == codes[:1000]
    expected = enumerate_posterior(create_gaussian_score(values), 6, **options)
    control = enumerate_posterior(create_gaussian_score(values, 5.0), 6, **options)
    assert compute_p_value(codes, expected.code_probabilities) > MIN_P_VALUE
    assert compute_p_value(codes, control.code_probabilities) < MAX_CONTROL_P_VALUE


def test_partial_correlations_match_enumerated_mean_precision():
    values = VALUES[:, :4]
    scatter, precision = np.eye(4) + 39 * np.corrcoef(values.T), np.zeros((4, 4))
    for edges, probability in enumerate_posterior(
        create_gaussian_score(values), 4
    ).graph_probabilities.items():
        for family, parents in enumerate_families(4)[edges]:
            for vertices, weight in (family, probability), (parents, -probability):
                if vertices:
                    block = np.ix_(vertices, vertices)
                    precision[block] += weight * (41 + len(vertices)) * np.linalg.inv(scatter[block])
    scales = np.sqrt(np.diag(precision))
    expected = 2 * np.eye(4) - precision / np.outer(scales, scales)
    np.testing.assert_allclose(
        learn_posterior(values, "gaussian").partial_correlations(), expected, atol=1e-10
    )


def test_exact_posterior_is_accurate_when_weights_overflow_float64():
    values = simulate_factor_table(6, 100_000, seed=3, loading=2)
    expected = enumerate_posterior(create_gaussian_score(values), 6, max_treewidth=3)
    posterior = learn_posterior(values, "gaussian", max_treewidth=3)
    np.testing.assert_allclose(posterior.edge_probabilities, expected.edge_probabilities, atol=1e-7)
    assert posterior.log_evidence.value == pytest.approx(expected.log_evidence, abs=1e-6)


def test_auto_method_is_exact_on_14_variables():
    values = simulate_factor_table(14, 60, seed=4)
    masks, forbidden = partition_variables([5, 5, 4], seed=0)
    posterior = learn_posterior(values, "gaussian", forbidden=forbidden, edge_prior=0.3)
    assert posterior.guarantee == "exact"
    for mask in masks:
        expected = enumerate_posterior(create_gaussian_score(values[:, mask]), mask.sum(), edge_prior=0.3)
        block = posterior.edge_probabilities[np.ix_(mask, mask)]
        np.testing.assert_allclose(block, expected.edge_probabilities, atol=1e-10)


@pytest.mark.parametrize(
    "options",
    [
        {"required": FOUR_CYCLE, "forbidden": [(0, 2), (1, 3)]},
        {"required": FOUR_CYCLE, "max_treewidth": 1},
        {"required": FOUR_CYCLE, "structure": "forest"},
        {"required": FOUR_CYCLE, "structure": "tree"},
        {"required": [(0, 1)], "max_treewidth": 0, "method": "mcmc"},
        {"forbidden": [(0, v) for v in range(1, 6)], "structure": "tree"},
    ],
)
def test_learn_rejects_infeasible_constraints(options):
    with pytest.raises(cw.InputError, match=r"required|forbidden"):
        learn_posterior(VALUES, "gaussian", **options)
