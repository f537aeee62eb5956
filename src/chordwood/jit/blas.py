"""SciPy's BLAS, callable from kernels."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address

from chordwood.jit.intrinsics import register_intrinsic
from chordwood.utils.typing import FloatArray

# A named symbol is resolved when cached code is loaded, whereas an embedded address would be stale.
_DGEMM_SYMBOL = "chordwood_dgemm"
binding.add_symbol(_DGEMM_SYMBOL, get_cython_function_address("scipy.linalg.cython_blas", "dgemm"))


def _emit_dgemm(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    out, left, right = (
        context.make_array(array_type)(context, builder, arg)
        for array_type, arg in zip(signature.args, args, strict=True)
    )

    def spill_value(value: Any) -> Any:
        return cgutils.alloca_once_value(builder, value)

    inner, rows, columns = (
        spill_value(builder.trunc(builder.extract_value(array.shape, axis), cgutils.int32_t))
        for array, axis in ((left, 0), (left, 1), (right, 1))
    )
    plain, transposed = (spill_value(cgutils.int8_t(ord(flag))) for flag in "NT")
    one = spill_value(ir.DoubleType()(1))
    # BLAS is column-major, so it computes outᵀ += rightᵀ left.
    operands = [
        plain,
        transposed,
        columns,
        rows,
        inner,
        one,
        right.data,
        columns,
        left.data,
        rows,
        one,
        out.data,
        columns,
    ]
    function_type = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
    builder.call(cgutils.get_or_insert_function(builder.module, function_type, _DGEMM_SYMBOL), operands)
    return context.get_dummy_value()


@register_intrinsic(lambda *arrays: types.none(*arrays), _emit_dgemm)
def add_transposed_product(out: FloatArray, left: FloatArray, right: FloatArray) -> None:
    """Add `left.T @ right` to `out`. All three must be C-contiguous."""
    out += left.T @ right
