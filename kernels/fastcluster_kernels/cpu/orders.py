"""A call of a kernel, in a form that other threads can make from compiled code: an *order*.

It is two addresses. The *frame* holds the operands, and the sums of the counts that the calls return. The *entry* is
a function of a frame and some tickets.
"""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .simd.vector import call, primitive

_INT64 = ir.IntType(64)
_TICKETS = types.int64[::1]
_ENTRY = types.none, [types.int64, _TICKETS]


@primitive
def with_order(typing: Any, issue: Any, details: Any, kernel: Any, operands: Any) -> Any:
    """Call `issue(*details, entry, frame)`, and return the summed counts of every `perform` of that order."""
    issuing = issue.get_call_type(typing, (*details, types.int64, types.int64), {})
    work = kernel.get_call_type(typing, (_TICKETS, *operands), {})
    counts = work.return_type

    def entry_for(context: Any, module: Any, frame_type: Any) -> Any:
        entry = ir.Function(module, context.call_conv.get_function_type(*_ENTRY), module.get_unique_name("order"))
        entry.linkage, builder = "internal", ir.IRBuilder(entry.append_basic_block())
        address, tickets = context.call_conv.decode_arguments(builder, _ENTRY[1], entry)
        given, sums = (cgutils.gep_inbounds(builder, builder.inttoptr(address, frame_type), 0, i) for i in (0, 1))
        values = [tickets, *cgutils.unpack_tuple(builder, builder.load(given))]
        result = _call(context, builder, kernel, work, values, (_TICKETS, *operands))
        found = cgutils.unpack_tuple(builder, result) if isinstance(counts, types.BaseTuple) else [result]
        sums = builder.bitcast(sums, _INT64.as_pointer())
        for place, count in enumerate([] if counts == types.none else found):
            builder.atomic_rmw("add", builder.gep(sums, [_INT64(place)]), count, "monotonic")
        context.call_conv.return_native_none(builder)
        return entry

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        contents = cgutils.make_anonymous_struct(builder, [args[3], context.get_constant_null(counts)])
        frame = cgutils.alloca_once_value(builder, contents)
        order = [builder.ptrtoint(each, _INT64) for each in (entry_for(context, builder.module, frame.type), frame)]
        values = [*cgutils.unpack_tuple(builder, args[1]), *order]
        _call(context, builder, issue, issuing, values, (*details, types.int64, types.int64))
        return builder.load(cgutils.gep_inbounds(builder, frame, 0, 1))

    return counts(issue, details, kernel, operands), generate


def _call(context: Any, builder: Any, function: Any, signature: Any, values: Any, kinds: Any) -> Any:
    cast = [context.cast(builder, *each) for each in zip(values, kinds, signature.args, strict=True)]
    return context.get_function(function, signature)(builder, cast)


@primitive
def perform(_: Any, entry: Any, frame: Any, tickets: Any) -> Any:
    """Run an order's kernel on these tickets, and return whether it raised."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = builder.inttoptr(args[0], context.call_conv.get_function_type(*_ENTRY).as_pointer())
        return context.call_conv.call_function(builder, function, *_ENTRY, args[1:])[0].is_error

    return types.boolean(entry, frame, tickets), generate


def _address(context: Any, builder: Any, args: Any) -> Any:
    return builder.gep(context.make_array(_TICKETS)(context, builder, args[0]).data, [args[1]])


@primitive
def signal(_: Any, counters: Any, place: Any, amount: Any) -> Any:
    """Add to a counter and return the sum. All threads see signals in one order, and with them earlier writes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.add(builder.atomic_rmw("add", _address(context, builder, args), args[2], "seq_cst"), args[2])

    return types.int64(_TICKETS, types.intp, types.int64), generate


@primitive
def look(_: Any, counters: Any, place: Any) -> Any:
    """Read a counter that another thread signals on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_address(context, builder, args), "seq_cst", 8)

    return types.int64(_TICKETS, types.intp), generate


@primitive
def yield_core(_: Any) -> Any:
    """Let another thread run, if one is waiting for this core."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        call(builder, "SwitchToThread" if sys.platform == "win32" else "sched_yield", ir.IntType(32))

    return types.void(), generate
