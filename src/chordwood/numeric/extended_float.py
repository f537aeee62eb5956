"""Non-negative floats with a separate integer exponent, for weights such as e^±100000.

They have float64 precision, and addition is several times faster than in log space.
"""

import math
from typing import NamedTuple

import numpy as np

from chordwood.jit.decorators import jit_inline
from chordwood.jit.intrinsics import bits_to_float, float_to_bits
from chordwood.utils.typing import FloatArray, IntArray

# mantissa * 2**exponent. Only `normalize_extended` rescales the mantissa to [1, 2).
type ExtendedFloat = tuple[float, int]

EXTENDED_ZERO: ExtendedFloat = (0.0, -(1 << 60))
EXTENDED_ONE: ExtendedFloat = (1.0, 0)
_EXPONENT_BIAS = 1023
_MANTISSA_BITS = 52
_LOG_2 = math.log(2)


class ExtendedArray(NamedTuple):
    mantissa: FloatArray
    exponent: IntArray


def create_extended_zeros(length: int) -> ExtendedArray:
    return ExtendedArray(np.zeros(length), np.full(length, EXTENDED_ZERO[1], np.int64))


def exp_extended(log_values: FloatArray) -> ExtendedArray:
    """Exponentiate finite `log_values`."""
    exponent = np.floor(log_values / _LOG_2)
    return ExtendedArray(np.exp(log_values - exponent * _LOG_2), exponent.astype(np.int64))


def compute_log_product(values: ExtendedArray) -> float:
    """Return the logarithm of the product of positive `values`."""
    return float(np.log(values.mantissa).sum() + values.exponent.sum(dtype=np.float64) * _LOG_2)


@jit_inline
def load_extended(array: ExtendedArray, index: int) -> ExtendedFloat:
    return array.mantissa[index], array.exponent[index]


@jit_inline
def store_extended(array: ExtendedArray, index: int, value: ExtendedFloat) -> None:
    array.mantissa[index], array.exponent[index] = value


@jit_inline
def get_binary_exponent(value: float) -> int:
    """Return floor(log2(value)) of a positive normal float."""
    return (float_to_bits(value) >> _MANTISSA_BITS) - _EXPONENT_BIAS


@jit_inline
def make_power_of_two(exponent: int) -> float:
    """Return 2**exponent, or zero on underflow."""
    clamped_exponent = min(max(exponent, -_EXPONENT_BIAS), _EXPONENT_BIAS)
    return bits_to_float((clamped_exponent + _EXPONENT_BIAS) << _MANTISSA_BITS)


@jit_inline
def add_extended(left: ExtendedFloat, right: ExtendedFloat) -> ExtendedFloat:
    exponent = max(left[1], right[1])
    mantissa = left[0] * make_power_of_two(left[1] - exponent) + right[0] * make_power_of_two(
        right[1] - exponent
    )
    return mantissa, exponent


@jit_inline
def multiply_extended(left: ExtendedFloat, right: ExtendedFloat) -> ExtendedFloat:
    return left[0] * right[0], left[1] + right[1]


@jit_inline
def divide_extended(left: ExtendedFloat, right: ExtendedFloat) -> ExtendedFloat:
    return left[0] / right[0], left[1] - right[1]


@jit_inline
def extended_to_float(value: ExtendedFloat) -> float:
    return value[0] * make_power_of_two(value[1])


@jit_inline
def normalize_extended(value: ExtendedFloat) -> ExtendedFloat:
    """Rescale the mantissa of a positive `value` to [1, 2)."""
    shift = get_binary_exponent(value[0])
    return value[0] * make_power_of_two(-shift), value[1] + shift
