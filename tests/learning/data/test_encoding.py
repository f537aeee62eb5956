import numpy as np
import pandas as pd
import pytest

from tests.reference.learning import discretize_columns, simulate_factor_table
from tests.reference.learning_drivers import learn_posterior

VALUES = simulate_factor_table(4, 60, seed=0)
MIXED_FRAME = pd.DataFrame(VALUES * [1, 1e3, -2, 1e-3] + 5, columns=list("abcd")).assign(
    constant=2.5,
    is_positive=np.where(VALUES[:, 0] > 0, "yes", "no"),
    dose=VALUES[:, 1] + np.linspace(3, 9, 60),
    group=np.tile(["x", "y", "z"], 20),
)
CODES = pd.DataFrame(discretize_columns(VALUES), columns=list("abcd"))
CATEGORICAL_FRAME = CODES.assign(
    a=CODES.a == 1,
    b=CODES.b.map(lambda code: "pqr"[code]),
    c=CODES.c.astype(str),
    d=10 * CODES.d,
    constant="k",
)


@pytest.mark.parametrize("covariates", [[], ["dose"], ["group"], ["group", "dose"]])
def test_transform_reproduces_gaussian_scatter_matrix(covariates):
    exclude = [name for name in ("dose", "group") if name not in covariates]
    posterior = learn_posterior(MIXED_FRAME, "gaussian", adjust_for=covariates, exclude=exclude)
    encoded = posterior._encoder.transform(MIXED_FRAME)
    np.testing.assert_allclose(np.eye(5) + encoded.T @ encoded, posterior._result.model.scatter, atol=1e-8)
    np.testing.assert_allclose(posterior._encoder.transform(MIXED_FRAME[:7:-2]), encoded[:7:-2], atol=1e-12)


def test_transform_reproduces_discrete_codes():
    posterior = learn_posterior(CATEGORICAL_FRAME, "discrete")
    encoded, model = posterior._encoder.transform(CATEGORICAL_FRAME), posterior._result.model
    expected_rows = np.repeat(model.codes.T, model.multiplicities, axis=0)
    assert sorted(encoded.tolist()) == sorted(expected_rows.tolist())
    np.testing.assert_array_equal(posterior._encoder.transform(CATEGORICAL_FRAME[::-1]), encoded[::-1])


def test_transform_maps_unseen_level_and_missing_cell_to_nan():
    encoder = learn_posterior(CATEGORICAL_FRAME, "discrete")._encoder
    encoded = encoder.transform(CATEGORICAL_FRAME[:2].assign(b=["unseen", "p"], d=[0, np.nan]))
    assert np.argwhere(np.isnan(encoded)).tolist() == [[0, 1], [1, 3]]


def test_transform_maps_row_with_unseen_covariate_level_to_nan():
    encoder = learn_posterior(MIXED_FRAME, "gaussian", adjust_for=["group", "dose"])._encoder
    encoded = encoder.transform(MIXED_FRAME[:2].assign(group=["unseen", "x"]))
    assert np.isnan(encoded[0]).all()
    assert np.isfinite(encoded[1]).all()
