"""Metrics as the tree sees them: `step` builds up a *rank*, which orders pairs as their distance does.

`distance(ranks)` converts. `rank_above(distances)` is at least the rank of every pair within that distance.
No step decreases as a difference grows, so the steps over the gaps to a box bound every rank inside it.
"""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...metrics import Metric
from .. import pool
from ..compiler import inline, kernel
from ..formulas import Chebyshev, Hamming, Manhattan, Minkowski, formula_for
from ..pool import claimed, items_of
from ..simd import (
    Vector,
    absolute,
    load_first,
    maximum,
    minimum,
    power,
    reinterpret,
    splat,
    sqrt,
    store_first,
    total,
    where,
)
from ..simd.functions import arcsine

_MARGIN = 1 + 2.0**-40
_STEEP = 16


class Squared(NamedTuple):
    """Euclidean if `root`, else a multiple of its square. Its sums round as plain code's do."""

    root: bool
    multiple: float

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: float) -> Vector:
        return sums + (x - coordinate) * (x - coordinate)

    @inline
    def distance(self, ranks: Vector) -> Vector:
        return sqrt(ranks) if self.root else ranks * self.multiple

    @inline
    def rank_above(self, distances: Vector) -> Vector:
        return distances * _MARGIN * (distances if self.root else splat(1 / self.multiple, distances))


class Arc(NamedTuple):
    """Haversine: the angle between unit 3-vectors, ranked by their squared chord."""

    chord: Squared

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: float) -> Vector:
        return self.chord.step(sums, x, coordinate)

    @inline
    def distance(self, ranks: Vector) -> Vector:
        return 2 * arcsine(minimum(sqrt(ranks) * 0.5, 1))

    @inline
    def rank_above(self, distances: Vector) -> Vector:
        return self.chord.rank_above(distances)


class Linear(NamedTuple):
    """A metric that is its own rank, over a divisor."""

    formula: Manhattan | Chebyshev | Hamming
    divisor: float

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: float) -> Vector:
        return self.formula.step(sums, x, coordinate)

    @inline
    def distance(self, ranks: Vector) -> Vector:
        return ranks / self.divisor

    @inline
    def rank_above(self, distances: Vector) -> Vector:
        return distances * (self.divisor * _MARGIN)


class Powers(NamedTuple):
    """Minkowski, with differences measured in a `unit` that keeps their powers in range."""

    formula: Minkowski
    unit: float

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: float) -> Vector:
        return sums + self.formula.raised(absolute(x - coordinate) * (1 / self.unit))

    @inline
    def distance(self, ranks: Vector) -> Vector:
        return power(ranks, 1 / self.formula.p) * self.unit

    @inline
    def rank_above(self, distances: Vector) -> Vector:
        return self.formula.raised(distances * (_MARGIN / self.unit))


class Steep(NamedTuple):
    """Minkowski with a power so high that no one unit keeps all pairs in range. Each step takes the root again."""

    p: float

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: float) -> Vector:
        gap = absolute(x - coordinate)
        peak = maximum(sums, gap)
        return peak * power(1 + power(minimum(sums, gap) / maximum(peak, 5e-324), self.p), 1 / self.p)

    @inline
    def distance(self, ranks: Vector) -> Vector:
        return ranks

    @inline
    def rank_above(self, distances: Vector) -> Vector:
        return distances * _MARGIN


Gauge = Squared | Arc | Linear | Powers | Steep


def gauge_for(metric: Metric, n_features: int, magnitude: float) -> Gauge:
    if metric.name == "haversine":
        return Arc(Squared(True, 1.0))
    if metric.is_euclidean:
        return Squared(metric.name == "euclidean", 0.5 if metric.name == "cosine" else 1.0)
    if metric.name == "minkowski" and metric.p > _STEEP:
        return Steep(metric.p)
    formula = formula_for(metric, n_features)
    if isinstance(formula, Minkowski):
        # Units of 1 are plain arithmetic's, so they serve while the largest power is of moderate size.
        exponent = math.frexp(magnitude)[1] + 1
        spare = int(min(900 / metric.p, 500))
        return Powers(formula, 1.0 if abs(exponent * metric.p) < 100 else 2.0 ** max(exponent - spare, -1000))
    assert isinstance(formula, Manhattan | Chebyshev | Hamming)
    return Linear(formula, float(n_features if metric.name == "hamming" else 1))


@kernel
def rank_within(gauge: Gauge, radius: float) -> float:
    """The greatest finite rank whose distance is at most `radius`, found a bit at a time."""
    found = splat(0, 1)
    for bit in range(62, -1, -1):
        rank = reinterpret(found | 1 << bit, np.float64)
        found = where((rank < np.inf) & (gauge.distance(rank) <= radius), found | 1 << bit, found)
    return float(total(reinterpret(found, np.float64)))


def to_distances(gauge: Gauge, ranks: Array) -> Array:
    """Convert ranks in place."""
    pool.run(_to_distances, pool.blocks(ranks.size, 4096), 3 * ranks.size, gauge, ranks.reshape(-1))
    return ranks


@kernel
def _to_distances(tickets: Array, gauge: Gauge, ranks: Array) -> None:
    for block in claimed(tickets):
        for i in items_of(block, 4096, len(ranks), 8):
            store_first(ranks, i, gauge.distance(load_first(ranks, i, 8, len(ranks) - i)), len(ranks) - i)
