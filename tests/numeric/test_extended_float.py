import math

import numpy as np
import pytest

from chordwood.numeric.extended_float import (
    EXTENDED_ZERO,
    add_extended,
    compute_log_product,
    divide_extended,
    exp_extended,
    extended_to_float,
    multiply_extended,
    normalize_extended,
)


def compute_log(value):
    return math.log(value[0]) + value[1] * math.log(2)


@pytest.mark.parametrize("log_values", [(0.3, -1.2), (1e5, 1e5 - 3), (-1e5, 1e5), (-800, -801)])
def test_extended_arithmetic_matches_log_space(log_values):
    array = exp_extended(np.array(log_values, float))
    left, right = zip(array.mantissa.tolist(), array.exponent.tolist(), strict=True)
    assert compute_log(add_extended(left, right)) == pytest.approx(np.logaddexp(*log_values), abs=1e-9)
    assert compute_log(multiply_extended(left, right)) == pytest.approx(sum(log_values), abs=1e-9)
    assert compute_log(divide_extended(left, right)) == pytest.approx(log_values[0] - log_values[1], abs=1e-9)
    assert compute_log_product(array) == pytest.approx(sum(log_values), abs=1e-9)
    assert add_extended(left, EXTENDED_ZERO) == left


def test_normalize_extended_preserves_value():
    assert normalize_extended((12.0, 5)) == (1.5, 8)
    assert (extended_to_float((1.5, 8)), extended_to_float((1.5, -5000))) == (384, 0)
