"""SIMD vectors, row operations and BLAS calls, compiled, against NumPy."""

import numba
import numpy as np
import pytest

from chordwood.jit.blas import add_transposed_product
from chordwood.jit.simd import (
    LANE_COUNT,
    compute_maximum,
    compute_minimum,
    compute_sqrt,
    load_vector,
    store_vector,
)
from chordwood.numeric.dense import combine_rows, create_padded_zeros, dot_rows
from chordwood.numeric.elementary import compute_exp, compute_log


@numba.njit
def evaluate_functions(values, out):
    for start in range(0, len(values), LANE_COUNT):
        vector = load_vector(values, start)
        store_vector(out[0], start, compute_exp(vector))
        store_vector(out[1], start, compute_log(compute_exp(vector)))
        store_vector(
            out[2], start, 2.0 / compute_sqrt(compute_minimum(compute_maximum(vector, 1.0), 9.0)) - vector
        )


def test_vector_functions_match_numpy():
    values, out = np.linspace(-690, 690, 100 * LANE_COUNT), np.zeros((3, 100 * LANE_COUNT))
    evaluate_functions(values, out)
    np.testing.assert_allclose(
        out, [np.exp(values), values, 2 / values.clip(1, 9) ** 0.5 - values], rtol=1e-12
    )


def test_row_operations_match_numpy():
    rows, coefficients = create_padded_zeros(4, 20), np.array([2.0, -1.0, 0.5, 7.0])
    rows[:, :20] = np.random.default_rng(0).normal(size=(4, 20))
    out = np.zeros_like(rows[0])
    numba.njit(lambda *args: combine_rows(*args))(out, rows[3], coefficients, rows, 3)
    np.testing.assert_allclose(out, rows[3] + coefficients[:3] @ rows[:3])
    assert numba.njit(lambda *args: dot_rows(*args))(rows[0], rows[1]) == pytest.approx(rows[0] @ rows[1])


def test_add_transposed_product_matches_numpy():
    out, left, right = (np.random.default_rng(0).normal(size=shape) for shape in [(3, 5), (4, 3), (4, 5)])
    expected = out + left.T @ right
    numba.njit(lambda *args: add_transposed_product(*args))(out, left, right)
    np.testing.assert_allclose(out, expected)
