"""The k-th least of some values, and ordering by (key, id)."""

import numpy as np

from ..arrays import Array
from . import pool
from .compiler import inline, kernel
from .pool import claimed
from .queues import STEP, enqueue
from .simd import allocate, at, bits, count_bits, load, maximum, minimum, splat, store


@inline
def select(values: Array, length: int, k: int, queue: Array) -> tuple[float, int]:
    """The value at place k in the order of `values[:length]`, which this overwrites, and how many are less.

    Both arrays need STEP places more.
    """
    n_below, state = 0, length
    while True:
        state = state * 6364136223846793005 + 1442695040888963407  # No order of the input makes this slow.
        a, b = at(values, (state >> 4 & 0xFFFFF) * length >> 20), at(values, (state >> 24 & 0xFFFFF) * length >> 20)
        c = at(values, (state >> 44 & 0xFFFFF) * length >> 20)
        pivot, n_less, n_at_most = maximum(minimum(a, b), minimum(maximum(a, b), c)), 0, 0
        store(values, length, splat(np.nan, STEP))
        for i in range(0, length, STEP):
            n_less += count_bits(bits(load(values, i, STEP) < pivot))
            n_at_most += count_bits(bits(load(values, i, STEP) <= pivot))
        if n_less <= k < n_at_most:
            return pivot, n_below + n_less
        side, kept = 1.0 if k < n_less else -1.0, 0
        for i in range(0, length, STEP):
            kept = enqueue(queue, kept, load(values, i, STEP) * side < pivot * side, i)
        for i in range(kept):
            values[i] = at(values, at(queue, i))
        if k >= n_less:
            k, n_below = k - n_at_most, n_below + n_at_most
        length = kept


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
        found[i] = select(values, m, k, queue)[0]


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
