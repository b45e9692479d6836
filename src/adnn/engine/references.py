"""Passing a named tuple of arrays to compiled helpers by its address.

numba passes each array as seven numbers or more. With the dozens of arrays that the scheduler
hands round, that copying took a fifth of the running time and half of the compiling.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class Reference(types.Type):
    """Reads like the named tuple that it points to. A named tuple within is a reference again."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target.instance_class.__name__})")

    @property
    def key(self) -> Any:
        return self.target

    def field(self, name: str) -> tuple[int, Any]:
        index = self.target.fields.index(name)
        kind = self.target[index]
        return index, Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@register_model(Reference)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@infer_getattr
class _Attributes(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return kind.field(name)[1]


@lower_getattr_generic(Reference)
def _read(_: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    index, field = kind.field(name)
    place = cgutils.gep_inbounds(builder, pointer, 0, index)
    if isinstance(field, Reference):
        return place
    value = builder.load(place)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@intrinsic
def _refer_to(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        copy = cgutils.alloca_once_value(builder, values[0])
        # An empty instruction hands the address on, so that no reading moves before the copying.
        kind = ir.FunctionType(copy.type, [copy.type])
        return builder.asm(kind, "", "=r,0,~{memory}", [copy], side_effect=True)

    return Reference(value)(value), generate


# refer_to(named tuple), in a kernel and outside its loops. It holds until that kernel returns.
refer_to: Any = _refer_to
