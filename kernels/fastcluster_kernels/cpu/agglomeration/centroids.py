"""Clusters as sizes and centroids, each with the partner that it would merge with."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..rows import add_exactly
from ..simd import absolute, at, load, splat, total
from ..slices import counting, filled, gathered, in_slices, scattered
from .rules import WARD, share_of

UNKNOWN = -1


class Centroids(NamedTuple):
    """A centroid is `centres + rests`, in double length: the gap between two keeps its digits far from the origin.

    A cluster that was absorbed has size 0. Where a partner is UNKNOWN, its cost is a lower bound.
    """

    method: int
    centres: Array
    rests: Array
    sizes: Array
    names: Array
    partners: Array
    costs: Array

    @classmethod
    def of(cls, X: Array, method: int) -> Centroids:
        n, centres = len(X), in_slices(lambda some: np.array(some, np.float64, order="C"), X)
        sizes, names, partners = filled(n, 1, np.float64), counting(n, np.int64), filled(n, UNKNOWN, np.int64)
        return cls(method, centres, np.zeros(X.shape), sizes, names, partners, np.zeros(n))

    def select(self, kept: Array) -> Centroids:
        """Some of the clusters, in a new order. Partners that are left out become UNKNOWN."""
        places = scattered(counting(len(kept), np.int64), kept, into=filled(len(self.sizes) + 1, UNKNOWN, np.int64))
        centres, rests, sizes, names, partners, costs = (gathered(field, kept) for field in self[1:])
        return Centroids(self.method, centres, rests, sizes, names, gathered(places, partners), costs)

    def lightness(self) -> Array:
        """A pair's cost is its squared distance over the sum of these. Only under Ward do they differ."""
        return in_slices(lambda sizes: 0.5 / (sizes if self.method == WARD else np.ones_like(sizes)), self.sizes)

    @inline
    def cost_between(self, a: int, b: int) -> float:
        centres, rests, d = self.centres, self.rests, self.centres.shape[1]
        squares = splat(0.0, 8)
        for j in range(0, d - 7, 8):
            gaps = load(centres, a * d + j, 8) - load(centres, b * d + j, 8)
            gaps += load(rests, a * d + j, 8) - load(rests, b * d + j, 8)
            squares += gaps * gaps
        squared: float = total(squares) if d >= 8 else 0.0
        for j in range(d & ~7, d):
            gap = (at(centres, a * d + j) - at(centres, b * d + j)) + (at(rests, a * d + j) - at(rests, b * d + j))
            squared += gap * gap
        return squared * self.factor_for(a, b)

    @inline
    def factor_for(self, a: int, b: int) -> float:
        """What turns a squared distance into a cost."""
        p, q = at(self.sizes, a), at(self.sizes, b)
        return float(2 * p * q / (p + q) if self.method == WARD else 1.0)

    @inline
    def slack_of(self, a: int) -> float:
        """What to add to a distance from cluster a, so that it holds for `centres` alone, however it is stretched."""
        length = 0.0
        for j in range(self.centres.shape[1]):
            length += absolute(at(self.centres, (a, j)))
        return float(2.0**-51 * length * np.sqrt(1 + at(self.sizes, a)))

    @inline
    def absorb(self, a: int, b: int) -> None:
        """Cluster a becomes the union of the two."""
        centres, rests, share = self.centres, self.rests, share_of(self.method, self.sizes[a], self.sizes[b])
        for j in range(centres.shape[1]):
            centre, rest = at(centres, (a, j)), at(rests, (a, j))
            gap = (at(centres, (b, j)) - centre) + (at(rests, (b, j)) - rest)
            centres[a, j], rests[a, j] = add_exactly(centre, 0.0, rest + gap * share)
        self.sizes[a], self.sizes[b] = self.sizes[a] + self.sizes[b], 0


@inline
def is_better(a: int, b: int, cost: float, partner: int, best: float) -> bool:
    """Of equal partners, a takes the one whose number shares most leading bits with its own: a lattice pairs off."""
    return cost < best or (cost == best and a ^ b < a ^ partner)


@inline
def reach_of(cost: float, lightness: float, slack: float) -> float:
    """The squared distance between `centres` beyond which a pair of this total lightness costs more."""
    distance = np.sqrt(cost * lightness) * (1 + 2.0**-36) + slack
    return float(distance * distance) if cost > 0 else -1.0
