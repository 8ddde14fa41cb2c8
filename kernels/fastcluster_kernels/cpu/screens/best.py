"""The least scores in each lane of a tile."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..simd import Vector, load, maximum, minimum, reinterpret, splat, store, where
from ..tile import WIDTH

INFINITY = np.float32(np.inf)

_SLOT_BITS = 63  # The low bits of a score make way for its slot in the chunk, which only lowers it.
UNDO_SLOT = 1 + 2.0**-15


class Best(NamedTuple):
    """Per lane: the least score in some slots, the next, and the slot of the least."""

    score: Vector
    runner_up: Vector
    slot: Vector

    @inline
    def merged(self, later: Best) -> Best:
        runner_up = minimum(minimum(self.runner_up, later.runner_up), maximum(self.score, later.score))
        return Best(minimum(self.score, later.score), runner_up, where(later.score < self.score, later.slot, self.slot))


@inline
def best_of(scores: Array, first: int, last: int) -> Best:
    """Of a chunk of scores. Floats order as their bits do, except below zero, which counts as zero."""
    least = second = reinterpret(splat(INFINITY, WIDTH), np.int32)
    for c in range(last - first):
        key = reinterpret(load(scores, c * WIDTH, WIDTH), np.int32) & ~_SLOT_BITS | c
        least, second = minimum(least, key), minimum(second, maximum(least, key))
    score = maximum(reinterpret(least & ~_SLOT_BITS, np.float32), 0)
    return Best(score, maximum(reinterpret(second & ~_SLOT_BITS, np.float32), 0), (least & _SLOT_BITS) + first)


@inline
def insert_in_lanes(least: Array, count: int, scores: Vector) -> Vector:
    """Put each score in its place among the first `count` lines of `least`, and return the last of those."""
    kept = scores
    for place in range(0, count * WIDTH, WIDTH):
        held = load(least, place, WIDTH)
        kept, scores = minimum(scores, held), maximum(scores, held)
        store(least, place, kept)
    return kept
