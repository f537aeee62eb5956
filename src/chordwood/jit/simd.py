"""Explicit SIMD vectors of float64.

The auto-vectorizer adds aliasing checks and scalar remainder loops, which dominate on rows of a few dozen
elements, and it cannot keep an accumulator in registers across rows. Vectors support `+`, `-`, `*`
and `/` with each other and with floats. In Python a vector is a NumPy array.
"""

import itertools
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from chordwood.jit.intrinsics import float_to_bits, register_intrinsic
from chordwood.utils.typing import FloatArray

# Several hardware registers, so that one accumulator hides the latency of a multiply-add.
LANE_COUNT = 16

type Vector = Any

_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), LANE_COUNT)
_LLVM_BITS = ir.VectorType(ir.IntType(64), LANE_COUNT)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: _VectorType) -> None:
        super().__init__(manager, numba_type, _LLVM_VECTOR)


_VECTOR = _VectorType("Float64Vector")


def pad_to_lanes(length: int) -> int:
    """Round `length` up to a multiple of LANE_COUNT."""
    return -(-length // LANE_COUNT) * LANE_COUNT


def _get_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _LLVM_VECTOR.as_pointer())


@register_intrinsic(
    lambda array, _: _VECTOR(array, types.int64),
    lambda context, builder, *rest: builder.load(_get_address(context, builder, *rest), align=8),
)
def load_vector(array: FloatArray, flat_index: int) -> Vector:
    """Load LANE_COUNT elements of a C-contiguous array, without a bounds check."""
    return array.flat[flat_index : flat_index + LANE_COUNT]


def _emit_store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _get_address(context, builder, signature, args), align=8)
    return context.get_dummy_value()


@register_intrinsic(lambda array, *_: types.none(array, types.int64, _VECTOR), _emit_store)
def store_vector(array: FloatArray, flat_index: int, vector: Vector) -> None:
    array.flat[flat_index : flat_index + LANE_COUNT] = vector


def _broadcast_scalar(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    vector = builder.insert_element(
        ir.VectorType(value.type, LANE_COUNT)(ir.Undefined), value, cgutils.int32_t(0)
    )
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, LANE_COUNT)(None))


def _register_elementwise(function: Callable[..., Any], emit: Callable[..., Any], arity: int) -> None:
    """Register `emit(builder, *vectors)` for every mix of vectors and floats that has a vector."""
    for classes in itertools.product((_VectorType, types.Float), repeat=arity):
        if _VectorType in classes:
            register_intrinsic(
                lambda *operand_types: _VECTOR(*operand_types),
                lambda context, builder, signature, args: emit(
                    builder, *(_broadcast_scalar(builder, arg) for arg in args)
                ),
                classes,
            )(function)


def _emit_extremum(comparison: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, left, right), left, right)


def _emit_unary(name: str, builder: Any, value: Any) -> Any:
    function_type = ir.FunctionType(_LLVM_VECTOR, [_LLVM_VECTOR])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{LANE_COUNT}f64"),
        [value],
    )


def compute_minimum(left: Vector, right: Vector) -> Vector:
    return np.minimum(left, right)


def compute_maximum(left: Vector, right: Vector) -> Vector:
    return np.maximum(left, right)


def compute_sqrt(values: Vector) -> Vector:
    return np.sqrt(values)


def round_lanes(values: Vector) -> Vector:
    return np.rint(values)


def raise_two_to(exponents: Vector) -> Vector:
    """Return 2**exponents, for integer values from -1022 to 1023."""
    return np.exp2(exponents)


def _emit_raise_two_to(builder: Any, exponents: Any) -> Any:
    bits = builder.bitcast(builder.fadd(exponents, _LLVM_VECTOR(2.0**52 + 1023)), _LLVM_BITS)
    return builder.bitcast(builder.shl(bits, _LLVM_BITS(52)), _LLVM_VECTOR)


def get_binary_exponents(values: Vector) -> Vector:
    """Return floor(log2(values)), for positive normal floats."""
    return np.frexp(values)[1] - 1.0


def _emit_binary_exponents(builder: Any, values: Any) -> Any:
    biased = builder.lshr(builder.bitcast(values, _LLVM_BITS), _LLVM_BITS(52))
    shifted = builder.bitcast(builder.or_(biased, _LLVM_BITS(float_to_bits(2.0**52))), _LLVM_VECTOR)
    return builder.fsub(shifted, _LLVM_VECTOR(2.0**52 + 1023))


for _name, _method in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    # The flag lets LLVM fuse a multiplication with an addition.
    _register_elementwise(
        getattr(operator, _name), partial(getattr(ir.IRBuilder, _method), flags=("contract",)), 2
    )
_register_elementwise(compute_minimum, partial(_emit_extremum, "<"), 2)
_register_elementwise(compute_maximum, partial(_emit_extremum, ">"), 2)
_register_elementwise(compute_sqrt, partial(_emit_unary, "sqrt"), 1)
_register_elementwise(round_lanes, partial(_emit_unary, "rint"), 1)
_register_elementwise(raise_two_to, _emit_raise_two_to, 1)
_register_elementwise(get_binary_exponents, _emit_binary_exponents, 1)


def _emit_sum(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    terms = [builder.extract_element(args[0], cgutils.int32_t(lane)) for lane in range(LANE_COUNT)]
    while half := len(terms) // 2:
        terms = list(map(builder.fadd, terms[:half], terms[half:], strict=True))
    return terms[0]


@register_intrinsic(lambda _: types.float64(_VECTOR), _emit_sum)
def sum_lanes(vector: Vector) -> float:
    return float(np.sum(vector))


@register_intrinsic(lambda: _VECTOR(), lambda *_: _LLVM_VECTOR(None))
def create_zero_vector() -> Vector:
    return np.zeros(LANE_COUNT)
