import numba
import numpy as np
import pytest
from scipy import stats

from chordwood.core.streams import make_key, open_chain_stream
from chordwood.core.variates import sample_displacement, sample_gamma, sample_normal
from tests.reference.chi_square import MAX_CONTROL_P_VALUE, MIN_P_VALUE


@numba.njit
def sample_variates(stream, shape, initial_points):
    """Return normal and gamma variates, and one slice step on Beta(3, 5) from each of `initial_points`."""
    out = np.empty((3, len(initial_points)))
    for index, point in enumerate(initial_points):
        out[0, index], out[1, index] = sample_normal(stream), sample_gamma(stream, shape)
        out[2, index] = point + sample_displacement(stream, 0.0, 1e-9, (point, 2.0), (1 - point, 4.0))
    return out


@pytest.mark.parametrize("shape", [0.5, 1.0, 40.0])
def test_variates_match_their_distributions(shape):
    initial_points = np.random.default_rng(0).beta(3, 5, 200_000)
    normal, gamma, beta = sample_variates(open_chain_stream(make_key(0), 0), shape, initial_points)
    assert abs(np.corrcoef(beta, initial_points)[0, 1]) < 0.3
    for values, distribution in (normal, stats.norm()), (gamma, stats.gamma(shape)), (beta, stats.beta(3, 5)):
        assert stats.kstest(values, distribution.cdf).pvalue > MIN_P_VALUE
        assert stats.kstest(1.05 * values, distribution.cdf).pvalue < MAX_CONTROL_P_VALUE
