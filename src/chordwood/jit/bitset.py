"""Bit sets of up to a few hundred elements, held in registers.

In Python a bit set is an `int`. In a kernel it is one LLVM integer of 64, 128, ... bits, so `&`, `|`, `^`
and `~` take one or two instructions, and a kernel compiles once per width. The width is passed as a tuple
with one item per 64-bit word, because the length of a tuple is part of its type.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_cast, models, register_model

from chordwood.jit.intrinsics import register_intrinsic
from chordwood.utils.typing import UInt64Array

type BitSet = int
type WidthTag = tuple[int, ...]

_INT64 = ir.IntType(64)
_HASH_MULTIPLIER = 0xE7037ED1A0B428DB


class _BitSetType(types.Type):  # type: ignore[misc]
    def __init__(self, word_count: int) -> None:
        self.word_count = word_count
        super().__init__(f"BitSet{64 * word_count}")


@register_model(_BitSetType)
class _BitSetModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: _BitSetType) -> None:
        super().__init__(manager, numba_type, ir.IntType(64 * numba_type.word_count))


def _register_operation[Function: Callable[..., Any]](
    emit: Callable[..., Any], return_type: Any = None, operand_count: int = 1
) -> Callable[[Function], Function]:
    """Register `emit(builder, *operands)` on bit sets. `return_type` defaults to the operand type."""
    return register_intrinsic(
        lambda operand_type, *_: operand_type if return_type is None else return_type,
        lambda context, builder, signature, args: emit(builder, *args),
        (_BitSetType,) * operand_count,
    )


def _resize_integer(builder: Any, value: Any, llvm_type: Any = _INT64) -> Any:
    return (builder.zext if value.type.width < llvm_type.width else builder.trunc)(value, llvm_type)


def _split_words(builder: Any, value: Any) -> list[Any]:
    shifts = range(0, value.type.width, 64)
    return [_resize_integer(builder, builder.lshr(value, value.type(shift))) for shift in shifts]


def _emit_is_nonempty(builder: Any, value: Any) -> Any:
    return builder.icmp_unsigned("!=", value, value.type(0))


for _instruction, _operators in (
    (ir.IRBuilder.and_, (operator.and_, operator.iand)),
    (ir.IRBuilder.or_, (operator.or_, operator.ior)),
    (ir.IRBuilder.xor, (operator.xor, operator.ixor)),
):
    for _operator in _operators:
        _register_operation(_instruction, operand_count=2)(_operator)
_register_operation(ir.IRBuilder.not_)(operator.invert)
_register_operation(_emit_is_nonempty, types.boolean)(bool)
_register_operation(lambda builder, value: builder.not_(_emit_is_nonempty(builder, value)), types.boolean)(
    operator.not_
)
lower_cast(_BitSetType, types.Boolean)(
    lambda context, builder, _, __, value: _emit_is_nonempty(builder, value)
)


def _emit_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    # One load per word: a wide load stalls after the store of a single word.
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    llvm_type, word_count = context.get_value_type(signature.return_type), signature.return_type.word_count
    value, offset = llvm_type(0), builder.mul(args[1], _INT64(word_count))
    for index in range(word_count):
        word = builder.load(builder.gep(data, [builder.add(offset, _INT64(index))]))
        value = builder.or_(
            value, builder.shl(_resize_integer(builder, word, llvm_type), llvm_type(64 * index))
        )
    return value


@register_intrinsic(lambda words, _, width: _BitSetType(len(width))(words, types.int64, width), _emit_load)
def load_bitset(words: UInt64Array, row_index: int, width: WidthTag) -> BitSet:
    """Return the bit set in one row of the C-contiguous array `words`."""
    return int.from_bytes(words[row_index].astype("<u8").tobytes(), "little")


@_register_operation(
    lambda builder, value: _resize_integer(builder, builder.cttz(value, cgutils.true_bit)), types.int64
)
def get_lowest_bit(bits: BitSet) -> int:
    """Return the smallest element of a non-empty set."""
    return (bits & -bits).bit_length() - 1


@_register_operation(lambda builder, value: builder.and_(value, builder.sub(value, value.type(1))))
def clear_lowest_bit(bits: BitSet) -> BitSet:
    """Return the set without its smallest element."""
    return bits & (bits - 1)


@_register_operation(lambda builder, value: _resize_integer(builder, builder.ctpop(value)), types.int64)
def count_bits(bits: BitSet) -> int:
    """Return the number of elements."""
    return bits.bit_count()


@_register_operation(lambda builder, value: builder.xor(value, builder.neg(value)))
def mask_above_lowest_bit(bits: BitSet) -> BitSet:
    """Return the set of all integers greater than the smallest element of `bits`."""
    return bits ^ -bits


def _get_hash_constants(word_index: int) -> tuple[int, int]:
    """Return the XOR mask and the multiplier for one word."""
    return pow(_HASH_MULTIPLIER, 2 * word_index + 2, 1 << 64), pow(
        _HASH_MULTIPLIER, 2 * word_index + 1, 1 << 64
    )


def _emit_hash(builder: Any, value: Any) -> Any:
    int128, total = ir.IntType(128), _INT64(0)
    for index, word in enumerate(_split_words(builder, value)):
        mask, multiplier = _get_hash_constants(index)
        product = builder.mul(builder.zext(builder.xor(word, _INT64(mask)), int128), int128(multiplier))
        total = builder.add(total, builder.xor(*_split_words(builder, product)))
    return total


@_register_operation(_emit_hash, types.uint64)
def hash_bitset(bits: BitSet) -> np.uint64:
    """Return a 64-bit hash. The compiled version also hashes the zero words above the highest set bit."""
    total = 0
    for index in range(max(1, -(-bits.bit_length() // 64))):
        mask, multiplier = _get_hash_constants(index)
        product = ((bits >> 64 * index) % 2**64 ^ mask) * multiplier
        total += product >> 64 ^ product % 2**64
    return np.uint64(total % 2**64)
