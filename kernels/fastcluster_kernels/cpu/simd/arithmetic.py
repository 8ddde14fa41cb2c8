"""Lane-by-lane arithmetic. A scalar operand takes the type and width of the vector beside it."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from .. import host
from .vector import VectorType, call, cut, indices, join, lanes_of, primitive, spread, suffix

Emitter = Callable[..., Any]


def _common_type(context: Any, operands: Any) -> Any:
    vectors = {operand for operand in operands if isinstance(operand, VectorType)}
    if len(vectors) > 1:
        raise TypeError(f"vectors of different types: {vectors}")
    return vectors.pop() if vectors else context.unify_types(*map(types.unliteral, operands))


def _coerce(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    common = _common_type(context.typing_context, kinds)

    def coerce(kind: Any, value: Any) -> Any:
        if isinstance(common, VectorType) and kind != common:
            return spread(builder, context.cast(builder, value, kind, common.dtype), common.lanes)
        return context.cast(builder, value, kind, common)

    return [coerce(kind, value) for kind, value in zip(kinds, values, strict=True)]


def _is_float(value: Any) -> bool:
    return not isinstance(getattr(value.type, "element", value.type), ir.IntType)


def _define_operator(operators: list[Any], emit: Emitter, compares: bool = False) -> None:
    def typer(context: Any) -> Any:
        def result(a, b):  # type: ignore[no-untyped-def]  # Numba rejects annotations here.
            if not (isinstance(a, VectorType) or isinstance(b, VectorType)):
                return None
            common = _common_type(context, (a, b))
            return VectorType(types.boolean, common.lanes) if compares else common

        return result

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *_coerce(context, builder, signature.args, args))

    for python_operator in operators:
        type_callable(python_operator)(typer)
        for operands in [(VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)]:
            lower_builtin(python_operator, *operands)(generate)


def _instruction(name: str) -> Emitter:
    return lambda builder, a, b: getattr(builder, f"f{name}" if _is_float(a) else name)(a, b)


def _comparison(symbol: str) -> Emitter:
    return lambda builder, a, b: (builder.fcmp_ordered if _is_float(a) else builder.icmp_signed)(symbol, a, b)


for _name, _code in {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "and": "and_", "or": "or_"}.items():
    _define_operator([getattr(operator, f"__{_name}__"), getattr(operator, f"__i{_name}__")], _instruction(_code))
for _name, _code in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_operator([getattr(operator, _name)], _comparison(_code), compares=True)


def _lanewise(emit: Emitter) -> Callable[..., Any]:
    """An operation on vectors or scalars whose result has their common type."""

    def define(typing: Any, *operands: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = [builder.extract_value(args[0], i) for i in range(len(operands))]
            return emit(builder, *_coerce(context, builder, operands, values))

        return _common_type(typing, operands)(types.StarArgTuple.from_types(operands)), generate

    return primitive(define)


def _llvm(name: str) -> Callable[..., Any]:
    return _lanewise(lambda builder, *v: call(builder, f"llvm.{name}.{suffix(v[0].type)}", v[0].type, *v))


fma = _llvm("fmuladd")  # a * b + c, fused where the host can
exact_fma = _llvm("fma")  # fused everywhere, slowly where the host cannot
sqrt = _llvm("sqrt")
absolute = _llvm("fabs")
rint = _llvm("rint")
power = _llvm("pow")
minimum = _lanewise(lambda builder, a, b: builder.select(_comparison("<")(builder, a, b), a, b))
maximum = _lanewise(lambda builder, a, b: builder.select(_comparison(">")(builder, a, b), a, b))


@primitive
def where(typing: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `mask` holds, else `otherwise`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], *_coerce(context, builder, (then, otherwise), args[1:]))

    return _common_type(typing, (then, otherwise))(mask, then, otherwise), generate


@primitive
def splat(_: Any, scalar: Any, width: Any) -> Any:
    """A vector with `scalar` in every lane."""
    result = VectorType(types.unliteral(scalar), lanes_of(width))
    return result(result.dtype, width), lambda _, builder, __, args: spread(builder, args[0], result.lanes)


@primitive
def zeros(_: Any, dtype: Any, n_bytes: Any) -> Any:
    """A vector of zeros, with as many lanes as fit in a constant number of bytes."""
    result = VectorType(dtype.dtype, 8 * n_bytes.literal_value // dtype.dtype.bitwidth)
    return result(dtype, n_bytes), lambda context, *_: context.get_constant_null(result)


@primitive
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """The same numbers in another type, or another vector's. Floats truncate to integers, which are signed."""
    source, result = vector.dtype, VectorType(dtype.dtype, vector.lanes)
    wider = result.dtype.bitwidth > source.bitwidth
    instruction = {
        (True, True): "fpext" if wider else "fptrunc",
        (True, False): "fptosi",
        (False, True): "sitofp",
        (False, False): "sext" if wider else "trunc",
    }[isinstance(source, types.Float), isinstance(result.dtype, types.Float)]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[0] if result == vector else getattr(builder, instruction)(args[0], context.get_value_type(result))

    return result(vector, dtype), generate


