import pickle
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import numpy as np
import pytest
from matplotlib.figure import Figure

import chordwood as cw
from tests.reference.learning import (
    SCORE_FACTORIES,
    discretize_columns,
    find_families,
    partition_variables,
    score_graph,
    simulate_cycle_table,
    simulate_factor_table,
)
from tests.reference.learning_drivers import learn_posterior

CONSTRAINTS = {"max_treewidth": 2, "required": [(0, 1), (1, 7)], "forbidden": [(2, 3), (0, 4)]}
SMALL_TABLE = simulate_factor_table(17, 20, seed=5)


class PicklingExecutor(Executor):
    """Runs each task at once, and serializes it as a process pool would."""

    def submit(self, function, *arguments):
        function, arguments = pickle.loads(pickle.dumps((function, arguments)))
        future = Future()
        future.set_result(pickle.loads(pickle.dumps(function(*arguments))))
        return future


def assert_within_stderr(posterior, expected):
    assert posterior.converged
    assert posterior.guarantee == "monte-carlo"
    assert (np.abs(posterior.edge_probabilities - expected) <= 5 * posterior.stderr + 1e-3).all()


@pytest.mark.parametrize(
    ("values", "model", "options"),
    [
        (simulate_factor_table(13, 100, seed=0), "gaussian", {}),
        (simulate_factor_table(10, 300, seed=1), "gaussian", CONSTRAINTS),
        (
            discretize_columns(simulate_factor_table(11, 200, seed=2, loading=1.2)),
            "discrete",
            {"edge_prior": 0.5},
        ),
        (discretize_columns(simulate_factor_table(8, 200, seed=3, loading=1.2)), "discrete", CONSTRAINTS),
        (simulate_cycle_table(13, 5000, seed=0), "gaussian", {}),
    ],
)
def test_tempering_matches_exact_posterior(values, model, options):
    exact = learn_posterior(values, model, **options)
    estimate = learn_posterior(values, model, method="mcmc", rng=0, **options)
    assert_within_stderr(estimate, exact.edge_probabilities)
    # Discrete tables have ties, so compare scores and not graphs.
    score_set = SCORE_FACTORIES[model](values)
    actual_score, expected_score = (
        score_graph(score_set, find_families(values.shape[1], posterior.best_graph.edges.tolist()))
        for posterior in (estimate, exact)
    )
    assert actual_score == pytest.approx(expected_score, abs=1e-8)
    assert estimate.log_evidence is None
    assert estimate.samples.edge_counts.mean() == pytest.approx(exact.edge_probabilities.sum() / 2, abs=0.4)
    for parameter, probability in ("required", 1), ("forbidden", 0):
        for pair in options.get(parameter, ()):
            assert (estimate.edge_probabilities[pair], estimate.stderr[pair]) == (probability, 0)
    if model == "gaussian":
        np.testing.assert_allclose(estimate.partial_correlations(), exact.partial_correlations(), atol=0.03)


def test_tempering_matches_block_posteriors_beyond_64_variables():
    values, expected = simulate_factor_table(72, 40, seed=4), np.zeros((72, 72))
    masks, forbidden = partition_variables([6] * 12, seed=0)
    for mask in masks:
        block = learn_posterior(values[:, mask], "gaussian", edge_prior=0.2)
        expected[np.ix_(mask, mask)] = block.edge_probabilities
    posterior = learn_posterior(values, "gaussian", edge_prior=0.2, forbidden=forbidden, rng=0)
    assert_within_stderr(posterior, expected)


