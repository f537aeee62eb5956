"""Each compiled intrinsic against its Python body."""

from typing import NamedTuple

import numba
import numpy as np
import pytest

from chordwood.jit import bitset, intrinsics
from chordwood.jit.decorators import dispatch_by_type
from chordwood.jit.tuple_reference import pass_by_reference

WORDS = np.array([0, 1, 6, 2**63, 2**64 - 1, 0x0123456789ABCDE0], np.uint64)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (intrinsics.multiply_high, [(word, np.uint64(1000)) for word in WORDS]),
        (intrinsics.popcount, [(word,) for word in WORDS]),
        (intrinsics.count_trailing_zeros, [(word,) for word in WORDS]),
        (intrinsics.float_to_bits, [(-0.0,), (1.5,), (np.inf,), (5e-324,)]),
        (intrinsics.bits_to_float, [(1,), (1023 << 52,), (-(2**62),)]),
        (intrinsics.assume_nonnegative_index, [(0,), (2**40,)]),
        (intrinsics.select_integer, [(True, 3, -4), (False, 3, -4)]),
        (intrinsics.prefetch, [(np.zeros(4), 3)]),
        (intrinsics.prevent_inlining, [()]),
    ],
)
def test_intrinsic_matches_python_body(function, arguments):
    call_compiled = numba.njit(lambda *args: function(*args))
    for args in arguments:
        assert call_compiled(*args) == function(*args)


def evaluate_bitset_operations(words, width):
    left, right = bitset.load_bitset(words, 0, width), bitset.load_bitset(words, 1, width)
    counts = (
        bitset.count_bits(left & right),
        bitset.count_bits(left | right),
        bitset.count_bits(left ^ right),
        bitset.count_bits(left & ~right),
        bitset.count_bits(bitset.mask_above_lowest_bit(right) & left),
    )
    lowest_bits = bitset.get_lowest_bit(right), bitset.get_lowest_bit(bitset.clear_lowest_bit(right))
    return counts, lowest_bits, bool(left), not (left ^ left), bitset.hash_bitset(left)


@pytest.mark.parametrize("word_count", [1, 3])
def test_bitset_operations_match_python_integers(word_count):
    words = np.random.default_rng(0).integers(2**64, size=(2, word_count), dtype=np.uint64)
    words[1, :-1] = 0
    width = (0,) * word_count
    assert numba.njit(evaluate_bitset_operations)(words, width) == evaluate_bitset_operations(words, width)


class Square(NamedTuple):
    side: float


class Rectangle(NamedTuple):
    base: Square
    heights: np.ndarray


compute_area = dispatch_by_type(
    {Square: lambda shape: shape.side**2, Rectangle: lambda shape: shape.base.side * shape.heights[1]}
)


@pytest.mark.parametrize(
    ("shape", "expected"), [(Square(3.0), 9), (Rectangle(Square(3.0), np.array([1.0, 5.0])), 15)]
)
def test_dispatch_by_type_accepts_tuples_and_references(shape, expected):
    compute_both = numba.njit(lambda shape: (compute_area(shape), compute_area(pass_by_reference(shape))))
    assert compute_both(shape) == (expected, expected) == (compute_area(shape),) * 2
