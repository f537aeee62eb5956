import numpy as np

from chordwood.core.streams import make_key
from chordwood.learning.data.preparation import prepare_table
from chordwood.learning.inference.general.fit import create_general_chain
from chordwood.learning.inference.result import InferenceOptions
from chordwood.learning.models.gaussian_data import create_gaussian_data
from chordwood.learning.prior import create_prior


def test_covariance_remains_inverse_of_precision_in_long_run():
    values = np.random.default_rng(0).normal(size=(15, 6)).cumsum(axis=1).round().clip(-1, 1)
    table = prepare_table(values)
    prior = create_prior(table.encoder, is_general=True)
    chain = create_general_chain(create_gaussian_data(table), 1.0, prior, InferenceOptions(make_key(0)))
    chain.warm_up()
    chain.run_sweeps(10_005)
    np.testing.assert_allclose(chain.get_precision() @ chain.arrays.covariance[:6, :6], np.eye(6), atol=1e-9)
