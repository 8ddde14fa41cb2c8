"""The thread pool. Each thread runs the same serial kernel, which claims blocks until none are left."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

from ..config import get_config
from .compiler import compile_as
from .host import usable_cores
from .simd import on_stack
from .simd.vector import primitive

# Costs are rough counts of processor cycles.
_WORTH_A_THREAD = 400_000
_BRIEF = 2_000_000
_TOO_LONG_TO_IGNORE_SIGNALS = 100_000_000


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
    one = context.get_constant(types.int64, 1)
    taken = builder.bitcast(args[0], one.type.as_pointer())
    block = builder.atomic_rmw("add", taken, one, "monotonic")
    result.set_valid(builder.icmp_signed("<", block, builder.load_atomic(builder.gep(taken, [one]), "monotonic", 8)))
    result.yield_(block)


@primitive
def claimed(_: Any, tickets: Any) -> Any:
    """Iterate over the blocks that no other thread has taken. `tickets` holds (blocks taken, blocks in all)."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(context.make_array(tickets)(context, builder, args[0]).data, cgutils.voidptr_t)

    return _Claims()(tickets), generate


def allowed_threads() -> int:
    configured: int = get_config()["n_threads"]
    return usable_cores() if configured == -1 else configured


def threads_for(cost: float) -> int:
    """How many threads a job of this cost should use."""
    return 1 if cost < 2 * _WORTH_A_THREAD else min(allowed_threads(), int(cost / _WORTH_A_THREAD))


def run(kernel: Callable[..., Any], n_blocks: int, cost: float, *args: Any) -> list[Any]:
    """Call `kernel(tickets, *args)` on enough threads to do these blocks, and return what each returned."""
    tickets = np.array((0, n_blocks))
    if cost < 2 * _WORTH_A_THREAD:
        return [kernel(tickets, *args)]

    # The caller works too, unless the job is so long that it has to stay free for Ctrl-C.
    n_threads = max(1, min(threads_for(cost), n_blocks))
    caller_works = cost < _TOO_LONG_TO_IGNORE_SIGNALS * n_threads
    helpers, results = [], []
    try:
        try:
            for _ in range(n_threads - caller_works):
                helpers.append(_executor.submit(kernel, tickets, *args))
        except RuntimeError:  # No thread can start: the interpreter is exiting, or a limit is reached.
            caller_works = True
        if caller_works:
            results.append(kernel(tickets, *args))
            helpers = [helper for helper in helpers if not helper.cancel()]
        return results + [helper.result() for helper in helpers]
    except BaseException:
        tickets[1] = 0
        wait(helpers)
        raise


def _run_in_kernel(kernel: Callable[..., Any], n_blocks: int, cost: float, *args: Any) -> tuple[Any]:
    tickets = on_stack(np.int64, 1, 2)
    tickets[0, 0], tickets[0, 1] = 0, n_blocks
    return (kernel(tickets[0], *args),)


compile_as(run, _run_in_kernel)


BRIEF_STEPS = 200
"""How many brief passes one call may make, so that Ctrl-C still gets a turn."""


def is_brief(cost: float) -> bool:
    """Whether a pass is so short that threads would not make up for the Python around it.

    A kernel that only calls `run` is written once and used both ways: compiled, to make many brief passes
    in one call, or through its `__wrapped__` source, where each pass goes to the pool.
    """
    return cost < _BRIEF


def blocks(n: int, size: int) -> int:
    """How many blocks of `size` cover `n`."""
    return -(-n // size)
