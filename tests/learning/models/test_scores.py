import itertools
import math

import numpy as np
import pytest

from chordwood.learning.data.preparation import prepare_table
from chordwood.learning.models.factory import create_model
from tests.reference.learning import SCORE_FACTORIES, discretize_columns, simulate_factor_table

VALUES = simulate_factor_table(9, 200, seed=0)
# With 12 levels there are far more cells than rows, and pairs are scored one at a time.
TABLES = pytest.mark.parametrize(
    ("values", "model_name"),
    [
        (VALUES, "gaussian"),
        (discretize_columns(VALUES, (2, 3, 4)), "discrete"),
        (discretize_columns(VALUES, (12, 7)), "discrete"),
    ],
)


def create_model_and_reference(values, model_name):
    return create_model(prepare_table(values, model_name), 2.5), SCORE_FACTORIES[model_name](values, 2.5)


@TABLES
def test_score_sets_matches_reference_on_every_subset(values, model_name):
    model, score_set = create_model_and_reference(values, model_name)
    subsets = [*itertools.combinations(range(9), set_size) for set_size in range(10)]
    rows = np.array([[*subset, *[-1] * (9 - len(subset))] for subset in subsets])
    np.testing.assert_allclose(model.score_sets(rows), list(map(score_set, subsets)), rtol=1e-11, atol=1e-9)


@TABLES
def test_pair_log_bayes_factors_equal_set_score_differences(values, model_name):
    model, score_set = create_model_and_reference(values, model_name)
    log_factors, empty_score = model.compute_pair_log_bayes_factors()
    for u, v in itertools.combinations(range(9), 2):
        expected = score_set((u, v)) - score_set((u,)) - score_set((v,))
        assert log_factors[u, v] == log_factors[v, u] == pytest.approx(expected, abs=1e-8)
    assert empty_score == pytest.approx(sum(score_set((v,)) for v in range(9)))


def test_discrete_score_is_accurate_when_pseudocount_underflows():
    codes = np.random.default_rng(0).integers(5, size=(60, 500))
    score = create_model(prepare_table(codes, "discrete"), 1).score_sets(np.arange(500)[None])[0]
    # Each of the 60 rows is alone in its cell, whose pseudocount is 5^-500.
    assert score == pytest.approx(-60 * 500 * math.log(5) - math.lgamma(61), abs=1e-7)
