"""The register tile: one vector of points against six others, a coordinate at a time."""

from typing import Any

from ..arrays import Array
from . import host
from .compiler import inline
from .simd import LANES, Vector, at, load, minimum

DEPTH = 6
"""The rows that a tile holds sums for."""

WIDTH = LANES * host.REGISTERS // 8
"""The float32 lanes of a tile: its sums fill three quarters of the registers."""


@inline
def fold(rule: Any, start: Vector, columns: Array, rows: Array, first: int, begin: int, end: int) -> Vector:
    """Fold `rule.step` over coordinates `begin` to `end`, for six rows from `first` on.

    `columns[j]` holds coordinate j of one point per lane. Past the last row, that row repeats.
    """
    last = len(rows) - 1
    r1, r2, r3 = minimum(first + 1, last), minimum(first + 2, last), minimum(first + 3, last)
    r4, r5 = minimum(first + 4, last), minimum(first + 5, last)
    s0 = s1 = s2 = s3 = s4 = s5 = start
    for j in range(begin, end):
        x = load(columns, (j, 0), start)
        s0 = rule.step(s0, x, at(rows, (first, j)))
        s1 = rule.step(s1, x, at(rows, (r1, j)))
        s2 = rule.step(s2, x, at(rows, (r2, j)))
        s3 = rule.step(s3, x, at(rows, (r3, j)))
        s4 = rule.step(s4, x, at(rows, (r4, j)))
        s5 = rule.step(s5, x, at(rows, (r5, j)))
    return s0, s1, s2, s3, s4, s5
