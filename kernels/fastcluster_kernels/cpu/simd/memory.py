"""Moving vectors to and from C-contiguous arrays. An index is a tuple, or an offset into the flat array.

Under NUMBA_BOUNDSCHECK=1, an access that leaves its array raises IndexError, as Numba's own indexing then does.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .. import host
from ..compiler import free_on_return
from .vector import VectorType, call, indices, lanes_of, primitive, spread, suffix

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def _position(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any]:
    """The array and the offset into it that (array, index, ...) names."""
    array_type, index_type = signature.args[:2]
    assert array_type.layout == "C"
    array = context.make_array(array_type)(context, builder, args[0])
    if not isinstance(index_type, types.BaseTuple):
        return array, context.cast(builder, args[1], index_type, types.intp)
    parts = zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    offset, *rest = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    for extent, position in zip(cgutils.unpack_tuple(builder, array.shape)[1:], rest, strict=True):
        offset = builder.add(builder.mul(offset, extent), position)
    return array, offset


def _check(context: Any, builder: Any, array: Any, offset: Any, count: Any) -> None:
    """Where bounds are checked, raise unless the `count` elements from `offset` on lie in the array."""
    if context.enable_boundscheck:
        count = _INT64(count) if isinstance(count, int) else count
        before = builder.icmp_signed("<", offset, _INT64(0))
        beyond = builder.icmp_signed(">", count, builder.sub(array.nitems, offset))
        used = builder.icmp_signed(">", count, _INT64(0))
        with cgutils.if_unlikely(builder, builder.and_(used, builder.or_(before, beyond))):
            context.call_conv.return_user_exc(builder, IndexError, ("SIMD access is out of bounds",))


def _address(context: Any, builder: Any, array: Any, offset: Any, count: Any) -> Any:
    _check(context, builder, array, offset, count)
    return builder.gep(array.data, [offset])


def _locate(context: Any, builder: Any, signature: Any, args: Any, count: Any = 1) -> Any:
    """The address of the `count` elements from (array, index, ...) on."""
    return _address(context, builder, *_position(context, builder, signature, args), count)


def _locate_lanes(context: Any, builder: Any, signature: Any, args: Any) -> Iterator[tuple[Any, Any]]:
    """Each lane, with the address that (array, index, offsets, ...) names for it."""
    array, start = _position(context, builder, signature, args)
    base = builder.gep(array.data, [start])
    for lane in map(_INT32, range(signature.args[2].lanes)):
        offset = builder.zext(builder.extract_element(args[2], lane), _INT64)
        _check(context, builder, array, builder.add(start, offset), 1)
        yield lane, builder.gep(base, [offset])


def _read(builder: Any, address: Any, vector: Any) -> Any:
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=1, typ=vector)


def _write(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)


def _at_most(builder: Any, count: Any, lanes: int) -> Any:
    return builder.select(builder.icmp_signed("<", count, _INT64(lanes)), count, _INT64(lanes))


def _first_lanes(builder: Any, count: Any, lanes: int) -> Any:
    return builder.icmp_signed("<", indices(range(lanes)), spread(builder, builder.trunc(count, _INT32), lanes))


@primitive
def at(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` without the test for a negative index. An integer comes as int64."""
    result = types.int64 if isinstance(array.dtype, types.Integer) else array.dtype

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, builder.load(_locate(context, builder, signature, args)), array.dtype, result)

    return result(array, index), generate


@primitive
def load(_: Any, array: Any, index: Any, width: Any) -> Any:
    """The vector that starts at `index`."""
    result = VectorType(array.dtype, lanes_of(width))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _read(builder, _locate(context, builder, signature, args, result.lanes), context.get_value_type(result))

    return result(array, index, width), generate


@primitive
def load_first(_: Any, array: Any, index: Any, width: Any, count: Any) -> Any:
    """As `load`, with zeros after the first `count` lanes. Nothing past the array's end is read."""
    result = VectorType(array.dtype, lanes_of(width))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source, offset = _position(context, builder, signature, args)
        count = _at_most(builder, args[3], result.lanes)
        address, room = _address(context, builder, source, offset, count), builder.sub(source.nitems, offset)
        vector, mask = context.get_value_type(result), _first_lanes(builder, count, result.lanes)

        def masked() -> Any:
            name = f"llvm.masked.load.{suffix(vector)}.p0"
            return call(builder, name, vector, address, _INT32(1), mask, vector(None))

        value, whole = cgutils.alloca_once(builder, vector), _INT64(result.lanes)
        # Whole vectors need no mask. An emulated one is so slow that it is kept for the array's very end.
        plain = builder.icmp_signed(">=", args[3] if host.MASKED_LOADS else room, whole)
        with builder.if_else(plain, likely=True) as (inside, at_end):
            with inside:
                loaded = _read(builder, address, vector)
                builder.store(loaded if host.MASKED_LOADS else builder.select(mask, loaded, vector(None)), value)
            with at_end:
                builder.store(masked(), value)
        return builder.load(value)

    return result(array, index, width, types.intp), generate


@primitive
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector from `index` on."""
    assert array.mutable
    assert vector.dtype == array.dtype

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _write(builder, _locate(context, builder, signature, args, vector.lanes), args[2])

    return types.void(array, index, vector), generate


@primitive
def store_first(_: Any, array: Any, index: Any, vector: Any, count: Any) -> Any:
    """As `store`, for the first `count` lanes only."""
    assert array.mutable
    assert vector.dtype == array.dtype

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _locate(context, builder, signature, args, _at_most(builder, args[3], vector.lanes))
        with builder.if_else(builder.icmp_signed(">=", args[3], _INT64(vector.lanes))) as (whole, part):
            with whole:
                _write(builder, address, args[2])
            with part, cgutils.for_range(builder, args[3]) as lane:  # Masked stores are slow on AMD.
                builder.store(builder.extract_element(args[2], lane.index), builder.gep(address, [lane.index]))

    return types.void(array, index, vector, types.intp), generate


@primitive
def lookup(_: Any, array: Any, index: Any, offsets: Any) -> Any:
    """In each lane, the element that lies that lane's offset after `index`."""
    result = VectorType(array.dtype, offsets.lanes)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(result)(None)
        for lane, address in _locate_lanes(context, builder, signature, args):
            vector = builder.insert_element(vector, builder.load(address), lane)
        return vector

    return result(array, index, offsets), generate


