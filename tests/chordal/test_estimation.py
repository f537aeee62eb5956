import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

import chordwood as cw
from chordwood.chordal.estimation import BroadcastEstimate
from tests.reference.chordal import compute_edge_marginals, enumerate_support


@pytest.fixture
def disable_counting(monkeypatch):
    """Return a function that forces Monte Carlo estimates from `sample_count` samples."""

    def set_sample_count(sample_count):
        monkeypatch.setattr("chordwood.chordal.counting._MAX_COUNTING_OPERATIONS", 0)
        monkeypatch.setattr("chordwood.chordal.estimation._MAX_SAMPLE_COUNT", sample_count)

    return set_sample_count


class CountingExecutor(ThreadPoolExecutor):
    task_count = 0

    def submit(self, *args, **kwargs):
        self.task_count += 1
        return super().submit(*args, **kwargs)


def assert_standard_normal(z_scores):
    assert len(z_scores) == 200
    assert abs(np.mean(z_scores)) < 0.32
    assert 0.75 < np.std(z_scores) < 1.25


@pytest.mark.parametrize(("n", "connected"), [*product(range(1, 7), [True, False])])
def test_edge_probabilities_match_enumeration(n, connected):
    for treewidth, edges, weight in product([None, *range(n)], [None, 0, n - 1, n + 1], [1, 0.3, 40]):
        options = {"max_treewidth": treewidth, "connected": connected, "edges": edges, "edge_weight": weight}
        if enumerate_support(n, **options):
            estimate = cw.ChordalGraphs(n, **options).edge_probabilities()
            assert estimate.guarantee == "exact"
            assert estimate.stderr.tolist() == [0] * math.comb(n, 2)
            assert estimate.value == pytest.approx(compute_edge_marginals(n, **options), rel=1e-12)


@pytest.mark.parametrize(("weight", "expected"), [(1e-300, 2 / 12), (1e300, 1)])
def test_edge_probabilities_support_extreme_weights(weight, expected):
    assert cw.ChordalGraphs(12, edge_weight=weight).edge_probabilities().value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"max_treewidth": 1}, 2e-7),
        ({"edges": 3 * (10**7 - 1)}, 6e-7),
        ({"edge_weight": 0, "connected": False}, 0),
    ],
)
def test_edge_probabilities_use_constant_memory_for_constant_edge_count(options, expected):
    estimate = pickle.loads(pickle.dumps(cw.ChordalGraphs(10**7, **options).edge_probabilities()))
    assert (
        estimate.value.shape == estimate.stderr.shape == np.asarray(estimate).shape == (math.comb(10**7, 2),)
    )
    assert (estimate.value[-1], estimate.stderr[-1]) == (pytest.approx(expected), 0)
    assert repr(estimate).endswith("exact)")


def test_broadcast_estimate_repr_takes_constant_time():
    estimate = BroadcastEstimate(0.25, 0.01, cw.Guarantee.MONTE_CARLO, 10**15)
    assert repr(estimate).endswith("0.25] ± 0.01 at most, monte-carlo)")


def test_edge_probabilities_standard_error_is_calibrated(disable_counting):
    distribution = cw.ChordalGraphs(20, max_treewidth=4, connected=False, edge_weight=0.6)
    expected = distribution.edge_probabilities().value[0]
    disable_counting(100)
    estimates = [distribution.edge_probabilities(rng=seed) for seed in range(200)]
    assert estimates[0].guarantee == "monte-carlo"
    assert_standard_normal([(estimate.value[0] - expected) / estimate.stderr[0] for estimate in estimates])


def test_edge_probabilities_standard_error_is_positive_when_samples_agree(disable_counting):
    distribution = cw.ChordalGraphs(20, edge_weight=1e-9)
    expected = distribution.edge_probabilities().value[0]
    disable_counting(100)
    estimate = distribution.edge_probabilities(rng=0)
    assert estimate.value[0] == 19 / 190
    assert 0 < expected - estimate.value[0] < estimate.stderr[0]


def test_edge_probabilities_use_split_sampler_for_large_uniform_graphs():
    # A clique of k vertices and half of the cut have k(n - 1)/2 edges, and k has mean n/2.
    estimate = cw.ChordalGraphs(401).edge_probabilities(rng=0)
    assert estimate.guarantee == "monte-carlo"
    assert abs(estimate.value[0] - 0.5) < 4.5 * estimate.stderr[0] < 1e-3


def test_log_partition_standard_error_is_calibrated(disable_counting):
    distribution = cw.ChordalGraphs(30, edges=70, edge_weight=2)
    expected = distribution.log_partition().value
    disable_counting(30)
    estimates = [distribution.log_partition(rng=seed) for seed in range(200)]
    assert estimates[0].guarantee == "monte-carlo"
    assert_standard_normal([(estimate.value - expected) / estimate.stderr for estimate in estimates])


@pytest.mark.parametrize(("name", "options"), [("log_partition", {"edges": 70}), ("edge_probabilities", {})])
def test_estimates_use_workers_and_progress(disable_counting, capsys, name, options):
    disable_counting(50)
    compute_estimate = getattr(cw.ChordalGraphs(30, **options), name)
    with CountingExecutor(2) as pool:
        estimate = compute_estimate(rng=0, workers=pool, progress=True)
    assert pool.task_count > 0
    assert "recursive" in capsys.readouterr().err
    assert np.array_equal(estimate.value, compute_estimate(rng=0, workers=1).value)
