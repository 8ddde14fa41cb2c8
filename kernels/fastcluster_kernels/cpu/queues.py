"""Queues of row numbers: how the rows that still need work are packed into full vectors."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .compiler import inline
from .simd import (
    Vector,
    at,
    bits,
    count_bits,
    load,
    lookup,
    lowest_bit,
    minimum,
    reinterpret,
    scatter,
    splat,
    store,
    where,
)
from .tile import WIDTH

STEP = 32
"""The lanes of a mask that `enqueue` takes."""

_AHEAD = 2 * WIDTH
_COUNTING = np.arange(_AHEAD, dtype=np.int32)

# For each pattern of 8 bits, the places of its set bits come first.
_SET_BITS = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.uint32)


@inline
def enqueue(queue: Array, length: int, mask: Vector, first: int) -> int:
    """Append `first` + lane for each lane where `mask` holds, and return the new length."""
    pattern = bits(mask)
    if pattern:
        # All loads come before all stores: some processors will not load past a store of unknown address.
        a, b = load(_SET_BITS, (pattern & 255) * 8, 8), load(_SET_BITS, (pattern >> 8 & 255) * 8, 8)
        c, d = load(_SET_BITS, (pattern >> 16 & 255) * 8, 8), load(_SET_BITS, (pattern >> 24) * 8, 8)
        store(queue, length, a + first)
        store(queue, length + count_bits(pattern & 0xFF), b + (first + 8))
        store(queue, length + count_bits(pattern & 0xFFFF), c + (first + 16))
        store(queue, length + count_bits(pattern & 0xFFFFFF), d + (first + 24))
    return length + int(count_bits(pattern))


@inline
def pad(queue: Array, length: int) -> None:
    """Repeat the last entry through two vectors more, which a queue needs room for."""
    last = splat(np.uint32(at(queue, length - 1) if length else 0), WIDTH)
    store(queue, length, last)
    store(queue, length + WIDTH, last)


@inline
def batch_from(begin: int, n: int, queue: Array) -> Batch:
    """The rows from `begin` on, of n. The queue has room for two vectors, in which the last row repeats."""
    last = splat(np.int32(minimum(n - 1 - begin, _AHEAD)), _AHEAD)
    store(queue, 0, reinterpret(minimum(load(_COUNTING, 0, _AHEAD), last), np.uint32))
    return Batch(queue, 0, minimum(WIDTH, n - begin), begin)


class Batch(NamedTuple):
    """One vector of a queue: `length` entries from `start` on, which number rows from `begin`."""

    queue: Array
    start: int
    length: int
    begin: int

    @inline
    def entry(self, lane: int) -> int:
        return int(at(self.queue, self.start + lane))

    @inline
    def row(self, lane: int) -> int:
        return self.begin + self.entry(lane)

    @inline
    def without_padding(self, vector: Vector) -> Vector:
        """With zeros in the lanes past the last entry."""
        return vector if self.length == WIDTH else where(load(_COUNTING, 0, WIDTH) < self.length, vector, 0)

    @inline
    def read(self, array: Array, offset: int) -> Vector:
        """Each entry's element of a line that starts at a flat offset."""
        if self.entry(WIDTH - 1) - self.entry(0) == WIDTH - 1 and self.length == WIDTH:
            return load(array, offset + self.entry(0), WIDTH)
        return lookup(array, offset, load(self.queue, self.start, WIDTH))

    @inline
    def coordinates(self, values: Array, d: int, j: int) -> Vector:
        """Feature j of each row, of d. An entry times d must fit 32 bits."""
        return lookup(values, self.begin * d + j, load(self.queue, self.start, WIDTH) * d)

    @inline
    def write(self, array: Array, offset: int, vector: Vector) -> None:
        if self.entry(WIDTH - 1) - self.entry(0) == WIDTH - 1 and self.length == WIDTH:
            store(array, offset + self.entry(0), vector)
        else:
            scatter(array, offset, load(self.queue, self.start, WIDTH), vector)

    @inline
    def hits(self, scores: Array, n_lines: int, limits: Vector, places: Array) -> int:
        """List the flat places in `scores`, a line of lanes per centre, that do not exceed their lane's limit."""
        in_use, count = ~(-2 << (self.length - 1)), 0
        for first in range(0, n_lines, 64 // WIDTH):  # A word of lines at a time: fewer branches go astray.
            word = 0
            for line in range(64 // WIDTH):
                lanes = bits(load(scores, (first + line) * WIDTH, WIDTH) <= limits) & in_use
                word |= (lanes if first + line < n_lines else 0) << line * WIDTH
            while word:
                places[count], count, word = first * WIDTH + lowest_bit(word), count + 1, word & word - 1
        return count