@primitive
def scatter(_: Any, array: Any, index: Any, offsets: Any, vector: Any) -> Any:
    """The reverse of `lookup`. Where offsets repeat, the last lane wins."""
    assert array.mutable
    assert vector.dtype == array.dtype

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for lane, address in _locate_lanes(context, builder, signature, args):
            builder.store(builder.extract_element(args[3], lane), address)

    return types.void(array, index, offsets, vector), generate


@primitive
def swap_if(_: Any, array: Any, index: Any, expected: Any, new: Any) -> Any:
    """Atomically replace an integer element if it is `expected`, and return whether it was."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        outcome = builder.cmpxchg(_locate(context, builder, signature, args), args[2], args[3], "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(array, index, array.dtype, array.dtype), generate


@primitive
def add_atomically(_: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to an integer element that other threads add to as well."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.atomic_rmw("add", _locate(context, builder, signature, args), args[2], "monotonic")

    return types.void(array, index, array.dtype), generate


@primitive
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching the cache line of an element, which need not exist."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_locate(context, builder, signature, args, count=0), cgutils.voidptr_t)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(3), _INT32(1))

    return types.void(array, index), generate


@primitive
def store_transposed(_: Any, array: Any, index: Any, square: Any, width: Any) -> Any:
    """Write the columns of a `width` × `width` array to as many rows of a matrix, from `index` on."""
    lanes = lanes_of(width)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source = _address(context, builder, context.make_array(square)(context, builder, args[2]), _INT64(0), lanes**2)
        vector = context.get_value_type(VectorType(square.dtype, lanes))
        rows = [_read(builder, builder.gep(source, [_INT64(r * lanes)]), vector) for r in range(lanes)]

        def mix(a: int, b: int, pattern: list[int]) -> Any:
            return builder.shuffle_vector(rows[a], rows[b], indices(pattern))

        # Two rounds of interleaving transpose each 4 × 4 block; then blocks swap across the diagonal.
        for _ in range(2):
            zipped = [[(j & ~3) + 2 * half + j % 4 // 2 + j % 2 * lanes for j in range(lanes)] for half in (0, 1)]
            rows = [mix((r & ~3) + r % 4 // 2, (r & ~3) + r % 4 // 2 + 2, zipped[r % 2]) for r in range(lanes)]
        for size in [size for size in (4, 8) if size < lanes]:
            low = [j - size + lanes if j & size else j for j in range(lanes)]
            rows = [mix(r & ~size, r | size, [j + (r & size) for j in low]) for r in range(lanes)]

        matrix, offset = _position(context, builder, signature, args)
        stride = builder.extract_value(matrix.shape, 1)
        span = builder.add(builder.mul(stride, _INT64(lanes - 1)), _INT64(lanes))
        address = _address(context, builder, matrix, offset, span)
        for r, row in enumerate(rows):
            _write(builder, builder.gep(address, [builder.mul(stride, _INT64(r))]), row)

    return types.void(array, index, square, width), generate


def _as_array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    from numba.np.arrayobj import populate_array  # Slow to import, and needed only to compile.

    array = context.make_array(kind)(context, builder)
    strides = [_INT64(kind.dtype.bitwidth // 8)]
    for extent in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], extent))
    data = builder.bitcast(data, array.data.type)
    populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


@primitive
def allocate(_: Any, dtype: Any, shape: Any) -> Any:
    """An uninitialised array that starts on a cache line, and lasts until the calling function returns."""
    result = types.Array(dtype.dtype, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        extents, size = cgutils.unpack_tuple(builder, args[1]), _INT64(result.dtype.bitwidth // 8)
        for extent in extents:
            size = builder.mul(size, extent)
        block = call(builder, "malloc", cgutils.voidptr_t, builder.add(size, _INT64(64)))
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, block)):
            context.call_conv.return_user_exc(builder, MemoryError, ("A kernel ran out of memory.",))
        free_on_return(builder, block)
        misalignment = builder.and_(builder.neg(builder.ptrtoint(block, _INT64)), _INT64(63))
        return _as_array(context, builder, result, builder.gep(block, [misalignment]), extents)

    return result(dtype, types.UniTuple(types.intp, len(shape))), generate


@primitive
def recast(_: Any, array: Any, dtype: Any) -> Any:
    """The memory of an array, as a flat array of another type."""
    result = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = context.make_array(array)(context, builder, args[0])
        length = builder.udiv(builder.mul(source.nitems, _INT64(array.dtype.bitwidth)), _INT64(result.dtype.bitwidth))
        return _as_array(context, builder, result, source.data, [length])

    return result(array, dtype), generate


@primitive
def on_stack(_: Any, dtype: Any, rows: Any, columns: Any) -> Any:
    """A small uninitialised matrix of constant shape, which lasts until the function returns."""
    result, shape = types.Array(dtype.dtype, 2, "C"), (rows.literal_value, columns.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = cgutils.alloca_once(builder, context.get_data_type(result.dtype), size=shape[0] * shape[1])
        data.align = 64
        return _as_array(context, builder, result, data, [_INT64(extent) for extent in shape])

    return result(dtype, rows, columns), generate
