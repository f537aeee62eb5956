import pickle

import numpy as np
import pandas as pd
import pytest

import chordwood as cw
from tests.reference.learning import discretize_columns, simulate_factor_table
from tests.reference.learning_drivers import learn_posterior

FRAME = pd.DataFrame(
    simulate_factor_table(4, 100, seed=0, loading=1.5), columns=["<b>a</b>", "b\x1b[2J", "c", 7]
)
STRUCTURES = pytest.mark.parametrize("structure", ["decomposable", "forest", "tree"])


@pytest.fixture
def posterior():
    return learn_posterior(FRAME, "gaussian", rng=0)


def test_to_frame_lists_each_pair_once_by_descending_probability(posterior):
    frame = posterior.to_frame()
    assert list(frame) == ["source", "target", "probability", "stderr", "partial_correlation"]
    assert len({frozenset(pair) for pair in zip(frame.source, frame.target, strict=True)}) == len(frame) == 6
    assert frame.probability.is_monotonic_decreasing
    for row in frame.itertuples():
        pair = posterior.names.index(row.source), posterior.names.index(row.target)
        assert row.probability == posterior.edge_probabilities[pair]
        assert row.partial_correlation == posterior.partial_correlations()[pair]


def test_partial_correlations_raise_for_discrete_model():
    posterior = learn_posterior(discretize_columns(FRAME.to_numpy()), "discrete")
    assert list(posterior.to_frame()) == ["source", "target", "probability", "stderr"]
    with pytest.raises(cw.InputError, match="Gaussian"):
        posterior.partial_correlations()


@STRUCTURES
def test_partial_correlations_match_sample_estimate_on_large_table(structure):
    values = np.random.default_rng(0).normal(size=(20_000, 4)).cumsum(axis=1) * [1, -1, 1, 1]
    precision = np.linalg.inv(np.cov(values.T))
    expected = 2 * np.eye(4) - precision / np.sqrt(np.outer(*[np.diag(precision)] * 2))
    posterior = learn_posterior(values, "gaussian", structure)
    np.testing.assert_allclose(posterior.partial_correlations(), expected, atol=0.02)


def test_posterior_arrays_cannot_be_modified(posterior):
    for instance in posterior, pickle.loads(pickle.dumps(posterior)):
        for array in instance.edge_probabilities, instance.stderr:
            with pytest.raises(ValueError, match="read-only"):
                array[0, 1] = 0.5
    posterior.partial_correlations()[:] = 0
    assert posterior.partial_correlations()[0, 0] == 1


@STRUCTURES
def test_sample_edge_frequencies_match_edge_probabilities(structure):
    posterior = learn_posterior(FRAME[:20].assign(constant=1.5).iloc[:, ::-1], "gaussian", structure, rng=0)
    samples, pairs = posterior.samples, tuple(cw.Graph.complete(5).edges.T)
    counts = np.zeros((5, 5))
    np.add.at(counts, tuple(samples.edge_list().T), 1)
    np.testing.assert_array_equal(samples.edge_frequencies(), (counts + counts.T)[pairs] / len(samples))
    expected = posterior.edge_probabilities[pairs]
    stderr = np.sqrt(expected * (1 - expected) / len(samples))
    assert (np.abs(samples.edge_frequencies() - expected) <= 5 * stderr).all()


def test_summary_lists_verdict_then_edges_then_notes(posterior):
    text = posterior.summary()
    assert text.startswith(posterior.verdict)
    assert text.index("Strongest edges") < text.index("<b>a</b>") < text.index("Gaussian model")


def test_renderers_escape_variable_names(posterior):
    assert "\x1b" not in posterior.summary()
    assert "<b>" not in posterior._repr_html_()
    assert "&lt;b&gt;a" in posterior._repr_html_()


@pytest.mark.parametrize("structure", ["decomposable", "tree"])
def test_lazy_attributes_are_equal_after_pickling(structure):
    posterior = learn_posterior(FRAME, "gaussian", structure, rng=5)
    restored = pickle.loads(pickle.dumps(posterior))
    assert restored.log_evidence.value == posterior.log_evidence.value
    assert list(restored.samples[:50]) == list(posterior.samples[:50])
    assert restored.samples[0].vertices == restored.best_graph.vertices == tuple(FRAME)
    assert repr(restored) == f"<Posterior: {structure}, 4 gaussian variables, 100 rows, exact>"
