"""Queues of row numbers: how the rows that still need work are packed into full vectors."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .compiler import inline
from .simd import Vector, at, bits, count_bits, load, splat, store
from .tile import WIDTH

STEP = 8
"""The lanes of a mask that `enqueue` takes."""

# For each mask, the numbers of its set lanes come first.
_SET_LANES = np.argsort(~np.arange(2**STEP)[:, None] >> np.arange(STEP) & 1, kind="stable").astype(np.uint32)


@inline
def enqueue(queue: Array, length: int, mask: Vector, first: int) -> int:
    """Append `first` + lane for each lane where `mask` holds, and return the new length."""
    pattern = bits(mask)
    store(queue, length, load(_SET_LANES, (pattern, 0), STEP) + first)
    return length + count_bits(pattern)


@inline
def pad(queue: Array, length: int) -> None:
    """Fill the last vector with a row that exists. A queue needs WIDTH places beyond its length."""
    store(queue, length, splat(at(queue, 0), WIDTH))


class Batch(NamedTuple):
    """One vector of a queue: `length` entries from `start` on, which number rows from `begin`."""

    queue: Array
    start: int
    length: int
    begin: int

    @inline
    def entry(self, lane: int) -> int:
        return at(self.queue, self.start + lane)

    @inline
    def row(self, lane: int) -> int:
        return self.begin + at(self.queue, self.start + lane)

    @inline
    def lanes_within(self, scores: Array, line: int, limits: Vector) -> int:
        """The lanes in use whose score on a line does not exceed their limit, as bits."""
        return bits(load(scores, (line, 0), WIDTH) <= limits) & ~(-2 << (self.length - 1))