def test_tempering_depends_on_seed_and_not_on_workers(capsys):
    serial = learn_posterior(SMALL_TABLE, "gaussian", rng=1, workers=1)
    with ThreadPoolExecutor(3) as executor:
        posteriors = [
            learn_posterior(SMALL_TABLE, "gaussian", rng=1, workers=workers, progress=True)
            for workers in (2, executor, PicklingExecutor())
        ]
    assert "Sampling" in capsys.readouterr().err
    for posterior in pickle.loads(pickle.dumps(posteriors)):
        assert np.array_equal(serial.edge_probabilities, posterior.edge_probabilities)
        assert np.array_equal(serial.samples.edge_list(), posterior.samples.edge_list())
        assert serial.diagnostics == posterior.diagnostics
    assert serial.best_graph == posterior.best_graph
    reseeded = learn_posterior(SMALL_TABLE, "gaussian", rng=2)
    assert not np.array_equal(serial.edge_probabilities, reseeded.edge_probabilities)


def test_tempering_reports_documented_diagnostics():
    posterior = learn_posterior(SMALL_TABLE, "gaussian", rng=1)
    diagnostics = dict(posterior.diagnostics)
    assert posterior.verdict.startswith("Converged")
    assert diagnostics.pop("largest_stderr") == posterior.stderr.max()
    assert 0 < diagnostics.pop("gap") <= 0.1
    assert 0 < diagnostics.pop("hot_gap") <= 0.4
    assert 0 < diagnostics.pop("score_spread") <= 0.15
    assert diagnostics.pop("round_trips") >= 10
    assert diagnostics.pop("temperature_count") >= 2
    assert 0 < diagnostics.pop("min_inverse_temperature") < 1
    assert diagnostics.pop("proposal_count") > 0
    assert 0 < diagnostics.pop("effort_used") < 1
    assert 1 < diagnostics.pop("rhat") < 1.05
    assert diagnostics.pop("ess") > 100
    assert not diagnostics


@pytest.mark.parametrize("effort", [1e-9, 1e-3])
def test_tempering_warns_with_hints_when_not_converged(effort):
    with pytest.warns(cw.ConvergenceWarning, match=r'effort.*max_treewidth.*structure="forest"') as records:
        posterior = learn_posterior(simulate_factor_table(60, 1000, seed=6), "gaussian", effort=effort, rng=0)
    assert records[0].filename.endswith("learning_drivers.py")
    assert not posterior.converged
    assert posterior.summary().startswith("NOT CONVERGED")
    assert "NOT converged" in repr(posterior)
    for plot in posterior.plot, posterior.plot_heatmap:
        assert plot(Figure().subplots()).get_title().startswith("NOT CONVERGED")


def test_tempering_rejects_unsupported_required_edges():
    values = simulate_factor_table(20, 30, seed=0)
    with pytest.raises(cw.InputError, match="chordless cycle"):
        learn_posterior(values, "gaussian", required=[(0, 1), (1, 2), (2, 3), (3, 0)])
    with pytest.raises(cw.InputError, match="treewidth 3"):
        learn_posterior(values, "gaussian", required=cw.Graph.complete(4).edges.tolist(), max_treewidth=2)


def find_bimodal_table():
    """Return data on which a broken and a triangulated 13-cycle are both probable, and its posterior.

    The row count is found by bisection, because the table differs between linear algebra libraries.
    """
    table, low, high = simulate_cycle_table(13, 5000, seed=0), 100, 1000
    for _ in range(10):
        values = table[: (low + high) // 2]
        probabilities = learn_posterior(values, "gaussian").edge_probabilities
        if 15 < (mean_edge_count := probabilities.sum() / 2) < 21:
            return values, probabilities
        low, high = (len(values), high) if mean_edge_count < 18 else (low, len(values))
    pytest.fail("no row count from 100 to 1,000 gives a bimodal posterior")


@pytest.mark.filterwarnings("ignore::chordwood.ConvergenceWarning")
def test_tempering_converges_on_bimodal_posterior_only_when_accurate():
    values, expected = find_bimodal_table()
    errors = {True: [], False: []}
    for seed, effort in enumerate([1e-3] * 6 + [1e-5] * 3 + [1]):
        posterior = learn_posterior(values, "gaussian", method="mcmc", effort=effort, rng=seed)
        errors[posterior.converged].append(np.abs(posterior.edge_probabilities - expected).max())
    assert posterior.converged
    assert max(errors[True]) < 0.05 < max(errors[False])
