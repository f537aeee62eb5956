"""exp and log of SIMD vectors, with a relative error under 10⁻¹²."""

import math

from chordwood.jit.decorators import jit_inline
from chordwood.jit.simd import Vector, get_binary_exponents, raise_two_to, round_lanes

_LOG_2 = math.log(2)
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(10, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(15, 0, -2))


@jit_inline
def _evaluate_polynomial(coefficients: tuple[float, ...], x: Vector) -> Vector:
    total = coefficients[0] * x + coefficients[1]
    for index in range(2, len(coefficients)):
        total = total * x + coefficients[index]
    return total


@jit_inline
def compute_exp(x: Vector) -> Vector:
    """Return exp(x) for |x| ≤ 700."""
    exponents = round_lanes(x * (1 / _LOG_2))
    return _evaluate_polynomial(_EXP_SERIES, x - exponents * _LOG_2) * raise_two_to(exponents)


@jit_inline
def compute_log(x: Vector) -> Vector:
    """Return log(x) for 10⁻³⁰⁰ ≤ x ≤ 10³⁰⁰."""
    exponents = get_binary_exponents(x * math.sqrt(2))
    mantissas = x * raise_two_to(0.0 - exponents)
    ratio = (mantissas - 1.0) / (mantissas + 1.0)
    return exponents * _LOG_2 + ratio * _evaluate_polynomial(_ATANH_SERIES, ratio * ratio)
