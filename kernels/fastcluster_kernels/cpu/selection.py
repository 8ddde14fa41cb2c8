"""The k-th least of some values, and ordering by (key, id)."""

import numpy as np

from ..arrays import Array
from . import pool
from .compiler import inline, kernel
from .pool import claimed
from .queues import STEP, enqueue
from .simd import Vector, allocate, at, bits, count_bits, greatest, load, mask_of, minimum, on_stack, splat, where

_SAMPLE = 16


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


def kth_least(matrix: Array, k: int) -> Array:
    """The k-th least value in each row of a float64 matrix that has no NaN, counting from 1."""
    found = np.empty(len(matrix))
    pool.run(_kth_least, len(matrix), 5 * matrix.size, matrix, k - 1, found)
    return found


@kernel
def _kth_least(tickets: Array, matrix: Array, k: int, found: Array) -> None:
    m = matrix.shape[1]
    values, queue = allocate(np.float64, (m + STEP,)), allocate(np.uint32, (m + STEP,))
    for i in claimed(tickets):
        for j in range(m):
            values[j] = matrix[i, j]
        found[i] = select(values, m, k, values, queue)[0]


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
def precedes(key: float, id: int, other_key: float, other_id: int) -> bool:
    return (key < other_key) | ((key == other_key) & (id < other_id))


@inline
def sort_heap(keys: Array, ids: Array, root: int, size: int) -> None:
    """Turn a max-heap into ascending order."""
    for last in range(size - 1, 0, -1):
        place = root + last
        key, id = at(keys, place), at(ids, place)
        keys[place], ids[place] = at(keys, root), at(ids, root)
        sift(keys, ids, root, last, 0, key, id)
