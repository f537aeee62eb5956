import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import chordwood as cw
from chordwood.learning.inference.spanning.sparsified_chain import (
    ChainState,
    EdgeSparsification,
    advance_chain,
)
from tests.reference.chi_square import MAX_CONTROL_P_VALUE, MIN_P_VALUE, compute_p_value
from tests.reference.learning import (
    create_discrete_score,
    create_gaussian_score,
    discretize_columns,
    encode_edges,
    enumerate_posterior,
    simulate_factor_table,
)
from tests.reference.learning_drivers import learn_posterior

CONSTRAINTS = {"required": [(0, 5), (1, 5)], "forbidden": [(2, 3)]}
WIDE_TABLE = simulate_factor_table(160, 50, seed=3)


@pytest.mark.parametrize("structure", ["forest", "tree"])
def test_spanning_mcmc_matches_enumeration(structure):
    values = discretize_columns(simulate_factor_table(6, 40, seed=1))
    expected = enumerate_posterior(create_discrete_score(values), 6, structure, **CONSTRAINTS)
    posterior = learn_posterior(values, "discrete", structure, method="mcmc", rng=0, **CONSTRAINTS)
    assert posterior.converged
    assert posterior.verdict.startswith("Converged")
    assert posterior.guarantee == "monte-carlo"
    assert posterior.diagnostics["largest_stderr"] == posterior.stderr.max()
    assert 1 < posterior.diagnostics["rhat"] < 1.05
    assert posterior.diagnostics["ess"] > 100
    errors = np.abs(posterior.edge_probabilities - expected.edge_probabilities)
    assert (errors <= 5 * posterior.stderr + 1e-12).all()
    assert posterior.log_evidence.value == pytest.approx(expected.log_evidence)
    assert tuple(map(tuple, posterior.best_graph.edges.tolist())) == expected.map_edges
    codes = [encode_edges(graph.edges) for graph in posterior.samples]
    assert compute_p_value(codes, expected.code_probabilities) > MIN_P_VALUE


@pytest.mark.parametrize(
    ("structure", "distribution_class"), [("forest", cw.SpanningForests), ("tree", cw.SpanningTrees)]
)
def test_sparsified_chain_is_invariant_for_any_keep_probabilities(structure, distribution_class):
    score_set, graph = create_gaussian_score(simulate_factor_table(4, 10, seed=0)), cw.Graph.complete(4)
    log_factors = [score_set((u, v)) - score_set((u,)) - score_set((v,)) for u, v in graph.edges.tolist()]
    expected = enumerate_posterior(score_set, 4, structure).code_probabilities
    keep_probabilities = np.array([0.4, 0.9, 0.5, 1, 0.6, 0.45])

    def sample_codes(log_weights):
        weighted_graph = graph.with_weights(log_weights=log_weights)
        sparsification = EdgeSparsification(distribution_class, weighted_graph, keep_probabilities)
        state = advance_chain(sparsification, ChainState(np.random.default_rng(0)), 6000, 6000)
        return [encode_edges(graph.edges[forest]) for forest in state.samples[::6]]

    assert compute_p_value(sample_codes(log_factors), expected) > MIN_P_VALUE
    assert (
        compute_p_value(sample_codes(log_factors + np.log(keep_probabilities)), expected)
        < MAX_CONTROL_P_VALUE
    )


def test_tree_mcmc_matches_exact_posterior_on_80_variables():
    values = simulate_factor_table(80, 50, seed=2)
    exact = learn_posterior(values, "gaussian", "tree")
    estimate = learn_posterior(values, "gaussian", "tree", method="mcmc", rng=0)
    assert exact.guarantee == "exact"
    assert exact.edge_probabilities.sum() == pytest.approx(2 * 79)
    assert (np.abs(estimate.edge_probabilities - exact.edge_probabilities) < 5 * estimate.stderr + 1e-3).all()


def test_forest_mcmc_is_independent_of_workers():
    serial = learn_posterior(WIDE_TABLE, "gaussian", "forest", rng=0, workers=1)
    with ThreadPoolExecutor(3) as executor:
        parallel = learn_posterior(WIDE_TABLE, "gaussian", max_treewidth=1, rng=0, workers=executor)
    assert serial.converged
    assert np.array_equal(serial.edge_probabilities, pickle.loads(pickle.dumps(parallel)).edge_probabilities)
    component_counts = (serial.samples.components() == np.arange(160)).sum(axis=1)
    assert np.array_equal(serial.samples.edge_counts, 160 - component_counts)


def test_learn_forest_warns_when_not_converged():
    with pytest.warns(cw.ConvergenceWarning, match="NOT CONVERGED.*effort"):
        assert not learn_posterior(WIDE_TABLE, "gaussian", "forest", effort=1e-6, rng=0).converged
