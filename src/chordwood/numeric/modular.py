"""Large integers from their residues modulo many primes. Residues are floats, which vectorize."""

import functools
import math

import numpy as np

from chordwood.jit.decorators import jit_inline
from chordwood.utils.typing import IntArray


@functools.cache
def list_primes_below(upper_bound: int, window: int) -> IntArray:
    """Return the primes in `[upper_bound - window, upper_bound)`, in descending order.

    The interval must lie above the square root of `upper_bound`.
    """
    lower_bound = upper_bound - window
    is_prime = np.ones(window, np.bool_)
    for divisor in 2, *range(3, math.isqrt(upper_bound) + 1, 2):
        is_prime[-lower_bound % divisor :: divisor] = False
    return lower_bound + np.flatnonzero(is_prime)[::-1]


@jit_inline
def reduce_modulo_prime(value: float, prime: float, reciprocal: float) -> float:
    """Return the symmetric residue of an integer `value` below 2⁵³; `reciprocal` is `1 / prime`."""
    return value - np.rint(value * reciprocal) * prime


def reconstruct_crt(residues: IntArray, primes: IntArray) -> list[int]:
    """Return the least non-negative integer with each column's residues (Chinese remainder theorem)."""
    integers, modulus = [0] * residues.shape[1], 1
    for prime, row in zip(primes.tolist(), residues.tolist(), strict=True):
        modular_inverse = pow(modulus % prime, -1, prime)
        integers = [
            integer + modulus * ((residue - integer % prime) * modular_inverse % prime)
            for integer, residue in zip(integers, row, strict=True)
        ]
        modulus *= prime
    return integers
