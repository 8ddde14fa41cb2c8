"""The register tile: one vector of points against six others, a coordinate at a time."""

from typing import Any, NamedTuple

from ..arrays import Array
from . import host
from .compiler import inline
from .simd import LANES, Vector, at, fma, load

DEPTH = 6
"""The rows that a tile holds sums for."""

WIDTH = LANES * host.REGISTERS // 8
"""The float32 lanes of a tile: its sums fill three quarters of the registers."""


class Product(NamedTuple):
    """The rule of a matrix product."""

    depth: int = DEPTH

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: float) -> Vector:
        return fma(x, coordinate, sums)


@inline
def fold(
    rule: Any, start: Vector, columns: Array, rows: Array, first: int, across: int, along: int, begin: int, end: int
) -> Vector:
    """Fold `rule.step` over coordinates `begin` to `end` of six rows, and return the six results.

    `columns[j]` holds coordinate j of one point per lane. Coordinate j of row q lies at the flat offset
    `first + q * across + j * along` of `rows`.
    """
    s0 = s1 = s2 = s3 = s4 = s5 = start
    for j in range(begin, end):
        x, place = load(columns, j * len(start), start), first + j * along
        s0 = rule.step(s0, x, at(rows, place))
        s1 = rule.step(s1, x, at(rows, place + across))
        s2 = rule.step(s2, x, at(rows, place + 2 * across))
        s3 = rule.step(s3, x, at(rows, place + 3 * across))
        s4 = rule.step(s4, x, at(rows, place + 4 * across))
        s5 = rule.step(s5, x, at(rows, place + 5 * across))
    return s0, s1, s2, s3, s4, s5
