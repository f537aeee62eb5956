import math

import pytest

import chordwood as cw
from chordwood.chordal.recursive.strata import minimize_convex_function
from tests.reference.chi_square import MIN_P_VALUE, compute_p_value
from tests.reference.chordal import create_stratified_distribution, encode_samples, enumerate_support


@pytest.mark.parametrize(
    ("edges", "connected", "boundaries", "weights"),
    [
        (8, True, [3], [2, 0.5]),
        (6, False, [2, 3], [1, 3, 0.7]),
        (7, False, [1], [1, 1]),
        (11, True, [2], [1, 2]),
    ],
)
def test_stratification_preserves_distribution(edges, connected, boundaries, weights):
    distribution = create_stratified_distribution(6, boundaries, weights, edges=edges, connected=connected)
    codes = encode_samples(distribution.sample(100_000, rng=0))
    assert compute_p_value(codes, enumerate_support(6, edges=edges, connected=connected)) > MIN_P_VALUE


def test_stratification_reduces_trials_for_bimodal_edge_count():
    # A single stratum accepts about one trial in 50,000 here.
    samples = cw.ChordalGraphs(200, edges=500).sample(20, rng=0)
    assert set(samples.edge_counts) == {500}
    assert samples.stats["trials"].mean() < 2000


@pytest.mark.parametrize(
    "function",
    [lambda x: 1e6 * (x + 3) ** 2, lambda x: max(1e4 * (x - 2), 2 - x), lambda x: 1e5 * math.exp(-x)],
)
def test_minimize_convex_meets_tolerance(function):
    assert function(minimize_convex_function(function, 0, 0.5)) < 0.2
