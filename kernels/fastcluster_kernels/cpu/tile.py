"""The register tiles: a vector of points against six others, a coordinate at a time; or four rows against two."""

from typing import Any, NamedTuple

from ..arrays import Array
from . import host
from .compiler import inline
from .simd import LANES, Vector, at, convert, fma, load, load_first, prefetch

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


@inline
def fold_rowwise(
    rule: Any, zero: Vector, X: Array, starts: tuple[int, ...], Y: Array, one: int, other: int, d: int, ahead: int
) -> Any:
    """Fold `rule.step` over the d coordinates of four rows of X and two of Y, with a coordinate per lane.

    Rows are given by their flat offsets, and the one of X at `ahead` is fetched meanwhile. Returns four vectors for
    each row of Y. No rows are transposed, but the lanes still have to be reduced.
    """
    sums = (zero, zero, zero, zero), (zero, zero, zero, zero)
    whole = d - d % len(zero)
    for j in range(0, whole, len(zero)):
        prefetch(X, ahead + j)
        sums = _step_rowwise(rule, sums, X, starts, Y, one, other, j, len(zero))
    return _step_rowwise(rule, sums, X, starts, Y, one, other, whole, d - whole) if whole < d else sums


@inline
def _step_rowwise(
    rule: Any, sums: Any, X: Array, starts: tuple[int, ...], Y: Array, one: int, other: int, j: int, count: int
) -> Any:
    (a0, a1, a2, a3), (b0, b1, b2, b3) = sums
    y, z = _part(Y, one + j, count, a0), _part(Y, other + j, count, a0)
    x0, x1 = _part(X, starts[0] + j, count, a0), _part(X, starts[1] + j, count, a0)
    a0, b0, a1, b1 = rule.step(a0, x0, y), rule.step(b0, x0, z), rule.step(a1, x1, y), rule.step(b1, x1, z)
    x2, x3 = _part(X, starts[2] + j, count, a0), _part(X, starts[3] + j, count, a0)
    return (a0, a1, rule.step(a2, x2, y), rule.step(a3, x3, y)), (b0, b1, rule.step(b2, x2, z), rule.step(b3, x3, z))


@inline
def _part(values: Array, offset: int, count: int, like: Vector) -> Vector:
    return convert(load(values, offset, like) if count == len(like) else load_first(values, offset, like, count), like)
