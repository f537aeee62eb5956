import pytest

from tests.reference.joint_distribution import CASES, MAX_Z_SCORE, MIN_CONTROL_Z_SCORE, compute_max_z_score


@pytest.mark.parametrize("name", CASES)
def test_sweep_leaves_joint_distribution_invariant(name):
    assert compute_max_z_score(CASES[name], 500) < MAX_Z_SCORE
    assert compute_max_z_score(CASES[name], 400, extra_freedom=8.0) > MIN_CONTROL_Z_SCORE
