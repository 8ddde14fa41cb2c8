"""Threads that stand by in compiled code, so that passes of some microseconds can be shared too.

A kernel that only calls `share` is written once and used two ways. Where its passes are long, its source runs as
Python and each goes to the pool. Where they are brief, it runs compiled, makes many in one call, and hands each to a
*crew* without the GIL. A kernel that also does work of its own always runs compiled. The leader never waits for a
member who has not begun.
"""

from collections.abc import Callable
from threading import get_ident
from typing import Any

import numba
import numpy as np

from ..arrays import Array
from . import pool
from .compiler import compile_as, inline, kernel
from .orders import look, perform, signal, with_order, yield_core
from .pool import LINE, deal
from .simd import maximum, minimum

# A crew has a line of tickets per member, and a board with these places. An order's number is odd while it is open.
_NUMBER, _ENTRY, _FRAME, _RANGES, _DISMISSED, _FAILED, _JOINED, _BUSY = 0, 1, 2, 3, 4, 5, 6, 15

ALONE = np.zeros((2, LINE), np.int64)
"""The crew for a call of `share` from Python, which ignores it. A kernel needs a copy of its own."""

_BRIEF = 20_000_000  # Cycles.
_WORTH_A_SEAT = 20_000
_LONGEST_CALL = 50_000_000  # As told to the pool, which would leave the caller of a longer one idle.
_LOOKS_BEFORE_YIELDING = 1 << 12
_LOOKS_BEFORE_LEAVING = 1 << 22  # A few milliseconds: the leader may be compiling, or have lost its core.
_CHECKS_BOUNDS = bool(numba.config.BOUNDSCHECK)


def is_brief(cost: float) -> bool:
    """Whether a pass is so short that the Python around it, and waking threads for it, would show."""
    return cost < _BRIEF


def steps_at_once(cost: float) -> int:
    """How many passes of this cost one call may make, so that Ctrl-C and the choice of a screen get their turns."""
    return min(200, int(5 * _BRIEF / cost)) if is_brief(cost) else 1


def seats_for(cost: float) -> int:
    """How many members of a crew a pass of this cost should use."""
    return 1 if cost < 4 * _WORTH_A_SEAT else min(pool.allowed_threads(), int(cost / _WORTH_A_SEAT))


def lead(steps: Any, cost: float, count: int, *args: Any) -> Any:
    """Call the kernel `steps(crew, *args)`, which makes up to `count` passes of this cost."""
    if not is_brief(cost):
        return steps.__wrapped__(np.zeros_like(ALONE), *args)
    return lead_compiled(steps, cost, count, *args)


def lead_compiled(steps: Any, cost: float, count: int, *args: Any) -> Any:
    """As `lead`, for a kernel that does more than `share`, and so cannot run as Python."""
    whole = min(cost * count, _LONGEST_CALL)
    size = min(seats_for(cost), pool.threads_for(whole))
    crew, leader = np.zeros((size + 1, LINE), np.int64), get_ident()

    def take_part(_: Array) -> Any:
        if get_ident() != leader:
            return _stand_by(crew)
        try:
            return steps(crew, *args)
        finally:
            crew[-1, _DISMISSED] = 1

    return pool.run(take_part, size, whole)[0] if size > 1 else steps(crew, *args)


def share(crew: Array, kernel: Callable[..., Any], n_blocks: int, cost: float, *args: Any) -> list[Any]:
    """As `pool.run`, for a kernel that returns nothing but counts. Those of several threads may come summed."""
    return pool.run(kernel, n_blocks, cost, *args)


@inline
def crew_of_one(crew: Array) -> Array:
    """Turn scratch of `ALONE`'s shape into such a copy."""
    crew[1, _FAILED] = 0
    return crew


def _share_in_kernel(crew: Array, kernel: Callable[..., Any], n_blocks: int, cost: float, *args: Any) -> tuple[Any]:
    return (with_order(_carry_out, (crew, n_blocks, cost), kernel, args),)


compile_as(share, _share_in_kernel)


@inline
def _carry_out(crew: Array, n_blocks: int, cost: float, entry: int, frame: int) -> None:
    board, n, looks = crew[-1], maximum(1, minimum(minimum(len(crew) - 1, n_blocks), int(cost / _WORTH_A_SEAT))), 0
    deal(crew, n, n_blocks)
    if n > 1:
        board[_ENTRY], board[_FRAME], board[_RANGES] = entry, frame, n
        signal(board, _NUMBER, 1)
    failed = perform(entry, frame, crew[0])
    if n > 1:
        signal(board, _NUMBER, 1)
        while look(board, _BUSY):
            looks = _idle(looks)
    if failed or board[_FAILED]:
        if _CHECKS_BOUNDS:  # Otherwise a kernel can fail in one way only.
            raise IndexError("A kernel went out of bounds, or ran out of memory.")
        raise MemoryError("A kernel ran out of memory.")


@kernel
def _stand_by(crew: Array) -> None:
    board, done, looks = crew[-1], 0, 0
    member = signal(board, _JOINED, 1)
    while looks < _LOOKS_BEFORE_LEAVING and not look(board, _DISMISSED):
        number, looks = look(board, _NUMBER), _idle(looks)
        if number & 1 and number != done:
            signal(board, _BUSY, 1)
            if look(board, _NUMBER) == number and member < board[_RANGES]:  # Now the order stays until it is left.
                signal(board, _FAILED, perform(board[_ENTRY], board[_FRAME], crew[member]))
            signal(board, _BUSY, -1)
            done, looks = number, 0


@inline
def _idle(looks: int) -> int:
    if (looks + 1) % _LOOKS_BEFORE_YIELDING == 0:
        yield_core()
    return looks + 1
