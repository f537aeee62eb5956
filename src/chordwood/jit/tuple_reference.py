"""Passing named tuples by reference.

Numba passes a tuple as all of its fields, and an array as seven or more words. A large state tuple
amounts to hundreds of arguments, which makes calls slow to run and to compile.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_getattr_generic, models, register_model

from chordwood.jit.intrinsics import register_intrinsic


class _ReferenceType(types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target, self.instance_class = target, target.instance_class
        super().__init__(f"Reference({target})")


@register_model(_ReferenceType)
class _ReferenceModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: _ReferenceType) -> None:
        super().__init__(manager, reference, manager.lookup(reference.target).get_value_type().as_pointer())


@infer_getattr
class _FieldTemplate(AttributeTemplate):  # type: ignore[misc]
    key = _ReferenceType

    def generic_resolve(self, reference: _ReferenceType, name: str) -> Any:
        field_type = reference.target[reference.target.fields.index(name)]
        return _ReferenceType(field_type) if isinstance(field_type, types.BaseNamedTuple) else field_type


@lower_getattr_generic(_ReferenceType)
def _emit_field_load(context: Any, builder: Any, reference: _ReferenceType, pointer: Any, name: str) -> Any:
    index = reference.target.fields.index(name)
    address = cgutils.gep_inbounds(builder, pointer, 0, index)
    return address if isinstance(reference.target[index], types.BaseNamedTuple) else builder.load(address)


@register_intrinsic(
    lambda tuple_type: _ReferenceType(tuple_type)(tuple_type),
    lambda context, builder, signature, args: cgutils.alloca_once_value(builder, args[0]),
)
def pass_by_reference[Fields](named_tuple: Fields) -> Fields:
    """Return a pointer with the attributes of `named_tuple`. It is valid until the caller returns."""
    return named_tuple
