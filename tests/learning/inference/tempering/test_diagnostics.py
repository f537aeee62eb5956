import numpy as np
import pytest

from chordwood.learning.inference.result import MAX_STDERR
from chordwood.learning.inference.tempering.diagnostics import ConvergenceDiagnostics

CONVERGED_DIAGNOSTICS = ConvergenceDiagnostics(
    rhat=1.0,
    probabilities=np.zeros(1),
    stderr=np.zeros(1),
    max_cold_difference=0,
    max_hot_difference=0,
    score_spread=0,
    round_trip_count=99,
    window_count=5,
    round_count=9999,
    has_unvisited_mode=False,
)


@pytest.mark.parametrize(
    "violation",
    [
        {"max_cold_difference": 0.2},
        {"stderr": np.full(1, 0.02)},
        {"max_hot_difference": 0.9},
        {"score_spread": 1},
        {"round_trip_count": 0},
        {"window_count": 1},
        {"has_unvisited_mode": True},
    ],
)
def test_get_failure_reason_reports_any_single_violation(violation):
    assert CONVERGED_DIAGNOSTICS.get_failure_reason(MAX_STDERR) is None
    assert CONVERGED_DIAGNOSTICS._replace(**violation).get_failure_reason(MAX_STDERR)