@primitive
def reinterpret(_: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as another type."""
    result = VectorType(dtype.dtype, vector.lanes * vector.dtype.bitwidth // dtype.dtype.bitwidth)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(vector, dtype), generate


def _reduction(emit: Emitter, split: Emitter = lambda builder, value: cut(builder, value, 2)) -> Callable[..., Any]:
    def define(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = args[0]
            while value.type.count > 1:
                value = emit(builder, *split(builder, value))
            return builder.extract_element(value, ir.IntType(32)(0))

        return vector.dtype(vector), generate

    return primitive(define)


def _neighbours(builder: Any, value: Any) -> list[Any]:
    return [builder.shuffle_vector(value, value, indices(range(odd, value.type.count, 2))) for odd in (0, 1)]


total = _reduction(_instruction("add"))
total_in_pairs = _reduction(_instruction("add"), _neighbours)  # (a + b) + (c + d), not (a + c) + (b + d)
least = _reduction(lambda builder, a, b: builder.select(_comparison("<")(builder, a, b), a, b))
greatest = _reduction(lambda builder, a, b: builder.select(_comparison(">")(builder, a, b), a, b))


def _reductions(emit: Emitter) -> Callable[..., Any]:
    """As `_reduction`, of each vector in a tuple, into a lane each. They share their shuffles."""

    def define(_: Any, vectors: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = [builder.extract_value(args[0], i) for i in range(vectors.count)]
            while values[0].type.count * vectors.dtype.dtype.bitwidth > 128:
                values = [emit(builder, *cut(builder, value, 2)) for value in values]
            value = join(builder, values)
            while value.type.count > vectors.count:
                value = emit(builder, *_neighbours(builder, value))
            return value

        return VectorType(vectors.dtype.dtype, vectors.count)(vectors), generate

    return primitive(define)


totals = _reductions(_instruction("add"))
peaks = _reductions(lambda builder, a, b: builder.select(_comparison(">")(builder, a, b), a, b))


@primitive
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), generate


@primitive
def mask_of(_: Any, pattern: Any, width: Any) -> Any:
    """The reverse of `bits`."""
    result = VectorType(types.boolean, lanes_of(width))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        low = builder.trunc(args[0], ir.IntType(result.lanes)) if result.lanes < 64 else args[0]
        return builder.bitcast(low, context.get_value_type(result))

    return result(types.int64, width), generate


@primitive
def any_at_most(_: Any, a: Any, b: Any) -> Any:
    """Whether a ≤ b in any lane, where b is finite. Over several registers this is cheaper than `bits`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        excess = builder.fsub(*args)
        while excess.type.count * a.dtype.bitwidth > 8 * host.VECTOR_BYTES:
            low, high = cut(builder, excess, 2)
            excess = builder.select(builder.fcmp_ordered("<", low, high), low, high)
        mask = builder.bitcast(builder.fcmp_ordered("<=", excess, excess.type(None)), ir.IntType(excess.type.count))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(a, b), generate


count_bits = _llvm("ctpop")
lowest_bit = _lanewise(lambda builder, a: builder.cttz(a, ir.IntType(1)(0)))
