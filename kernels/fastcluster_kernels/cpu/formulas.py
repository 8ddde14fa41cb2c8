"""Each metric by direct differences.

`distances(columns, rows, first, out, zero)` writes six lines of `out`: the distances from the rows from
`first` on to the points in the lanes of `columns`. `zero` gives the type of vector to work in.
A formula that has a `step` also serves the row-wise tile, whose vectors `reduced(sums)` turns into a distance each.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..metrics import Metric
from .compiler import inline
from .simd import (
    Vector,
    absolute,
    at,
    fma,
    load,
    maximum,
    minimum,
    peaks,
    power,
    reinterpret,
    sqrt,
    store,
    totals,
    where,
)
from .simd.functions import arcsine, sine_squared
from .tile import DEPTH, fold

RUN = 64
"""Sums are taken in runs, so that d terms err by only RUN + d / RUN roundings."""

_EXPONENT_BITS = 0x7FF << 52


@inline
def sum_in_runs(formula: Any, columns: Array, rows: Array, first: int, d: int, out: Array, zero: Vector) -> None:
    """Fold `formula.step` over the first d coordinates, and write what `formula.finish` makes of the sums."""
    width = rows.shape[1]
    for begin in range(0, d, RUN):
        sums = fold(formula, zero, columns, rows, first * width, width, 1, begin, minimum(begin + RUN, d))
        for q in range(DEPTH):
            partial = sums[q] + load(out, (q, 0), zero) if begin else sums[q]
            store(out, (q, 0), partial if begin + RUN < d else formula.finish(partial))


class Squares(NamedTuple):
    """The sum of squared differences: its root, or else a multiple of it."""

    root: bool
    multiple: float

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: float) -> Vector:
        gap = x - coordinate
        return fma(gap, gap, sums)

    @inline
    def finish(self, sums: Vector) -> Vector:
        return sqrt(sums) if self.root else sums * self.multiple

    @inline
    def reduced(self, sums: tuple[Vector, ...]) -> Vector:
        return self.finish(totals(sums))

    @inline
    def distances(self, columns: Array, rows: Array, first: int, out: Array, zero: Vector) -> None:
        sum_in_runs(self, columns, rows, first, rows.shape[1], out, zero)


class Manhattan(NamedTuple):
    n_features: int

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: float) -> Vector:
        return sums + absolute(x - coordinate)

    @inline
    def finish(self, sums: Vector) -> Vector:
        return sums

    @inline
    def reduced(self, sums: tuple[Vector, ...]) -> Vector:
        return self.finish(totals(sums))

    @inline
    def distances(self, columns: Array, rows: Array, first: int, out: Array, zero: Vector) -> None:
        sum_in_runs(self, columns, rows, first, rows.shape[1], out, zero)


class Hamming(NamedTuple):
    n_features: int

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: float) -> Vector:
        return where(x == coordinate, sums, sums + 1)

    @inline
    def finish(self, sums: Vector) -> Vector:
        return sums / self.n_features

    @inline
    def reduced(self, sums: tuple[Vector, ...]) -> Vector:
        return self.finish(totals(sums))

    @inline
    def distances(self, columns: Array, rows: Array, first: int, out: Array, zero: Vector) -> None:
        sum_in_runs(self, columns, rows, first, rows.shape[1], out, zero)


class Chebyshev(NamedTuple):
    n_features: int

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: float) -> Vector:
        return maximum(sums, absolute(x - coordinate))

    @inline
    def reduced(self, sums: tuple[Vector, ...]) -> Vector:
        return peaks(sums)

    @inline
    def distances(self, columns: Array, rows: Array, first: int, out: Array, zero: Vector) -> None:
        most = fold(self, zero, columns, rows, first * self.n_features, self.n_features, 1, 0, self.n_features)
        for q in range(DEPTH):
            store(out, (q, 0), most[q])


class Minkowski(NamedTuple):
    """In float64. `whole` is p if that is a small integer, else 0."""

    p: float
    whole: int

    @inline
    def raised(self, x: Vector) -> Vector:
        if not self.whole:
            return power(x, self.p)
        result = x
        for _ in range(self.whole - 1):
            result *= x
        return result

    @inline
    def distances(self, columns: Array, rows: Array, first: int, out: Array, zero: Vector) -> None:
        Chebyshev(rows.shape[1]).distances(columns, rows, first, out, zero)
        for q in range(DEPTH):
            # Differences are measured in units near the largest, so that no power overflows or vanishes.
            # A power of two keeps exact sums exact.
            unit, sums = maximum(load(out, (q, 0), zero), 2.0**-1022), zero
            if self.p < 512:
                unit = reinterpret(reinterpret(unit, np.int64) & _EXPONENT_BITS, np.float64)
            scale = 1 / unit
            for j in range(rows.shape[1]):
                sums += self.raised(absolute(load(columns, j * len(zero), zero) - at(rows, (first + q, j))) * scale)
            store(out, (q, 0), power(sums, 1 / self.p) * unit)


class Haversine(NamedTuple):
    """In float64, on rows of (latitude, longitude, cosine of the latitude)."""

    n_features: int

    @inline
    def distances(self, columns: Array, rows: Array, first: int, out: Array, zero: Vector) -> None:
        for q in range(DEPTH):
            north = sine_squared((load(columns, 0, zero) - at(rows, (first + q, 0))) * 0.5)
            east = sine_squared((load(columns, len(zero), zero) - at(rows, (first + q, 1))) * 0.5)
            haversine = fma(load(columns, 2 * len(zero), zero) * at(rows, (first + q, 2)), east, north)
            store(out, (q, 0), 2 * arcsine(sqrt(minimum(maximum(haversine, 0), 1))))


Formula = Squares | Manhattan | Hamming | Chebyshev | Minkowski | Haversine


def formula_for(metric: Metric, n_features: int) -> Formula:
    """The formula of a metric. Cosine's takes unit rows."""
    if metric.is_euclidean:
        return Squares(metric.name == "euclidean", 0.5 if metric.name == "cosine" else 1.0)
    if metric.name == "minkowski":
        return Minkowski(metric.p, int(metric.p) if metric.p % 1 == 0 and metric.p <= 32 else 0)
    plain: dict[str, Any] = {"manhattan": Manhattan, "hamming": Hamming, "chebyshev": Chebyshev, "haversine": Haversine}
    formula: Formula = plain[metric.name](n_features)
    return formula
