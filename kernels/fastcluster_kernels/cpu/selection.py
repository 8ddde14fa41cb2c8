"""The k-th least of some values, and ordering by (key, id)."""

import numpy as np

from ..arrays import Array
from . import pool
from .compiler import inline, kernel
from .pool import claimed, items_of
from .queues import STEP, enqueue
from .rows import read_only
from .simd import (
    LANES,
    Vector,
    allocate,
    at,
    bits,
    count_bits,
    greatest,
    load,
    load_first,
    lowest_bit,
    mask_of,
    maximum,
    minimum,
    on_stack,
    recast,
    splat,
    store,
    where,
)

SORTED_LANES = LANES // 2
"""The lists that `sort_lanes` takes together."""

_SAMPLE = 16
FEW = 256
"""Rows of up to so many values are sorted by insertion."""


@inline
def select(source: Array, length: int, k: int, values: Array, queue: Array) -> tuple[float, int]:
    """The value at place k in the order of `source[:length]`, and how many are less.

    Two values of a sample bracket it, mostly, and only those between them go on (Floyd and Rivest, 1975).
    `values` is scratch, and may be the source. All three arrays need STEP places more.
    """
    n_below, state, margin, drawn = 0, length, 2, on_stack(np.float64, 1, _SAMPLE)
    while True:
        for i in range(_SAMPLE):
            state = state * 6364136223846793005 + 1442695040888963407  # No order of the input makes this slow.
            place = (i << 16 | state >> 40 & 0xFFFF) * length // (_SAMPLE << 16) if length > _SAMPLE else i
            drawn[0, i] = at(source, place) if place < length else np.inf
        sample, places = load(drawn, 0, _SAMPLE), splat(0, _SAMPLE)
        for i in range(_SAMPLE):
            places += where(sample > at(drawn, i), splat(1, _SAMPLE), 0)
        if length <= _SAMPLE:
            found = _at_place(sample, places, k)
            return found, n_below + count_bits(bits(sample < found))

        low = _at_place(sample, places, k * _SAMPLE // length - margin)
        high = _at_place(sample, places, k * _SAMPLE // length + margin)
        while True:
            n_less, kept = 0, 0
            for i in range(0, length, STEP):
                some, in_use = load(source, i, STEP), ~(-1 << minimum(length - i, STEP))
                less = bits(some < low) & in_use
                n_less += count_bits(less)
                kept = enqueue(queue, kept, mask_of(bits(some <= high) & in_use & ~less, STEP), i)
            if n_less <= k < n_less + kept:
                break
            low, high = (-np.inf, np.nextafter(low, -np.inf)) if k < n_less else (np.nextafter(high, np.inf), np.inf)
        if low == high:
            return low, n_below + n_less
        for i in range(kept):
            values[i] = at(source, at(queue, i))
        margin = 2 if kept < length else 0  # Ties can fill a bracket.
        source, length, k, n_below = values, kept, k - n_less, n_below + n_less


@inline
def _at_place(sample: Vector, places: Vector, place: int) -> float:
    """`places` counts the values that are less than each."""
    return float(greatest(where(places <= place, sample, -np.inf)))


@kernel
def keep_least(keys: Array, ids: Array, length: int, k: int, scratch: Array) -> tuple[float, int]:
    """Move the k least entries to the front, and return a pair that only they precede. Ids differ in their top 32 bits.

    The keys need STEP places more, and the scratch twice as many as they.
    """
    queue = recast(scratch[length + STEP :], np.uint32)
    cut, n_less = select(keys, length, k - 1, scratch, queue)
    n_tied = 0
    for i in range(length):
        if at(keys, i) == cut:
            scratch[n_tied], n_tied = at(ids, i) >> 32, n_tied + 1
    last = (
        int(select(scratch, n_tied, k - 1 - n_less, scratch, queue)[0] if n_tied > 1 else scratch[0]) << 32 | 0xFFFFFFFF
    )
    count = 0
    for i in range(0, length, STEP):
        kept = bits(precedes(load(keys, i, STEP), load(ids, i, STEP), cut, last)) & ~(-1 << minimum(length - i, STEP))
        count = enqueue(queue, count, mask_of(kept, STEP), i)
    for i in range(k):
        keys[i], ids[i] = at(keys, at(queue, i)), at(ids, at(queue, i))
    return cut, last


def k_least(matrix: Array, k: int) -> tuple[Array, Array]:
    """The columns and values of the k least in each row of a float64 matrix, by value and then by column."""
    columns, values = np.empty((len(matrix), k), np.int64), np.empty((len(matrix), k))
    if matrix.shape[1] <= FEW:
        cost = matrix.size * (2 + k)
        pool.run(_k_least_of_few, pool.blocks(len(matrix), 256), cost, read_only(matrix), columns, values)
    else:
        cost = matrix.size + 100 * values.size
        pool.run(_k_least, pool.blocks(len(matrix), SORTED_LANES), cost, read_only(matrix), columns, values)
    return columns, values


@kernel
def _k_least(tickets: Array, matrix: Array, columns: Array, values: Array) -> None:
    m, k = matrix.shape[1], values.shape[1]
    room = 2 * k + 3 * STEP
    keys, ids, scratch = allocate(np.float64, (room,)), allocate(np.int64, (room,)), allocate(np.float64, (2 * room,))
    lined_keys, lined_ids = allocate(np.float64, (k, SORTED_LANES)), allocate(np.int64, (k, SORTED_LANES))
    for block in claimed(tickets):
        for i in items_of(block, SORTED_LANES, len(matrix)):
            count, worst = 0, np.inf
            for first in range(0, m, STEP):
                hits = bits(load_first(matrix, (i, first), STEP, m - first) < worst) if count >= k else -1
                hits &= ~(-1 << minimum(m - first, STEP))
                while hits:
                    j, hits = first + lowest_bit(hits), hits & hits - 1
                    keys[count], ids[count], count = at(matrix, (i, j)), j << 32, count + 1
                if count >= 2 * k + STEP or first + STEP >= m:
                    count, worst = k, keep_least(keys, ids, count, k, scratch)[0]
            for place in range(k):
                lined_keys[place, i % SORTED_LANES], lined_ids[place, i % SORTED_LANES] = keys[place], ids[place] >> 32
        sort_lanes(lined_keys, lined_ids, k)
        for i in items_of(block, SORTED_LANES, len(matrix)):
            for place in range(k):
                entry = place, i % SORTED_LANES
                columns[i, place], values[i, place] = lined_ids[entry], lined_keys[entry]


@kernel
def _k_least_of_few(tickets: Array, matrix: Array, columns: Array, values: Array) -> None:
    """Insertion sort, with a row in each lane: it takes no branch that could go astray."""
    (n, m), k = matrix.shape, values.shape[1]
    keys, ids, column = allocate(np.float64, (k, 8)), allocate(np.float64, (k, 8)), on_stack(np.float64, 1, 8)
    for block in claimed(tickets):
        for first in items_of(block, 256, n, 8):
            count = minimum(8, n - first)
            for j in range(m):
                for lane in range(8):
                    column[0, lane] = at(matrix, (first + minimum(lane, count - 1), j))
                x, place = load(column, 0, 8), minimum(j, k - 1)
                key, id = (x, splat(float(j), 8)) if j < k else (load(keys, 8 * place, 8), load(ids, 8 * place, 8))
                key, id = minimum(x, key), where(x < key, j, id)
                while place:
                    before, its_id = load(keys, 8 * place - 8, 8), load(ids, 8 * place - 8, 8)
                    store(keys, 8 * place, maximum(before, key))
                    store(ids, 8 * place, where(x < before, its_id, id))
                    key, id, place = minimum(x, before), where(x < before, j, its_id), place - 1
                store(keys, 0, key)
                store(ids, 0, id)
            for lane in range(count):
                for place in range(k):
                    columns[first + lane, place], values[first + lane, place] = ids[place, lane], keys[place, lane]


def kth_least(matrix: Array, k: int) -> Array:
    """The k-th least value in each row of a float64 matrix that has no NaN, counting from 1."""
    found = np.empty(len(matrix))
    pool.run(_kth_least, len(matrix), 5 * matrix.size, read_only(matrix), k - 1, found)
    return found


@kernel
def _kth_least(tickets: Array, matrix: Array, k: int, found: Array) -> None:
    m = matrix.shape[1]
    values, queue = allocate(np.float64, (m + STEP,)), allocate(np.uint32, (m + STEP,))
    for i in claimed(tickets):
        for j in range(m):
            values[j] = matrix[i, j]
        found[i] = select(values, m, k, values, queue)[0]


def sort_runs(starts: Array, keys: Array, ids: Array) -> None:
    """Sort by (key, id), in place, between each start and the next. Keys are float64, and the others int64."""
    pool.run(_sort_runs, pool.blocks(len(starts) - 1, 256), 100 * len(keys), starts, keys, ids)


@kernel
def _sort_runs(tickets: Array, starts: Array, keys: Array, ids: Array) -> None:
    for block in claimed(tickets):
        for run in items_of(block, 256, len(starts) - 1):
            _sort_run(keys, ids, starts[run], starts[run + 1] - starts[run])


@inline
def sift(keys: Array, ids: Array, root: int, size: int, hole: int, key: float, id: int) -> None:
    """Put (key, id) at or below a hole of a max-heap that starts at `root`."""
    while 2 * hole + 1 < size:
        left = root + 2 * hole + 1
        right = left + 1 if 2 * hole + 2 < size else left
        second = precedes(at(keys, left), at(ids, left), at(keys, right), at(ids, right))
        child = right if second else left
        if not precedes(key, id, at(keys, child), at(ids, child)):
            break
        keys[root + hole], ids[root + hole] = at(keys, child), at(ids, child)
        hole = 2 * hole + 1 + second
    keys[root + hole], ids[root + hole] = key, id


@inline
def precedes(key: Vector, id: Vector, other_key: Vector, other_id: Vector) -> Vector:
    """For scalars too."""
    return (key < other_key) | ((key == other_key) & (id < other_id))


@inline
def _sort_run(keys: Array, ids: Array, root: int, size: int) -> None:
    for hole in range(size // 2 - 1, -1, -1):
        sift(keys, ids, root, size, hole, keys[root + hole], ids[root + hole])
    sort_heap(keys, ids, root, size)


@inline
def sort_heap(keys: Array, ids: Array, root: int, size: int) -> None:
    """Turn a max-heap into ascending order."""
    for last in range(size - 1, 0, -1):
        place = root + last
        key, id = at(keys, place), at(ids, place)
        keys[place], ids[place] = at(keys, root), at(ids, root)
        sift(keys, ids, root, last, 0, key, id)


@inline
def sort_lanes(keys: Array, ids: Array, length: int) -> None:
    """A list per lane, by Batcher's merge exchange (1968), whose steps are the same whatever a lane holds."""
    top = 1
    while 2 * top < length:
        top *= 2
    bit = top
    while bit:
        stage, phase, distance = top, 0, bit
        while stage >= bit:
            i = phase
            while i < length - distance:
                a, b = i * SORTED_LANES, (i + distance) * SORTED_LANES
                key, id = load(keys, a, SORTED_LANES), load(ids, a, SORTED_LANES)
                other_key, other_id = load(keys, b, SORTED_LANES), load(ids, b, SORTED_LANES)
                stays = precedes(key, id, other_key, other_id)
                store(keys, a, minimum(key, other_key))
                store(keys, b, maximum(key, other_key))
                store(ids, a, where(stays, id, other_id))
                store(ids, b, where(stays, other_id, id))
                i = (i | bit) + 1 & ~bit | phase  # The next place that has this bit as the phase has it.
            stage, phase, distance = stage // 2, bit, stage - bit
        bit //= 2
