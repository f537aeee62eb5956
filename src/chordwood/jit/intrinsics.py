"""LLVM instructions that Numba does not expose. Each Python body is the reference implementation."""

import struct
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable


def register_intrinsic[Function: Callable[..., Any]](
    infer_signature: Callable[..., Any],
    emit: Callable[..., Any],
    argument_classes: tuple[type, ...] | None = None,
) -> Callable[[Function], Function]:
    """Compile calls of a function of up to three arguments to the LLVM IR that `emit` builds.

    Args:
        infer_signature: Maps the Numba types of the arguments to a signature or a return type.
        emit: Takes `(context, builder, signature, args)`.
        argument_classes: Restricts the intrinsic to these Numba type classes, to overload an operator.
    """

    def infer_type(first: Any = None, second: Any = None, third: Any = None) -> Any:
        argument_types = [numba_type for numba_type in (first, second, third) if numba_type is not None]
        matches = argument_classes is None or (
            len(argument_types) == len(argument_classes)
            and all(map(isinstance, argument_types, argument_classes, strict=True))
        )
        return infer_signature(*argument_types) if matches else None

    def register_function(function: Function) -> Function:
        type_callable(function)(lambda context: infer_type)
        lower_builtin(function, *(argument_classes or [types.VarArg(types.Any)]))(emit)
        return function

    return register_function


def _emit_multiply_high(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    int128 = ir.IntType(128)
    product = builder.mul(builder.zext(args[0], int128), builder.zext(args[1], int128))
    return builder.trunc(builder.lshr(product, int128(64)), ir.IntType(64))


@register_intrinsic(lambda *_: types.int64(types.uint64, types.uint64), _emit_multiply_high)
def multiply_high(word: Any, bound: Any) -> int:
    """Return the high half of the 128-bit product, which maps a 64-bit `word` onto `range(bound)`."""
    return int(word) * int(bound) >> 64


@register_intrinsic(
    lambda _: types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])
)
def popcount(word: Any) -> int:
    """Return the number of set bits."""
    return int(word).bit_count()


@register_intrinsic(
    lambda _: types.int64(types.uint64),
    lambda context, builder, signature, args: builder.cttz(args[0], cgutils.false_bit),
)
def count_trailing_zeros(word: Any) -> int:
    """Return the index of the lowest set bit, or 64 if `word` is zero."""
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


@register_intrinsic(
    lambda _: types.float64(types.int64),
    lambda context, builder, signature, args: builder.bitcast(args[0], ir.DoubleType()),
)
def bits_to_float(bits: Any) -> float:
    """Reinterpret an int64 as a float64."""
    return struct.unpack("d", struct.pack("q", bits))[0]


@register_intrinsic(
    lambda _: types.int64(types.float64),
    lambda context, builder, signature, args: builder.bitcast(args[0], ir.IntType(64)),
)
def float_to_bits(value: Any) -> int:
    """Reinterpret a float64 as an int64."""
    return struct.unpack("q", struct.pack("d", value))[0]


def _emit_prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    address = builder.bitcast(builder.gep(array.data, [args[1]]), cgutils.voidptr_t)
    int32 = cgutils.int32_t
    function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    builder.call(function, [address, int32(0), int32(3), int32(1)])
    return context.get_dummy_value()


@register_intrinsic(lambda array, _: types.none(array, types.int64), _emit_prefetch)
def prefetch(array: Any, flat_index: Any) -> None:
    """Prefetch an element of a contiguous array into the CPU cache."""


def _emit_assume_nonnegative(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.assume(builder.icmp_signed(">=", args[0], args[0].type(0)))
    return args[0]


@register_intrinsic(lambda _: types.int64(types.int64), _emit_assume_nonnegative)
def assume_nonnegative_index(index: Any) -> int:
    """Return `index`, and let the compiler omit the wraparound check for negative indices."""
    return index


def _emit_select(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    result = builder.select(*args)
    result.set_metadata("unpredictable", builder.module.add_metadata([]))
    return result


@register_intrinsic(lambda *_: types.int64(types.boolean, types.int64, types.int64), _emit_select)
def select_integer(condition: Any, if_true: Any, if_false: Any) -> int:
    """Select an integer with a conditional move, for a `condition` that defeats branch prediction."""
    return if_true if condition else if_false


def _emit_noinline(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.function.attributes.discard("alwaysinline")
    builder.function.attributes.add("noinline")
    return context.get_dummy_value()


@register_intrinsic(lambda: types.none(), _emit_noinline)
def prevent_inlining() -> None:
    """Mark the enclosing function `noinline`, so that it is optimized once and not in each caller."""
