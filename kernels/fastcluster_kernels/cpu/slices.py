"""NumPy on every thread, for the plain passes between kernels. It releases the GIL, and needs no compiling."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Array
from ..config import config_context, get_config
from . import pool

_SLICE = 1 << 16  # Long enough to dwarf the wait for the GIL, and short enough for temporaries to stay in cache.
_PLAIN = 8  # The cycles that a row takes in most passes. Slices of dearer rows are shorter.
_WORTH_SLICING = 800_000  # Cycles.


def in_threads[Item, Result](work: Callable[[Item], Result], items: Sequence[Item], cost: float) -> list[Result]:
    """`work` of each item, on as many threads as the cost of it all deserves. Kernels within it then use just one."""
    if len(items) < 2 or pool.threads_for(cost) == 1:
        return [work(item) for item in items]
    waiting, results, backend = iter(range(len(items))), {}, get_config()["backend"]

    def take_turns(tickets: Array) -> None:
        with config_context(backend=backend, n_threads=1):
            for i in waiting:
                if tickets[pool.END]:
                    results[i] = work(items[i])

    pool.run(take_turns, len(items), cost, in_order=True)
    return [results[i] for i in range(len(items))]


def _worth_slicing(n: int, cycles: float) -> bool:
    return n > _slice_length(cycles) and n * cycles > _WORTH_SLICING


def _slice_length(cycles: float) -> int:
    return max(1, int(_SLICE * _PLAIN / max(cycles, _PLAIN)))


def each_slice(work: Callable[..., Any], *arrays: Any, cycles: float = _PLAIN) -> None:
    """Call `work` on matching slices of the arrays, which together cover them. A row takes so many `cycles`."""
    n, size = len(arrays[0]), _slice_length(cycles)
    if not _worth_slicing(n, cycles):
        work(*arrays)
    else:
        in_threads(
            lambda start: work(*(array[start : start + size] for array in arrays)), range(0, n, size), cycles * n
        )


def in_slices(function: Callable[..., Array], *arrays: Any, cycles: float = _PLAIN) -> Array:
    """`function(*arrays)`, where each row of the result follows from the same row of the arrays."""
    if not _worth_slicing(len(arrays[0]), cycles):
        return function(*arrays)
    first = function(*(array[:1] for array in arrays))
    result = np.empty((len(arrays[0]), *first.shape[1:]), first.dtype)
    each_slice(lambda out, *parts: np.copyto(out, function(*parts)), result, *arrays, cycles=cycles)
    return result


def gathered(values: Array, places: Array) -> Array:
    """`values[places]`, for places that are in range."""
    values = np.ascontiguousarray(values)  # Else each slice would copy them.
    result, cycles = np.empty((*places.shape, *values.shape[1:]), values.dtype), _PLAIN + values.strides[0] // 16
    each_slice(lambda out, some: values.take(some, axis=0, out=out, mode="wrap"), result, places, cycles=cycles)
    return result


def scattered(values: Array, places: Array, into: Array | None = None) -> Array:
    """An array with the values at these distinct places. Without one to write `into`, they must be a permutation."""
    result = np.empty_like(values) if into is None else into
    each_slice(lambda some, part: result.__setitem__(some.astype(np.intp), part), places, values)
    return result


def sort(values: Array) -> None:
    """Sort in place: halve at the median until every thread has a part."""
    parts, cost = [values], 30 * len(values)
    while len(parts) < pool.threads_for(cost) and len(parts[0]) > _SLICE:
        in_threads(lambda part: part.partition(len(part) // 2), parts, cost)
        parts = [half for part in parts for half in np.split(part, [len(part) // 2])]
    in_threads(np.ndarray.sort, parts, cost)


def filled(n: int, value: float, dtype: DTypeLike) -> Array:
    result = np.empty(n, dtype)
    each_slice(lambda part: part.fill(value), result, cycles=1)
    return result


def counting(n: int, dtype: DTypeLike) -> Array:
    """0, 1, ..., n - 1."""
    return in_slices(lambda part: np.arange(part.start, part.stop, dtype=dtype), range(n), cycles=1)
