"""An LLVM vector as a Numba type. LLVM splits one that is wider than a register into several."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

type Vector = Any
"""A vector in a kernel's annotations. It exists only in compiled code."""


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


@type_callable(len)  # type: ignore[untyped-decorator]
def _len_type(_: Any) -> Any:
    return lambda vector: types.intp if isinstance(vector, VectorType) else None


@lower_builtin(len, VectorType)  # type: ignore[untyped-decorator]
def _len(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.get_constant(types.intp, signature.args[0].lanes)


def primitive(define: Callable[..., Any]) -> Callable[..., Any]:
    """An operation for kernels: `define` takes the operands' types and returns (signature, code generator)."""
    operation: Callable[..., Any] = intrinsic(prefer_literal=True)(define)
    return operation


def lanes_of(width: Any) -> int:
    """A width is a constant, or a vector to match."""
    return int(width.lanes if isinstance(width, VectorType) else width.literal_value)


def indices(values: Any) -> Any:
    """A constant vector of lane numbers."""
    values = list(values)
    return ir.Constant(ir.VectorType(ir.IntType(32), len(values)), values)


def spread(builder: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, indices([0] * lanes))


def cut(builder: Any, vector: Any, pieces: int) -> list[Any]:
    size = vector.type.count // pieces
    return [builder.shuffle_vector(vector, vector, indices(range(p * size, (p + 1) * size))) for p in range(pieces)]


def join(builder: Any, pieces: list[Any]) -> Any:
    while len(pieces) > 1:
        both = indices(range(2 * pieces[0].type.count))
        pieces = [builder.shuffle_vector(a, b, both) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
    return pieces[0]


def suffix(llvm_type: Any) -> str:
    """How LLVM spells a type in the name of an intrinsic."""
    if isinstance(llvm_type, ir.VectorType):
        return f"v{llvm_type.count}{llvm_type.element.intrinsic_name}"
    return str(llvm_type.intrinsic_name)


def call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)
