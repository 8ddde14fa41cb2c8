"""The merges in the order that they were found, and the hierarchy that they make."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..serial.linkage import Merges, link_in_order, single_linkage
from ..simd import at, maximum
from .rules import WARD


class Journal(NamedTuple):
    """A cluster is named by one of its rows, and a union by the name of one of its parts."""

    pairs: Array
    heights: Array
    tally: Array  # Of the merges so far.

    @classmethod
    def of(cls, n: int) -> Journal:
        return cls(np.empty((n - 1, 2), np.int32), np.empty(n - 1), np.zeros(1, np.int64))

    @property
    def n_merges(self) -> int:
        return int(self.tally[0])

    @property
    def n_clusters(self) -> int:
        return len(self.heights) + 1 - self.n_merges

    @inline
    def enter_merge(self, method: int, a: int, b: int, cost: float) -> None:
        self.write_merge(at(self.tally, 0), method, a, b, cost)
        self.tally[0] += 1

    @inline
    def write_merge(self, i: int, method: int, a: int, b: int, cost: float) -> None:
        self.pairs[i, 0], self.pairs[i, 1], self.heights[i] = a, b, np.sqrt(cost) if method >= WARD else cost

    def reserve(self, counts: Array) -> Array:
        """Count runs of entries as made, for threads to write side by side. Returns where each run ends."""
        ends: Array = self.n_merges + counts.cumsum()
        self.tally[0] = ends[-1]
        return ends

    def extend(self, a: Array, b: Array, height: float) -> None:
        entries = slice(self.n_merges, self.n_merges + len(a))
        self.pairs[entries, 0], self.pairs[entries, 1], self.heights[entries] = a, b, height
        self.tally[0] = entries.stop

    def as_found(self) -> Merges:
        return link_in_order(len(self.heights) + 1, self.pairs, self.heights)

    def by_height(self) -> Merges:
        """For methods whose heights cannot invert. Where rounding says that one does, it is levelled."""
        n = len(self.heights) + 1
        _level(self.pairs, self.heights, np.zeros(n))
        return single_linkage(n, self.pairs, self.heights)


@kernel
def _level(pairs: Array, heights: Array, tops: Array) -> None:
    for i in range(len(heights)):
        a, b = at(pairs, 2 * i), at(pairs, 2 * i + 1)
        heights[i] = tops[a] = tops[b] = maximum(heights[i], maximum(at(tops, a), at(tops, b)))
