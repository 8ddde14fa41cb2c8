"""The thread pool. Each thread runs the same serial kernel, which claims blocks until none are left.

A thread starts on a range of its own: its cache may hold those blocks from the last pass, and what it writes does
not lie beside what another does. Then it helps with the others' ranges.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

from ..arrays import Array
from ..config import get_config
from .compiler import compile_as, inline
from .host import usable_cores
from .simd import minimum, on_stack
from .simd.vector import primitive

# Costs are rough counts of processor cycles.
_WORTH_A_THREAD = 400_000
_TOO_LONG_TO_IGNORE_SIGNALS = 100_000_000

# A thread's tickets are a line of a matrix: the next block of its range and the end of that, the flat offset to the
# next line in a ring, and the offset to the line that the thread now draws from.
_TAKEN, END, _NEXT, _CURRENT = range(4)
LINE = 16
"""So long that no two lines share a cache line."""

_INT64 = ir.IntType(64)


def _start_afresh() -> None:
    global _executor
    _executor = ThreadPoolExecutor(max_workers=1024, thread_name_prefix="fastcluster")  # Threads start on demand.


_executor: ThreadPoolExecutor
_start_afresh()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


class _Claims(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("claims", types.int64)


register_model(_Claims)(models.OpaqueModel)


@lower_builtin("iternext", _Claims)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _claim_next(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    own = builder.bitcast(args[0], _INT64.as_pointer())
    attempt, move_on, done = map(builder.append_basic_block, ("claim", "claim.next", "claim.done"))

    def place(start: Any, which: int) -> Any:
        return builder.gep(start, [_INT64(which)])

    builder.branch(attempt)
    builder.position_at_end(attempt)
    offset = builder.load(place(own, _CURRENT))
    current = builder.gep(own, [offset])
    block = builder.atomic_rmw("add", place(current, _TAKEN), _INT64(1), "monotonic")
    is_valid = builder.icmp_signed("<", block, builder.load_atomic(place(current, END), "monotonic", 8))
    builder.cbranch(is_valid, done, move_on)
    builder.position_at_end(move_on)
    offset = builder.add(offset, builder.load(place(current, _NEXT)))
    builder.store(offset, place(own, _CURRENT))
    builder.cbranch(builder.icmp_signed("==", offset, _INT64(0)), done, attempt)
    builder.position_at_end(done)
    result.set_valid(is_valid)
    result.yield_(block)


@primitive
def claimed(_: Any, tickets: Any) -> Any:
    """Iterate over the blocks that no other thread has taken: of this one's range, and then of the others'."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(context.make_array(tickets)(context, builder, args[0]).data, cgutils.voidptr_t)

    return _Claims()(tickets), generate


@inline
def deal(tickets: Array, n: int, n_blocks: int) -> None:
    """Give each of the first n lines a range of the blocks."""
    for line in range(n):
        tickets[line, _TAKEN], tickets[line, END] = line * n_blocks // n, (line + 1) * n_blocks // n
        tickets[line, _NEXT], tickets[line, _CURRENT] = ((line + 1) % n - line) * LINE, 0


def allowed_threads() -> int:
    configured: int = get_config()["n_threads"]
    return usable_cores() if configured == -1 else configured


def threads_for(cost: float) -> int:
    """How many threads a job of this cost should use."""
    return 1 if cost < 2 * _WORTH_A_THREAD else min(allowed_threads(), int(cost / _WORTH_A_THREAD))


def run(kernel: Callable[..., Any], n_blocks: int, cost: float, *args: Any, in_order: bool = False) -> list[Any]:
    """Call `kernel(tickets, *args)` on enough threads to do these blocks, and return what each returned.

    The caller's result is the first, if it works too. Within a kernel, it works alone. With `in_order`, all threads
    draw from one range.
    """
    if cost < 2 * _WORTH_A_THREAD:
        return [kernel(np.array((0, n_blocks, 0, 0)), *args)]

    # The caller works too, unless the job is so long that it has to stay free for Ctrl-C.
    n_threads = max(1, min(threads_for(cost), n_blocks))
    caller_works = cost < _TOO_LONG_TO_IGNORE_SIGNALS * n_threads
    helpers, results, tickets = [], [], np.empty((1 if in_order else n_threads, LINE), np.int64)
    deal(tickets, len(tickets), n_blocks)
    lent = list(args)  # The executor holds a task until its thread next runs, which must not keep large arrays alive.
    try:
        try:
            for thread in range(n_threads - caller_works):  # The first line is left to the last, or to the caller.
                helpers.append(_executor.submit(lambda own: kernel(own, *lent), tickets[~thread % len(tickets)]))
        except RuntimeError:  # No thread can start: the interpreter is exiting, or a limit is reached.
            caller_works = True
        if caller_works:
            results.append(kernel(tickets[0], *args))
            helpers = [helper for helper in helpers if not helper.cancel()]
        return results + [helper.result() for helper in helpers]
    except BaseException:
        tickets[:, END] = 0
        wait(helpers)
        raise
    finally:
        lent.clear()


def _run_in_kernel(kernel: Callable[..., Any], n_blocks: int, cost: float, *args: Any) -> tuple[Any]:
    tickets = on_stack(np.int64, 1, 4)
    deal(tickets, 1, n_blocks)
    return (kernel(tickets[0], *args),)


compile_as(run, _run_in_kernel)


@inline
def items_of(block: int, size: int, n: int, step: int = 1) -> range:
    """The items of a block, among n that are cut into blocks of `size`."""
    return range(block * size, minimum((block + 1) * size, n), step)


def blocks(n: int, size: int) -> int:
    """How many blocks of `size` cover `n`."""
    return -(-n // size)
